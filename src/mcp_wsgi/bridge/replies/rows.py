"""Finds the rows of a reply, and keeps only the members that `return_fields` names."""

import re
from typing import Any

from ...protocol import JSONObject, clip

_ONLY_OF_PAGES = ("results", "data", "rows", "records", "objects", "result")
_ROWS = ("results", "items", *_ONLY_OF_PAGES[1:], "values", "entries")
_ABOUT_PAGES = re.compile(
    r"next|prev|count$|total|^page|pagina|cursor|offset|has_?more|^links$|^meta$|startAt|isLast|"
    r"limit|size$|per_?page|^max",
    re.IGNORECASE,
)

# For each member to keep: those to keep inside it, or `None` for all.
_Wanted = dict[str, "_Wanted | None"]


def page_key(data: Any) -> str | None:
    """The member that holds the rows, if this is a page. An order with its `items` is none."""
    if type(data) is not dict or data.keys() & {"id", "pk", "uuid"}:
        return None
    lists = [key for key, value in data.items() if type(value) is list]
    key = next((each for each in _ROWS if each in lists), lists[0] if len(lists) == 1 else None)
    others = [each for each in data if each != key]
    signs = sum(bool(_ABOUT_PAGES.search(each)) for each in others)
    if not others or (signs and key in _ONLY_OF_PAGES):
        return key
    is_a_record = data.keys() & {"slug", "name", "title", "number"}
    return key if 2 * signs >= len(others) and not is_a_record else None


def with_fields(data: Any, key: str | None, names: list[str]) -> tuple[Any, list[str]]:
    """The trimmed data, and a note if some name was found nowhere. A page keeps its own members."""
    rows = data if key is None else data[key]
    objects = [each for each in (rows if type(rows) is list else [rows]) if type(each) is dict]
    members = list(dict.fromkeys(name for each in objects for name in each))
    wanted: _Wanted = {}
    missing = []
    for name in names:
        steps = [name] if name in members else name.split(".")
        if key is not None and steps[0] not in members and steps[0] in data:
            if steps[0] != key:
                continue
            steps = steps[1:]  # As in `results.name`.
            if not steps:
                return data, []
        _add(wanted, steps)
        if objects and not _has(objects, steps):
            missing.append(name)
    if key is not None and not wanted:  # Nothing of the rows was asked for.
        return data | {key: []}, [f"return_fields names nothing of {key}, so that is left empty."]
    kept = _kept(rows, wanted)
    note = f"The reply has no {clip(', '.join(missing), 200)}."
    note += f" It has: {clip(', '.join(members), 600)}."
    return kept if key is None else data | {key: kept}, [note] if missing else []


def _add(wanted: _Wanted, steps: list[str]) -> None:
    if len(steps) == 1:
        wanted[steps[0]] = None
    elif (inner := wanted.setdefault(steps[0], {})) is not None:
        _add(inner, steps[1:64])


def _has(value: Any, steps: list[str]) -> bool:
    """A null or an empty list says nothing of what it might have held."""
    if not steps or value is None or value == []:
        return True
    if type(value) is list:
        return any(_has(each, steps) for each in value)
    return type(value) is dict and steps[0] in value and _has(value[steps[0]], steps[1:])


def _kept(value: Any, wanted: _Wanted | None) -> Any:
    if wanted is None or type(value) not in (list, dict):
        return value
    if type(value) is list:
        return [_kept(each, wanted) for each in value]
    kept: JSONObject = {k: _kept(inner, wanted[k]) for k, inner in value.items() if k in wanted}
    return kept
