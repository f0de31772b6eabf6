"""Pydantic's values, as it writes them itself. It is loaded already, or there would be none."""

import math
import sys
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from ..foreign import is_model
from ..protocol import Unsendable

_SCALARS = frozenset({str, int, float, bool, type(None)})


def dump_value(value: Any) -> Any:
    """A model, a URL or another of pydantic's values, as it writes them itself."""
    if is_model(type(value)):
        return dump_finite(type(value).model_dump, value)
    return sys.modules["pydantic"].TypeAdapter(type(value)).dump_python(value, mode="json")


def dump_finite(dump: Callable[..., Any], value: Any) -> Any:
    """In an untyped field pydantic writes NaN as null, so the value is searched first."""
    _refuse_non_finite(value)
    try:
        return dump(value, mode="json", by_alias=True)
    except sys.modules["pydantic_core"].PydanticSerializationError as error:
        raise Unsendable(str(error)) from error


def _refuse_non_finite(value: Any) -> None:
    if type(value) is float and not math.isfinite(value):
        raise Unsendable(f"{value} cannot be sent as JSON.")
    if type(value) in _SCALARS:
        return
    if is_model(type(value)):
        _refuse_non_finite(value.__pydantic_extra__)
        value = value.__dict__
    if isinstance(value, (dict, list, tuple, set, frozenset, deque)):
        for place, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, Iterator):  # It can be read only once, and so is checked as read.
                if not isinstance(value, (dict, list, deque)):
                    raise Unsendable("A generator inside a tuple cannot be checked. Use a list.")
                value[place] = _checked(item)
            else:
                _refuse_non_finite(item)


def _checked(items: Iterator[Any]) -> Iterator[Any]:
    for item in items:
        _refuse_non_finite(item)
        yield _checked(item) if isinstance(item, Iterator) else item
