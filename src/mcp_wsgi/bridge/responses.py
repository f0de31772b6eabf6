"""`SiteResponse`, and the reading of its body within limits, so that no view can hold a worker."""

import time
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..protocol import ToolError

# A body is read up to this many bytes, and for this long after its first piece.
MAX_BYTES = 32 * 1024 * 1024
MAX_SECONDS = 15


class Unreadable(ToolError):
    """The site has answered, in a way that no tool can pass on."""


class SiteResponse(NamedTuple):
    """The names of `headers` are in lower case. `body` stops soon after `MAX_BYTES`."""

    status: int
    headers: dict[str, str]
    body: bytes
    # The framework's own response object, where the door has one.
    original: Any = None
    # False if something in front of the view has answered. `None` where the door cannot tell.
    view_ran: bool | None = None

    @property
    def media_type(self) -> str:
        return media_type_in(self.headers)


def media_type_in(headers: dict[str, str]) -> str:
    return headers.get("content-type", "").partition(";")[0].strip().lower()


def header_table(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The values of a header that comes several times are joined by commas."""
    table: dict[str, str] = {}
    for name, value in headers:
        name = name.lower()
        if name in table:
            table[name] += f", {value}"
        else:
            table[name] = value
    return table


def refuse_events(headers: dict[str, str]) -> None:
    if media_type_in(headers) == "text/event-stream":
        raise Unreadable("The API answered with a stream of events, which a tool cannot follow.")


def took_too_long() -> Unreadable:
    return Unreadable(f"The API's reply did not end within {MAX_SECONDS} seconds, and was dropped.")


class BodyReader:
    """Gathers the pieces of one body. Time is checked between them: a thread cannot be stopped."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        self._size = 0
        self._deadline: float | None = None

    def add(self, piece: bytes) -> bool:
        """Returns whether there is room for more.

        The view's own time, before the first, is free.
        """
        now = time.monotonic()
        if self._deadline is None:
            self._deadline = now + MAX_SECONDS
        elif now > self._deadline:
            raise took_too_long()
        if piece:
            self._pieces.append(piece)
            self._size += len(piece)
        return self._size <= MAX_BYTES

    def add_all(self, pieces: Iterable[bytes]) -> None:
        for piece in pieces:
            if not self.add(piece):
                return

    def body(self, headers: dict[str, str]) -> bytes:
        """We ask for no compression, and some sites use it anyway."""
        body = b"".join(self._pieces)
        coding = headers.get("content-encoding", "").strip().lower()
        if coding in ("", "identity") or not body or len(body) > MAX_BYTES:
            return body
        if coding not in ("gzip", "x-gzip", "deflate"):
            raise Unreadable(
                f"The API's reply is compressed as {coding[:20]!r}, which we cannot read."
            )
        return _inflated(body)


def _inflated(data: bytes) -> bytes:
    plain = b""
    while data and len(plain) <= MAX_BYTES:  # Gzip allows several parts, one after another.
        inflater = zlib.decompressobj(32 + zlib.MAX_WBITS)  # That takes gzip's header, or zlib's.
        try:
            plain += inflater.decompress(data, MAX_BYTES + 1 - len(plain))
        except zlib.error:
            raise Unreadable("The API's reply is not compressed as it says.") from None
        if not inflater.eof and len(plain) <= MAX_BYTES:
            raise Unreadable("The API's compressed reply is not whole.")
        data = inflater.unused_data
    return plain
