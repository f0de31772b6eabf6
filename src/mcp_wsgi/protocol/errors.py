"""Errors, sorted by who reads them: the developer, the client or the model."""

import enum
from typing import Any

INVALID_REQUEST = -32600
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603


class Fault(enum.Enum):
    """The kind of a protocol error. Transports need it because one code has several meanings."""

    MALFORMED_JSON = (-32700, "malformed JSON")
    MALFORMED_REQUEST = (INVALID_REQUEST, "malformed request")
    MISSING_META = (INVALID_PARAMS, "missing protocol metadata")
    HEADER_MISMATCH = (-32020, "header mismatch")
    MISSING_CAPABILITY = (-32021, "missing client capability")
    UNSUPPORTED_VERSION = (-32022, "unsupported version")
    UNKNOWN_METHOD = (-32601, "unknown method")
    INSUFFICIENT_SCOPE = (INVALID_REQUEST, "insufficient scope")
    CANCELLED = (-32800, "cancelled")
    INTERNAL = (INTERNAL_ERROR, "internal error")

    def __init__(self, code: int, reason: str) -> None:
        self.code = code
        self.reason = reason

    def error(self, message: str, data: Any = None) -> "ProtocolError":
        error = ProtocolError(self.code, message, data)
        error._fault = self
        return error


# MCP gives each of these codes one meaning, whoever raises it.
_FAULT_BY_CODE = {
    fault.code: fault
    for fault in (Fault.HEADER_MISMATCH, Fault.MISSING_CAPABILITY, Fault.UNSUPPORTED_VERSION)
}


class ConfigurationError(Exception):
    """The developer set something up that cannot work. Raised at registration where possible."""


class ProtocolError(Exception):
    """A JSON-RPC error for the client. The model usually never sees it."""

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
        self._fault = _FAULT_BY_CODE.get(code)

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"


class ToolError(Exception):
    """A failure that the model can act on. Its message is sent as written."""


class NotFound(ToolError):
    """A `ToolError` that a resource reports as the protocol's own not-found error."""


def clip(text: str, limit: int = 80) -> str:
    """Shorten a peer's text before echoing it."""
    return text if len(text) <= limit else text[:limit] + "…"
