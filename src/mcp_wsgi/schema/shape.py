"""A Python type as JSON sees it: a schema, and a loader from valid JSON to the Python value.

A loader always builds new containers, so a handler cannot change the arguments as they were sent.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..protocol.wire import JSONObject, clone, present
from .tables import MIN_ROWS, columns
from .validator import MAX_PROBLEMS, Validator
from .vocabulary import NoneType
from .wording import Path, problem

Loader = Callable[[Any], Any]

# Numbers can be chosen to collide in a Python set, which then takes quadratic time to build.
MAX_SET_SIZE = 10_000


class Unsupported(Exception):
    """A type or option that cannot be published. The message gives the remedy."""


class Unenforced(Unsupported):
    """A constraint that would be ignored. Not even a hand-written schema excuses that."""


class Invalid(Exception):
    """Arguments that cannot be used, with each problem and its place."""

    def __init__(self, problems: Iterable[tuple[Path, str]]) -> None:
        self.located = list(problems)

    @property
    def problems(self) -> list[str]:
        return [problem(path, text) for path, text in self.located]


class Shape(NamedTuple):
    schema: JSONObject
    load: Loader | None = None  # None where the JSON value is the Python value.
    hashable: bool = True
    not_null: "Shape | None" = None  # For `T | None`, the shape of `T`.
    # For a class that takes its fields by position: those, in order, and the class.
    positional: tuple[Mapping[str, Loader | None], type] | None = None

    def described(self, **members: Any) -> "Shape":
        return self._replace(schema=self.schema | present(**members))


ANYTHING = Shape({}, clone, hashable=False)


def nullable(shape: Shape) -> Shape:
    if shape.not_null is not None or not shape.schema:
        return shape
    schema = {name: value for name, value in shape.schema.items() if name != "description"}
    branches = schema["anyOf"] if schema.keys() == {"anyOf"} else [schema]
    load = shape.load
    return Shape(
        present(anyOf=[*branches, {"type": "null"}], description=shape.schema.get("description")),
        load and (lambda value: None if value is None else load(value)),
        shape.hashable,
        shape,
    )


def union(shapes: Sequence[Shape]) -> Shape:
    """The first branch that fits wins, except that `float | int` leaves a number as it is."""
    if len(shapes) == 1:
        return shapes[0]
    branches = [(Validator(shape.schema).accepts, shape.load) for shape in shapes]

    def load(value: Any) -> Any:
        fitting = [load for accepts, load in branches if accepts(value)]
        first = fitting[0]
        if first is None or (first in (int, float) and type(value) in fitting):
            return value
        return first(value)

    hashable = all(shape.hashable for shape in shapes)
    return Shape({"anyOf": [shape.schema for shape in shapes]}, load, hashable)


def handwritten_loader(shape: Shape, *default: Any) -> Loader:
    """What a hand-written schema has admitted must also fit the annotation."""
    validator, convert = Validator(shape.schema), shape.load

    def load(value: Any) -> Any:
        if not validator.accepts(value):
            if value is None and default:
                return default[0]
            value = validator.repaired(value, unquote=False)
            if problems := validator.problems(value):
                raise Invalid(((), text) for text in problems)
        return value if convert is None else convert(value)

    return load


def items_loader(loaders: Iterable[Loader | None], build: Loader) -> Loader:
    """`loaders` has one loader for each place, and may be endless."""

    def load(items: list[Any]) -> Any:
        loaded: list[Any] = []
        problems: list[tuple[Path, str]] = []
        for load_item, item in zip(loaders, items, strict=False):
            try:
                item = item if load_item is None else load_item(item)
            except (Invalid, OverflowError) as error:
                problems += _below(len(loaded), error)
                if len(problems) >= MAX_PROBLEMS:
                    break
            loaded.append(item)
        if problems:
            raise Invalid(problems)
        return build(loaded)

    return load


def set_loader(build: type) -> Loader:
    def load(items: list[Any]) -> Any:
        if len(items) > MAX_SET_SIZE:
            raise Invalid([((), f"expected at most {MAX_SET_SIZE} items, got {len(items)}")])
        return build(items)

    return load


def table_loader(loaders: Mapping[str, Loader | None], build: type, by_row: Loader) -> Loader:
    """Loads a list of records by column where it can, and as `by_row` does otherwise."""
    names = list(loaders)

    def load(rows: list[JSONObject]) -> Any:
        table = columns(rows) if len(rows) >= MIN_ROWS else None
        if table is not None:
            try:
                given = [(loaders[name], table[name]) for name in names[: len(table)]]
            except KeyError:  # An optional field is missing before one that is there.
                return by_row(rows)
            try:
                return list(
                    map(build, *[map(each, column) if each else column for each, column in given])
                )
            except (Invalid, OverflowError):
                pass  # Going by row finds the place.
        return by_row(rows)

    return load


def values_loader(load_value: Loader | None) -> Loader:
    if load_value is None:
        return dict
    return lambda value: record_loader(dict.fromkeys(value, load_value))(value)


def record_loader(loaders: Mapping[str, Loader | None], build: type | None = None) -> Loader:
    needed = [(key, load) for key, load in loaders.items() if load is not None]

    def load(value: JSONObject) -> Any:
        fields, problems = value.copy(), []
        for key, load_field in needed:
            if key in fields:
                try:
                    fields[key] = load_field(fields[key])
                except (Invalid, OverflowError) as error:
                    problems += _below(key, error)
                    if len(problems) >= MAX_PROBLEMS:
                        break
        if problems:
            raise Invalid(problems)
        return fields if build is None else build(**fields)

    return load


def _below(step: str | int, error: Exception) -> list[tuple[Path, str]]:
    located = error.located if isinstance(error, Invalid) else [((), "the number is too large")]
    return [((step, *path), text) for path, text in located]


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
