"""Which parameters a caller may really set, beneath partials and decorators.

`inspect.signature` follows `__wrapped__` straight to the innermost function. It would show a
`tenant` that a `partial` has fixed, or that a decorator supplies itself, and a client could then
set it. So the layers are peeled here one at a time, and each can only take parameters away.

Two things show only in the source: what a wrapper puts into its `**kwargs`, and what a module
imports for type checkers alone. Where the source is not on disk, it says nothing.
"""

import ast
import contextlib
import functools
import importlib
import inspect
import re
import sys
from collections.abc import Iterator
from inspect import Parameter
from typing import Any

from .hints import signature, underlying

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def open_parameters(function: Any) -> tuple[list[Parameter], set[str]]:
    """The parameters that the callable leaves open, and the names that it has fixed."""
    if isinstance(function, functools.partial):
        parameters, fixed = open_parameters(function.func)
        fixed |= {*function.keywords, *_first_positional(parameters, len(function.args))}
    elif inspect.ismethod(function):
        parameters, fixed = open_parameters(function.__func__)
        fixed |= _first_positional(parameters, 1)
    elif _is_wrapper(function):
        parameters, fixed = _through_wrapper(function)
    elif inspect.isroutine(function) or inspect.isclass(function) or _declares(function):
        parameters, fixed = list(signature(function).parameters.values()), set()
    else:
        parameters, fixed = open_parameters(function.__call__)
    return [each for each in parameters if each.name not in fixed], fixed


def _declares(function: Any) -> bool:
    return isinstance(getattr(function, "__signature__", None), inspect.Signature)


def _is_wrapper(function: Any) -> bool:
    if not hasattr(function, "__wrapped__"):
        return False
    # `wraps` copies `__signature__` too. Only one that the wrapper has set for itself counts.
    inherited = getattr(function.__wrapped__, "__signature__", None)
    return not _declares(function) or function.__signature__ is inherited


def _through_wrapper(wrapper: Any) -> tuple[list[Parameter], set[str]]:
    inner, fixed = open_parameters(wrapper.__wrapped__)
    if not inspect.isfunction(wrapper):  # Such as `lru_cache`, which passes everything on.
        return inner, fixed
    own = _own_parameters(wrapper)
    annotations = {each.name: each.annotation for each in inner}
    named = [
        each.replace(annotation=annotations.get(each.name, each.annotation))
        for each in own
        if each.kind not in _VARIADIC
    ]
    if not any(each.kind is Parameter.VAR_KEYWORD for each in own):
        return named, fixed - {each.name for each in named}
    # It passes other keywords on, apart from those that its own parameters stand for.
    taken = {each.name for each in named}
    if any(each.kind is Parameter.VAR_POSITIONAL for each in own):
        taken |= _first_positional(inner, sum(each.kind in _POSITIONAL for each in own))
    return [*named, *(each for each in inner if each.name not in taken)], fixed


def _own_parameters(wrapper: Any) -> list[Parameter]:
    """From its code, since `wraps` has overwritten all else that describes it."""
    bare = type(wrapper)(wrapper.__code__, {}, None, wrapper.__defaults__, wrapper.__closure__)
    bare.__kwdefaults__ = wrapper.__kwdefaults__
    return list(inspect.signature(bare).parameters.values())


def _first_positional(parameters: list[Parameter], count: int) -> set[str]:
    return {each.name for each in parameters[:count] if each.kind in _POSITIONAL}


def supplied_by_wrappers(function: Any) -> set[str]:
    """The keywords that some wrapper adds to those that it passes on."""
    if isinstance(function, functools.partial) or inspect.ismethod(function):
        return supplied_by_wrappers(getattr(function, "__func__", None) or function.func)  # type: ignore[union-attr]
    if not _is_wrapper(function):
        return set()
    found = supplied_by_wrappers(function.__wrapped__)
    # A decorator may be a class, whose instance keeps what it supplies.
    own = function if inspect.isfunction(function) else type(function).__call__
    if inspect.isfunction(own):
        known = inspect.getclosurevars(own)
        names = {**known.globals, **known.nonlocals, "self": function}
        for each in _own_parameters(own):
            if each.kind is Parameter.VAR_KEYWORD:
                found.update(_Additions(each.name, names).keys(_syntax(own.__code__)))
    return found


class _Additions:
    """Finds what one wrapper adds to `kwargs`. `names` are those that its decorator has set."""

    def __init__(self, kwargs: str, names: dict[str, Any]) -> None:
        self._kwargs, self._names = kwargs, names

    def keys(self, tree: ast.AST) -> Iterator[str]:
        nodes = list(ast.walk(tree))
        calls = [each for each in nodes if isinstance(each, ast.Call)]
        # A dict that is handed to something whole, as to a logger, is not passed on.
        whole = {id(e) for c in calls for e in [*c.args, *(k.value for k in c.keywords if k.arg)]}
        for node in (each for each in nodes if id(each) not in whole or type(each) is ast.Call):
            yield from (key for key in self._added_by(node) if isinstance(key, str))

    def _added_by(self, node: ast.AST) -> Iterator[Any]:
        is_kwargs = self._is_kwargs
        match node:
            case ast.Call(ast.Attribute(holder, "setdefault"), [key, *_]) if is_kwargs(holder):
                yield self._value(key)
            case ast.Assign([ast.Subscript(holder, key)], value) if is_kwargs(holder):
                # `kwargs["q"] = kwargs["q"].strip()` only tidies what the caller has sent.
                has_fallback = isinstance(value, ast.IfExp | ast.BoolOp)
                name = re.escape(ast.unparse(key))
                its_own = rf"{self._kwargs}(\[{name}\]|\.get\({name}(, '')?\))"
                if has_fallback or not re.search(its_own, ast.unparse(value)):
                    yield self._value(key)
            case ast.For(_, ast.Call(ast.Attribute(source, "items")) | source, body):
                sets = rf"\b{self._kwargs}(\.setdefault\(|\[\w+\] =)"
                if any(re.search(sets, ast.unparse(each)) for each in body):
                    yield from self._keys_in(source)
            case ast.Call(called, given, keywords):
                is_update = isinstance(called, ast.Attribute) and is_kwargs(called.value)
                is_copy = ast.unparse(called) == "dict" and any(map(is_kwargs, given))
                passes_on = any(each.arg is None and is_kwargs(each.value) for each in keywords)
                if is_update or is_copy or (passes_on and ast.unparse(called) == "dict"):
                    yield from (key for each in given for key in self._keys_in(each))
                if is_update or is_copy or passes_on:
                    yield from self._keys_in(ast.Call(ast.Name("dict"), [], keywords))
            case ast.Dict(keys, values) if any(
                k is None and is_kwargs(v) for k, v in zip(keys, values, strict=True)
            ):
                yield from self._keys_in(node)
            case ast.BinOp(one, ast.BitOr(), other) | ast.AugAssign(one, ast.BitOr(), other):
                if is_kwargs(one) or is_kwargs(other):
                    yield from (*self._keys_in(one), *self._keys_in(other))

    def _is_kwargs(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and node.id == self._kwargs

    def _keys_in(self, node: ast.AST) -> Iterator[Any]:
        """Those of a dict, as far as they can be known now."""
        match node:
            case ast.Dict(keys, values):
                for key, value in zip(keys, values, strict=True):
                    yield from self._keys_in(value) if key is None else [self._value(key)]
            case ast.Call(ast.Name("dict"), _, keywords):
                for each in keywords:
                    yield from self._keys_in(each.value) if each.arg is None else [each.arg]
            case _ if not self._is_kwargs(node) and isinstance(found := self._value(node), dict):
                yield from found

    def _value(self, node: ast.AST) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._names.get(name)
            case ast.Attribute(ast.Name("self"), name):
                return getattr(self._names["self"], name, None)
        return None


def names_for_type_checkers(function: Any) -> dict[str, Any]:
    """What the function's module imports under `if TYPE_CHECKING:`, imported now."""
    module, names = inspect.getmodule(underlying(function)), {}
    blocks = [each for each in ast.walk(_syntax(module)) if isinstance(each, ast.If)]
    for node in (n for b in blocks if "TYPE_CHECKING" in ast.unparse(b.test) for n in b.body):
        for alias in getattr(node, "names", ()):
            with contextlib.suppress(ImportError, AttributeError):  # It may exist only as a stub.
                names[alias.asname or alias.name.partition(".")[0]] = _imported(node, alias, module)
    return names


def _imported(node: Any, alias: ast.alias, module: Any) -> Any:
    if isinstance(node, ast.Import):
        whole = importlib.import_module(alias.name)
        return whole if alias.asname else sys.modules[alias.name.partition(".")[0]]
    source = importlib.import_module("." * node.level + (node.module or ""), module.__package__)
    if not hasattr(source, alias.name):
        importlib.import_module(f"{source.__name__}.{alias.name}")
    return getattr(source, alias.name)


def _syntax(code_or_module: Any) -> ast.AST:
    try:
        source = inspect.getsource(code_or_module)
        return ast.parse(f"if True:\n{source}" if source[:1].isspace() else source)
    except (OSError, TypeError, SyntaxError):
        return ast.Module([], [])
