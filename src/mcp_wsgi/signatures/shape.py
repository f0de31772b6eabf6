"""`Shape`: a Python type as JSON sees it, and the ways in which shapes combine.

A shape pairs a schema with a loader. The loader is only ever given values that the schema accepts,
so the two must be changed together.
"""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from ..encoding import Encoder, narrowing
from ..jsonschema import REFERENCE, Definition, NoneType, Validator, tagged
from ..protocol import JSONObject, clone, encode, without_none
from .loaders import (
    Invalid,
    Loader,
    array_loader,
    items_loader,
    set_loader,
    table_loader,
    values_loader,
)


class Unsupported(Exception):
    """A type or option that cannot be published. The message gives the remedy."""


class Unenforced(Unsupported):
    """A constraint that would be ignored. Not even a hand-written schema excuses that."""


class Shape(NamedTuple):
    """The schema that a value must fit, and the loader that then makes the Python value."""

    schema: JSONObject
    load: Loader | None = None  # None where the JSON value is the Python value.
    hashable: bool = True
    not_null: "Shape | None" = None  # For `T | None`, the shape of `T`.
    # For a class that takes its fields by position: those, in order, and the class.
    positional: tuple[Mapping[str, Loader | None], type] | None = None
    # For parameters: the type in which each one needs neither a check nor loading, if it has one.
    ready: Mapping[str, type] | None = None
    # For a returned value: what holds it to its declared type (see `narrowing.py`), and the class.
    narrow: Loader | None = None
    declared: type | None = None

    def described(self, **members: Any) -> "Shape":
        return self._replace(schema=self.schema | without_none(**members))


_ONLY_DESCRIBE = frozenset({"type", "title", "description", "default"})

ANYTHING = Shape({}, clone, hashable=False)
# Content or bytes that a handler returns. Like text, it has no fields, and lets none through.
NO_DATA = Shape({"type": "string"})


class Recursion:
    """A type whose shape is still being built, for when that type turns up inside itself."""

    def __init__(self, name: str) -> None:
        self._definition = Definition(name)
        self._shape = ANYTHING

    def reference(self, declared: type | None) -> Shape:
        def load(value: Any) -> Any:
            return self._shape.load(value) if self._shape.load else value

        def narrow(value: Any) -> Any:
            return self._shape.narrow(value) if self._shape.narrow else value

        return Shape({REFERENCE: self._definition}, load, narrow=narrow, declared=declared)

    def close(self, shape: Shape) -> Shape:
        self._shape, self._definition.schema = shape, shape.schema
        return shape


def nullable(shape: Shape) -> Shape:
    """The shape of `T | None`, from that of `T`."""
    if shape.not_null is not None or not shape.schema:
        return shape
    labels = {k: v for k, v in shape.schema.items() if k in ("title", "description")}
    schema = {name: value for name, value in shape.schema.items() if name not in labels}
    branches = schema["anyOf"] if schema.keys() == {"anyOf"} else [schema]
    load, narrow = shape.load, shape.narrow
    return Shape(
        {"anyOf": [*branches, {"type": "null"}], **labels},
        load and (lambda value: None if value is None else load(value)),
        shape.hashable,
        shape,
        narrow=narrow and (lambda value: None if value is None else narrow(value)),
    )


def union(shapes: Sequence[Shape]) -> Shape:
    """The first branch that fits wins, except that `float | int` leaves a number as it is."""
    if len(shapes) == 1:
        return shapes[0]

    @cache  # Compiled on first use, when any recursive type among them is complete.
    def loader_for(kind: type) -> Loader:
        compiled = [(Validator(shape.schema), shape.load or _unchanged) for shape in shapes]
        return _choosing([each for each in compiled if each[0].root.admits(kind)], kind)

    def load(value: Any) -> Any:
        kind: Any = type(value)
        return loader_for(kind)(value)

    hashable = all(shape.hashable for shape in shapes)
    return Shape({"anyOf": [shape.schema for shape in shapes]}, load, hashable)


def _unchanged(value: Any) -> Any:
    return value


def _choosing(branches: list[tuple[Validator, Loader]], kind: type) -> Loader:
    """The loader of a union's values of one type. They are valid, so some branch fits."""
    if len(branches) == 1:
        return branches[0][1]
    by_root = {validator.root: load for validator, load in branches}
    choice = tagged(list(by_root)) if kind is dict else None
    # A number's loader is its class: `float` would turn the 1 that `int` also takes into 1.0.
    exact = [validator.accepts for validator, load in branches if load is kind]

    def load(value: Any) -> Any:
        if choice is not None and (root := choice.branch_for(value)) is not None:
            return by_root[root](value)
        for validator, first in branches:
            if validator.accepts(value):
                is_exact = first in (int, float) and exact and exact[0](value)
                return value if is_exact else first(value)
        raise AssertionError("No branch fits a value that its union has accepted.")

    return load


def handwritten_loader(shape: Shape, make_default: Callable[[], Any] | None = None) -> Loader:
    """What a hand-written schema has admitted must also fit the annotation."""
    compiled, convert = cache(lambda: Validator(shape.schema)), shape.load

    def load(value: Any) -> Any:
        validator = compiled()
        if not validator.accepts(value):
            if value is None and make_default:
                return make_default()
            value = validator.repaired(value, unquote=False)
            if problems := validator.problems(value):
                raise Invalid(((), text) for text in problems)
        return value if convert is None else convert(value)

    return load


def written_schema(given: Any, option: str) -> JSONObject:
    if not isinstance(given, Mapping):
        raise Unsupported(f"{option} must be a JSON Schema in a dict, not {given!r}")
    return dict(given)


JSON_TYPE_NAMES: dict[type, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    NoneType: "null",
    list: "array",
    dict: "object",
}


def ready_type(shape: Shape) -> type | None:
    """A bare `str`, `int`, `float` or `bool`: every value of that class is valid as it is."""
    for kind in str, int, float, bool:
        if shape.schema.get("type") == JSON_TYPE_NAMES[kind] and shape.load in (None, kind):
            return kind if shape.schema.keys() <= _ONLY_DESCRIBE else None
    return None


def choice_schema(values: list[Any]) -> JSONObject:
    """An `enum` with its `type` beside it, which some clients insist on."""
    if not values or not all(type(value) in JSON_TYPE_NAMES for value in values):
        raise Unsupported("choices must be strings, numbers or booleans, and at least one")
    by_type: dict[str, list[Any]] = {}
    for value in values:
        by_type.setdefault(JSON_TYPE_NAMES[type(value)], []).append(value)
    branches = [{"type": name, "enum": choices} for name, choices in by_type.items()]
    return branches[0] if len(branches) == 1 else {"anyOf": branches}


def tuple_keywords(places: list[JSONObject]) -> JSONObject:
    """Every array has one `items` object, since some clients know nothing else."""
    distinct = [schema for index, schema in enumerate(places) if schema not in places[:index]]
    sizes = {"minItems": len(places), "maxItems": len(places)}
    if len(distinct) > 1:
        return {"prefixItems": places, "items": {"anyOf": distinct}, **sizes}
    return {"items": distinct[0] if distinct else {}, **sizes}


def key_schema(schema: JSONObject) -> JSONObject:
    """The schema of a dict's keys, from that of their type. In JSON every key is a string."""
    if schema.get("type", "string") == "string" and "anyOf" not in schema:
        return schema
    if "enum" in schema:
        return {"type": "string", "enum": [encode(choice).decode() for choice in schema["enum"]]}
    if schema == {"type": "integer"}:
        return {"type": "string", "pattern": "^(0|-?[1-9][0-9]{0,17})$"}
    raise Unsupported("the keys of a dict must be strings, plain integers or choices")


def with_inclusive_bounds(schema: JSONObject) -> JSONObject:
    """Some clients drop every tool over one exclusive bound. An integer can do without them."""
    if schema.get("type") != "integer":
        return schema
    schema = dict(schema)
    if "exclusiveMinimum" in schema:
        least = math.floor(schema.pop("exclusiveMinimum")) + 1
        schema["minimum"] = max(least, schema.get("minimum", least))
    if "exclusiveMaximum" in schema:
        most = math.ceil(schema.pop("exclusiveMaximum")) - 1
        schema["maximum"] = min(most, schema.get("maximum", most))
    return schema


def array_of(item: Shape, build: type) -> Shape:
    schema: JSONObject = {"type": "array", "items": item.schema}
    gather: Loader = build
    if build in (set, frozenset):
        if not item.hashable:
            raise Unsupported("the items of this set cannot be hashed; use a list")
        schema["uniqueItems"] = True
        gather = set_loader(build)
    load = gather if item.load is None else array_loader(item.load, gather)
    if item.positional is not None and build is list:
        load = table_loader(*item.positional, load)
    return Shape(schema, load, hashable=build in (tuple, frozenset) and item.hashable)


def returned_array_of(item: Shape, encoder: Encoder) -> Shape:
    schema = {"type": "array", "items": item.schema}
    return Shape(schema, narrow=narrowing.for_array([item], encoder))


def tuple_of(places: list[Shape], encoder: Encoder) -> Shape:
    return Shape(
        {"type": "array", **tuple_keywords([place.schema for place in places])},
        items_loader([place.load for place in places], tuple),
        all(place.hashable for place in places),
        narrow=narrowing.for_array(places, encoder),
    )


def mapping_of(key: Shape | None, value: Shape, encoder: Encoder) -> Shape:
    """Without a `key`, any string is one."""
    schema = {"type": "object", "additionalProperties": value.schema or True}
    load = values_loader(value.load)
    if key is not None and key.schema not in ({}, {"type": "string"}):
        schema["propertyNames"] = key_schema(key.schema)
        is_text = key.schema.get("type") == "string"
        load = _with_keys(load, key.load or str, str if is_text else json.loads)
    return Shape(schema, load, hashable=False, narrow=narrowing.for_mapping(value, encoder))


def _with_keys(load_values: Loader, load_key: Loader, read: Callable[[str], Any]) -> Loader:
    def load(given: JSONObject) -> Any:
        loaded = {load_key(read(key)): value for key, value in load_values(given).items()}
        if len(loaded) < len(given):
            raise Invalid([((), "two keys mean the same")])
        return loaded

    return load
