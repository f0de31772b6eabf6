"""`mcp-wsgi serve`, a development server on the loopback address, and `mcp-wsgi stdio`."""

import logging
import shlex
from argparse import Namespace
from collections.abc import Iterable
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from ..access import Identity
from ..auth.authenticator import Environ
from ..http.app import WSGIApp
from ..stdio import Connection, claim_standard_streams
from .page import Page
from .targets import UsageError, load, load_with_caller, scoped_identity


class _ThreadedServer(ThreadingMixIn, WSGIServer):
    """A thread for each request, so that a slow tool does not block a cancellation."""

    daemon_threads = True
    request_queue_size = 128


class _QuietHandler(WSGIRequestHandler):
    """Prints no line for each request."""

    def log_request(self, code: Any = "-", size: Any = "-") -> None:
        """The library's own log says more."""


class _Everyone:
    """An authenticator that takes every request for the caller that `--scope` describes."""

    def __init__(self, identity: Identity) -> None:
        self._identity = identity

    def authenticate(self, token: str | None, environ: Environ) -> Identity:
        return self._identity


def _hosted(app: WSGIApp) -> WSGIApplication:
    """No framework's request encloses these calls, so each gets the context that a task would."""

    def hosted(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        environ["wsgi.multithread"] = True  # wsgiref does not know of our threads.
        with app.server.integration.outside_request():
            return app(environ, start_response)

    return hosted


def run(options: Namespace) -> int:
    app = load(options)
    if not isinstance(app, WSGIApp):
        everyone = _Everyone(scoped_identity(options)) if options.scope else None
        app, needs_token = WSGIApp(app, authenticator=everyone), False
    elif options.scope:
        raise UsageError(
            "A WSGIApp decides on scopes itself. For --scope, name its Server, as in app:server."
        )
    else:
        needs_token = app.authenticator is not None
    page = Page(app, _hosted(app))
    try:
        httpd = make_server("127.0.0.1", options.port, page, _ThreadedServer, _QuietHandler)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", error)
        raise UsageError(f"Cannot listen on port {options.port}: {cause}. Use --port.") from None
    url = f"http://127.0.0.1:{httpd.server_port}/mcp"
    connect = f"claude mcp add --transport http {shlex.quote(app.server.name)} {url}"
    header = ' --header "Authorization: Bearer $TOKEN"' if needs_token else ""
    print(f"Serving {app.server.name} at {url} (for development; Ctrl-C stops it)")
    print(f"Try the tools in a browser: http://127.0.0.1:{httpd.server_port}{page.path}")
    print(f"Connect a client:\n  {connect}{header}", flush=True)
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    with httpd:
        httpd.serve_forever()
    return 0


def run_stdio(options: Namespace) -> int:
    streams = claim_standard_streams()  # First, since importing the target may print.
    Connection(*load_with_caller(options), *streams).run()
    return 0
