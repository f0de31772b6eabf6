"""Finds the rows of a reply, and keeps only the members that `return_fields` names."""

import re
from collections import defaultdict
from typing import Any

from ...protocol import JSONObject, clip

# What APIs call the rows of a page, the likeliest first. A record may have some of these too.
_NAMES_OF_ROWS = (
    "results", "items", "data", "rows", "records", "objects", "result", "values", "entries",
)  # fmt: skip
_ALSO_IN_RECORDS = ("items", "values", "entries")
_ABOUT_PAGES = re.compile(
    r"next|prev|count$|total|^page|pagina|cursor|offset|has_?more|^links$|^meta$|startAt|isLast|"
    r"limit|size$|per_?page|^max",
    re.IGNORECASE,
)

# For each member to keep: those to keep inside it, or `None` for all.
_Wanted = dict[str, "_Wanted | None"]


def page_key(data: Any) -> str | None:
    """The member that holds the rows, if this is a page. It is a guess from the members' names.

    It takes `{"count": 9, "results": [...]}` and `{"books": [...], "total": 9}`. It leaves the
    order `{"id": 7, "items": [...]}` and the album `{"title": "A", "size": 2, "songs": [...]}`.
    """
    if type(data) is not dict or data.keys() & {"id", "pk", "uuid"}:
        return None
    key = _likeliest_list(data)
    if key is None:
        return None
    others = [name for name in data if name != key]
    about_pages = [name for name in others if _ABOUT_PAGES.search(name)]
    if not others:
        return key
    if about_pages and key in _NAMES_OF_ROWS and key not in _ALSO_IN_RECORDS:
        return key
    is_mostly_about_pages = 2 * len(about_pages) >= len(others)
    is_a_record = data.keys() & {"slug", "name", "title", "number"}
    if is_mostly_about_pages and not is_a_record:
        return key
    return None


def _likeliest_list(data: JSONObject) -> str | None:
    lists = [name for name, value in data.items() if type(value) is list]
    for name in _NAMES_OF_ROWS:
        if name in lists:
            return name
    if len(lists) == 1:
        return lists[0]
    return None


def with_fields(data: Any, key: str | None, names: list[str]) -> tuple[Any, list[str]]:
    """The trimmed data, and a note if some name was found nowhere. A page keeps its own members.

    `key` is the `page_key`. Both `name` and `results.name` mean that member of each row.
    """
    rows = data if key is None else data[key]
    objects = _objects_in(rows)
    members = dict.fromkeys(name for each in objects for name in each)
    wanted: _Wanted = {}
    paths = {}
    for name in names:
        steps = [name] if name in members else name.split(".")
        is_of_the_page = key is not None and steps[0] in data and steps[0] not in members
        if is_of_the_page and steps == [key]:  # The rows are wanted whole.
            return data, []
        if is_of_the_page and steps[0] != key:
            continue
        if is_of_the_page:
            del steps[0]
        _add(wanted, steps)
        paths[name] = steps
    present = _Present(objects)
    missing = [name for name, steps in paths.items() if objects and not present.has(steps)]
    notes = []
    if missing:
        lacks = clip(", ".join(missing), 200)
        notes.append(f"The reply has no {lacks}. It has: {clip(', '.join(members), 600)}.")
    if key is None:
        return _kept(rows, wanted), notes
    if not wanted:
        return data | {key: []}, [f"return_fields names nothing of {key}, so that is left empty."]
    return data | {key: _kept(rows, wanted)}, notes


def _objects_in(rows: Any) -> list[JSONObject]:
    if type(rows) is not list:
        rows = [rows]
    return [row for row in rows if type(row) is dict]


def _add(wanted: _Wanted, steps: list[str]) -> None:
    if len(steps) == 1:
        wanted[steps[0]] = None
        return
    inner = wanted.setdefault(steps[0], {})
    if inner is not None:  # Otherwise all of it is wanted already.
        _add(inner, steps[1:64])  # No reply is deeper than that.


class _Present:
    """Which members some values have.

    Each value is looked at once, however many names are asked.
    """

    def __init__(self, values: list[Any]) -> None:
        self._members: dict[str, list[Any]] = defaultdict(list)
        self._inner: dict[str, _Present] = {}
        # A null or an empty list says nothing of what it might have held.
        self._may_have_any = False
        self._take_in(values)

    def _take_in(self, value: Any) -> None:
        if value is None or value == []:
            self._may_have_any = True
        elif type(value) is list:
            for each in value:
                self._take_in(each)
        elif type(value) is dict:
            for name, inner in value.items():
                self._members[name].append(inner)

    def has(self, steps: list[str]) -> bool:
        if self._may_have_any:
            return True
        first, *rest = steps
        if first not in self._members:
            return False
        if not rest:
            return True
        if first not in self._inner:
            self._inner[first] = _Present(self._members[first])
        return self._inner[first].has(rest)


def _kept(value: Any, wanted: _Wanted | None) -> Any:
    if wanted is None or type(value) not in (list, dict):
        return value
    if type(value) is list:
        return [_kept(each, wanted) for each in value]
    return {name: _kept(inner, wanted[name]) for name, inner in value.items() if name in wanted}
