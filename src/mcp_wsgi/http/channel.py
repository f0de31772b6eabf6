"""One HTTP request, as the core sees it."""

from collections.abc import Sequence
from typing import Any

from ..auth.authenticator import Environ, environ_key
from ..core.request import Channel, Request
from ..protocol.wire import JSONObject, encode, to_bytes
from ..schema.mirrored import Mirrored
from .mirroring import NAME_MEMBERS, compare, mismatch
from .streams import EventStream


class HTTPChannel(Channel):
    cors: Sequence[tuple[str, str]] = ()

    def __init__(self, environ: Environ, native: Any, stream: EventStream | None) -> None:
        self.environ = environ
        self.native = native
        self.stream = stream
        version = environ.get("HTTP_MCP_PROTOCOL_VERSION")
        self.version = version.strip(" \t") if version else None

    def verify(self, request: Request) -> None:
        if not request.revision.modern:
            return
        if self.version is None:
            raise mismatch("MCP-Protocol-Version", "is missing")
        method = self.environ.get("HTTP_MCP_METHOD")
        if method != request.method and (method or "").strip(" \t") != request.method:
            raise mismatch("Mcp-Method", "differs from the body" if method else "is missing")
        if request.method in NAME_MEMBERS:
            name = request.params.get(NAME_MEMBERS[request.method])
            sent = self.environ.get("HTTP_MCP_NAME")
            if sent is None or sent != name or not sent.isascii() or "=?" in sent:
                compare("Mcp-Name", sent, name)

    def verify_arguments(self, mirrored: list[Mirrored], arguments: JSONObject) -> None:
        for each in mirrored:
            sent = self.environ.get(environ_key(each.header))
            compare(each.header, sent, each.value_in(arguments))

    def address(self) -> str:
        """One customer holds a whole IPv6 /64, so that counts as one address."""
        import ipaddress

        given = str(self.environ.get("REMOTE_ADDR", ""))
        try:
            address = ipaddress.IPv6Address(given)
        except ValueError:
            return given
        return str(address.ipv4_mapped or address.exploded[:19])

    def progress(self, token: Any, report: JSONObject) -> None:
        accepted = self.environ.get("HTTP_ACCEPT", "").lower()
        stream = self.stream
        if stream is not None and "text/event-stream" in accepted:
            self.notify = lambda message: stream.send(to_bytes(encode(message)), list(self.cors))
            super().progress(token, report)
