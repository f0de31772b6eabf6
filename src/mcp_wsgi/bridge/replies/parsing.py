"""Reads a reply's JSON so that it can be written again as the API wrote it, less its credentials.

A float cannot hold `1234567890123456.78`, and forgets the last digit of `1.10`. Such a number is
kept as its text, in a `Verbatim`. To `json` that is a string, with a mark that no API could know,
and `json_text` takes the quotes and the mark off again.
"""

import json
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ...protocol import JSONObject, encode

_MARK = f"verbatim-{os.urandom(8).hex()}:"
_MARKED = re.compile(f'"{_MARK}([^"]*)"')
_MOST_DIGITS = 4000  # Python refuses to read a longer integer.


class Verbatim(str):
    """A number, as its text."""


class Parsed(NamedTuple):
    """`is_strict` is false if it has `NaN` or an infinity, which a client's parser may refuse."""

    data: Any
    is_strict: bool


def parsed(text: str, on_object: Callable[[JSONObject], JSONObject] | None = None) -> Parsed:
    """Raises `ValueError` for text that is no JSON, and `RecursionError` for absurd nesting."""
    not_finite = []

    def constant(literal: str) -> Verbatim:
        not_finite.append(literal)
        return Verbatim(_MARK + literal)

    def fraction(literal: str) -> float | Verbatim:
        number = float(literal)
        if repr(number) == literal:
            return number
        if number in (float("inf"), float("-inf")):
            return constant(literal)
        return Verbatim(_MARK + literal)

    def integer(literal: str) -> int | Verbatim:
        return int(literal) if len(literal) <= _MOST_DIGITS else constant(literal)

    options: dict[str, Any] = {"parse_float": fraction, "parse_constant": constant}
    text = text.removeprefix("\ufeff")
    try:
        data = json.loads(text, object_hook=on_object, **options)
    except json.JSONDecodeError:
        raise
    except ValueError:  # A call for each integer is slow, so only this rare reply gets one.
        data = json.loads(text, object_hook=on_object, parse_int=integer, **options)
    return Parsed(data, is_strict=not not_finite)


def json_text(value: Any) -> str:
    text = encode(value).decode()
    if _MARK in text:
        return _MARKED.sub(r"\1", text)
    return text
