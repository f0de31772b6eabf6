"""Attaches a session to a request, and frames what is due on its streams as server-sent events.

The protocol imagines streams that stay open, and under WSGI each would take a worker. So a response
holds what is due now, with the cursor as its last event's `id` and a `retry`, and ends. The client
comes back after that delay, with a GET that names the id. Revisions before 2026-07-28 prescribe
that. The later one has only listeners' streams. Its official clients come back too, and any other
sees a stream that broke, and listens again.

Where a slot is free (see `stream_slots.py`), a listener's stream is first kept open for a while.
Most servers with no secret have no use for sessions, and do not import this file.
"""

import contextlib
import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..features.sessions.session import Session, SignedSession
from ..features.sessions.streams import Due, joined, store_may_fail
from ..protocol import REVISIONS, ProtocolError, Reply
from ..server import Server
from .channel import HTTPChannel
from .gate import Gate
from .responses import refuse_if_needed
from .stream_slots import a_slot, note_thread
from .streams import STREAM_HEADERS, event

if TYPE_CHECKING:
    from ..features.sessions.listeners import Listeners

# Under the 30 seconds after which gunicorn kills a sync worker. It also bounds how long a token
# that has been revoked goes on hearing.
HOLD_SECONDS = 20
_LOOK_SECONDS = 0.05
_KEEP_ALIVE_SECONDS = 1
# The official Python client recurses each time that it comes back, and dies at about 960. So an
# event's id also counts the visits of a `subscriptions/listen`, which is ended well before then.
_MAX_VISITS = 500
_SESSIONLESS = {version for version, each in REVISIONS.items() if not each.has_handshake}


def exchange(server: Server, message: Any, channel: HTTPChannel) -> Reply | None:
    """Answer a POST."""
    if channel.protocol_version in _SESSIONLESS and not server.engine.settings.subscriptions:
        return server.exchange(message, channel)
    session = _attach(server, channel)
    reply = server.exchange(message, channel)
    if session.new_id is not None:
        channel.headers = [*channel.headers, ("Mcp-Session-Id", session.new_id)]
    if not session.opened:
        return reply
    due = joined([first for _, first in session.opened])
    if reply is not None:  # The rest of a batch.
        due = due._replace(messages=[reply.body, *due.messages])
    return Reply(_serve(server, session, channel, due, visits=0), "a stream")


def resume(server: Server, channel: HTTPChannel, event_id: str, gate: Gate) -> bytes | None:
    """Answer a GET. `None` if this caller has no such stream."""
    session = _attach(server, channel)
    cursor, _, earlier = event_id.partition("~")
    visits = int(earlier) + 1 if re.fullmatch("[0-9]{1,6}", earlier) else 1
    try:
        due = session.due(cursor, channel)
    except ProtocolError as error:
        refuse_if_needed(Reply.failure(error))
        raise
    if due is None:
        return None
    if due.is_listener and due.messages:  # A visit is free, unless it brings news.
        gate.count(channel)
    return _serve(server, session, channel, due, visits)


def _attach(server: Server, channel: HTTPChannel) -> SignedSession:
    note_thread()
    is_sessionless = channel.protocol_version in _SESSIONLESS
    given = None if is_sessionless else channel.environ.get("HTTP_MCP_SESSION_ID")
    session = SignedSession(server.engine, channel, given)
    channel.session, session.has_streams = session, channel.accepts_events
    return session


def _serve(server: Server, session: Session, channel: HTTPChannel, due: Due, visits: int) -> bytes:
    """The rest of the response, of which some may have been written by the time it returns."""
    if due.is_listener:
        with a_slot(server, channel, is_new=not visits) as is_still_ours:
            if is_still_ours is not None:
                due = _hold(server, session, channel, due, is_still_ours)
    messages, event_id, channel.headers = due.messages, due.cursor, STREAM_HEADERS
    if due.is_listener and session.version is None:
        event_id += f"~{visits}"
        if visits >= _MAX_VISITS:
            messages = [*messages, _listeners(server).farewell(due.cursor)]
    # Before 2025-11-25 a client may try to parse empty data. It skips an event of another type.
    expects_empty = session.version is None or REVISIONS[session.version].resumes_streams
    nothing = b"data: \n\n" if expects_empty else b"event: wait\ndata: null\n\n"
    *earlier, last = map(event, messages) if messages else [nothing]
    mark = b"id: %b\nretry: %d\n" % (event_id.encode(), due.retry * 1000)
    return b"".join([*earlier, mark, last])


def _listeners(server: Server) -> "Listeners":
    from ..features.sessions.listeners import Listeners

    return server.engine.feature(Listeners)


def _hold(
    server: Server,
    session: Session,
    channel: HTTPChannel,
    due: Due,
    is_still_ours: Callable[[], bool],
) -> Due:
    """Write a listener's news as it comes. Returns what is still to send."""
    listeners = _listeners(server)
    server.integration.release()  # The authenticator has made a query.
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
                server.integration.release()
    is_expected_back = server.engine.settings.subscriptions.streams
    return due._replace(retry=min(due.retry, 0.1)) if is_expected_back else due
