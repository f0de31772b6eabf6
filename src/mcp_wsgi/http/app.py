"""`WSGIApp`: serves a `Server` over HTTP.

A request flows one way: check its origin, admit it on its headers alone, read the body, decode it,
hand it to `Server.exchange`, and choose a status. So nothing is read from a caller who would be
refused. Any step may end the request early by raising a `Refusal`, and `_respond` is the one place
that turns that into a response.
"""

import re
from collections.abc import Iterable
from logging import INFO
from time import perf_counter
from typing import TYPE_CHECKING, Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from ..access import RateLimit, check_rate_limit
from ..auth.authenticator import AnyAuthenticator, Environ
from ..jsonschema import FREE_BYTES
from ..logs import logger
from ..protocol import (
    MAX_BATCH,
    MAX_MESSAGE_BYTES,
    ConfigurationError,
    Fault,
    ProtocolError,
    Reply,
    decode,
    encoded_id,
)
from ..server import Server
from ..stores.records import unshared
from .body import Body, read_bytes, refuse_unless_json
from .channel import HTTPChannel
from .gate import Gate
from .origins import ANY_ORIGIN, Origins, preflight
from .responses import JSON_HEADERS, STATUS_LINES, Refusal, Response, refusal, refuse_if_needed
from .streams import STREAM_KEY

if TYPE_CHECKING:
    from ..auth.protected_resource import ProtectedResource


_ADDRESS = re.compile(r"https?://[^?#\s]+")


class WSGIApp:
    """A WSGI application that serves a `Server`, at whatever path it is mounted.

    Args:
        server: The server whose tools, resources and prompts it serves.
        authenticator: A function from a bearer token to an `Identity` or `None`, or an
            `Authenticator`. Without one, only this machine is served, and anonymously.
        public: Serve anyone, although there is no authenticator.
        origins: The web pages that may call, as `https://host[:port]` or `http://localhost:*`.
            A request with any other `Origin` header gets a 403.
        oauth: Tells clients where they can sign in.
        rate_limit: How often each caller may send a request. Anonymous ones count by address.
        max_body_bytes: A larger body gets a 413.
        max_batch: The most messages in one batch from an older client. 0 refuses batches.
        realm: The realm that the `WWW-Authenticate` header names.
        file_links: The endpoint's public address, for the links through which files travel. By
            default it is the OAuth resource, or else the request's own. With `False` there are no
            links, and a file of up to 1 MiB travels inside the message.
    """

    server: Server
    authenticator: AnyAuthenticator | None

    def __init__(
        self,
        server: Server,
        *,
        authenticator: AnyAuthenticator | None = None,
        public: bool = False,
        origins: Iterable[str] = (),
        oauth: "ProtectedResource | None" = None,
        rate_limit: RateLimit | None = None,
        max_body_bytes: int = MAX_MESSAGE_BYTES,
        max_batch: int = MAX_BATCH,
        realm: str = "mcp",
        file_links: str | bool = True,
    ) -> None:
        if not isinstance(server, Server):
            raise ConfigurationError(f"WSGIApp needs a Server, not a {type(server).__name__}.")
        if {type(max_body_bytes), type(max_batch)} - {int} or max_body_bytes < 1 or max_batch < 0:
            raise ConfigurationError("max_body_bytes must be at least 1, and max_batch at least 0.")
        if oauth is not None:
            from ..auth.protected_resource import ProtectedResource

            if not isinstance(oauth, ProtectedResource):
                raise ConfigurationError("oauth must be ProtectedResource(resource, [issuer]).")
        if type(public) is not bool:
            raise ConfigurationError(f"public must be True or False, not {public!r}.")
        if type(file_links) is not bool and not _ADDRESS.fullmatch(str(file_links)):
            raise ConfigurationError("file_links must be False, or the endpoint's whole URL.")
        self._file_links = file_links
        if file_links is True and oauth is not None and oauth.resource is not None:
            self._file_links = oauth.resource
        check_rate_limit(rate_limit)
        server.check()
        self.server, self.authenticator, self.rate_limit = server, authenticator, rate_limit
        self.oauth = oauth
        self.public, subject = public, oauth.metadata_url if oauth else realm
        limiter = server.engine.settings.limiter(rate_limit, "", subject) if rate_limit else None
        self._gate = Gate(authenticator, oauth, limiter, realm, server.integration, public)
        self._origins = Origins(origins)
        self._site = server.engine.settings.site
        self._metadata_path = oauth.metadata_path if oauth else None
        self._metadata = oauth.document if oauth else b""
        self._max_body_bytes, self._max_batch = max_body_bytes, max_batch

    def routes(self, path: str) -> list[str]:
        """The paths that a framework must send here, for an endpoint at `path`.

        They are that path and the one of any OAuth metadata. Each comes with and without a final
        slash, because clients do not follow a redirect of a POST.
        """
        stems = [f"/{path.strip('/')}".rstrip("/"), self._metadata_path]
        # Behind a gateway, what stands before this part is the SCRIPT_NAME, which routes leave out.
        prefix, well_known, rest = (self._metadata_path or "").partition("/.well-known/")
        stems.append(well_known + rest if prefix and well_known else None)
        return [stem + end for stem in stems if stem is not None for end in ("", "/") if stem + end]

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        channel = HTTPChannel(environ, environ, start_response)
        status, headers, body = self._respond(channel, None)
        if channel.stream is not None:
            return channel.stream.finish(body)
        start_response(STATUS_LINES[status], headers)
        return [body]

    def respond(self, environ: Environ, body: Body = None, *, request: Any = None) -> Response:
        """Answer a request from inside a view, and return the status, headers and body to send.

        By default the body is read from the environ. If your framework has read it, pass the bytes
        as `body`. Or pass a function that reads at most so many bytes, which is called only once
        the caller is admitted. Handlers receive `request` as `ctx.request`.
        """
        channel = HTTPChannel(environ, environ if request is None else request, None)
        stream = channel.stream = environ.get(STREAM_KEY)
        response = Response(*self._respond(channel, body))
        if stream is not None:
            stream.response = response
        return response

    def _respond(
        self, channel: HTTPChannel, body: Body
    ) -> tuple[int, list[tuple[str, str]], bytes]:
        environ = channel.environ
        verb = environ.get("REQUEST_METHOD")
        channel.file_links = self._file_links
        try:
            if "file=" in environ.get("QUERY_STRING", "") and self._file_links:
                from . import file_links

                answered = file_links.answer(self.server, self._gate, channel, body)
                if answered is not None:
                    return answered
            is_metadata = self._metadata_path is not None and self._is_metadata(environ)
            if "HTTP_ORIGIN" in environ:
                origin = environ["HTTP_ORIGIN"]
                channel.cors = ANY_ORIGIN if is_metadata else self._origins.cors_headers(origin)
            if "/.well-known" in environ.get("PATH_INFO", "") and not is_metadata:
                raise refusal(404, "not found", "Not found.")
            if verb == "POST" and not is_metadata:
                status, content = self._post(channel, body)
            elif verb == "OPTIONS" and channel.cors:
                return preflight(environ, "GET" if is_metadata else "POST", list(channel.cors))
            elif is_metadata:
                status, content = 200, self._metadata_for(verb)
            else:
                status, content = 200, self._resume(channel)
        except Refusal as refused:
            logger.warning("rejected: %s (%d)", refused.reason, refused.status)
            status, content = refused.status, refused.body
            channel.headers = [*JSON_HEADERS, *refused.headers]
        headers = [*channel.headers, *channel.cors, ("Content-Length", f"{len(content)}")]
        return status, headers, b"" if verb == "HEAD" else content

    def _is_metadata(self, environ: Environ) -> bool:
        path = environ.get("PATH_INFO", "").rstrip("/")
        return self._metadata_path in (path, environ.get("SCRIPT_NAME", "") + path)

    def _metadata_for(self, verb: str | None) -> bytes:
        if verb not in ("GET", "HEAD"):
            raise _only("GET")
        return self._metadata

    def _resume(self, channel: HTTPChannel) -> bytes:
        """Any request but a POST. Some clients start to sign in from such a probe's challenge."""
        environ = channel.environ
        verb = environ.get("REQUEST_METHOD")
        if verb in ("GET", "HEAD", "DELETE"):
            # A client asks twice a second while its user thinks, which must not use up its limit.
            self._gate.admit(channel, is_counted=False)
        event_id = environ.get("HTTP_LAST_EVENT_ID", "").strip()
        if verb == "GET" and self._site.signer is not None:
            from . import sessions

            events = sessions.resume(self.server, channel, event_id, self._gate)
            if events is not None:
                return events
            if event_id:
                self._gate.count(channel)
                message = "There is no such stream in this session." + unshared(self.server.store)
                raise refusal(404, "nothing to resume", message)
        raise _only("POST")

    def _post(self, channel: HTTPChannel, body: Body) -> tuple[int, bytes]:
        started = perf_counter() if logger.isEnabledFor(INFO) else None
        self._gate.admit(channel)
        try:
            media_type = channel.environ.get("CONTENT_TYPE", "")
            if media_type != "application/json":
                refuse_unless_json(media_type)
            data = read_bytes(channel.environ, body, self._max_body_bytes)
            message = decode(data)
            if len(data) > FREE_BYTES:  # `set_size` checks too, but this spares most calls a step.
                channel.set_size(len(data))
            if type(message) is list:
                self._admit_batch(message, channel)
            if self._site.signer is None and not self.server.engine.needs_handshake:
                reply = self.server.exchange(message, channel)
            else:
                from . import sessions

                reply = sessions.exchange(self.server, message, channel)
        except ProtocolError as error:
            message, reply = None, Reply.failure(error)
        if channel.stream is not None:
            channel.stream.request_id = encoded_id(message)
        if reply is None:
            status, content = 202, b""
        else:
            if reply.fault is not None:
                if reply.fault is Fault.INSUFFICIENT_SCOPE:
                    raise self._gate.ask_for_scopes(channel, reply)
                refuse_if_needed(reply)
            status, content = 200, reply.body
        if started is not None:
            what = "a notification" if reply is None else reply.method or "unknown"
            milliseconds = (perf_counter() - started) * 1000
            logger.info("handled: %s (%d) in %.2f ms", what, status, milliseconds)
        return status, content

    def _admit_batch(self, messages: list[Any], channel: HTTPChannel) -> None:
        if 1 < len(messages) <= self._max_batch:
            try:
                self._gate.count(channel, len(messages) - 1)  # Admission has counted the first.
            except Refusal:
                self._gate.refund(channel)
                raise
        channel.max_batch = self._max_batch
        channel.stream = channel.start_response = None  # The replies go back as one JSON array.


def _only(verb: str) -> Refusal:
    return refusal(405, "method not allowed", f"Only {verb} is served here.", ("Allow", verb))


def mount(app: WSGIApp, path: str, other: WSGIApplication) -> WSGIApplication:
    """A WSGI application that serves `app` at `path`, its metadata too, and `other` elsewhere."""
    if not isinstance(app, WSGIApp):
        raise ConfigurationError(f"Expected WSGIApp(server), got a {type(app).__name__}.")
    # WSGI gives a path as its UTF-8 bytes, read as Latin-1.
    own = frozenset(route.encode().decode("latin-1") for route in app.routes(path))
    metadata = own.intersection(app.routes("")) - {"/"}

    def mounted(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ.get("PATH_INFO") or "/"
        is_ours = path in own or environ.get("SCRIPT_NAME", "") + path in metadata
        return (app if is_ours else other)(environ, start_response)

    return mounted
