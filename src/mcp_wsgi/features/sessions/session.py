"""`Session`: takes note of what a client says about itself, and routes its streams.

Every message of a channel that has a session passes through `exchange` here on its way to the
engine, whether it came alone or in a batch.

Only two things about the session itself are ever stored, and only if the client sends them: its log
level, and the ids of the requests that it has cancelled. Neither is worth failing a call for, so a
store that is down is only logged.
"""

import contextlib
import math
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

from ...access import Signer, digest
from ...engine import Channel, ChannelHooks, Engine
from ...protocol import Fault, JSONObject, ProtocolError, Reply, encoded_id, named_version
from ...stores.records import Documents, MemoryRecords, TaskStore
from ..quota import Quota
from .calls import WaitingCalls, is_answer
from .ids import Greeting, new_greeting, read_session_id, write_session_id
from .streams import Due, store_may_fail

_NOTES_TTL = 24 * 3600
_MAX_CANCELLED = 100
_NO_SECRET = "This server has no secret, so anyone can sign."
# However often a handler looks for a cancellation, the store is read only this often.
_NOTES_SECONDS = 0.1


class Session:
    """One client. `store` returns where its notes, waiting calls and listeners are kept."""

    # Whether the transport can deliver what is due on a stream.
    has_streams = True
    # Whether it delivers that by itself, without the client coming back for it.
    stays_connected = False

    def __init__(self, engine: Engine, store: Callable[[], TaskStore]) -> None:
        self._engine = engine
        self.store = store
        # Names the session in the store. Empty while there is nothing to name.
        self.key = ""
        self.version: str | None = None
        self.handshake: JSONObject | None = None
        # The streams that the messages so far have opened, by the id of the request.
        self.opened: list[tuple[bytes, Due]] = []
        self._notes: JSONObject = {}
        self._overheard: set[bytes | None] = set()

    def exchange(self, message: Any, channel: Channel) -> Reply | None:
        """`None` also answers a request that has opened a stream."""
        request_id = encoded_id(message)
        try:
            if is_answer(message):
                self._calls(channel).accept(message)
                return None
            if request_id is not None and request_id in self._overheard:
                raise Fault.CANCELLED.error("The request was cancelled.")
            return self._answer(message, request_id, channel)
        except ProtocolError as error:
            if "method" not in message:  # It is a response, whose id is one of ours.
                return Reply.failure(error)
            return Reply.failure(error, request_id)

    def _answer(self, message: Any, request_id: bytes | None, channel: Channel) -> Reply | None:
        declared_version = channel.protocol_version
        streams_before = len(self.opened)
        if declared_version is None and named_version(message) is None:
            channel.protocol_version = self._version_for(message)
        reply = self._engine.answer(message, channel)
        channel.protocol_version = declared_version
        if reply is None or reply.result is not None:
            self._take_note(message, channel, reply)
        for opened_by, _ in self.opened[streams_before:]:
            if opened_by == request_id:
                return None
        return reply

    def _version_for(self, message: Any) -> str | None:
        """Some clients name their version only once. And any may ping before it has."""
        if self.version is None and type(message) is dict and message.get("method") == "ping":
            return list(self._engine.negotiator.served)[-1]
        return self.version

    def _take_note(self, message: JSONObject, channel: Channel, reply: Reply | None) -> None:
        """Of a notification, or of a request that has succeeded."""
        if reply is None:
            for cancelled in _cancelled_in(message):
                self._cancel(cancelled, channel)
        elif reply.method == "initialize":
            self.greet(new_greeting(reply.protocol_version or "", message.get("params") or {}))
        elif reply.method == "logging/setLevel":
            self._note(channel, lambda notes: notes.update(level=message["params"]["level"]))
        elif reply.pause is not None:
            first = self._calls(channel).start(message, reply.protocol_version or "", reply.pause)
            self.open(encoded_id(message) or b"", first)

    def greet(self, greeting: Greeting) -> None:
        self.key, self.version, self.handshake = greeting

    def open(self, request_id: bytes, first: Due) -> None:
        self.opened.append((request_id, first))

    def can_ask(self) -> bool:
        return bool(self.key and self.handshake and self.has_streams)

    def due(self, cursor: str, channel: Channel) -> Due | None:
        """What follows a cursor, or `None` if this caller has no such stream.

        The empty cursor is the start of an older client's own stream of changes. The only error
        that this raises is `STORE_UNAVAILABLE`.
        """
        is_a_listeners = cursor == "" or cursor.startswith("n")
        if not is_a_listeners:
            if not self.key:
                return None
            return self._calls(channel).due(cursor)
        if self._engine.settings.subscriptions is None:
            return None
        from .listeners import Listeners

        self._engine.identify(channel)
        with store_may_fail():
            return self._engine.feature(Listeners).due(cursor, channel, self)

    def _calls(self, channel: Channel) -> WaitingCalls:
        if not self.key:
            raise Fault.UNKNOWN_SESSION.error("The session has ended. Initialize again.")
        self._engine.identify(channel)
        return WaitingCalls(self._engine, self.store(), self.key, channel)

    def overhear(self, message: Any) -> None:
        """Learn of the cancellations in a message or a batch whose turn has not come yet.

        It touches no store, and so any thread may call it while a handler runs.
        """
        for each in message if type(message) is list else [message]:
            self._overheard.update(_cancelled_in(each))

    def has_overheard(self, request_id: bytes) -> bool:
        return request_id in self._overheard

    def _cancel(self, request_id: bytes, channel: Channel) -> None:
        def add(notes: JSONObject) -> None:
            cancelled = [*notes.get("cancelled", ()), _short(request_id)]
            notes["cancelled"] = cancelled[-_MAX_CANCELLED:]

        if self.key:
            self._note(channel, add)  # For a handler that is running in another worker.
            with contextlib.suppress(ProtocolError):
                self._calls(channel).cancel(request_id)

    def is_cancelled(self, request_id: bytes, channel: ChannelHooks) -> bool:
        if request_id in self._overheard:
            return True
        cancelled = self._read_notes(channel).get("cancelled")
        if not cancelled:  # Most sessions have none, and are spared the digest.
            return False
        return _short(request_id) in cancelled

    def log_level(self, channel: ChannelHooks) -> str | None:
        return self._read_notes(channel).get("level")

    def _read_notes(self, channel: ChannelHooks) -> JSONObject:
        if self.key and time.monotonic() > channel.next_cancel_check:
            with contextlib.suppress(ProtocolError), store_may_fail():
                self._notes = self._all_notes().read(self._notes_key())
            channel.next_cancel_check = time.monotonic() + _NOTES_SECONDS
        return self._notes

    def _note(self, channel: Channel, edit: Callable[[JSONObject], None]) -> None:
        if not self.key:
            return
        self._engine.identify(channel)
        with contextlib.suppress(ProtocolError), store_may_fail():
            notes, key = self._all_notes(), self._notes_key()
            quota = Quota(self.store(), f"{self._engine.settings.name} notes", channel.counted_as)
            quota.take_by_deleting(key, _NOTES_TTL, notes)
            notes.change(key, edit)
        channel.next_cancel_check = -math.inf

    def _all_notes(self) -> Documents:
        return Documents(self.store(), "session", _NOTES_TTL)

    def _notes_key(self) -> str:
        return digest(["session", self.key])[:40]


class SignedSession(Session):
    """The session of one HTTP request. An id that does not verify is ignored, until it matters."""

    # After `initialize`: the id to send to the client.
    new_id: str | None = None

    def __init__(self, engine: Engine, channel: Channel, given: str | None) -> None:
        super().__init__(engine, engine.settings.stores.records)
        engine.identify(channel)
        self._signer = engine.settings.site.signer or Signer(_NO_SECRET, engine.settings.name)
        self._caller = channel.caller_key
        greeting = read_session_id(self._signer, self._caller, given) if given else None
        self._has_ended = bool(given) and greeting is None
        if greeting is not None:
            self._remember(greeting)

    def greet(self, greeting: Greeting) -> None:
        self._remember(greeting)
        self.new_id = write_session_id(self._signer, self._caller, greeting)
        self._has_ended = False

    def _remember(self, greeting: Greeting) -> None:
        """Without a secret an id is only the client's word, and names nothing in the store."""
        if self._engine.settings.site.signer is None:
            greeting = greeting._replace(nonce="")
        super().greet(greeting)

    def can_ask(self) -> bool:
        if self._has_ended and self._engine.settings.site.signer:  # A 404 has it initialize again.
            raise Fault.UNKNOWN_SESSION.error("The session has ended. Initialize again.")
        return super().can_ask()


class ConnectedSession(Session):
    """The session of a connection that stays, such as stdio. It follows its streams by itself."""

    stays_connected = True

    def __init__(self, engine: Engine) -> None:
        records = MemoryRecords()
        super().__init__(engine, lambda: records)
        self.key = os.urandom(16).hex()

    def greet(self, greeting: Greeting) -> None:
        if self._engine.settings.subscriptions and self.handshake is None:
            self.open(b"", Due([], "", 0))  # An older client hears of changes without asking.
        super().greet(greeting._replace(nonce=self.key))

    def _cancel(self, request_id: bytes, channel: Channel) -> None:
        super()._cancel(request_id, channel)
        self.opened = [stream for stream in self.opened if stream[0] != request_id]
        self._overheard.discard(request_id)

    def all_due(self, channel: Channel) -> Iterator[bytes]:
        """The messages that are due on any stream. It never raises."""
        streams, self.opened = self.opened, []
        for request_id, last in streams:
            due: Due | None = last
            if not last.messages:
                with contextlib.suppress(ProtocolError):  # The store may be back next time.
                    due = self.due(last.cursor, channel)
            if due is None:
                continue
            if not due.is_over:
                self.open(request_id, due._replace(messages=[]))
            yield from due.messages


def _cancelled_in(message: Any) -> list[bytes]:
    match message:
        case {"method": "notifications/cancelled", "params": {"requestId": named}}:
            request_id = encoded_id({"id": named})
            if request_id is not None:
                return [request_id]
    return []


def _short(request_id: bytes) -> str:
    """Stands for a request's id, which may be of any length."""
    return digest(request_id.decode())[:16]
