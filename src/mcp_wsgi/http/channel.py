"""The `Channel` of one HTTP request: what the engine may ask about its headers and its stream."""

from collections.abc import Mapping, Sequence
from typing import Any
from wsgiref.types import StartResponse

from ..auth.authenticator import Environ, environ_key
from ..engine import Channel
from ..protocol import REVISIONS, JSONObject, encode
from .mirroring import NAME_MEMBERS, compare, mismatch
from .responses import JSON_HEADERS
from .streams import EventStream, event


class HTTPChannel(Channel):
    """The reply can be streamed if there is a `start_response`, or a `stream` from `streaming`."""

    # The option `file_links`: an address, `True` for the request's own, or `False`.
    file_links: str | bool = False

    def __init__(
        self, environ: Environ, request: Any, start_response: StartResponse | None
    ) -> None:
        self.environ = environ
        self.request = request
        self.start_response = start_response
        self.stream: EventStream | None = None
        self.cors: Sequence[tuple[str, str]] = ()
        # Those of the response, apart from its length and `cors`.
        self.headers: Sequence[tuple[str, str]] = JSON_HEADERS
        version = environ.get("HTTP_MCP_PROTOCOL_VERSION")
        self.protocol_version = version if version in REVISIONS else _one_version(version)

    @property
    def accepts_events(self) -> bool:
        return "text/event-stream" in self.environ.get("HTTP_ACCEPT", "").lower()

    def check_message(self, method: str, params: JSONObject, required: bool) -> None:
        if required and self.protocol_version is None:
            raise mismatch("MCP-Protocol-Version", "is missing")
        sent = self.environ.get("HTTP_MCP_METHOD")
        if (
            sent != method
            and (required or sent is not None)
            and (sent or "").strip(" \t") != method
        ):
            raise mismatch("Mcp-Method", "differs from the body" if sent else "is missing")
        if method in NAME_MEMBERS:
            name, sent = params.get(NAME_MEMBERS[method]), self.environ.get("HTTP_MCP_NAME")
            # Nearly always the header is the name itself, which needs no decoding.
            if sent is None or sent != name or not sent.isascii() or "=?" in sent:
                compare("Mcp-Name", sent, name, required)

    def check_arguments(self, by_header: Mapping[str, Any], required: bool) -> None:
        for header, value in by_header.items():
            compare(header, self.environ.get(environ_key(header)), value, required)

    def has_other_workers(self) -> bool:
        # Django's test client claims to have some. Believed, it would have a site's tests count in
        # the default file, where one run's calls would use up the next run's limit.
        if self.environ.get("SERVER_NAME") == "testserver":
            return False
        return bool(self.environ.get("wsgi.multiprocess"))

    def link_address(self) -> str | None:
        if self.file_links is not True:
            return self.file_links or None
        from .own_address import address_of

        return address_of(self.environ, self.request)

    def address(self) -> str:
        """One customer holds a whole IPv6 /64, so that counts as one address."""
        import ipaddress

        given = str(self.environ.get("REMOTE_ADDR", ""))
        try:
            address = ipaddress.IPv6Address(given)
        except ValueError:
            return given
        return str(address.ipv4_mapped or address.exploded[:19])

    @property
    def can_stream(self) -> bool:
        return (self.stream is not None or self.start_response is not None) and self.accepts_events

    def write(self, events: bytes) -> bool:
        """Send events now. Returns whether they could be written, and the client is still there."""
        self.stream = self.stream or EventStream(self.start_response)
        return self.stream.write(events, list(self.cors))

    def send(self, method: str, params: JSONObject) -> None:
        if self.can_stream:
            self.write(event(encode({"jsonrpc": "2.0", "method": method, "params": params})))
            if self.stream is not None and self.stream.has_gone:
                revision = REVISIONS.get(self.protocol_version or "")
                self.cancelled |= revision is not None and revision.disconnect_cancels


def _one_version(header: str | None) -> str | None:
    """A header that was sent twice arrives joined by a comma. Equal copies count as one."""
    versions = {each.strip(" \t") for each in (header or "").split(",")}
    return (versions.pop() or None) if len(versions) == 1 else header
