"""One request: its message, and what the transport knows beyond the message."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..protocol.errors import INVALID_PARAMS, ProtocolError
from ..protocol.revisions import CAPABILITIES_KEY, Revision
from ..protocol.wire import JSONObject
from ..schema.mirrored import Mirrored
from .identity import Identity

if TYPE_CHECKING:
    from .answers import Answers

Notify = Callable[[JSONObject], object]


class Channel:
    """The transport's side of a request. Transports override what they can do better."""

    identity: Identity | None = None
    version: str | None = None
    native: Any = None
    notify: Notify | None = None
    # Whether an authenticator stands in front, even if this caller is anonymous.
    guarded = False
    cancelled = False

    def verify(self, request: "Request") -> None:
        """Raise a `ProtocolError` if the transport contradicts the message."""

    def verify_arguments(self, mirrored: list[Mirrored], arguments: JSONObject) -> None:
        """The same, for the arguments that a tool wants to have repeated."""

    def address(self) -> str:
        return ""

    def is_cancelled(self) -> bool:
        return self.cancelled

    def progress(self, token: Any, report: JSONObject) -> None:
        if self.notify is None or type(token) not in (str, int) or self.cancelled:
            return
        params = {"progressToken": token, **report}
        try:
            self.notify({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})
        except Exception:  # Each WSGI server has its own exception for a client that has gone.
            self.cancelled = True


class Request:
    # Set for a tool that runs as a task, or may turn into one.
    answers: "Answers | None" = None
    detachable = False
    # Whether its tool's own rate limit has counted it.
    is_counted = False

    def __init__(
        self,
        method: str,
        params: JSONObject,
        meta: JSONObject,
        revision: Revision,
        identity: Identity | None,
        channel: Channel,
    ) -> None:
        self.method = method
        self.params = params
        self.meta = meta
        self.revision = revision
        self.identity = identity
        self.channel = channel

    @property
    def capabilities(self) -> JSONObject:
        """Older clients state theirs only in a handshake, which is not remembered."""
        declared: JSONObject = self.meta[CAPABILITIES_KEY] if self.revision.modern else {}
        return declared

    @property
    def is_personal(self) -> bool:
        return self.channel.guarded or self.identity is not None


def text_param(params: JSONObject, name: str) -> str:
    value = params.get(name)
    if type(value) is not str:
        raise ProtocolError(INVALID_PARAMS, f'"{name}" must be a string.')
    return value


def object_param(params: JSONObject, name: str) -> JSONObject:
    value = params.get(name)
    if type(value) is dict:
        return value
    if value is None:
        return {}
    raise ProtocolError(INVALID_PARAMS, f'"{name}" must be an object.')
