"""Short phrases for an assistant: a path, a value, what a schema expects. None is long."""

import math
import re
from bisect import bisect
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import islice
from typing import Any

from ..protocol import JSONObject, clip, encode
from .extra_keywords import REFINEMENT

Path = tuple[str | int, ...]

_MAX_CHOICES = 20
_COMPARED_CHARACTERS = 400
_PLAIN_KEY = re.compile(r"[\w-]{1,64}")
_NOUNS = {
    "null": "null",
    "boolean": "true or false",
    "integer": "an integer",
    "number": "a number",
    "string": "a string",
    "array": "an array",
    "object": "an object",
}
_BOUNDS = {
    "minimum": "of at least",
    "exclusiveMinimum": "above",
    "maximum": "of at most",
    "exclusiveMaximum": "below",
    "multipleOf": "that is a multiple of",
}
_UNITS = {"Length": "character", "Items": "item", "Properties": "key"}


def problem(path: Path, text: str) -> str:
    steps = (
        f".{step}" if type(step) is str and _PLAIN_KEY.fullmatch(step) else f"[{show(step)}]"
        for step in path
    )
    place = "".join(steps).removeprefix(".")
    if len(place) > 160:
        place = f"{place[:60]}…{place[-100:]}"
    return f"{place}: {text}" if place else text


def show(value: Any) -> str:
    if type(value) is str:
        shown = encode(clip(value, 60)).decode()
        return shown if len(value) <= 60 else f"{shown} ({len(value)} characters)"
    if type(value) is list:
        return f"an array of {counted(len(value), 'item')}"
    if type(value) is dict:
        return f"an object with {counted(len(value), 'key')}"
    if type(value) is int and value.bit_length() > 200:
        return "a very large integer"
    if type(value) is float and not math.isfinite(value):
        return repr(value)
    if value is None or type(value) in (bool, int, float):
        return encode(value).decode()
    return f"a Python {type(value).__name__}"


def counted(count: float, unit: str) -> str:
    return f"{int(count)} {unit}" + ("" if count == 1 else "s")


def listing(choices: Collection[Any]) -> str:
    shown = [clip(encode(choice).decode(), 60) for choice in islice(choices, _MAX_CHOICES)]
    more = len(choices) - _MAX_CHOICES
    return ", ".join(shown) + (f" and {more} more" if more > 0 else "")


def suggestion(word: Any, candidates: Iterable[Any]) -> str:
    """Names the candidate that `word` nearly is, if there is one."""
    from difflib import get_close_matches

    if type(word) is not str or len(word) > 64:
        return ""
    folded, index = word.casefold(), _index(tuple(n for n in candidates if type(n) is str))
    nearest = get_close_matches(folded, index.likely(folded), n=1)
    return f" (did you mean {show(index.by_folded[nearest[0]])}?)" if nearest else ""


class _Index:
    """Names, arranged so that the few which a word could nearly be are quick to find.

    Comparing two words is slow. But one slip leaves either the start or the end of a word intact,
    so among many names it is enough to try its neighbours when sorted forwards and backwards.
    """

    def __init__(self, names: tuple[str, ...]) -> None:
        self.by_folded = {name.casefold(): name for name in names if len(name) <= 128}
        self._forwards = sorted(self.by_folded)
        self._backwards = sorted(name[::-1] for name in self.by_folded)
        self._is_small = sum(map(len, self._forwards)) <= _COMPARED_CHARACTERS

    def likely(self, word: str) -> Iterable[str]:
        if self._is_small:
            return self._forwards
        ahead, behind = bisect(self._forwards, word), bisect(self._backwards, word[::-1])
        by_end = [name[::-1] for name in self._backwards[max(0, behind - 1) : behind + 1]]
        return {*self._forwards[max(0, ahead - 1) : ahead + 1], *by_end}


_index = lru_cache(maxsize=32)(_Index)


def expectation(schema: JSONObject) -> str:
    """What the schema's own keywords ask for, such as "an integer of at least 1"."""
    choices = [schema["const"]] if "const" in schema else schema.get("enum")
    if choices is not None:
        return listing(choices) if len(choices) == 1 else f"one of {listing(choices) or 'nothing'}"
    if REFINEMENT in schema:
        noun = schema[REFINEMENT].expected
    else:
        declared = schema.get("type", [])
        names = [declared] if type(declared) is str else declared
        noun = " or ".join(_NOUNS[name] for name in names) or "a value"
    return f"{noun} {' and '.join(limits(schema))}".rstrip()


def limits(schema: JSONObject) -> list[str]:
    found = [f"{words} {show(schema[name])}" for name, words in _BOUNDS.items() if name in schema]
    for measure, unit in _UNITS.items():
        least, most = schema.get(f"min{measure}"), schema.get(f"max{measure}")
        if least is not None and least == most:
            found.append(f"of exactly {counted(least, unit)}")
            continue
        if least is not None:
            found.append(f"of at least {counted(least, unit)}")
        if most is not None:
            found.append(f"of at most {counted(most, unit)}")
    if "pattern" in schema:
        found.append(f"matching {clip(schema['pattern'], 120)}")
    if schema.get("uniqueItems"):
        found.append("with no duplicates")
    return found
