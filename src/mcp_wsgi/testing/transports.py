"""The test client's two ways to a server, neither of which has a socket.

Both only carry messages: `send` returns those that come back at once, and `more` those that are due
later. A WSGI application is called through `wsgiref.validate`, so one that breaks the WSGI rules
fails its tests.
"""

import io
import json
from collections.abc import Mapping
from typing import Any
from wsgiref.util import setup_testing_defaults
from wsgiref.validate import validator

from ..access import Identity
from ..auth.authenticator import environ_key
from ..engine import Channel, Notify
from ..features.sessions.session import ConnectedSession
from ..frameworks import keeping_connections_open
from ..protocol import (
    INTERNAL_ERROR,
    ConfigurationError,
    JSONObject,
    ProtocolError,
    reread,
    without_none,
)
from ..server import Server


class HTTPError(ProtocolError):
    """An error that came with an HTTP status other than 200."""

    status: int
    headers: Mapping[str, str]

    def __init__(self, status: int, headers: Mapping[str, str], error: JSONObject) -> None:
        super().__init__(error["code"], error["message"], error.get("data"))
        self.status = status
        self.headers = headers

    def __str__(self) -> str:
        return f"HTTP {self.status}: {super().__str__()}"


class Direct:
    """Straight to a `Server`, with the limits that a client has over HTTP.

    So asking an older client needs a secret, and a client that would not come back for its result
    is sent to the approval page.
    """

    def __init__(
        self, server: Server, identity: Identity | None, version: str, notify: Notify
    ) -> None:
        self._server = server
        self._identity = identity
        self._version = version
        self._notify = notify
        has_secret = server.engine.settings.site.signer is not None
        self._session = None
        if has_secret or server.engine.needs_handshake:
            self._session = ConnectedSession(server.engine)
            self._session.has_streams = has_secret
            self._session.stays_connected = False

    def send(self, message: JSONObject, headers: Mapping[str, str]) -> list[Any]:
        channel, (copy, size) = self._channel(), reread(message)
        channel.set_size(size)
        reply = self._server.exchange(copy, channel)
        return [json.loads(reply.body)] if reply else []

    def more(self, headers: Mapping[str, str]) -> list[Any]:
        return (
            list(map(json.loads, self._session.all_due(self._channel()))) if self._session else []
        )

    def to_link(self, verb: str, link: str, body: bytes, headers: Mapping[str, str]) -> bytes:
        raise ConfigurationError("Only an application has links. Give Client a WSGIApp.")

    def _channel(self) -> Channel:
        channel = Channel(self._identity, protocol_version=self._version, notify=self._notify)
        channel.session = self._session
        return channel


class OverWSGI:
    """To one path of a WSGI application. Like a client, it sends back the ids that it is given."""

    def __init__(self, app: Any, path: str) -> None:
        self._app, self._path = app, path
        self._session_id: str | None = None
        self._event_id = ""

    def send(self, message: JSONObject, headers: Mapping[str, str]) -> list[Any]:
        return self._request("POST", json.dumps(message).encode(), headers)

    def more(self, headers: Mapping[str, str]) -> list[Any]:
        return self._request("GET", b"", {**headers, "Last-Event-ID": self._event_id})

    def to_link(self, verb: str, link: str, body: bytes, headers: Mapping[str, str]) -> bytes:
        """A link needs no token, and so gets none."""
        sent = {name: value for name, value in headers.items() if name != "Authorization"}
        status, _, content = self._run(verb, body, sent, link.partition("?")[2])
        assert status < 300, f"The link answered {status}: {content[:500]!r}"
        return content

    def _request(self, verb: str, body: bytes, headers: Mapping[str, str]) -> list[Any]:
        session = without_none(**{"Mcp-Session-Id": self._session_id})
        status, received, content = self._run(verb, body, session | dict(headers))
        self._session_id = received.get("Mcp-Session-Id", self._session_id)
        media_type = received.get("Content-Type", "")
        if media_type.startswith("text/event-stream"):
            fields = [line.partition(b": ") for line in content.split(b"\n")]
            for name, _, value in fields:
                self._event_id = value.decode() if name == b"id" else self._event_id
            data = [value for name, _, value in fields if name == b"data" and value]
            return list(filter(None, map(json.loads, data)))
        if status == 202:
            return []
        reply: JSONObject = json.loads(content) if "json" in media_type or status == 200 else {}
        if status != 200:
            foreign = {
                "code": INTERNAL_ERROR,
                "message": f"{self._path} did not answer in JSON-RPC.",
            }
            raise HTTPError(status, received, reply.get("error", foreign))
        return [reply]

    def _run(
        self, verb: str, body: bytes, headers: Mapping[str, str], query: str = ""
    ) -> tuple[int, dict[str, str], bytes]:
        environ: dict[str, Any] = {
            "REQUEST_METHOD": verb,
            "SCRIPT_NAME": "",
            "PATH_INFO": self._path,
            "QUERY_STRING": query,
            "REMOTE_ADDR": "127.0.0.1",
            "CONTENT_TYPE": "application/json",
            "CONTENT_LENGTH": str(len(body)),
            "HTTP_HOST": "testserver",
            "HTTP_ACCEPT": "application/json, text/event-stream",
            "wsgi.input": io.BytesIO(body),
            **{environ_key(name): value for name, value in headers.items()},
        }
        setup_testing_defaults(environ)
        status, received, chunks = 0, dict[str, str](), list[bytes]()

        def start_response(line: str, listed: list[tuple[str, str]], exc_info: Any = None) -> Any:
            nonlocal status, received
            status, received = int(line[:3]), dict(listed)
            return chunks.append

        with keeping_connections_open():
            output: Any = validator(self._app)(environ, start_response)
            try:
                chunks.extend(output)
            finally:
                output.close()
        return status, received, b"".join(chunks)
