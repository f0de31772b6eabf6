"""`Call`: all the state of one request in flight.

The dispatcher makes one for each request, and every later step reads and writes that same object.
Nothing about a request is kept anywhere else, so concurrent requests cannot see each other. A
handler sees its call through a `Context`.
"""

import math
from collections.abc import Mapping
from typing import Any, Literal, Protocol

from ..access import Identity
from ..protocol import CAPABILITIES_KEY, CLIENT_KEY, JSONObject, Pause, Revision
from .channel import Channel

Outcome = Literal[
    "ok", "error", "crashed", "invalid", "denied", "unknown", "limited", "asked", "cancelled",
    "queued",
]  # fmt: skip


class Questions(Protocol):
    """The questions of one call. `features/questions` supplies them on first use."""

    used: JSONObject
    """The valid answers that this run of the handler has read."""

    def can_ask(self, kind: str) -> bool: ...
    def confirm(self, message: str, in_browser: bool) -> bool: ...
    def elicit(self, message: str, form: Any, labels: JSONObject) -> tuple[str, Any]: ...
    def ask(self, key: str, message: str, form: Any) -> Any: ...
    def ask_url(self, key: str, message: str, url: str) -> bool: ...
    def ask_all(self, requests: Mapping[str, Mapping[str, Any]]) -> dict[str, JSONObject]: ...
    def confirm_in_full(self, message: str, may_differ: bool) -> bool:
        """For a message that the library has made of a record. See `kinds.Confirmation`."""

    def earlier_run(self) -> str:
        """A sentence, if this same call has been confirmed and run before."""

    def finish(self, failure: Exception | None) -> None:
        """Write what the call must leave in the store, now that its transactions have ended.

        The store may be the framework's database, where a rollback would have undone that.
        """


class RunAgain(Exception):
    """The handler was stopped so that something could be done outside its transaction."""


class Halt(BaseException):
    """Unwinds a handler past its own `except Exception`. `Call.halted` holds the reason."""


class Call:
    """One request. Most requests need little of this, so the defaults stand on the class."""

    # What the look-up found: the name or URI as it was sent, its arguments and its `Target`.
    name: str
    arguments: JSONObject
    target: Any
    # Whether a handler that writes has begun, and no transaction of ours would undo its work.
    may_have_committed = False
    # Whether the target's own rate limit has counted this call, and may owe it a refund.
    used_rate_limit = False
    # Whether `ctx.detach()` stops the handler, because its target can go on some other way.
    can_become_task = False
    # Why the handler was stopped, if it was: a question, a cancellation or `ctx.detach()`.
    halted: Exception | None = None
    # An exception that is the library's own, and so must not reach the application's translators.
    library_error: Exception | None = None
    # Whether anything has looked for a cancellation, so that a last look is worth its cost.
    is_interruptible = False
    incident: str | None = None
    # The question that the call has ended in, where a task or a session keeps it.
    pause: Pause | None = None
    # What the handler has added to its result's `_meta`.
    result_meta: JSONObject | None = None
    lifespan: Any = None
    questions: Questions | None = None
    progress = -math.inf

    def __init__(
        self,
        method: str,
        params: JSONObject,
        meta: JSONObject,
        revision: Revision,
        channel: Channel,
        request_id: bytes,
    ) -> None:
        self.method = method
        self.params = params
        self.meta = meta
        self.revision = revision
        self.channel = channel
        self.request_id = request_id
        self.identity: Identity | None = None
        self.outcome: Outcome | None = None
        self.name = ""
        # Whether the caller's token is bound by `read` and `write`, so that every target has a
        # rule.
        self.is_bound = False
        # For the audit, if `arguments` hold files: the same with only each file's name and size.
        self.recorded_arguments: JSONObject | None = None

    @property
    def capabilities(self) -> JSONObject:
        """What the client can do. An older one said so only in its handshake."""
        return self._about_client(CAPABILITIES_KEY, "capabilities") or {}

    def has_extension(self, name: str) -> bool:
        extensions = self.capabilities.get("extensions")
        return type(extensions) is dict and type(extensions.get(name)) is dict

    @property
    def client(self) -> JSONObject | None:
        return self._about_client(CLIENT_KEY, "clientInfo")

    @property
    def handshake(self) -> JSONObject | None:
        """What an older client said in `initialize`, if it has a session."""
        return self.channel.session.handshake if self.channel.session else None

    def _about_client(self, meta_key: str, handshake_key: str) -> JSONObject | None:
        claimed = self.meta.get(meta_key)
        if self.revision.has_handshake:
            claimed = (self.handshake or {}).get(handshake_key)
        return claimed if type(claimed) is dict else None

    @property
    def answers_used(self) -> JSONObject:
        """What a later run of the handler needs, to get as far as this one did."""
        return self.questions.used if self.questions else {}

    def halt(self, reason: Exception) -> Halt:
        """Record why the handler must stop, and return the exception that stops it.

        The first reason counts. It stands even if the handler catches the `Halt` and returns.
        """
        self.halted = self.library_error = self.halted or reason
        return Halt()
