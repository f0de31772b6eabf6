"""What goes back over HTTP, and the one table from faults to statuses."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import NamedTuple

from ..protocol import INTERNAL_ERROR, INVALID_REQUEST, REVISIONS, Fault, ProtocolError, Reply

Headers = list[tuple[str, str]]

SAFETY = (("Cache-Control", "no-store"), ("X-Content-Type-Options", "nosniff"))
RETRY_SOON = ("Retry-After", "5")
JSON_HEADERS = (("Content-Type", "application/json"), *SAFETY)
STATUS_LINES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}

# Any other error travels on a 200, as JSON-RPC has it.
_STATUSES: dict[Fault, int] = {
    Fault.MALFORMED_JSON: 400,
    Fault.MALFORMED_REQUEST: 400,
    Fault.MISSING_META: 400,
    Fault.HEADER_MISMATCH: 400,
    Fault.MISSING_CAPABILITY: 400,
    Fault.UNSUPPORTED_VERSION: 400,
    Fault.UNKNOWN_METHOD: 404,
    Fault.UNKNOWN_SESSION: 404,
    Fault.INSUFFICIENT_SCOPE: 403,
    Fault.INTERNAL: 500,
    Fault.STORE_UNAVAILABLE: 503,
}


class Response(NamedTuple):
    """A complete HTTP response, for an application that sends it itself."""

    status: int
    headers: list[tuple[str, str]]
    body: bytes


class Refusal(Exception):
    """Ends a request early. `reason` goes to the log, so it never holds the client's text."""

    def __init__(
        self, status: int, reason: str, body: bytes, headers: Sequence[tuple[str, str]] = ()
    ) -> None:
        self.status, self.reason, self.body, self.headers = status, reason, body, headers


def refusal(status: int, reason: str, message: str, *headers: tuple[str, str]) -> Refusal:
    """A `Refusal` whose body is a JSON-RPC error, which clients can show."""
    code = INTERNAL_ERROR if status >= 500 else INVALID_REQUEST
    return Refusal(status, reason, Reply.failure(ProtocolError(code, message)).body, headers)


def refuse_if_needed(reply: Reply) -> None:
    """Raise the `Refusal` for a reply whose fault has a status of its own."""
    revision, fault = REVISIONS.get(reply.protocol_version or ""), reply.fault
    if fault is Fault.UNKNOWN_METHOD and revision and not revision.unknown_method_is_404:
        return
    if fault is not None and fault in _STATUSES:
        headers = [RETRY_SOON] if fault is Fault.STORE_UNAVAILABLE else []
        raise Refusal(_STATUSES[fault], fault.reason, reply.body, headers)
