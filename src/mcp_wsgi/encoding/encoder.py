"""Turns what a handler returned into JSON.

There are two steps. `plain` converts a value into JSON's own types, which is the form that an
output schema can check, and `dumps` writes that. All refusals happen in the first step, so they are
the same whichever library does the second.

An object that nothing here knows is an error, never its `str()`, and NaN is an error, never null.
"""

import contextlib
import dataclasses
import enum
import json
import math
import operator
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import lru_cache
from itertools import repeat
from typing import Any

from ..foreign import is_model
from ..jsonschema import MIN_ROWS, NoneType, columns, has_only, types_in
from ..protocol import ConfigurationError, Unsendable, encode
from .converters import Converter, Fields, converter_for, decimal_text, refuse
from .shortcuts import expected_brackets, flat_object

_ONLY_DIGITS = re.compile(r"[0-9.-]*")
_ALWAYS_PLAIN = frozenset({str, int, bool, NoneType})
_SCALARS = _ALWAYS_PLAIN | {float}
_JSON_TYPES = _SCALARS | {list, dict}


class Encoder:
    """One server's converters by type, those from `@server.encoder` among them."""

    def __init__(self, fast_dumps: Callable[[Any], bytes] | None = None) -> None:
        if fast_dumps is not None and type(fast_dumps([])) is not bytes:
            raise ConfigurationError("json_encoder must return bytes, as orjson.dumps does.")
        self._registered: dict[type, Converter] = {}
        self._fast_dumps = fast_dumps
        self._trusts_json = fast_dumps is None
        self._spells_moments = fast_dumps is not None and _spells_moments(fast_dumps)
        # The other direction, for a framework's classes: see `Integration.parameter_type`.
        self.parameter_type: Callable[[type], tuple[Any, Converter] | None] = lambda kind: None
        self._converter = lru_cache(maxsize=512)(self._find_converter)

    def register(self, kind: type, convert: Converter) -> None:
        if kind in _JSON_TYPES:
            raise ConfigurationError(f"{kind.__name__} is JSON already, and takes no encoder.")
        self._registered[kind] = convert
        # `json` would write a subclass of these as its base class, and leave no sign of it.
        self._trusts_json &= not issubclass(kind, (str, int, float, enum.Enum))
        self._converter.cache_clear()

    def registered_for(self, kind: type) -> Converter | None:
        for base in kind.__mro__:
            if base in self._registered:
                return self._registered[base]
            # Known here, since Django's lazy text would otherwise pass for a list of letters.
            if base.__module__ == "django.utils.functional" and hasattr(kind, "casefold"):
                return str
        return None

    def knows(self, kind: type) -> bool:
        return self._converter(kind) is not refuse

    def is_record(self, kind: type) -> bool:
        """Whether it would be sent with all its fields, and its author has not said
        which to send.
        """
        if kind in _JSON_TYPES or self.registered_for(kind):
            return False
        if is_model(kind):
            return not getattr(kind, "__pydantic_root_model__", False)
        return dataclasses.is_dataclass(kind) or (
            issubclass(kind, tuple) and hasattr(kind, "_fields")
        )

    def is_opaque(self, kind: type) -> bool:
        """Whether values of this type are left for somebody else to make sense of."""
        return kind not in _JSON_TYPES and not self.knows(kind)

    def converted(self, value: Any) -> Any:
        """The value after one conversion, unless it needs none or has none."""
        kind: Any = type(value)
        return (
            value if kind in _JSON_TYPES or not self.knows(kind) else self._converter(kind)(value)
        )

    def unwrapped(self, value: Any) -> Any:
        """The value as a dict, a list or a scalar, with whatever it holds not yet converted."""
        while (inner := self.converted(value)) is not value:
            value = inner
        return value

    def plain(self, value: Any) -> Any:
        """The value in JSON's own types and no others. It may share parts with the value."""
        kind: Any = type(value)
        if kind is dict:
            members = {}
            for key, item in value.items():
                name = key if type(key) is str else self._key(key)
                members[name] = item if type(item) in _ALWAYS_PLAIN else self.plain(item)
            if len(members) < len(value):
                raise Unsendable("Two keys of a dict are the same in JSON.")
            return members
        if kind is float:
            if not math.isfinite(value):
                raise Unsendable(f"{value} cannot be sent as JSON.")
            return value
        if kind in _ALWAYS_PLAIN:
            return value
        if kind is list:
            return self._long_list(value) if len(value) >= MIN_ROWS else [*map(self.plain, value)]
        return self.plain(self._converter(kind)(value))

    def _long_list(self, items: list[Any]) -> list[Any]:
        """`plain` for a long list, which is where the time goes.

        Items of one type share one converter, and dicts with the same keys are converted a column
        at a time. If no column needed converting, the list is returned as it is.
        """
        kinds = types_in(items)
        if kinds <= _ALWAYS_PLAIN or (kinds == {float} and math.isfinite(sum(items))):
            return items
        if len(kinds) == 1 and kinds.isdisjoint((dict, list, float)):
            return self._of_one_class(items, self._converter(kinds.pop()))
        if kinds == {dict} and _is_plain_table(items):
            return items
        table = columns(items) if kinds == {dict} else None
        if table is None or not all(type(key) is str for key in table):
            return [item if type(item) in _ALWAYS_PLAIN else self.plain(item) for item in items]
        converted = list(map(self._long_list, table.values()))
        if all(map(operator.is_, converted, table.values())):
            return items
        return _as_rows(list(table), converted)

    def _of_one_class(self, items: list[Any], convert: Converter) -> list[Any]:
        if isinstance(convert, Fields) and convert.names:
            table = (list(map(operator.attrgetter(name), items)) for name in convert.names)
            return _as_rows(convert.names, map(self._long_list, table))
        if convert is datetime.isoformat:
            is_exact = self._spells_moments and {each.tzinfo for each in items} <= {None, UTC}
            if self._fast_dumps and is_exact:  # An encoder may round another zone's offset.
                return _as_moments(self._fast_dumps(items))
            return list(map(convert, items))
        if convert is decimal_text:
            texts = list(map(str, items))
            if _ONLY_DIGITS.fullmatch("".join(texts)):  # No exponent, NaN or infinity.
                return texts
        return self._long_list(list(map(convert, items)))

    def dumps(self, plain: Any) -> bytes:
        """The JSON of what `plain` returned."""
        if type(plain) is int:
            return b"%d" % plain
        if self._fast_dumps is None:
            return (type(plain) is dict and flat_object(plain)) or encode(plain)
        try:
            return self._fast_dumps(plain)
        except (TypeError, ValueError, OverflowError):
            return encode(plain)  # Huge integers and lone surrogates are the usual causes.

    def write(self, members: dict[Any, Any]) -> bytes:
        """`plain` and `dumps` in one, for a dict that no schema has to check."""
        if (encoded := flat_object(members)) is not None:
            return encoded
        if self._trusts_json and (brackets := expected_brackets(members)):
            with contextlib.suppress(TypeError, ValueError):  # `plain` will convert it, or explain.
                encoded = encode(members)
                if encoded.count(b"{") + encoded.count(b"[") == brackets:
                    return encoded
        plain = self.plain(members)
        if encoded and all(map(operator.is_, plain.values(), members.values())):
            return encoded  # The brackets were those of plain lists, or stood in strings.
        return self.dumps(plain)

    def as_string(self, encoded: bytes) -> bytes:
        """The JSON of a string that holds this JSON."""
        if self._fast_dumps is None:
            # Compact JSON has no control characters, so only these two need an escape.
            return b'"' + encoded.replace(b"\\", b"\\\\").replace(b'"', b'\\"') + b'"'
        return self._fast_dumps(encoded.decode())

    def _key(self, key: Any) -> str:
        plain = self.plain(key)
        if type(plain) in (list, dict):
            raise Unsendable(f"A {type(key).__name__} cannot be the key of a JSON object.")
        return plain if type(plain) is str else encode(plain).decode()

    def _find_converter(self, kind: type) -> Converter:
        if (registered := self.registered_for(kind)) is not None:
            return registered
        return converter_for(kind)


def _spells_moments(dumps: Callable[[Any], bytes]) -> bool:
    """Whether an encoder writes datetimes as we do. It does so many times faster."""
    samples = [
        datetime(year, 1, 2, 3, 4, 0, microsecond, zone)
        for year, microsecond in ((1, 0), (2026, 500_000), (9999, 1))
        for zone in (None, UTC)
    ]
    try:
        return _as_moments(dumps(samples)) == [each.isoformat() for each in samples]
    except (TypeError, ValueError):
        return False


def _as_moments(encoded: bytes) -> list[Any]:
    return list(json.loads(encoded.replace(b'Z"', b'+00:00"')))


def _is_plain_table(rows: list[dict[Any, Any]]) -> bool:
    """Whether all rows are like the first, and that holds nothing to convert."""
    first = rows[0]
    if not _SCALARS.issuperset(map(type, first.values())) or set(map(type, first)) != {str}:
        return False
    try:
        return sum(map(len, rows)) == len(rows) * len(first) and all(
            has_only(rows, key, type(cell))
            and (type(cell) is not float or math.isfinite(sum([row[key] for row in rows])))
            for key, cell in first.items()
        )
    except KeyError:
        return False


def _as_rows(names: list[str], table: Iterable[list[Any]]) -> list[dict[str, Any]]:
    """Filling copies of one dict is quicker than building each, since none has to grow."""
    rows: list[dict[str, Any]] = []
    for name, column in zip(names, table, strict=True):
        rows = rows or list(map(dict.copy, repeat(dict.fromkeys(names), len(column))))
        for row, value in zip(rows, column, strict=True):
            row[name] = value
    return rows
