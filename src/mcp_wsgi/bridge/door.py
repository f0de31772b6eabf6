"""`Door`: sends a request to a WSGI application, in this process. Frameworks' doors extend it."""

import contextvars
import hmac
import io
import os
import sys
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache, partial
from typing import Any

from ..access import Identity, Signer, caller_key
from ..auth.authenticator import environ_key
from ..engine import Settings
from ..forwarding import Environ, at_host
from ..protocol import to_bytes
from ..signatures import Invalid
from .requests.paths import check_path
from .requests.request import BuiltPath, Request, query_string
from .responses import MAX_BYTES, BodyReader, SiteResponse, Unreadable, header_table, refuse_events

# Our keys in the environ of a request that we send. No HTTP header can set one.
IDENTITY = "mcp_wsgi.identity"
# It holds a function, for an exception that the framework is about to answer with a 500.
REPORT = "mcp_wsgi.report"

_PROCESS_KEY = os.urandom(32)


class Door:
    """`prepare` makes the environ, and refuses what could reach another route. `send` sends it."""

    # Whether a parameter may span several steps of the path, if the route takes it whole.
    routes_slashes = False

    def __init__(self, app: Any) -> None:
        self.app = app

    def describing(self) -> AbstractContextManager[Any]:
        """Encloses the making of a document or a schema, which all callers will share."""
        return nullcontext()

    def taken_from(self, origin: Environ) -> Environ:
        """Any other key may be where a framework keeps its view of the client's own request."""
        return {k: v for k, v in origin.items() if k.isupper() or k.startswith("wsgi.")}

    def usual_origin(self, tenant: str | None) -> Environ:
        """For a call that has no request, as over stdio or in a test."""
        return at_host("localhost")

    def prepare(
        self, request: Request, origin: Environ, caller: Identity | None, trusts_caller: bool
    ) -> Environ:
        """`trusts_caller` is the option `trust_caller`, which only Django's door has a use for."""
        script = origin.get("SCRIPT_NAME", "")
        environ = {
            "SERVER_PROTOCOL": "HTTP/1.1",
            "wsgi.version": (1, 0),
            "wsgi.errors": sys.stderr,
            "wsgi.multithread": True,
            "wsgi.multiprocess": True,
            "wsgi.run_once": False,
            **origin,
            "REQUEST_METHOD": request.method,
            "SCRIPT_NAME": script,
            "PATH_INFO": _as_wsgi_text(request.path),
            "QUERY_STRING": query_string(request.query),
            "HTTP_ACCEPT": request.accept,
            "HTTP_ACCEPT_ENCODING": "identity",
            "wsgi.input": io.BytesIO(request.body),
            IDENTITY: caller,
        }
        if request.media_type is not None:
            environ["CONTENT_TYPE"] = request.media_type
            environ["CONTENT_LENGTH"] = str(len(request.body))
        for name, value in request.headers.items():
            _add_header(environ, name, value)
        # A document has the whole path, and so may start with the script name. A route does not.
        left_out = ""
        is_under_script = script and environ["PATH_INFO"].startswith(script + "/")
        if is_under_script and self.captured(environ) is None:
            left_out = script
            environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(script)
        if request.built is not None:
            self.check_path(request, request.built, environ, left_out)
        return environ

    def check_path(
        self, request: Request, built: BuiltPath, environ: Environ, left_out: str
    ) -> None:
        """`left_out` is the start of the request's path, which the router never sees."""
        router = partial(self._captured_at, environ, left_out)
        check_path(request.path, built, router, self.routes_slashes)

    def _captured_at(self, environ: Environ, left_out: str, path: str) -> dict[str, Any] | None:
        path_info = _as_wsgi_text(path)[len(left_out) :]
        return self.captured(environ | {"PATH_INFO": path_info})

    def captured(self, environ: Environ) -> dict[str, Any] | None:
        """What the application's router takes from this path, if that can be known."""
        return None

    def site_key(self) -> Hashable:
        """The same for two doors to one site."""
        return self.app if isinstance(self.app, Hashable) else id(self.app)

    def knows_routes(self) -> bool:
        """Whether `captured` can tell that a path leads nowhere."""
        return False

    def conveys_caller(self, environ: Environ) -> bool:
        """Whether the view is sure to learn who is calling, without the client's token."""
        return False

    def try_out(self, environ: Environ) -> None:
        """Raise `ConfigurationError` if this request would not reach the router. No view runs."""

    def send(self, environ: Environ, settings: Settings) -> SiteResponse:
        self.tell_callers_apart(environ, settings)
        return self.run(environ)

    def run(self, environ: Environ) -> SiteResponse:
        # The application must not find the MCP request's context, nor leave its own behind.
        return contextvars.Context().run(self._run, environ)

    def tell_callers_apart(self, environ: Environ, settings: Settings) -> None:
        """Caches and rate limits go by these two headers. Without them, all would be one caller."""
        caller = environ[IDENTITY]
        if caller is None:
            return
        name = caller_key(caller)
        key = settings.site.signer or self.secret()
        environ["HTTP_COOKIE"] = f"mcp_caller={_keyed_hash(name, key)}"
        if "HTTP_AUTHORIZATION" not in environ:
            with_scopes = " ".join([name, *sorted(caller.scopes_as_given())])
            environ["HTTP_AUTHORIZATION"] = f"MCP-Caller {_keyed_hash(with_scopes, key)}"

    def secret(self) -> bytes:
        """If it is the site's own, all workers make the same hash."""
        return _PROCESS_KEY

    def _run(self, environ: Environ) -> SiteResponse:
        started: list[tuple[int, dict[str, str]]] = []
        reader = BodyReader()

        def start_response(status: str, headers: Any, exc_info: Any = None) -> Any:
            started.append((int(status[:3]), header_table(headers)))
            return write

        def write(piece: bytes) -> None:
            """The old way to send a body.

            Only an exception can stop an application that uses it.
            """
            refuse_events(started[-1][1])
            if not reader.add(piece):
                raise Unreadable(f"The API's reply has more than {MAX_BYTES:,} bytes.")

        def pieces() -> Iterator[bytes]:
            if started:
                refuse_events(started[-1][1])
            for piece in output:
                if started:  # A generator starts its response only now.
                    refuse_events(started[-1][1])
                yield piece

        output = self.app(environ, start_response)
        try:
            reader.add_all(pieces())
        finally:
            if hasattr(output, "close"):
                output.close()
        status, headers = started[-1]  # After an error, an application may start again.
        return SiteResponse(status, headers, reader.body(headers))


def _as_wsgi_text(path: str) -> str:
    """WSGI gives a path as its UTF-8 bytes, read as Latin-1."""
    return to_bytes(path).decode("latin-1")


def _add_header(environ: Environ, name: str, value: str) -> None:
    key = environ_key(name)
    if environ.get(key, value) != value:  # A proxy may have set it, to say who is calling.
        raise Invalid([((name,), "the client's request has this header, with another value")])
    environ[key] = value


@lru_cache(maxsize=256)
def _keyed_hash(text: str, key: Signer | bytes) -> str:
    if isinstance(key, Signer):
        return key.sign("caller", text)[:32]
    return hmac.digest(key, b"mcp-wsgi caller " + to_bytes(text), "sha256").hex()[:32]
