"""The text of `skip_rows`: how far into a list the assistant has read.

The rest of a long list is had by asking the API for the list again, and by then rows may have been
added or deleted. A count would then lose rows or repeat them. So a bookmark also says which rows
stood around the place, and the place is found again by those. If it cannot be found for certain,
that is an error.

Format 1 is `1.<count>.<checksum of the rows shown>.<marks>`. The marks are those of the last rows
that were shown, a hyphen, and those of the first that were not. A plain number is a plain count.
"""

import hashlib
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...protocol import ToolError, to_bytes
from ...signatures import Invalid
from .parsing import json_text

_AROUND = 3
_MARK = "[0-9a-f]{8}"
_BOOKMARK = re.compile(rf"1\.([0-9]{{1,9}})\.({_MARK})\.((?:{_MARK}){{0,3}})-((?:{_MARK}){{0,3}})")
_COUNT = re.compile("[0-9]{1,9}")
_LOST = (
    "The list has changed since the last call, so much that the place to go on from cannot be "
    "found. Call again without skip_rows, and pass over the rows that you have seen."
)


class Place(NamedTuple):
    """How many rows to leave out now, and whether those are other rows than were shown."""

    skipped: int
    has_changed: bool = False


def bookmark(rows: Sequence[Any], count: int) -> str:
    """For a list of which the first `count` rows have been shown."""
    marks = list(map(_mark_of, rows))
    before = marks[max(0, count - _AROUND) : count]
    after = marks[count : count + _AROUND]
    times = Counter(marks)
    if any(times[mark] > 1 for mark in before + after):  # Its twin could be taken for it.
        before = []
        after = []
    return f"1.{count}.{_checksum(marks[:count])}.{''.join(before)}-{''.join(after)}"


def check_form(text: str) -> None:
    if not _COUNT.fullmatch(text) and not _BOOKMARK.fullmatch(text):
        raise Invalid([(("skip_rows",), "expected the text that next has given, unchanged")])


def place_in(rows: Sequence[Any], text: str) -> Place:
    found = _BOOKMARK.fullmatch(text)
    if found is None:
        return Place(int(text))
    count = int(found[1])
    marks = list(map(_mark_of, rows))
    if count <= len(marks) and _checksum(marks[:count]) == found[2]:
        return Place(count)
    before = re.findall(_MARK, found[3])
    after = re.findall(_MARK, found[4])
    return Place(_between(marks, before, after), has_changed=True)


def _between(marks: list[str], before: list[str], after: list[str]) -> int:
    """The place after the rows `before`, and before the rows `after`.

    A row that is missing was deleted, or has moved to another of the API's pages. Only one with a
    neighbour on each side is known to be deleted.
    """
    around = [mark for mark in before + after if mark in marks]
    positions = [marks.index(mark) for mark in around]
    has_twins = any(marks.count(mark) > 1 for mark in around)
    if not around or has_twins or positions != sorted(positions):
        raise ToolError(_LOST)
    if before and before[-1] in around:
        return marks.index(before[-1]) + 1
    if after and after[0] in around:
        return marks.index(after[0])
    shown = [mark for mark in around if mark in before]
    if not shown or len(shown) == len(around):
        raise ToolError(_LOST)
    return marks.index(shown[-1]) + 1


def _mark_of(row: Any) -> str:
    """Of its key if it has one, so that an edit leaves it the same row."""
    if type(row) is dict:
        for name in "id", "pk", "uuid":
            if row.get(name) is not None:
                row = {name: row[name]}
                break
    return f"{zlib.crc32(to_bytes(json_text(row))):08x}"


def _checksum(marks: list[str]) -> str:
    """Whatever their order: the rows that were shown may have changed places among themselves."""
    return hashlib.blake2b("".join(sorted(marks)).encode(), digest_size=4).hexdigest()
