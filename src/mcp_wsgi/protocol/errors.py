"""Errors, sorted by who reads them.

- The developer reads a `ConfigurationError`.
- The client program reads a `ProtocolError`, which is sent as a JSON-RPC error.
- The assistant reads a `ToolError`, which is sent as a result, so that it can try something else.

Any other exception is a crash. Its text goes to the log, and never to the client.
"""

import enum
from typing import Any

INVALID_REQUEST = -32600
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603


class Fault(enum.Enum):
    """The kind of a protocol error, as `Reply.fault` names it. Each has a `code` and a `reason`.

    A transport needs this because one JSON-RPC code has several meanings. Over HTTP, -32602 is a
    400 when `_meta` is missing and a 200 when a tool is unknown.
    """

    MALFORMED_JSON = (-32700, "malformed JSON")
    MALFORMED_REQUEST = (INVALID_REQUEST, "malformed request")
    MISSING_META = (INVALID_PARAMS, "missing protocol metadata")
    HEADER_MISMATCH = (-32020, "header mismatch")
    MISSING_CAPABILITY = (-32021, "missing client capability")
    UNSUPPORTED_VERSION = (-32022, "unsupported version")
    UNKNOWN_METHOD = (-32601, "unknown method")
    INSUFFICIENT_SCOPE = (INVALID_REQUEST, "insufficient scope")
    UNKNOWN_SESSION = (INVALID_REQUEST, "unknown session")
    CANCELLED = (-32800, "cancelled")
    INTERNAL = (INTERNAL_ERROR, "internal error")
    STORE_UNAVAILABLE = (INTERNAL_ERROR, "store unavailable")

    def __init__(self, code: int, reason: str) -> None:
        self.code = code
        self.reason = reason

    def error(self, message: str, data: Any = None) -> "ProtocolError":
        """A `ProtocolError` of this kind."""
        error = ProtocolError(self.code, message, data)
        error.fault = self
        return error


# MCP gives each of these codes one meaning, whoever raises it.
_FAULT_BY_CODE = {
    fault.code: fault
    for fault in (Fault.HEADER_MISMATCH, Fault.MISSING_CAPABILITY, Fault.UNSUPPORTED_VERSION)
}


class ConfigurationError(Exception):
    """Something is set up in a way that cannot work. Raised at registration where possible."""


class ProtocolError(Exception):
    """Raise this to send a JSON-RPC error to the client program. The assistant seldom sees it."""

    code: int
    message: str
    data: Any

    def __init__(self, code: int, message: str, data: Any = None) -> None:
        if not isinstance(code, int):
            raise TypeError("ProtocolError takes an integer code first, then the message.")
        super().__init__(code, message)
        self.code = int(code)
        self.message = str(message)
        self.data = data
        self.fault = _FAULT_BY_CODE.get(code)

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"


class ToolError(Exception):
    """Raise this to tell the assistant what went wrong. The message is sent as you wrote it."""


class NotFound(ToolError):
    """A `ToolError` for something that does not exist. A resource reports it as not found."""


class Unsendable(TypeError, ValueError):
    """A handler returned what cannot be sent, such as an object with no JSON form.

    The library has found a bug. So this stays a crash, whatever `on_error` does with the
    `TypeError` and `ValueError` that the application's own code raises.
    """


class WrongShape(Unsendable):
    """The value is not what its annotation or its output schema allows."""


def clip(text: str, limit: int = 80) -> str:
    """Shorten a peer's text before echoing it."""
    return text if len(text) <= limit else text[:limit] + "…"


def unknown_method(name: str) -> ProtocolError:
    return Fault.UNKNOWN_METHOD.error(f"Method not found: {clip(name)}")
