"""Reads annotations, and the fields of dataclasses, TypedDicts and NamedTuples.

An annotation may be an object, a string (under `from __future__ import annotations`), or lazy
(since Python 3.14). Each is resolved alone, in the module where its function was written, so that a
failure can name the parameter.
"""

import dataclasses
import functools
import inspect
import sys
import typing
from collections.abc import Callable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

from .shape import Unsupported

NO_DEFAULT: Any = inspect.Parameter.empty


class Field(NamedTuple):
    """A function's parameter or a record's field."""

    name: str
    hint: Any
    required: bool
    default: Any = NO_DEFAULT
    description: str | None = None


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """Never fails on an undefined name: that is left for `resolve`, which can say where."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    else:  # noqa: RET505 - mypy reads the version check only in this form
        return inspect.signature(function)


def positional_names(kind: type) -> list[str]:
    parameters = signature(kind).parameters.values()
    return [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]


def underlying(function: Any) -> Any:
    """The function as it was written, beneath partials, decorators and callable objects."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return underlying(function.func)
    if inspect.isroutine(function) or inspect.isclass(function):
        return function
    return underlying(function.__call__)


def resolve(annotation: Any, function: Any, more_names: Mapping[str, Any] | None = None) -> Any:
    """One annotation of a function, as an object."""
    written = underlying(function)
    holder = SimpleNamespace(__annotations__={"hint": annotation})
    type_params = {param.__name__: param for param in getattr(written, "__type_params__", ())}
    module = getattr(inspect.getmodule(written), "__dict__", {})  # A class has no globals.
    return _hints(
        holder, getattr(written, "__globals__", module), {**(more_names or {}), **type_params}
    )["hint"]


def returned_by(function: Callable[..., Any]) -> Any:
    if inspect.isclass(function):
        return function
    try:
        return resolve(signature(function).return_annotation, function)
    except ValueError:  # A built-in may have no signature.
        return Any


def is_alias(hint: Any) -> bool:
    return type(hint).__name__ == "TypeAliasType"


def aliased(alias: Any) -> Any:
    try:
        return alias.__value__
    except NameError as error:
        raise Unsupported(f"{alias} cannot be resolved ({error}); import that name") from None


def _hints(owner: Any, *namespaces: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner, *namespaces, include_extras=True)  # type: ignore[misc]
    except (NameError, AttributeError, SyntaxError, TypeError) as error:
        raise Unsupported(
            f"an annotation cannot be resolved ({error}); define or import the name at module "
            "level, outside TYPE_CHECKING, before the function is registered"
        ) from None


def is_typed_dict(kind: type) -> bool:
    return issubclass(kind, dict) and hasattr(kind, "__required_keys__")


def is_record(kind: type) -> bool:
    is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
    return dataclasses.is_dataclass(kind) or is_typed_dict(kind) or is_named_tuple


def is_class_record(kind: Any) -> bool:
    """Whether values of this type can be recognised by their class."""
    return isinstance(kind, type) and is_record(kind) and not is_typed_dict(kind)


def record_bases(kind: Any) -> list[Any]:
    """The bases that bring fields, with the type arguments that they were given."""
    bases = getattr(kind, "__dict__", {}).get("__orig_bases__", getattr(kind, "__bases__", ()))
    origins = [typing.get_origin(base) or base for base in bases]
    return [b for b, o in zip(bases, origins, strict=True) if inspect.isclass(o) and is_record(o)]


def record_fields(kind: Any, output: bool) -> Iterator[Field]:
    """The fields that the class takes, or with `output` those that an instance has."""
    hints = _hints(kind, *_own_name_in_scope(kind))
    if is_typed_dict(kind):
        for name, hint in hints.items():
            yield Field(name, hint, _is_required(hint, name in kind.__required_keys__))
    elif dataclasses.is_dataclass(kind):
        stored = {field.name for field in dataclasses.fields(kind)}
        for name, field in kind.__dataclass_fields__.items():
            hint = hints[name]
            if output and name in stored:
                yield Field(name, hint, True)
            elif not output and field.init and (name in stored or _is_init_var(hint)):
                has_default = field.default is not dataclasses.MISSING
                optional = has_default or field.default_factory is not dataclasses.MISSING
                hint = hint.type if _is_init_var(hint) else hint
                yield Field(name, hint, not optional, field.default if has_default else NO_DEFAULT)
    else:
        defaults = {} if output else kind._field_defaults
        for name in kind._fields:
            yield Field(
                name, hints.get(name, Any), name not in defaults, defaults.get(name, NO_DEFAULT)
            )


def _own_name_in_scope(kind: Any) -> tuple[Any, ...]:
    """A recursive class that is defined inside a function is not among its module's names."""
    if "<locals>" not in kind.__qualname__:
        return ()
    type_params = {param.__name__: param for param in getattr(kind, "__type_params__", ())}
    return None, {kind.__name__: kind, **type_params}


def _is_init_var(hint: Any) -> bool:
    return isinstance(hint, dataclasses.InitVar)


def qualifier(hint: Any) -> str | None:
    """The name of a wrapper that says nothing of the value, from `typing` or its backport."""
    name = getattr(typing.get_origin(hint), "_name", None)
    return name if name in ("Required", "NotRequired", "ReadOnly", "Final") else None


def unqualified(hint: Any) -> Any:
    return unqualified(typing.get_args(hint)[0]) if qualifier(hint) else hint


def _is_required(hint: Any, otherwise: bool) -> bool:
    # With postponed annotations, `__required_keys__` cannot see these wrappers.
    while qualifier(hint) or typing.get_origin(hint) is typing.Annotated:
        if qualifier(hint) in ("Required", "NotRequired"):
            return qualifier(hint) == "Required"
        hint = typing.get_args(hint)[0]
    return otherwise
