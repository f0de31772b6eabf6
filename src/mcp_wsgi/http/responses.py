"""What goes back over HTTP, and the one table from faults to statuses."""

from collections.abc import Iterable
from http import HTTPStatus
from typing import NamedTuple

from ..core.dispatcher import Reply
from ..protocol.envelope import error_text
from ..protocol.errors import INTERNAL_ERROR, INVALID_REQUEST, Fault, ProtocolError

Headers = list[tuple[str, str]]

SAFETY = (("Cache-Control", "no-store"), ("X-Content-Type-Options", "nosniff"))
JSON_HEADERS = (("Content-Type", "application/json"), *SAFETY)
STATUS_LINES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}

# Under 2026-07-28, and before it. Any other error travels on a 200.
_STATUSES: dict[Fault | None, tuple[int, int]] = {
    Fault.MALFORMED_JSON: (400, 400),
    Fault.MALFORMED_REQUEST: (400, 400),
    Fault.MISSING_META: (400, 400),
    Fault.HEADER_MISMATCH: (400, 400),
    Fault.MISSING_CAPABILITY: (400, 400),
    Fault.UNSUPPORTED_VERSION: (400, 400),
    Fault.UNKNOWN_METHOD: (404, 200),  # An older client reads a 404 as a dead session.
    Fault.INSUFFICIENT_SCOPE: (403, 403),
    Fault.INTERNAL: (500, 500),
}


class Response(NamedTuple):
    """A complete HTTP response, for an application that sends it itself."""

    status: int
    headers: list[tuple[str, str]]
    body: bytes


class Refusal(Exception):
    """Ends a request early. `reason` goes to the log, so it never holds the client's text."""

    def __init__(
        self, status: int, reason: str, text: str, headers: Iterable[tuple[str, str]] = ()
    ) -> None:
        self.status, self.reason, self.text, self.headers = status, reason, text, headers


def refusal(status: int, reason: str, message: str, *headers: tuple[str, str]) -> Refusal:
    code = INTERNAL_ERROR if status >= 500 else INVALID_REQUEST
    return Refusal(status, reason, error_text(None, ProtocolError(code, message)), headers)


def internal_error() -> Refusal:
    return refusal(500, Fault.INTERNAL.reason, "Internal error.")


def refusal_for(reply: Reply) -> Refusal | None:
    """How an error leaves, unless it does so on a 200."""
    fault = reply.error._fault if reply.error else None
    is_older = reply.request is not None and not reply.request.revision.modern
    status = _STATUSES.get(fault, (200, 200))[is_older]
    return None if fault is None or status == 200 else Refusal(status, fault.reason, reply.text)
