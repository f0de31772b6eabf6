"""`WSGIApp`. A request flows one way: route, admit, read, decode, dispatch, encode."""

import logging
from collections.abc import Iterable
from time import perf_counter
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from ..auth.authenticator import AnyAuthenticator, Environ
from ..auth.protected_resource import ProtectedResource
from ..core.dispatcher import Reply
from ..core.logs import logger
from ..core.rate_limit import Limiter, RateLimit
from ..protocol.envelope import encoded_id, error_text
from ..protocol.errors import ConfigurationError, Fault, ProtocolError
from ..protocol.wire import MAX_MESSAGE_BYTES, decode, to_bytes
from ..server import Server
from .batches import answer_batch
from .body import Body, read_body
from .channel import HTTPChannel
from .gate import Gate
from .origins import Origins, preflight
from .responses import JSON_HEADERS, STATUS_LINES, Refusal, Response, refusal, refusal_for
from .streams import STREAM_KEY, EventStream


class WSGIApp:
    """Serves a `Server` over HTTP, at whatever path it is mounted.

    Args:
        authenticator: A function from a bearer token to an `Identity` or `None`, or an
            `Authenticator`. Without one, every caller is anonymous.
        origins: The browser origins that may call. Every other gets a 403.
        oauth: Where clients can sign in.
        rate_limit: For each identity, or each address where there is none.
        max_body_bytes, max_batch: The largest body and batch. A `max_batch` of 0 allows none.
        realm: Named in challenges.
    """

    server: Server

    def __init__(
        self,
        server: Server,
        *,
        authenticator: AnyAuthenticator | None = None,
        origins: Iterable[str] = (),
        oauth: ProtectedResource | None = None,
        rate_limit: RateLimit | None = None,
        max_body_bytes: int = MAX_MESSAGE_BYTES,
        max_batch: int = 20,
        realm: str = "mcp",
    ) -> None:
        if not isinstance(server, Server):
            raise ConfigurationError(f"WSGIApp needs a Server, not a {type(server).__name__}.")
        if max_body_bytes < 1 or max_batch < 0:
            raise ConfigurationError("max_body_bytes must be at least 1, and max_batch at least 0.")
        self.server = server
        self._parts = parts = server._parts
        self._dispatcher = parts.dispatcher
        subject = [server.name, "", oauth.metadata_url if oauth else realm]
        limiter = Limiter(rate_limit, subject, parts.calls.counters) if rate_limit else None
        self._gate = Gate(authenticator, oauth, limiter, realm)
        self._origins = Origins(origins)
        self._metadata_path = oauth._path if oauth else None
        self._metadata = oauth._document if oauth else b""
        self._max_body_bytes = max_body_bytes
        self._max_batch = max_batch

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        stream = EventStream(start_response)
        status, headers, body = self._respond(HTTPChannel(environ, environ, stream), None)
        if stream.write is not None:
            return stream.finish(body)
        start_response(STATUS_LINES[status], headers)
        return [body]

    def respond(self, environ: Environ, body: Body = None, *, request: Any = None) -> Response:
        """The status, headers and body for a request, for an application that sends them itself.

        `body` is the bytes if they have been read, or a function that reads at most so many; it is
        called only once the caller is admitted. `request` becomes `Context.request`.
        """
        stream = environ.get(STREAM_KEY)
        channel = HTTPChannel(environ, environ if request is None else request, stream)
        response = Response(*self._respond(channel, body))
        if stream is not None:
            stream.response = response
        return response

    def _respond(
        self, channel: HTTPChannel, body: Body
    ) -> tuple[int, list[tuple[str, str]], bytes]:
        environ = channel.environ
        verb = environ.get("REQUEST_METHOD")
        extra: Iterable[tuple[str, str]] = ()
        try:
            if "HTTP_ORIGIN" in environ:
                channel.cors = self._origins.cors_headers(environ["HTTP_ORIGIN"])
            if verb == "POST" and "/.well-known" not in environ.get("PATH_INFO", ""):
                text = self._post(channel, body)
                status, content = (202, b"") if text is None else (200, to_bytes(text))
            else:
                allowed = self._allowed_method(environ)
                if verb == "OPTIONS" and channel.cors:
                    return preflight(environ, allowed, list(channel.cors))
                if allowed == "POST" or verb not in ("GET", "HEAD"):
                    message = f"Only {allowed} is served here."
                    raise refusal(405, "method not allowed", message, ("Allow", allowed))
                status, content = 200, self._metadata
        except Refusal as refused:
            logger.warning("rejected: %s (%d)", refused.reason, refused.status)
            status, content, extra = refused.status, to_bytes(refused.text), refused.headers
        headers = [*JSON_HEADERS, ("Content-Length", str(len(content))), *channel.cors, *extra]
        return status, headers, b"" if verb == "HEAD" else content

    def _allowed_method(self, environ: Environ) -> str:
        path = environ.get("PATH_INFO", "").rstrip("/")
        if self._metadata_path in (path, environ.get("SCRIPT_NAME", "") + path):
            return "GET"
        if "/.well-known" in path:
            raise refusal(404, "not found", "Not found.")
        return "POST"

    def _post(self, channel: HTTPChannel, body: Body) -> str | None:
        started = perf_counter()
        self._gate.admit(channel)
        try:
            message = decode(read_body(channel.environ, body, self._max_body_bytes))
            if type(message) is list:
                text = answer_batch(message, channel, self._parts, self._gate, self._max_batch)
                _log_handled("a batch", text, started)
                return text
            reply = self._dispatcher.answer(message, channel)
        except ProtocolError as error:
            message, reply = None, Reply(error_text(None, error), None, error)
        if reply is None:
            _log_handled("a notification", None, started)
            return None
        if channel.stream is not None and channel.stream.write is not None:
            channel.stream.request_id = encoded_id(message)
        if reply.error is not None:
            if reply.error._fault is Fault.INSUFFICIENT_SCOPE:
                raise self._gate.step_up(channel, reply.error.data["requiredScopes"], reply.text)
            if refused := refusal_for(reply):
                raise refused
        if logger.isEnabledFor(logging.INFO):
            method = message["method"]
            _log_handled(method if method in self._dispatcher.methods else "unknown", "", started)
        return reply.text


def _log_handled(method: str, text: str | None, started: float) -> None:
    status, milliseconds = 202 if text is None else 200, (perf_counter() - started) * 1000
    logger.info("handled: %s (%d) in %.2f ms", method, status, milliseconds)
