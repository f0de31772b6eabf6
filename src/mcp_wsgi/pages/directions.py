"""Lays out text that mixes left-to-right and right-to-left writing, so that it reads as it is
meant.

Between two Hebrew names, a browser lays everything out from right to left. "From A to B" then reads
as from B to A, and an arrow still points right. So each line gets the direction of its *sentence*,
and the names and values in it are kept apart, each as one piece with a direction of its own.

A layout has the line's `direction`, and its `parts`: pairs of a text and whether it is kept apart.
"""

import re
import unicodedata
from itertools import groupby
from typing import Any

from .visible_text import shown, stands_bare

Layout = dict[str, Any]

_ARROW = re.compile("[\u2190-\u21ff\u2794-\u27bf\u27f0-\u27ff\u2b00-\u2b11]")
_QUOTED = re.compile(r"(?<=“)(?:\\.|[^”\\])*(?=”)")
_JSON_STRING = re.compile(r'"((?:\\.|[^"\\])*)"')
# One of these shows that a sentence which starts with a Hebrew or Arabic name is English.
_ENGLISH = re.compile(r"\b(to|from|for|by|of|with|and|into|is|will)\b")
# These are matched against one letter for each character: see `_kind`. A phrase runs from one
# right-to-left letter to the last, over numbers and commas. A last number belongs to it only if it
# has another, as an address does. In "Pay NAME 500" it does not.
_PHRASE = re.compile(
    r"""
    r[rm]* (?: [ ,]+ r[rm]* )*
    (?: (?: [ ,]* n [ ,n]* r[rm]* (?: [ ,]+ r[rm]* )* )+ (?: [ ] n+ )? )?
    """,
    re.VERBOSE,
)


def laid_out(line: str) -> Layout:
    """For a sentence."""
    kinds = _marked("".join(map(_kind, line)), [found.span() for found in _QUOTED.finditer(line)])
    if _starts_right_to_left(kinds) and not _ARROW.search(line) and not _ENGLISH.search(line):
        return _layout("rtl", line, kinds)
    return _layout("ltr", line, _marked(kinds, [found.span() for found in _PHRASE.finditer(kinds)]))


def laid_out_value(value: Any) -> Layout:
    """Text is one piece. JSON runs from left to right, with each string as one piece."""
    text = shown(value)
    if not stands_bare(value):
        strings = [found.span(1) for found in _JSON_STRING.finditer(text)]
        return _layout("ltr", text, _marked("".join(map(_kind, text)), strings))
    if _ARROW.search(text) or not _starts_right_to_left("".join(map(_kind, text))):
        return laid_out(text)
    return {"direction": "rtl", "parts": [(text, False)]}


def _starts_right_to_left(kinds: str) -> bool:
    return re.match("[^lr]*r", kinds) is not None


def _marked(kinds: str, spans: list[tuple[int, int]]) -> str:
    """With `A` for each character that is to be kept apart. Where all runs one way, none is."""
    if "r" not in kinds:
        return kinds
    marked = list(kinds)
    for start, end in spans:
        marked[start:end] = "A" * (end - start)
    return "".join(marked)


def _layout(direction: str, text: str, kinds: str) -> Layout:
    runs = groupby(zip(text, kinds, strict=True), key=lambda pair: pair[1] == "A")
    parts = [("".join(each for each, _ in run), is_apart) for is_apart, run in runs]
    return {"direction": direction, "parts": parts}


def _kind(character: str) -> str:
    """Right to left, left to right, a mark, a digit, a space, punctuation in a number, or other."""
    kinds = {"R": "r", "AL": "r", "AN": "r", "L": "l", "NSM": "m", "BN": "m", "EN": "n", "WS": " "}
    kinds |= {"CS": ",", "ES": ","}
    if character in ":'\"":
        return "." if character == ":" else "m"  # Hebrew writes abbreviations with quotes.
    return kinds.get(unicodedata.bidirectional(character), ".")
