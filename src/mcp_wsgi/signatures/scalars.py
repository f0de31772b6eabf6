"""The shapes of single values: numbers, text, dates, identifiers and fixed choices.

JSON Schema's `format` is only a hint, so a type such as `date` adds a `Refinement` that really
parses the text. A bad date is then reported together with every other problem, before any loader
runs.
"""

import enum
import re
from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

from ..encoding import is_made_from_text, parse_duration
from ..foreign import inherits
from ..jsonschema import BOUNDS, REFINEMENT, NoneType, Refinement, canonical, multiple_of
from ..protocol import JSONObject
from .shape import Shape, choice_schema

_UUID = re.compile(r"[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}")
_A_DECIMAL = 'a decimal number (such as "19.99")'
_DECIMAL = r"^[+-]?[0-9]{1,60}(\.[0-9]{1,60})?$"


def _text(format: str, parse: Callable[[str], Any], expected: str) -> Shape:
    """The shape of a type that travels as a string, and that `parse` reads."""

    def parses(text: str) -> bool:
        try:
            parse(text)
        except ValueError:
            return False
        return True

    schema = {"type": "string", "format": format, REFINEMENT: Refinement(parses, expected)}
    return Shape(schema, parse)


def _parse_datetime(text: str) -> datetime:
    # Python takes any separator, and so would read the offset of 2026-01-31-05:00 as a time.
    if text[4:5] != "-" or text[10:11] not in "Tt ":
        raise ValueError
    return datetime.fromisoformat(text.upper())


def _parse_uuid(text: str) -> UUID:
    if not _UUID.fullmatch(text):
        raise ValueError
    return UUID(text)


def load_decimal(value: str | float) -> Decimal:
    return Decimal(str(value))


def decimal_refinement(schema: JSONObject) -> Refinement:
    """JSON Schema's bounds pass over strings, so they are applied to the decimal itself."""
    tests: list[Callable[[Decimal], object]] = [
        partial(BOUNDS[name], load_decimal(schema[name])) for name in BOUNDS if name in schema
    ]
    if "multipleOf" in schema:
        tests.append(multiple_of(schema["multipleOf"]))

    is_decimal = re.compile(_DECIMAL).fullmatch

    def fits(value: Any) -> bool:
        if not (type(value) in (int, float) or (type(value) is str and is_decimal(value))):
            return False
        number = load_decimal(value) if tests else None
        return number is None or all(test(number) for test in tests)

    return Refinement(fits, _A_DECIMAL)


def with_decimals_bounded(schema: Any, keywords: JSONObject) -> Any:
    """The schema, in which each branch that is a decimal also keeps to these keywords' bounds."""
    if type(schema) is not dict:
        return schema
    if REFINEMENT in schema and schema[REFINEMENT].expected == _A_DECIMAL:
        bounded = schema | {k: keywords[k] for k in (*BOUNDS, "multipleOf") if k in keywords}
        return bounded | {REFINEMENT: decimal_refinement(bounded)}
    if "anyOf" not in schema:
        return schema
    branches = [with_decimals_bounded(b, keywords) for b in schema["anyOf"]]
    return schema | {"anyOf": branches}


_COMMON: dict[Any, Shape] = {
    str: Shape({"type": "string"}),
    bool: Shape({"type": "boolean"}),
    int: Shape({"type": "integer"}, int),
    float: Shape({"type": "number"}, float),
    NoneType: Shape({"type": "null"}),
}
INPUT_SCALARS: dict[Any, Shape] = {
    **_COMMON,
    date: _text("date", date.fromisoformat, 'a date such as "2026-01-31"'),
    time: _text("time", lambda text: time.fromisoformat(text.upper()), 'a time such as "14:30:00"'),
    datetime: _text(
        "date-time",
        _parse_datetime,
        'a date and time such as "2026-01-31T14:30:00Z"',
    ),
    timedelta: _text("duration", parse_duration, 'a duration such as "PT1H30M" or "P2D"'),
    bytes: _text("binary", str.encode, "text that UTF-8 can encode"),
    UUID: _text("uuid", _parse_uuid, "a UUID"),
    Decimal: Shape(
        {
            "anyOf": [{"type": "number"}, {"type": "string", "pattern": _DECIMAL}],
            REFINEMENT: decimal_refinement({}),
        },
        load_decimal,
    ),
}
# Clients enforce formats in results, and a naive time has no offset, so those formats are left out.
OUTPUT_SCALARS: dict[Any, Shape] = {
    **_COMMON,
    **dict.fromkeys((date, time, datetime, timedelta, UUID), Shape({"type": "string"})),
    Decimal: Shape({"type": "string"}, load_decimal),
}


_ADDRESS_FORMATS = {"IPv4Address": "ipv4", "IPv6Address": "ipv6"}


def scalar(kind: type, output: bool) -> Shape | None:
    """The shape of a class whose values are single, if it is one."""
    if not is_made_from_text(kind):
        return (OUTPUT_SCALARS if output else INPUT_SCALARS).get(kind)
    if output:
        return _COMMON[str]
    if inherits(kind, ("pathlib",), "PurePath"):
        return _text("path", kind, "a path")
    name = kind.__name__
    return _text(
        _ADDRESS_FORMATS.get(name, name.lower()), kind, f"an {name[:4]} {name[4:].lower()}"
    )


def choices(options: Iterable[Any]) -> Shape:
    """The shape of a `Literal`'s values or an enum's members."""
    pairs = [
        (option.value if isinstance(option, enum.Enum) else option, option) for option in options
    ]
    schema = choice_schema([value for value, _ in pairs])
    if all(type(option) is str for _, option in pairs):
        return Shape(schema)
    if {type(value) for value, _ in pairs} <= {str, int}:
        return Shape(schema, dict(pairs).__getitem__)
    by_value = {canonical(value): option for value, option in pairs}
    return Shape(schema, lambda value: by_value[canonical(value)])
