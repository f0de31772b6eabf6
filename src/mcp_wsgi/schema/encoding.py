"""Python values to JSON. An object that nothing here knows is an error, never its `str()`."""

import dataclasses
import enum
import math
from collections.abc import Callable, Iterable, Mapping, Set
from datetime import date, time
from decimal import Decimal
from functools import lru_cache
from itertools import chain
from typing import Any
from uuid import UUID

from ..protocol.wire import encode
from .pydantic_models import dump_model, is_model
from .vocabulary import NoneType

Converter = Callable[[Any], Any]

_SCALARS = frozenset({str, int, float, bool, NoneType})
_TEXT = frozenset({str})
_DICT = frozenset({dict})


class Encoder:
    def __init__(self, fast_dumps: Callable[[Any], bytes] | None = None) -> None:
        self.taught: dict[type, Converter] = {}
        self._fast_dumps = fast_dumps
        self._converter = lru_cache(maxsize=512)(self._find_converter)

    def teach(self, kind: type, convert: Converter) -> None:
        self.taught[kind] = convert
        self._converter.cache_clear()

    def taught_for(self, kind: type) -> Converter | None:
        return next((self.taught[base] for base in kind.__mro__ if base in self.taught), None)

    def plain(self, value: Any) -> Any:
        """The value in JSON's own types and no others."""
        kind: Any = type(value)
        if kind in _SCALARS:
            return value
        plain = self.plain
        if kind is dict:
            return {
                key if type(key) is str else self._key(key): (
                    item if type(item) in _SCALARS else plain(item)
                )
                for key, item in value.items()
            }
        if kind is list:
            if len(value) > 8 and _is_table(value):
                return value
            return [item if type(item) in _SCALARS else plain(item) for item in value]
        return plain(self._converter(kind)(value))

    def dumps(self, plain: Any) -> str:
        """The JSON text of what `plain` returned."""
        if type(plain) is int:
            return str(plain)
        if self._fast_dumps is None:
            return encode(plain)
        try:
            encoded = self._fast_dumps(plain)
        except (TypeError, ValueError, OverflowError):
            return encode(plain)  # Huge integers and lone surrogates are the usual causes.
        # Compiled encoders write NaN as null.
        return encode(plain) if b"null" in encoded and not _is_finite(plain) else encoded.decode()

    def _key(self, key: Any) -> str:
        plain = self.plain(key)
        if type(plain) not in (str, int):
            raise TypeError(f"A {type(key).__name__} cannot be the key of a JSON object.")
        return str(plain)

    def _find_converter(self, kind: type) -> Converter:
        taught = self.taught_for(kind)
        if taught is not None:
            return taught
        if is_model(kind):
            return dump_model
        if dataclasses.is_dataclass(kind):
            names = [field.name for field in dataclasses.fields(kind)]
            return lambda record: {name: getattr(record, name) for name in names}
        if hasattr(kind, "_asdict"):
            return lambda record: record._asdict()
        if not issubclass(kind, (bytes, bytearray, memoryview)):
            for base, convert in _CONVERTERS:
                if issubclass(kind, base):
                    return convert
        raise TypeError(
            f"A {kind.__qualname__} cannot be sent as JSON. Return something else, "
            "or teach the server with @server.encoder(...)."
        )


def _decimal(value: Decimal) -> str:
    if not value.is_finite():
        raise ValueError("A Decimal that is not finite cannot be sent as JSON.")
    return format(value, "f") if abs(value.adjusted()) < 400 else str(value)


def _ordered(items: Set[Any]) -> list[Any]:
    try:
        return sorted(items)
    except TypeError:
        return list(items)


_CONVERTERS: list[tuple[type, Converter]] = [
    (enum.Enum, lambda member: member.value),
    (str, str.__str__),
    (int, int.__int__),
    (float, float.__float__),
    (date, lambda value: value.isoformat()),
    (time, time.isoformat),
    (UUID, str),
    (Decimal, _decimal),
    (Mapping, dict),
    (set, _ordered),
    (frozenset, _ordered),
    (Iterable, list),
]


def _is_table(rows: list[Any]) -> bool:
    """Whether these are flat rows that need no change. Every loop here runs in C."""
    return (
        _DICT.issuperset(map(type, rows))
        and _SCALARS.issuperset(map(type, chain.from_iterable(map(dict.values, rows))))
        and _TEXT.issuperset(map(type, set().union(*rows)))
    )


def _is_finite(plain: Any) -> bool:
    level = [plain]
    while level:
        if not all(math.isfinite(value) for value in level if type(value) is float):
            return False
        nested = [value for value in level if type(value) is dict or type(value) is list]
        level = list(chain.from_iterable(v.values() if type(v) is dict else v for v in nested))
    return True
