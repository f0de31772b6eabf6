"""A listener's cursor, which says up to which position in the log of changes it has heard.

Format 1 is `n1.<key>.<position>.<request id in base64url>`. The key names the stored listener, and
is bound to its caller. If a resource could not be read because its handler crashed, format 1.1 adds
a dot and four hex digits for each such URI, so that it is tried again.
"""

import base64
import re
from typing import NamedTuple

from ...access import digest
from ...protocol import ProtocolError, decode, encoded_id

_CURSOR = re.compile(
    r"n1\.(?P<key>[0-9a-f]{40})\.(?P<position>[0-9]{1,18})\.(?P<id>[A-Za-z0-9_=-]{1,400})"
    r"(?:\.(?P<missed>[0-9a-f]{4,400}))?"
)


class ListenerCursor(NamedTuple):
    """`request_id` is that of `subscriptions/listen`, as JSON. It is empty if it was damaged."""

    key: str
    position: int
    request_id: bytes
    # The `mark_of` each URI to try again.
    missed: tuple[str, ...] = ()

    def __str__(self) -> str:
        request_id = base64.urlsafe_b64encode(self.request_id).decode()
        text = f"n1.{self.key}.{self.position}.{request_id}"
        if self.missed:
            text += "." + "".join(self.missed)
        return text


def read_cursor(text: str) -> ListenerCursor | None:
    match = _CURSOR.fullmatch(text)
    if match is None:
        return None
    missed = tuple(re.findall("....", match["missed"] or ""))
    return ListenerCursor(match["key"], int(match["position"]), _request_id(match["id"]), missed)


def mark_of(uri: str) -> str:
    return digest(uri)[:4]


def _request_id(encoded: str) -> bytes:
    try:
        return encoded_id({"id": decode(base64.urlsafe_b64decode(encoded))}) or b""
    except (ValueError, ProtocolError):
        return b""
