"""Puts a handler's questions to a client before 2026-07-28, with no worker waiting for the answer.

Such a client expects the question as a request of the server's own, and answers it in another
message. Over HTTP, holding the call's stream open meanwhile would hold a worker. But a client whose
stream ends without a result asks for the rest of it. That is enough:

1. The call is stored, and its stream starts with the question.
2. The client sends its answer, to any worker, which stores it.
3. Meanwhile the transport keeps asking what is due. So far nothing is.
4. The first to find the answer claims the call, and gives its message to the engine again. What
   comes of that, a result or the next question, is stored and then sent.

The claim is a compare-and-swap, so the handler runs once however many workers race. Whoever asks
after that is sent what was stored, so a result that was lost on its way is not made again.

A stored call goes `asking`, `answered`, `running`, and then `asking` again or `done`. It numbers
its questions. The id of a question is `<key>.<number>`, and a cursor adds a random part to that. A
batch may have several waiting calls on one stream, whose cursor then joins theirs with commas.
"""

import contextlib
import os
import re
import threading
import time
from functools import partial
from typing import Any

from ...access import digest
from ...engine import Channel, Engine, Limited
from ...logs import log_failure
from ...protocol import (
    INVALID_REQUEST,
    REVISIONS,
    Fault,
    JSONObject,
    ProtocolError,
    Reply,
    Result,
    ToolError,
    encode,
    encoded_id,
)
from ...stores.records import Documents, TaskStore, keep_trying
from ..quota import TOO_LATE, Quota, check_size
from ..tools.tool import text_result
from .streams import Due, joined, store_may_fail

_ID = re.compile(r"([0-9a-f]{40})\.([0-9]{1,6})(?:\.[0-9a-f]{8})?")
# How long a client waits before it asks again. It is longer once the user is taking their time.
_RETRY, _SLOW_RETRY, _SLOW_AFTER_SECONDS = 0.5, 2, 30
# The official Python client recurses each time that it asks, and dies at about 960.
_MAX_SLOW_VISITS = 300
_MAX_JOINED = 100
_PATIENCE_SECONDS = 5


class WaitingCalls:
    """The stored calls of one caller's session."""

    def __init__(
        self, engine: Engine, store: TaskStore, session_key: str, channel: Channel
    ) -> None:
        self._engine, self._channel, settings = engine, channel, engine.settings
        self._owner = digest([channel.caller_key, session_key])
        # A call outlives its question, so that its client can still be told that time ran out.
        self._calls = Documents(store, "call", lambda call: 2 * self._ttl(call))
        self._waiting = Quota(store, settings.name, channel.counted_as)
        self._finished = Quota(store, f"{settings.name} results", channel.counted_as)

    def start(self, message: JSONObject, reply: Reply) -> Due:
        """Store a call that has asked its first question."""
        key = self._prefix(encoded_id(message) or b"") + os.urandom(16).hex()
        call: JSONObject = {"owner": self._owner, "message": message, "number": 0}
        call["version"] = reply.protocol_version
        with store_may_fail():
            if self._ask(key, call, reply.result or {}):
                self._calls.change(key, lambda stored: stored.update(call))
        return self._due(key, call, seen=-1)

    def accept(self, response: JSONObject) -> None:
        """Store the client's response. One that comes twice or too late changes nothing."""
        key, number = _parsed(response.get("id"))

        def record(call: JSONObject) -> bool:
            if not self._is_ours(call) or (call["state"], call["number"]) != ("asking", number):
                return False
            if time.time() > call["deadline"]:
                return False
            name, _ = call["questions"].pop(0)
            call["answers"][name] = response.get("result")
            call.update(number=number + 1, state="asking" if call["questions"] else "answered")
            try:
                check_size(call)
                if "result" not in response:
                    raise Limited("The client could not put the question. Nothing was done.")
            except Limited as error:
                _fail(call, error)
            return bool(call["state"] == "done")

        with store_may_fail():
            if self._calls.change(key, record):
                self._retire(key)

    def cancel(self, request_id: bytes) -> None:
        """End the waiting call of this request now, so that its place is free again."""

        def end(call: JSONObject) -> bool:
            is_waiting = self._is_ours(call) and call["state"] in ("asking", "answered")
            if is_waiting and encoded_id(call["message"]) == request_id:
                _fail(call, Fault.CANCELLED.error("It was cancelled."))
                return True
            return False

        with store_may_fail():
            for key in self._waiting.keys():  # noqa: SIM118 - it is no dict
                if key.startswith(self._prefix(request_id)) and self._calls.change(key, end):
                    self._retire(key)

    def due(self, cursor: str) -> Due | None:
        """What follows a cursor. `None` if this session has no such call."""
        parts = [self._next(*_parsed(each)) for each in cursor.split(",")[:_MAX_JOINED]]
        return joined(found) if (found := list(filter(None, parts))) else None

    def _next(self, key: str, seen: int) -> Due | None:
        with store_may_fail():
            call = self._calls.read(key) if key else {}
            if not self._is_ours(call):
                return None
            if call["state"] == "done":
                return self._due(key, call, seen)
            is_cancelled = self._channel.is_cancelled(encoded_id(call["message"]) or b"")
            call, is_claimed = self._calls.change(key, lambda c: self._advance(c, is_cancelled))
            if is_claimed:
                self._run(key, call)
            elif call.get("state") == "done":
                self._retire(key)
        return self._due(key, call, seen) if call else None  # It may have expired meanwhile.

    def _advance(self, call: JSONObject, is_cancelled: bool) -> tuple[JSONObject, bool]:
        """Returns the call, and whether this request is the one to run it."""
        state = call.get("state")
        if state in ("asking", "answered") and is_cancelled:
            _fail(call, Fault.CANCELLED.error("It was cancelled."))
        elif state in ("asking", "running") and time.time() > call["deadline"]:
            lost = "The server stopped during the call. Some of its work may have been done."
            _fail(call, Limited(TOO_LATE if state == "asking" else lost))
        elif state == "answered":
            call.update(state="running", deadline=time.time() + self._ttl(call))
            return call, True
        return call, False

    def _run(self, key: str, call: JSONObject) -> None:
        self._channel.answers = call["answers"]
        reply = self._engine.answer(call["message"], self._channel, REVISIONS[call["version"]])
        self._channel.answers = None
        assert reply is not None, "Only a request is ever stored."
        if reply.result and "inputRequests" in reply.result:
            keep_trying(partial(self._ask, key, call, reply.result), _PATIENCE_SECONDS)
            keep_trying(partial(self._store, key, call), _PATIENCE_SECONDS)
            return
        _end(call, reply.body)
        try:
            self._store(key, call)
        except Exception as error:  # The work may be committed, so its result is sent regardless.
            log_failure("the store", error, with_traceback=False)
            threading.Thread(target=self._store_later, args=(key, call), daemon=True).start()

    def _store(self, key: str, call: JSONObject) -> None:
        self._calls.change(key, lambda stored: stored.update(call))
        if call["state"] == "done":
            self._retire(key)

    def _store_later(self, key: str, call: JSONObject) -> None:
        """For a client that misses the result too, and asks again once the store is back."""
        with contextlib.suppress(Exception), self._engine.integration.outside_request():
            keep_trying(partial(self._store, key, call), self._ttl(call))

    def _ask(self, key: str, call: JSONObject, result: Result) -> bool:
        """Returns whether the call may wait. If not, it has ended."""
        call.update(result["kept"], state="asking", deadline=time.time() + result["kept"]["ttl"])
        call["questions"] = [list(pair) for pair in result["inputRequests"].items()]
        try:
            self._waiting.wait_for_user(key, call["ttl"], call)
        except Limited as error:
            _fail(call, error)
        return bool(call["state"] == "asking")

    def _retire(self, key: str) -> None:
        """A call that is done no longer waits. Its result is kept, to be sent again if need be."""
        self._waiting.release(key)
        self._finished.take_by_deleting(key, 2 * self._engine.settings.question_ttl, self._calls)

    def _due(self, key: str, call: JSONObject, seen: int) -> Due:
        number, messages, retry = call["number"], [], _RETRY
        if call["state"] == "done":
            messages = [call["reply"].encode()]
        elif call["state"] == "asking" and number != seen:
            _, request = call["questions"][0]
            messages = [encode({"jsonrpc": "2.0", "id": f"{key}.{number}", **request})]
        else:
            is_slow = time.time() > call["deadline"] - self._ttl(call) + _SLOW_AFTER_SECONDS
            number = seen
            retry = max(_SLOW_RETRY, self._ttl(call) / _MAX_SLOW_VISITS) if is_slow else _RETRY
        cursor = f"{key}.{number}.{os.urandom(4).hex()}"
        return Due(messages, cursor, retry, is_over=call["state"] == "done")

    def _prefix(self, request_id: bytes) -> str:
        """A key starts with this, so that a cancellation can find it among the caller's."""
        return digest([self._owner, request_id.decode()])[:8]

    def _ttl(self, call: JSONObject) -> float:
        return float(call.get("ttl", self._engine.settings.question_ttl))

    def _is_ours(self, call: JSONObject) -> bool:
        return call.get("owner") == self._owner


def is_answer(message: Any) -> bool:
    """Whether this is a client's JSON-RPC response to one of our questions."""
    return type(message) is dict and "method" not in message and bool(_parsed(message.get("id"))[0])


def _parsed(given: Any) -> tuple[str, int]:
    match = _ID.fullmatch(given) if type(given) is str else None
    return (match[1], int(match[2])) if match else ("", 0)


def _end(call: JSONObject, reply: bytes) -> None:
    """Only the reply is still needed."""
    call.update(state="done", reply=reply.decode(), message={}, questions=[], answers={})


def _fail(call: JSONObject, error: ToolError | ProtocolError) -> None:
    """For a tool the failure is a result, so that the assistant reads it."""
    message = call["message"]
    if message["method"] == "tools/call" and isinstance(error, ToolError):
        result = text_result(str(error), is_error=True)
        return _end(call, encode({"jsonrpc": "2.0", "id": message["id"], "result": result}))
    told = error if isinstance(error, ProtocolError) else ProtocolError(INVALID_REQUEST, str(error))
    return _end(call, Reply.failure(told, encoded_id(message)).body)
