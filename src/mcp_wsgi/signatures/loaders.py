"""Loaders: functions from JSON that has passed its schema to the Python value that a handler gets.

A loader always builds new containers, so a handler cannot change the arguments that the audit
records. Most cannot fail. One that can raises `Invalid`, and each enclosing loader adds its own key
or index to the path, so that every problem is reported with its place.
"""

from collections.abc import Callable, Iterable, Mapping
from itertools import repeat
from operator import itemgetter
from typing import Any, NamedTuple

from ..jsonschema import MAX_PROBLEMS, MIN_ROWS, Path, problem
from ..protocol import JSONObject

Loader = Callable[[Any], Any]

# Numbers can be chosen to collide in a Python set, which then takes quadratic time to build.
MAX_SET_SIZE = 10_000
_FEW = 100


class Invalid(Exception):
    """Arguments that cannot be used, with each problem and its place."""

    def __init__(self, problems: Iterable[tuple[Path, str]]) -> None:
        self.located = list(problems)

    @property
    def problems(self) -> list[str]:
        return [problem(path, text) for path, text in self.located]


def items_loader(loaders: Iterable[Loader | None], build: Loader) -> Loader:
    """`loaders` has one loader for each place, and may be endless."""

    def load(items: list[Any]) -> Any:
        if not items:
            return build([])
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


def array_loader(load_item: Loader, build: Loader) -> Loader:
    by_item = items_loader(repeat(load_item), build)
    if load_item not in (int, float):
        return by_item

    def load_numbers(items: list[Any]) -> Any:
        try:
            return build([*map(load_item, items)])
        except OverflowError:
            return by_item(items)  # Which finds the place.

    return load_numbers


def set_loader(build: type) -> Loader:
    def load(items: list[Any]) -> Any:
        if len(items) > MAX_SET_SIZE:
            raise Invalid([((), f"expected at most {MAX_SET_SIZE} items, got {len(items)}")])
        # The message's budget has counted the integers that collide, and could not see these.
        others = [item for item in items if type(item) is not int] if len(items) > _FEW else ()
        if others and len(others) - len(set(map(hash, others))) > _FEW:
            raise Invalid([((), "too many of these items have the same hash")])
        return build(items)

    return load


def table_loader(loaders: Mapping[str, Loader | None], build: type, by_row: Loader) -> Loader:
    """Loads a list of records by column where it can, and as `by_row` does otherwise."""
    readers = [(itemgetter(name), load) for name, load in loaders.items()]

    def load(rows: list[JSONObject]) -> Any:
        if not rows:
            return []
        width = len(rows[0]) if len(rows) >= MIN_ROWS else 0
        if width and sum(map(len, rows)) == width * len(rows):
            try:
                given = [(each, [*map(read, rows)]) for read, each in readers[:width]]
            except KeyError:  # An optional field is missing before one that is there.
                return by_row(rows)
            try:
                return [*map(build, *[map(each, part) if each else part for each, part in given])]
            except (Invalid, OverflowError):
                pass  # Going by row finds the place.
        return by_row(rows)

    return load


def values_loader(load_value: Loader | None) -> Loader:
    if load_value is None:
        return dict
    load_all = items_loader(repeat(load_value), list)

    def load(value: JSONObject) -> Any:
        try:
            return dict(zip(value, load_all(value.values()), strict=False))
        except Invalid as error:
            keys: list[Any] = list(value)
            raise Invalid(
                ((keys[int(at)], *path), text) for (at, *path), text in error.located
            ) from None

    return load


class Slot(NamedTuple):
    """How one parameter or field is filled. `name` is Python's, and `key` is JSON's."""

    name: str
    key: str
    load: Loader | None
    required: bool
    # Makes the value for a missing key, where Python's own default will not do.
    make_default: Callable[[], Any] | None

    @property
    def is_simple(self) -> bool:
        return self.key == self.name and self.make_default is None


def slots_loader(slots: list[Slot], build: type | None = None) -> Loader:
    """`record_loader`, with aliases and made defaults."""
    loaders = {slot.key: slot.load for slot in slots}
    if all(slot.is_simple for slot in slots):
        return record_loader(loaders, build)
    load_by_key, names = record_loader(loaders), {slot.key: slot.name for slot in slots}
    # Under an open schema, no other key may pose as a parameter that has an alias.
    reserved = set(names.values()) - names.keys()

    def load(value: JSONObject) -> Any:
        fields = {names.get(k, k): v for k, v in load_by_key(value).items() if k not in reserved}
        for slot in slots:
            if slot.make_default is not None and slot.name not in fields:
                fields[slot.name] = slot.make_default()
        return fields if build is None else build(**fields)

    return load


def record_loader(loaders: Mapping[str, Loader | None], build: type | None = None) -> Loader:
    """Loads an object's values by key, and passes them to `build` by name, if there is one."""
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
    """An error's problems, as seen from one step further out."""
    located = error.located if isinstance(error, Invalid) else [((), "the number is too large")]
    return [((step, *path), text) for path, text in located]
