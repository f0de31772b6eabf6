"""How each class that the library knows becomes one of JSON's types, one step at a time.

A converter need not finish the job. What it returns is converted again, until it is plain.
"""

import dataclasses
import enum
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView, Sequence, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from ..foreign import inherits, is_model, is_pydantic_type, package_of
from ..protocol import ONLY_A_RESULT, ContentBlock, File, Unsendable
from .durations import format_duration

Converter = Callable[[Any], Any]

_BINARY = (bytes, bytearray, memoryview)


def converter_for(kind: type) -> Converter:
    """For a class that is not known, it is `refuse`."""
    if issubclass(kind, ContentBlock):
        return refuse
    if is_model(kind):
        return _as_pydantic_writes_it()
    if (convert := table_converter(kind)) is not None:
        return convert
    if dataclasses.is_dataclass(kind):
        return Fields([field.name for field in dataclasses.fields(kind)])
    if kind in (date, datetime):
        return kind.isoformat
    if hasattr(kind, "_asdict"):
        return lambda row: _by_name(getattr(row, "_fields", None), row) or row._asdict()
    if inherits(kind, ("sqlite3",), "Row"):
        return lambda row: _by_name(row.keys(), row)
    for base, convert in _CONVERTERS:
        if issubclass(kind, base):
            return convert
    if is_made_from_text(kind):
        return str
    if is_pydantic_type(kind):
        return _as_pydantic_writes_it()
    if inherits(kind, ("django", "werkzeug"), "LazyObject", "Promise", "LocalProxy"):
        return _behind_proxy
    return list if _is_known_collection(kind) else refuse


def _as_pydantic_writes_it() -> Converter:
    from .models import dump_value

    return dump_value


def table_converter(kind: type) -> Converter | None:
    """For a class of pandas or numpy."""
    if not any(package_of(base) in ("pandas", "numpy") for base in kind.__mro__):
        return None
    from .dataframes import converter_for as of_a_table

    return of_a_table(kind)


def is_made_from_text(kind: type) -> bool:
    """Paths and IP addresses. They are known by name, since their modules are slow to import."""
    is_path = inherits(kind, ("pathlib",), "PurePath")
    return is_path or inherits(kind, ("ipaddress",), "_BaseAddress", "_BaseNetwork")


class Fields:
    """The converter of a dataclass."""

    def __init__(self, names: list[str]) -> None:
        self.names = names

    def __call__(self, record: Any) -> dict[str, Any]:
        return {name: getattr(record, name) for name in self.names}


def _is_known_collection(kind: type) -> bool:
    """Being iterable is not enough: a table may yield its column names, and a form its fields."""
    is_query = inherits(kind, ("django", "sqlalchemy"), "QuerySet", "RawQuerySet", "Query")
    is_standard = issubclass(kind, (Sequence, Set, Iterator, MappingView))
    return is_query or (is_standard and not issubclass(kind, _BINARY))


def may_be_a_collection(kind: type) -> bool:
    """Whether to believe a return annotation that takes this type for its items."""
    signs_of_more = ("keys", "columns", "fields", "__fields__", "status_code")
    is_other = issubclass(kind, _BINARY) or any(hasattr(kind, name) for name in signs_of_more)
    return _is_known_collection(kind) or (issubclass(kind, Iterable) and not is_other)


def refuse(value: Any) -> Any:
    name = type(value).__qualname__
    if isinstance(value, File):
        raise Unsendable(ONLY_A_RESULT)
    if isinstance(value, ContentBlock):
        raise Unsendable(f"A {name} block cannot stand inside data. Return it in a list of blocks.")
    remedy = "Pass it to list()" if may_be_a_collection(type(value)) else "Return something else"
    raise Unsendable(
        f"A {name} cannot be sent as JSON. {remedy}, or teach the server with @server.encoder(...)."
    )


def _by_name(names: Sequence[str] | None, row: Any) -> dict[str, Any]:
    if names and len(set(names)) < len(names):
        raise Unsendable("A row has two columns of one name. Rename one with AS.")
    return dict(zip(names, row, strict=True)) if names else {}


def _behind_proxy(value: Any) -> Any:
    # A lazy proxy has one type whatever it holds, so only the value can tell.
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    is_lazy_list = inherits(type(value), ("django",), "Promise") and hasattr(value, "index")
    return list(value) if is_lazy_list or _is_known_collection(value.__class__) else refuse(value)


def decimal_text(value: Decimal) -> str:
    if not value.is_finite():
        raise Unsendable("A Decimal that is not finite cannot be sent as JSON.")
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
    (timedelta, format_duration),
    (UUID, str),
    (Decimal, decimal_text),
    (Mapping, dict),
    (set, _ordered),
    (frozenset, _ordered),
]
