"""Puts a handler's questions to a client before 2026-07-28, with no worker waiting for the answer.

Such a client expects the question as a request of the server's own, and answers it in another
message. Over HTTP, holding the call's stream open meanwhile would hold a worker. But a client whose
stream ends without a result asks for the rest of it. That is enough:

1. The call is stored, and its stream starts with the question.
2. The client sends its answer, to any worker, which stores it.
3. Meanwhile the transport keeps asking what is due. So far nothing is.
4. The first to find the answer claims the call, and gives its message to the engine again. What
   comes of that, a result or the next question, is stored and then sent.

The claim is a `Once`, so the handler runs once however many workers race. Whoever asks after that
is sent what was stored, so a result that was lost on its way is not made again.

A stored call numbers its questions. The id of a question is `<key>.<number>`, and a cursor adds a
random part to that. A batch may have several waiting calls on one stream, whose cursor then joins
theirs with commas. The states of a call are in `waiting_call.py`.
"""

import contextlib
import os
import re
import time
from copy import deepcopy
from functools import partial
from typing import Any

from ...access import digest
from ...engine import Channel, Engine, Limited
from ...protocol import REVISIONS, Fault, JSONObject, Pause, ProtocolError, encode
from ...stores.once import Edit, Once, Patience
from ...stores.records import Table, TaskStore, keep_trying
from ..quota import TOO_LATE, Quota, check_size
from .streams import Due, joined, store_may_fail
from .waiting_call import WaitingCall

_ID = re.compile(r"(?P<key>[0-9a-f]{40})\.(?P<number>[0-9]{1,6})(?:\.[0-9a-f]{8})?")
# How long a client waits before it asks again. It is longer once the user is taking their time.
_RETRY_SECONDS = 0.5
_SLOW_RETRY_SECONDS = 2
_SLOW_AFTER_SECONDS = 30
# The official Python client recurses each time that it asks, and dies at about 960.
_MAX_SLOW_VISITS = 300
_MAX_JOINED = 100
_PATIENCE_SECONDS = 5
_WORKER_STOPPED = "The server stopped during the call. Some of its work may have been done."


class WaitingCalls:
    """The stored calls of one caller's session."""

    def __init__(
        self, engine: Engine, store: TaskStore, session_key: str, channel: Channel
    ) -> None:
        self._engine = engine
        self._channel = channel
        self._owner = digest([channel.caller_key, session_key])
        # A call outlives its question, so that its client can still be told that time ran out.
        self._calls = Table(store, "call", WaitingCall, lambda call: 2 * self._ttl(call))
        self._waiting = Quota(store, engine.settings.name, channel.counted_as)
        self._finished = Quota(store, f"{engine.settings.name} results", channel.counted_as)

    def start(self, message: JSONObject, version: str, pause: Pause) -> Due:
        """Store a call that has asked its first question."""
        call = WaitingCall(self._owner, message, version)
        key = self._prefix(call.request_id) + os.urandom(16).hex()
        call.ask(pause)
        with store_may_fail():
            refusal = self._take_a_place(key, call)
            if refusal is None:
                self._calls.put(key, call)
            else:
                call.fail(refusal)
        return self._due(key, call, seen=-1)

    def accept(self, response: JSONObject) -> None:
        """Store the client's response. One that comes twice or too late changes nothing."""
        key, number = _parsed(response.get("id"))

        def take_answer(call: WaitingCall) -> bool:
            """Returns whether that has ended the call."""
            is_open = call.state == "asking" and call.number == number and not call.is_overdue
            if call.owner != self._owner or not is_open:
                return False
            call.answer(response.get("result"))
            try:
                check_size(vars(call))
                if "result" not in response:
                    raise Limited("The client could not put the question. Nothing was done.")
            except Limited as error:
                call.fail(error)
                return True
            return False

        with store_may_fail():
            if self._calls.change(key, take_answer):
                self._retire(key)

    def cancel(self, request_id: bytes) -> None:
        """End the waiting call of this request now, so that its place is free again."""

        def end(call: WaitingCall) -> bool:
            if call.owner != self._owner or not call.is_waiting or call.request_id != request_id:
                return False
            call.fail(_cancelled())
            return True

        prefix = self._prefix(request_id)
        with store_may_fail():
            for key in self._waiting.rows():
                if key.startswith(prefix) and self._calls.change(key, end):
                    self._retire(key)

    def due(self, cursor: str) -> Due | None:
        """What follows a cursor. `None` if this session has no such call."""
        found = []
        for part in cursor.split(",")[:_MAX_JOINED]:
            key, seen = _parsed(part)
            call = self._advanced(key) if key else None
            if call is not None:
                found.append(self._due(key, call, seen))
        if not found:
            return None
        return joined(found)

    def _advanced(self, key: str) -> WaitingCall | None:
        """The call, after it has been run or ended if the time for that has come."""
        with store_may_fail():
            call = self._calls.read(key)
            if call is None or call.owner != self._owner:
                return None
            if call.state == "done":
                return call
            take = partial(self._take, self._channel.is_cancelled(call.request_id))
            # A client may miss the result too, and ask for it again once the store is back.
            patience = Patience(0, self._ttl(call), self._engine.integration.outside_request)
            call = Once(self._calls, key, patience).run(take, partial(self._run, key))
        if call is not None and call.state == "done":
            # The work may be committed, so its result is sent whatever the store does now.
            with contextlib.suppress(ProtocolError), store_may_fail():
                self._retire(key)
        return call

    def _take(self, is_cancelled: bool, call: WaitingCall) -> bool:
        """Returns whether this request is the one to run the call."""
        if call.is_waiting and is_cancelled:
            call.fail(_cancelled())
        elif call.state == "asking" and call.is_overdue:
            call.fail(Limited(TOO_LATE))
        elif call.state == "running" and call.is_overdue:
            call.fail(Limited(_WORKER_STOPPED))
        elif call.state == "answered":
            call.move("running")
            call.deadline = time.time() + self._ttl(call)
            return True
        return False

    def _run(self, key: str, call: WaitingCall) -> Edit[WaitingCall]:
        """Give the engine the call's message again, now with its answers."""
        call.move("running")
        self._channel.answers = call.answers
        reply = self._engine.answer(call.message, self._channel, REVISIONS[call.version])
        self._channel.answers = None
        assert reply is not None, "Only a request is ever stored."
        if reply.pause is None:
            call.end(reply.body)
        else:
            call.ask(reply.pause)
            refusal = keep_trying(partial(self._take_a_place, key, call), _PATIENCE_SECONDS)
            if refusal is not None:
                call.fail(refusal)

        def replace(stored: WaitingCall) -> None:
            """Even if it was given up as overdue meanwhile. This is what really happened."""
            vars(stored).update(vars(deepcopy(call)))

        return replace

    def _take_a_place(self, key: str, call: WaitingCall) -> Limited | None:
        """Returns why the call may not wait for its user, if it may not."""
        try:
            self._waiting.wait_for_user(key, self._ttl(call), vars(call))
        except Limited as refusal:
            return refusal
        return None

    def _retire(self, key: str) -> None:
        """A call that is done no longer waits. Its result is kept, to be sent again if need be."""
        self._waiting.release(key)
        ttl = 2 * self._engine.settings.question_ttl
        self._finished.take_by_deleting(key, ttl, self._calls.documents)

    def _due(self, key: str, call: WaitingCall, seen: int) -> Due:
        """`seen` is the number of the last question that the client has been sent."""
        if call.state == "done":
            cursor = _cursor(key, call.number)
            return Due([call.reply.encode()], cursor, _RETRY_SECONDS, is_over=True)
        if call.state == "asking" and call.number != seen:
            _, request = call.questions[0]
            question = encode({"jsonrpc": "2.0", "id": f"{key}.{call.number}", **request})
            return Due([question], _cursor(key, call.number), _RETRY_SECONDS)
        return Due([], _cursor(key, seen), self._seconds_to_wait(call))

    def _seconds_to_wait(self, call: WaitingCall) -> float:
        asked_at = call.deadline - self._ttl(call)
        if time.time() <= asked_at + _SLOW_AFTER_SECONDS:
            return _RETRY_SECONDS
        return max(_SLOW_RETRY_SECONDS, self._ttl(call) / _MAX_SLOW_VISITS)

    def _prefix(self, request_id: bytes) -> str:
        """A key starts with this, so that a cancellation can find it among the caller's."""
        return digest([self._owner, request_id.decode()])[:8]

    def _ttl(self, call: WaitingCall) -> float:
        if call.ttl is None:
            return self._engine.settings.question_ttl
        return call.ttl


def is_answer(message: Any) -> bool:
    """Whether this is a client's JSON-RPC response to one of our questions."""
    if type(message) is not dict or "method" in message:
        return False
    key, _ = _parsed(message.get("id"))
    return bool(key)


def _parsed(given: Any) -> tuple[str, int]:
    """The key and the number in a question's id or a cursor. The key is empty if it is neither."""
    match = _ID.fullmatch(given) if type(given) is str else None
    if match is None:
        return "", 0
    return match["key"], int(match["number"])


def _cursor(key: str, number: int) -> str:
    return f"{key}.{number}.{os.urandom(4).hex()}"


def _cancelled() -> ProtocolError:
    return Fault.CANCELLED.error("It was cancelled.")
