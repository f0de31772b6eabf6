"""`Channel`: what a transport knows about a message, beyond the message itself.

This is the only thing that the engine learns from a transport, which keeps HTTP out of it. A
channel serves one message or one batch, and is not used again. What has to outlast it is in the
`Session` that the transport attaches.
"""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from ..access import Identity, caller_key
from ..jsonschema import FREE_BYTES, Budget
from ..protocol import JSONObject, Reply

Notify = Callable[[JSONObject], object]

# A handler may report in a tight loop. After a first burst, what comes faster is dropped.
_BURST = 100
_SECONDS_BETWEEN = 0.1


def next_turn(due: float, now: float, seconds_between: float, burst: int) -> float:
    """When something is next due, having just been done. Idle time saves up to `burst` turns."""
    return max(due, now - burst * seconds_between) + seconds_between


class SessionHooks(Protocol):
    """What the engine asks of a session. `features/sessions` has the one that there is."""

    handshake: JSONObject | None
    version: str | None
    stays_connected: bool

    def exchange(self, message: Any, channel: "Channel") -> Reply | None: ...
    def overhear(self, message: Any) -> None: ...
    def has_overheard(self, request_id: bytes) -> bool: ...
    def is_cancelled(self, request_id: bytes, channel: "ChannelHooks") -> bool: ...
    def log_level(self, channel: "ChannelHooks") -> str | None: ...
    def can_ask(self) -> bool: ...


class ChannelHooks:
    """The part of a channel that only the library's own transports set or override."""

    identity: Identity | None = None
    notify: Notify | None = None
    cancelled = False
    session: SessionHooks | None = None
    # The tenant that the request is for, even if its caller is anonymous.
    tenant: str | None = None
    # An authenticator stands in front, so results are private even if this caller is anonymous.
    has_authenticator = False
    # The most messages in one batch. With `None`, an array is simply no message.
    max_batch: int | None = None
    # For a large message or a batch: the work that its arguments may still cause.
    budget: Budget | None = None
    # The user's answers so far, where the server has kept them: in a task, or in a session.
    answers: JSONObject | None = None
    # Whether it is a worker's, running a call that was stored as a task.
    is_a_tasks = False
    # The method that auditors are told of, where the client did not send this one itself.
    audited_as: str | None = None
    # Looking for a cancellation may read a store, and so is not done again before this moment.
    next_cancel_check = -math.inf
    _next_due = -math.inf

    def address(self) -> str:
        return ""

    def link_address(self) -> str | None:
        """The endpoint's address, for the links of files. With `None`, files travel inline."""
        return None

    def has_other_workers(self) -> bool:
        """Whether other processes serve the same endpoint, and so must see the same counts."""
        return False

    @property
    def caller_key(self) -> str:
        """Whose questions, tasks and sessions this message may touch."""
        return caller_key(self.identity, self.tenant)

    @property
    def counted_as(self) -> str:
        """Whose limits and quotas it uses. Anonymous callers are told apart by their address."""
        return caller_key(self.identity) or self.address()

    def check_message(self, method: str, params: JSONObject, required: bool) -> None:
        """Raise a `ProtocolError` if the transport's own headers contradict the message.

        Only some revisions require those headers. One that is there is checked under all.
        """

    def check_arguments(self, by_header: Mapping[str, Any], required: bool) -> None:
        """Likewise for the arguments that a tool wants repeated in headers, by header name."""

    def is_cancelled(self, request_id: bytes) -> bool:
        """Whether the client no longer wants this request's result."""
        session = self.session
        return self.cancelled or (session is not None and session.is_cancelled(request_id, self))

    def report_progress(self, token: Any, report: JSONObject) -> None:
        """Send a report, if the client asked for reports by sending a token."""
        # The report that completes the work is let through early, so that no bar sticks at 99%.
        head_start = 1 if report["progress"] == report.get("total") else 0
        if type(token) in (str, int) and self._is_due(head_start):
            self.send("notifications/progress", {"progressToken": token, **report})

    def report_log(self, entry: JSONObject) -> None:
        """Send a log message that the client has asked for."""
        if self._is_due():
            self.send("notifications/message", entry)

    def send(self, method: str, params: JSONObject) -> None:
        """Pass one notification to `notify`."""
        if self.notify is not None and not self.cancelled:
            try:
                self.notify({"jsonrpc": "2.0", "method": method, "params": params})
            except ConnectionError:
                self.cancelled = True

    def _is_due(self, head_start: float = 0) -> bool:
        now = time.monotonic()
        if now + head_start < self._next_due:
            return False
        self._next_due = next_turn(self._next_due, now, _SECONDS_BETWEEN, _BURST)
        return True


class Channel(ChannelHooks):
    """The transport's side of one message, for `Server.exchange`. Make one for each message.

    Args:
        identity: The authenticated caller, or `None` for an anonymous one.
        protocol_version: The version that the transport knows, from a header or a handshake.
        request: Any object. Handlers receive it as `ctx.request`.
        notify: Is given each notification, such as a progress report, to send to the client. It
            raises `ConnectionError` if the client has gone, which cancels the call.
    """

    cancelled: bool = False
    """Set this, from any thread, to stop the handler when it next reports progress."""

    def __init__(
        self,
        identity: Identity | None = None,
        *,
        protocol_version: str | None = None,
        request: Any = None,
        notify: Notify | None = None,
    ) -> None:
        self.identity, self.protocol_version = identity, protocol_version
        self.request, self.notify = request, notify

    def set_size(self, size: int) -> None:
        """Say how many bytes the message had, so that the work on a large one is bounded."""
        self.budget = Budget(size) if size > FREE_BYTES else None

    def address(self) -> str:
        """Override this to say where the message came from. Anonymous callers are counted by it."""
        return ""
