"""The headers that repeat the body under 2026-07-28, so that a proxy can route on them.

A proxy may allow or refuse a request by those headers alone, so a body that says something else
must not be served. Older revisions need no such headers, but one that is sent must be true. Text
that cannot stand in a header is sent as `=?base64?...?=`.
"""

import base64
import re
from typing import Any

from ..protocol import Fault, ProtocolError

# The member of `params` that `Mcp-Name` repeats.
NAME_MEMBERS = {
    "tools/call": "name",
    "prompts/get": "name",
    "resources/read": "uri",
    **dict.fromkeys(("tasks/get", "tasks/update", "tasks/cancel"), "taskId"),
}

_PREFIX, _SUFFIX = "=?base64?", "?="
_PLAIN = re.compile(r"[\t -~]*")
_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,600})(\.0+)?")


def header_value(value: Any) -> str:
    """How a client spells a value."""
    text = str(value).lower() if type(value) is bool else str(value)
    if _PLAIN.fullmatch(text) and text == text.strip() and not _is_encoded(text):
        return text
    return _PREFIX + base64.b64encode(text.encode("utf-8", "surrogatepass")).decode() + _SUFFIX


def compare(header: str, sent: str | None, value: Any, required: bool = True) -> None:
    """Raise the protocol's error unless the header says what the body says."""
    if sent is None:
        # Any other value fails validation anyway.
        if required and type(value) in (str, int, float, bool):
            raise mismatch(header, "is missing")
        return
    text = _decoded(header, sent.strip(" \t"))
    if type(value) in (int, float):
        number = _WHOLE_NUMBER.fullmatch(text)
        agrees = int(number[1]) == value if number else text == str(value)
    else:
        agrees = text == (str(value).lower() if type(value) is bool else value)
    if not agrees:
        raise mismatch(header, "differs from the body")


def mismatch(header: str, fault: str) -> ProtocolError:
    return Fault.HEADER_MISMATCH.error(f"The {header} header {fault}.")


def _is_encoded(text: str) -> bool:
    return text.startswith(_PREFIX) and text.endswith(_SUFFIX, len(_PREFIX))


def _decoded(header: str, sent: str) -> str:
    if not _PLAIN.fullmatch(sent):
        raise mismatch(header, "holds characters that need the base64 form")
    if not _is_encoded(sent):
        return sent
    try:
        return base64.b64decode(sent[len(_PREFIX) : -len(_SUFFIX)], validate=True).decode()
    except ValueError:
        raise mismatch(header, "is not valid base64 of UTF-8") from None
