"""One value, as a question shows it: on one line, and so that it cannot pass for our own words."""

import re
from typing import Any

from ...pages.visible_text import visible
from ...protocol import File, clip
from ..credentials import MARK
from ..names import snake_case
from ..replies.parsing import json_text

NOT_SHOWN = "(not shown)"

_LONGEST_TEXT = 200
_LONGEST_STRUCTURE = 1000
# The members that may name a record, the best first.
_NAMING = (
    "display", "title", "name", "username", "display_name", "full_name", "label", "subject",
    "summary", "headline",
)  # fmt: skip
_NAMING_AT_A_PINCH = ("email", "number", "reference", "code", "sku", "slug", "filename")


def one_line(text: str) -> str:
    return visible(text.replace("\r\n", "\n")).replace("\n", "\\n").replace("\t", "\\t")


def quoted(text: str, start: int = 0) -> str:
    """From `start`, and cut if it is long."""
    piece = text[start : start + _LONGEST_TEXT]
    shown = one_line(piece.replace("\\", "\\\\").replace("“", "\\“").replace("”", "\\”"))
    if piece == text:
        return f"“{shown}”"
    before = "…" if start else ""
    after = "…" if start + len(piece) < len(text) else ""
    return f"“{before}{shown}{after}” ({len(text):,} characters)"


def as_a_key(text: str) -> str:
    """It leaves `42` and `a-slug` bare. It quotes `a b`."""
    return text if re.fullmatch(r"[\w.@-]{1,64}", text, re.ASCII) else quoted(text)


def in_words(value: Any, when_empty: str = "(none)") -> str:
    if value is None or value in ([], {}):
        return when_empty
    if type(value) is bool:
        return "Yes" if value else "No"
    if isinstance(value, File):
        return f"the file {quoted(value.name)} ({len(value.data):,} bytes)"
    if value == "":
        return "(empty)"
    if value == MARK:
        return MARK
    if type(value) is str:
        return quoted(value)
    if type(value) is list:
        return listed([in_words(each, when_empty) for each in value])
    if type(value) is dict:
        members = [f"{label_for(name)}: {in_words(inner)}" for name, inner in value.items()]
        return f"({listed(members)})"
    return json_text(value)


def listed(items: list[str]) -> str:
    room = _LONGEST_STRUCTURE
    for count, item in enumerate(items):
        room -= len(item) + 2
        if room < 0 and count:
            return f"{', '.join(items[:count])}, and {len(items) - count:,} more"
    return ", ".join(items)


def change_of_text(old: str, new: str) -> str:
    """Two long texts may start alike, and are then shown from just before they differ."""
    pairs = enumerate(zip(old, new, strict=False))
    alike = next((place for place, (a, b) in pairs if a != b), min(len(old), len(new)))
    start = alike - 40 if alike > _LONGEST_TEXT - 40 else 0
    return f"{quoted(old, start)} → {quoted(new, start)}"


def label_for(name: str) -> str:
    """`assigned_to` and `assignedTo` are both "Assigned to"."""
    words = (snake_case(name) if name.isascii() else name).replace("_", " ").strip() or name
    return as_a_label(words)


def as_a_label(words: str) -> str:
    return one_line(clip(words[:1].upper() + words[1:], 80))


def name_of(record: Any) -> str | None:
    """What the API itself calls a record. Its model's `str()` may hold what the API keeps back."""
    if type(record) is not dict:
        return None
    texts = {}
    for member, value in record.items():
        if type(value) is str and value.strip() and value != MARK:
            texts[snake_case(member)] = value
    person = " ".join(texts[each] for each in ("first_name", "last_name") if each in texts)
    # As in `slice_name`. With two, such as `owner_name` and `shop_name`, neither is the record's.
    others = [text for member, text in texts.items() if member.endswith(("_title", "_name"))]
    titles = [text for member, text in texts.items() if member.endswith("_title")]
    candidates = [
        *(texts.get(each) for each in _NAMING),
        person,
        *(found[0] for found in (titles, others) if len(found) == 1),
        *(texts.get(each) for each in _NAMING_AT_A_PINCH),
    ]
    return next(filter(None, candidates), None)
