"""Attaches a session to a request, and frames what is due on its streams as server-sent events.

The protocol imagines streams that stay open, and under WSGI each would take a worker. So a response
holds what is due now, with the cursor as its last event's `id` and a `retry`, and ends. The client
comes back after that delay, with a GET that names the id. Revisions before 2026-07-28 prescribe
that. The later one has only listeners' streams. Its official clients come back too, and any other
sees a stream that broke, and listens again.

Where a slot is free (see `stream_slots.py`), a listener's stream is first kept open for a while.
Sessions need the server's secret, and this file is not imported without one.
"""

import contextlib
import time
from collections.abc import Callable
from typing import Any

from ..features.sessions.session import Session, SignedSession
from ..features.sessions.streams import Due, joined, store_may_fail
from ..protocol import REVISIONS, ProtocolError, Reply
from ..server import Server
from .channel import HTTPChannel
from .gate import Gate
from .responses import refuse_if_needed
from .streams import event

# Under the 30 seconds after which gunicorn kills a sync worker. It also bounds how long a token
# that has been revoked goes on hearing.
HOLD_SECONDS = 20
_LOOK_SECONDS = 0.05
_KEEP_ALIVE_SECONDS = 1
_SESSIONLESS = {version for version, each in REVISIONS.items() if not each.has_handshake}


def exchange(server: Server, message: Any, channel: HTTPChannel) -> Reply | None:
    """Answer a POST."""
    if channel.protocol_version in _SESSIONLESS and not server.engine.settings.subscriptions:
        return server.exchange(message, channel)
    session = _attach(server, channel)
    reply = server.exchange(message, channel)
    if session.new_id is not None:
        channel.headers = [("Mcp-Session-Id", session.new_id)]
    if not session.opened:
        return reply
    due = joined([first for _, first in session.opened])
    if reply is not None:  # The rest of a batch.
        due = due._replace(messages=[reply.body, *due.messages])
    return Reply(_serve(server, session, channel, due, is_new=True), "a stream")


def resume(server: Server, channel: HTTPChannel, event_id: str, gate: Gate) -> bytes | None:
    """Answer a GET. `None` if this caller has no such stream."""
    session = _attach(server, channel)
    try:
        due = session.due(event_id, channel)
    except ProtocolError as error:
        refuse_if_needed(Reply.failure(error))
        raise
    if due is None:
        return None
    if due.is_listener and due.messages:  # A visit is free, unless it brings news.
        gate.count(channel)
    return _serve(server, session, channel, due, is_new=False)


def _attach(server: Server, channel: HTTPChannel) -> SignedSession:
    signer, given = server.engine.settings.signer, channel.environ.get("HTTP_MCP_SESSION_ID")
    assert signer is not None
    is_sessionless = channel.protocol_version in _SESSIONLESS
    session = SignedSession(server.engine, signer, channel, None if is_sessionless else given)
    channel.session, session.has_streams = session, channel.accepts_events
    return session


def _serve(server: Server, session: Session, channel: HTTPChannel, due: Due, is_new: bool) -> bytes:
    """The rest of the response, of which some may have been written by the time it returns."""
    if due.is_listener:
        from .stream_slots import a_slot

        with a_slot(server, channel, is_new) as is_still_ours:
            if is_still_ours is not None:
                due = _hold(server, session, channel, due, is_still_ours)
    channel.sends_events = True
    *earlier, last = map(event, due.messages) if due.messages else [b"data: \n\n"]
    mark = b"id: %b\nretry: %d\n" % (due.cursor.encode(), due.retry * 1000)
    return b"".join([*earlier, mark, last])


def _hold(
    server: Server,
    session: Session,
    channel: HTTPChannel,
    due: Due,
    is_still_ours: Callable[[], bool],
) -> Due:
    """Write a listener's news as it comes. Returns what is still to send."""
    from ..features.sessions.listeners import Listeners

    listeners = server.engine.feature(Listeners)
    next_write, until = 0.0, time.monotonic() + HOLD_SECONDS
    with contextlib.suppress(ProtocolError), store_may_fail():  # Then the listener just comes back.
        while (now := time.monotonic()) < until and is_still_ours() and not due.is_over:
            if due.messages or now > next_write:  # Only a write shows that the client has gone.
                if not channel.write(b"".join(map(event, due.messages)) or b": still here\n\n"):
                    break
                due, next_write = due._replace(messages=[]), now + _KEEP_ALIVE_SECONDS
            time.sleep(_LOOK_SECONDS)
            if listeners.has_news(due.cursor):
                due = session.due(due.cursor, channel) or due._replace(is_over=True)
    is_expected_back = server.engine.settings.subscriptions.streams
    return due._replace(retry=min(due.retry, 0.1)) if is_expected_back else due
