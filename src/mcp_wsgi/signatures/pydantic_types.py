"""Hands pydantic what is pydantic's: its models, its `Field`s, its validators and its types.

None of its metadata is translated. An annotation that uses any becomes the only field of a new
model, much as in the official SDK, and that model supplies the schema, the value and the default.
So a function that was written for the SDK receives what it did there.

Pydantic is never imported for its own sake. If an annotation holds one of its objects, the
application has loaded it already.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ..encoding.models import dump_finite
from ..jsonschema import LOADER_CHECK, MAX_PROBLEMS, PUBLISHED_AS, NoneType, Path, Validator
from ..protocol import clip, clone, encode
from .hints import NO_DEFAULT
from .loaders import Invalid, Loader
from .pydantic_schemas import Rewriter, marking_generator
from .shape import Shape, Unsupported

# Pydantic's list of errors takes over a kilobyte for each.
_MAX_ERRORS_READ = 1000
# It goes on after a bad value, and keeps an error for each. So one argument may have only so many.
MAX_VALUES = 100_000


class PydanticField(NamedTuple):
    """What pydantic makes of an annotation. There is no shape if it is kept out of the schema."""

    shape: Shape | None
    alias: str | None
    make_default: Callable[[], Any] | None


def input_field(hint: Any, default: Any, *, unquote: bool, needs_schema: bool) -> PydanticField:
    pydantic = sys.modules["pydantic"]
    try:
        config = pydantic.ConfigDict(arbitrary_types_allowed=True)
        field = (hint, ... if default is NO_DEFAULT else default)
        holder = pydantic.create_model("Argument", __config__=config, value=field)
        info = holder.model_fields["value"]
    except Exception as error:
        raise Unsupported(f"pydantic cannot handle it ({error})") from None
    alias = _alias_of(info)
    load = _loader(holder, alias or "value")
    make_default = None if info.is_required() else lambda: holder.model_validate({}).value
    if type(info.default) in (str, int, float, bool, NoneType) and not info.validate_default:
        make_default = partial(clone, info.default)  # Far quicker, and a record may have many.
    try:
        root = holder.model_json_schema(schema_generator=marking_generator())
    except Exception as error:
        if needs_schema:
            raise Unsupported(f"it has no JSON Schema ({error})") from None
        return PydanticField(Shape({}, load, hashable=False), alias, make_default)
    if not root.get("properties"):
        return PydanticField(None, alias, make_default)
    [given] = root["properties"].values()
    rewriter = Rewriter(root, lenient=True)
    schema = rewriter.rewrite(given)
    if rewriter.has_loosened:
        strict = Validator(Rewriter(root).rewrite(given))
        load = _repairing(load, strict, unquote)
        if make_default and PUBLISHED_AS in schema and not strict.accepts(None):
            schema["not"] = {"type": "null"}  # So null still means "not given".
    hashable = getattr(info.annotation, "__hash__", None) is not None
    shape = Shape(schema | {LOADER_CHECK: _problems_of(load)}, load, hashable)
    return PydanticField(shape, alias, make_default)


def _alias_of(info: Any) -> str | None:
    given = info.validation_alias
    if given is None:
        return None
    for choice in getattr(given, "choices", [given]):
        if isinstance(choice, str):
            return choice
    raise Unsupported("an AliasPath has no place in a schema; use a plain alias")


def _loader(holder: Any, key: str) -> Loader:
    # The SDK validates Python values. A strict model takes a date or a tuple only from JSON text.
    as_json = "'strict': True" in repr(holder.__pydantic_core_schema__)
    refused = sys.modules["pydantic"].ValidationError

    def validate(value: Any) -> Any:
        if type(value) in (list, dict) and _count_values(value) > MAX_VALUES:
            raise Invalid([((), f"it may hold {MAX_VALUES} values; send them in several calls")])
        if as_json:
            return holder.model_validate_json(encode({key: value})).value
        return holder.model_validate({key: clone(value)}).value

    def load(value: Any) -> Any:
        try:
            return validate(value)
        except refused as error:
            if error.error_count() > _MAX_ERRORS_READ:
                raise Invalid([((), f"{error.error_count()} values are not valid")]) from None
            found = error.errors(include_url=False, include_input=False)[:MAX_PROBLEMS]
            raise Invalid((item["loc"][1:], clip(item["msg"], 300)) for item in found) from None

    return load


def _count_values(value: Any) -> int:
    inner = value.values() if type(value) is dict else value
    return len(inner) + sum(_count_values(each) for each in inner if type(each) in (list, dict))


def _repairing(load: Loader, strict: Validator, unquote: bool) -> Loader:
    """A loosened schema accepts `"[1]"` for a list, so the usual repair has to be made here."""

    def repairing(value: Any) -> Any:
        if strict.accepts(value):
            return load(value)
        value = strict.repaired(value, unquote)
        try:
            return load(value)
        except (TypeError, AttributeError):
            # A validator that calls `value.split` on a number has met the caller's mistake.
            if problems := strict.problems(value):
                raise Invalid(((), text) for text in problems) from None
            raise

    return repairing


def _problems_of(load: Loader) -> Callable[[Any], list[tuple[Path, str]]]:
    def problems(value: Any) -> list[tuple[Path, str]]:
        try:
            load(value)
        except Invalid as error:
            return error.located
        except Exception:  # A validator met a value that the schema has refused already.
            pass
        return []

    return problems


def output_type(hint: Any) -> tuple[Any, Loader]:
    """The schema of what pydantic writes for an annotation, and the function that writes it."""
    try:
        adapter = sys.modules["pydantic"].TypeAdapter(hint)
        root = adapter.json_schema(mode="serialization")
    except Exception as error:
        raise Unsupported(f"it has no JSON Schema ({error})") from None

    def dump(value: Any) -> Any:
        return dump_finite(adapter.dump_python, value)

    return Rewriter(root, output=True).rewrite(root), dump
