"""The same server over standard input and output, with one JSON message on each line.

Handlers run one at a time on the main thread. A second thread keeps reading, so that a cancellation
can arrive while its call runs. Standard output belongs to the protocol, and so everything else is
moved to standard error.
"""

import contextlib
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from .access import Identity
from .engine import Channel
from .features.sessions.session import ConnectedSession
from .protocol import (
    MAX_BATCH,
    MAX_MESSAGE_BYTES,
    Fault,
    ProtocolError,
    Reply,
    decode,
    encode,
    encoded_id,
)
from .server import Server

__all__ = ["serve_stdio"]

_MAX_WAITING = 64
_LOOK_SECONDS = 0.25


def serve_stdio(server: Server, identity: Identity | None = None) -> None:
    """Serve one client until it closes standard input. Handlers run in turn, on this thread."""
    Connection(server, lambda: identity, *claim_standard_streams()).run()


def claim_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """From here on `print`, C code and child processes write to standard error and read nothing."""
    source, sink = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(2, 1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    sys.stdout.flush()
    sys.stdout = sys.stderr
    return source, sink


class Connection:
    """One client, on a pair of streams."""

    def __init__(
        self,
        server: Server,
        find_caller: Callable[[], Identity | None],
        source: BinaryIO,
        sink: BinaryIO,
    ) -> None:
        self._server, self._find_caller = server, find_caller
        self._source, self._sink = source, sink
        self._session = ConnectedSession(server.engine)
        # Each line's message and its size. `None` follows the last.
        self._lines: queue.Queue[tuple[Any, int] | None] = queue.Queue(_MAX_WAITING)

    def run(self) -> None:
        threading.Thread(target=self._read, name="mcp-wsgi-stdin", daemon=True).start()
        with contextlib.suppress(BrokenPipeError):
            while True:
                try:
                    line = self._lines.get(timeout=_LOOK_SECONDS if self._session.opened else None)
                    if line is None:
                        return
                    self._serve(*line)
                except queue.Empty:
                    pass
                if self._session.opened:
                    with self._channel() as channel:
                        for message in self._session.all_due(channel):
                            self._write(message)

    def _serve(self, message: Any, size: int) -> None:
        if isinstance(message, ProtocolError):
            return self._write(Reply.failure(message).body)
        with self._channel() as channel:
            channel.set_size(size)
            reply = self._server.exchange(message, channel)
        # The protocol wants no reply to what the client has cancelled.
        if reply is not None and not self._session.has_overheard(encoded_id(message) or b""):
            self._write(reply.body)
        return None

    @contextlib.contextmanager
    def _channel(self) -> Iterator[Channel]:
        with self._server.integration.outside_request():
            channel = Channel(self._find_caller(), notify=lambda each: self._write(encode(each)))
            channel.session, channel.max_batch = self._session, MAX_BATCH
            yield channel

    def _write(self, message: bytes) -> None:
        self._sink.write(message + b"\n")
        self._sink.flush()

    def _read(self) -> None:
        try:
            while line := self._source.readline(MAX_MESSAGE_BYTES + 2):
                if line.strip():
                    message = self._decoded(line)
                    self._session.overhear(message)
                    self._lines.put((message, len(line)))
        finally:
            self._lines.put(None)

    def _decoded(self, line: bytes) -> Any:
        """A line's message, or the `ProtocolError` to answer it with in its turn."""
        if len(line.rstrip(b"\r\n")) > MAX_MESSAGE_BYTES:
            while line and not line.endswith(b"\n"):
                line = self._source.readline(MAX_MESSAGE_BYTES)
            return Fault.MALFORMED_REQUEST.error(f"A line may have {MAX_MESSAGE_BYTES} bytes.")
        try:
            return decode(line)
        except ProtocolError as error:
            return error
