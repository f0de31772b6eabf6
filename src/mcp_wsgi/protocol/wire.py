"""Strict JSON, in and out.

The standard `json` module accepts NaN and 1e999, and overflows the stack on deep nesting. `decode`
refuses all of that, so whatever it returns is finite, shallow and safe to walk recursively.
"""

import json
import math
from itertools import accumulate
from typing import Any

from .errors import Fault

MAX_DEPTH = 64
MAX_MESSAGE_BYTES = 1024 * 1024
# Claude Code cuts a result at about this length, and other clients soon after.
MAX_RESULT_CHARACTERS = 50_000

JSONObject = dict[str, Any]

_encode = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, allow_nan=False, separators=(",", ":")
).encode


def encode(value: Any) -> bytes:
    """The compact JSON of a value that is made of JSON's own types."""
    # A lone surrogate can only stand inside a string, where this spelling is its JSON escape.
    return _encode(value).encode("utf-8", "backslashreplace")


def to_bytes(text: str) -> bytes:
    """UTF-8 that never fails: a lone surrogate, which a client can send, becomes its escape."""
    return text.encode("utf-8", "backslashreplace")


def without_none(**candidates: Any) -> JSONObject:
    """The members that have a value. Clients reject null where a member is merely absent."""
    return {name: value for name, value in candidates.items() if value is not None}


def _finite(literal: str) -> float:
    number = float(literal)
    if not math.isfinite(number):
        raise ValueError
    return number


_parse = json.JSONDecoder(parse_float=_finite, parse_constant=_finite).raw_decode
_parse_quickly = json.JSONDecoder(parse_constant=_finite).raw_decode
_encode_unknown = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_ALIKE = bytes.maketrans(b"123456789E{", b"000000000e[")
_WORTH_A_LOOK = 512
_LONG_NUMBER = b"0" * 20
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def _depth(data: bytes) -> int:
    """How deeply a JSON text nests. Measured before parsing, as the parser recurses on the C stack.

    A loop over a megabyte would be slow in Python, so each step is one call into C. Escapes are
    removed, which leaves every remaining quote as the start or the end of a string. Then all but
    quotes and brackets is deleted, and each bracket becomes the byte +1 or -1. Splitting at the
    quotes, every other piece lies outside a string. The depth is the highest running sum of those
    pieces.
    """
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    outside_strings = unescaped.translate(_STEPS, _NOT_STRUCTURE).split(b'"')[::2]
    return max(accumulate(memoryview(b"".join(outside_strings)).cast("b")), default=0)


def is_too_deep(data: bytes) -> bool:
    """Whether `decode` would refuse this JSON text for its nesting."""
    return data.count(b"[") + data.count(b"{") > MAX_DEPTH and _depth(data) > MAX_DEPTH


def decode(data: bytes) -> Any:
    """Parse one JSON text, or raise the `ProtocolError` that says what is wrong with it."""
    # In `shapes` all opening brackets look alike, and in a long text all digits do too.
    is_long = len(data) > _WORTH_A_LOOK
    shapes = data.translate(_ALIKE) if is_long else data.replace(b"{", b"[")
    if shapes.count(b"[") > MAX_DEPTH and _depth(data) > MAX_DEPTH:
        raise Fault.MALFORMED_JSON.error(f"The JSON is nested more than {MAX_DEPTH} levels deep.")
    try:
        text = data.decode().removeprefix("\ufeff").strip(" \t\r\n")
        # Only a float with an exponent, or a very long one, can be too large. Where there is none,
        # the parser need not call `_finite` for each.
        is_plain = is_long and b"0e" not in shapes and _LONG_NUMBER not in shapes
        value, end = _parse_quickly(text) if is_plain else _parse(text)
        if end == len(text):
            return value
        cause = f"extra data at character {end}"
    except UnicodeDecodeError:
        cause = "the text is not UTF-8"
    except json.JSONDecodeError as error:
        cause = f"{error.msg.lower().removesuffix(' at')} at character {error.pos}"
    except ValueError:
        cause = "a number is too large or not finite"
    raise Fault.MALFORMED_JSON.error(f"Invalid JSON: {cause}.")


def reread(value: Any) -> tuple[Any, int]:
    """A copy of what someone else has decoded, held to the rules of `decode`, and its bytes."""
    try:
        text = _encode_unknown(value)
    except (TypeError, ValueError, RecursionError):
        raise Fault.MALFORMED_JSON.error(
            f"The message must be JSON, with finite numbers and at most {MAX_DEPTH} levels."
        ) from None
    return decode(text.encode()), len(text)


def clone(value: Any) -> Any:
    """A deep copy of a JSON value."""
    if type(value) is dict:
        return {key: clone(item) for key, item in value.items()}
    if type(value) is list:
        return [clone(item) for item in value]
    return value
