"""Two ways to write a dict without converting it first. Each gives up where it cannot be sure.

A few numbers and words are written here, because `json` is slower to start than to write them.

A long table is given to `json` when only its first row has been looked at. `json` refuses NaN and
every class that it does not know, so the other rows can mislead it in just two ways. A key may be
no string, which is checked beforehand. Or a cell may hold a subclass of `tuple` or `dict`, such as
a named tuple, which it would write as the base class. That shows afterwards, as a bracket too many.

orjson and msgspec get no such trust. They write NaN as null, and accept objects that we refuse.
"""

import math
from typing import Any

from ..jsonschema import NoneType, types_in
from ..protocol import encode

_FEW_MEMBERS = 4
_MANY_ROWS = 32
_SCALARS = frozenset({str, int, float, bool, NoneType})


def flat_object(members: dict[Any, Any]) -> bytes | None:
    """The JSON of a small dict of numbers and strings."""
    if len(members) > _FEW_MEMBERS:
        return None
    text = ""
    for name, value in members.items():
        if type(name) is not str or not name.isidentifier():
            return None
        if type(value) is int or (type(value) is float and math.isfinite(value)):
            text += f',"{name}":{value!r}'
        elif type(value) is str:
            text += f',"{name}":{encode(value).decode()}'
        else:
            return None
    return f"{{{text[1:]}}}".encode()


def expected_brackets(members: dict[Any, Any]) -> int | None:
    """How many objects and arrays a dict of tables and scalars seems to be made of."""
    count = 0
    for name, value in members.items():
        if type(name) is not str or not (type(value) in _SCALARS or _is_table(value)):
            return None
        count += 1 + len(value) if type(value) is list else 0
    return 1 + count if count else None


def _is_table(rows: Any) -> bool:
    return (
        type(rows) is list
        and len(rows) >= _MANY_ROWS
        and types_in(rows) == {dict}
        and _SCALARS.issuperset(map(type, rows[0].values()))
        and {str}.issuperset(map(type, set().union(*rows)))
    )
