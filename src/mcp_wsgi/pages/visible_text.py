"""Text that an assistant wrote, made safe to decide by: what is seen is all that is there.

A character that draws nothing could hide part of a value, or reorder it, so it is shown as an
escape. But some are ordinary spelling, as in Persian and in emoji, and in those places they stay.
"""

import json
import re
import unicodedata
from typing import Any

# Unicode's default-ignorable characters that are in no control category, and the blank Braille.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc"
    "\U0001d159\U000e0000-\U000e0fff]"
)
_FLAGS = [
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(each)) for each in f"gb{name}\x7f")
    for name in ("eng", "sct", "wls")
]
_PIECE = re.compile("|".join([*_FLAGS, "."]), re.DOTALL)
_JOINING_SCRIPT = re.compile("[\u0600-\u0dff\u1000-\u109f\u1780-\u18af]")


def shown(value: Any) -> str:
    """Text stands bare, unless it could be taken for null, for a number or for nothing."""
    if stands_bare(value):
        return visible(value)
    return visible(json.dumps(value, indent=2, ensure_ascii=False))


def stands_bare(value: Any) -> bool:
    if type(value) is not str or value != value.strip():
        return False
    return not re.fullmatch(r'|null|true|false|-?[\d.]+|["\[{].*', value, re.DOTALL)


def visible(text: str) -> str:
    pieces = _PIECE.findall(text.replace("\r\n", "\n"))
    neighbours = zip([" ", *pieces], pieces, [*pieces[1:], " "], strict=False)
    return "".join(
        each if _may_stay(before[-1], each, after[0]) else each.encode("unicode_escape").decode()
        for before, each, after in neighbours
    )


def _may_stay(before: str, piece: str, after: str) -> bool:
    if piece in ("\n", "\t", *_FLAGS):
        return True
    if piece in "\u200c\u200d" and _is_joined(before) and _is_joined(after):
        return True
    if piece == "\u200d":
        return (_is_symbol(before) or before == "\ufe0f") and _is_symbol(after)
    if piece in "\ufe0e\ufe0f":
        return _is_symbol(before) or before in "‼⁉ℹ〰〽" or after == "\u20e3"  # noqa: RUF001
    is_control = unicodedata.category(piece) in ("Cc", "Cf", "Cs", "Zl", "Zp")
    return not is_control and not _BLANK.match(piece)


def _is_joined(character: str) -> bool:
    return bool(_JOINING_SCRIPT.match(character)) and unicodedata.category(character)[0] in "LMN"


def _is_symbol(character: str) -> bool:
    is_symbol = unicodedata.category(character) in ("So", "Sk", "Sm", "Cn")
    return is_symbol and not character.isascii() and not _BLANK.match(character)
