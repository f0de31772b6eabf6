"""pandas and numpy values as lists and dicts, through their own methods.

Iterating a DataFrame gives its column names, and a Series its values without their labels. Both
would look like a success. Here no label is lost, and two labels that would collide are an error.
"""

from collections.abc import Callable
from typing import Any

from ..foreign import inherits
from ..protocol import Unsendable

_PANDAS, _NUMPY = ("pandas",), ("numpy",)


def converter_for(kind: type) -> Callable[[Any], Any] | None:
    if inherits(kind, _PANDAS, "NaTType", "NAType") or inherits(kind, _NUMPY, "MaskedConstant"):
        return lambda missing: None
    if inherits(kind, _PANDAS, "DataFrame"):
        return _records
    if inherits(kind, _PANDAS, "Series"):
        return _by_label
    if inherits(kind, _PANDAS, "Index", "ExtensionArray"):
        return list
    if inherits(kind, _PANDAS, "Period", "Interval"):
        return str
    return _from_numpy if inherits(kind, _NUMPY, "ndarray", "generic") else None


def _records(frame: Any) -> Any:
    # Row numbers mean nothing. Any other index, such as the keys of a `groupby`, is data.
    index = frame.index
    if any(name is not None for name in index.names) or index.dtype.kind not in "iu":
        repeated = [name for name in index.names if name is not None and name in frame.columns]
        frame = frame.reset_index(drop=len(repeated) == index.nlevels)
    if not frame.columns.is_unique:
        raise Unsendable("A DataFrame with two columns of one name cannot be sent as JSON.")
    return frame.to_dict("records")


def _by_label(series: Any) -> Any:
    if not series.index.is_unique:
        raise Unsendable("A Series with a repeated label cannot be sent as JSON. Use tolist().")
    return series.to_dict()


def _from_numpy(value: Any) -> Any:
    kind = value.dtype
    if kind.names:  # A structured array, whose `tolist` would drop the names.
        rows = value.ndim > 0
        return list(value) if rows else {name: value[name] for name in kind.names}
    if kind.kind in "mM" and kind.name.endswith("[ns]"):  # `tolist` would give integers.
        value = value.astype(kind.name.replace("[ns]", "[us]"))
    return (value.astype(float) if kind.char == "g" else value).tolist()
