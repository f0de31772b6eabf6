"""`mcp-wsgi serve`, a development server on the loopback address, and `mcp-wsgi stdio`."""

import logging
import secrets
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterable
from functools import partial
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from ..access import Identity
from ..auth.authenticator import presenting
from ..http.app import WSGIApp
from ..pages.client_settings import FROM_THE_ENVIRONMENT, configurations
from ..stdio import Connection, claim_standard_streams
from . import reloading
from .sites import Site, site_of
from .targets import UsageError, load, load_with_caller, scoped_identity
from .workbench import Workbench, is_local


class _ThreadedServer(ThreadingMixIn, WSGIServer):
    """A thread for each request, so that a slow tool does not block a cancellation."""

    daemon_threads = True
    request_queue_size = 128


class _QuietHandler(WSGIRequestHandler):
    """Prints no line for each request."""

    def log_request(self, code: Any = "-", size: Any = "-") -> None:
        """The library's own log says more."""


def run(options: Namespace) -> int:
    reloading.let_no_thread_hold_a_trial()
    earlier, found = reloading.earlier_place(), load(options)
    site = options.site() if "site" in options else site_of(found)
    user = getattr(options, "user", None)
    if isinstance(found, WSGIApp) and options.scope and "site" not in options:
        raise UsageError(
            "A WSGIApp decides on scopes itself. For --scope, name its Server, as in app:server."
        )
    if user is not None:
        options.find_caller()  # A wrong name is told now.
    reloading.end_a_trial()
    port, key = earlier or (options.port, secrets.token_urlsafe(16))
    workbench = Workbench(site, key, {"user": user or "", "scopes": " ".join(options.scope)})
    # A bare `Server` has no authenticator of its own, so every client is the caller of `--scope`.
    caller = partial(scoped_identity, options) if options.scope else lambda: None
    application = _Application(site, workbench, None if isinstance(found, WSGIApp) else caller)
    try:
        httpd = make_server("127.0.0.1", port, application, _ThreadedServer, _QuietHandler)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", error)
        raise UsageError(f"Cannot listen on port {port}: {cause}. Use --port.") from None
    origin, name = f"http://127.0.0.1:{httpd.server_port}", site.endpoint.server.name
    reloader = reloading.Reloader(httpd.server_port, key)
    workbench.url, workbench.problem = origin + site.path, lambda: reloader.problem
    workbench.is_reloading = reloader.is_reloading
    workbench.needs_token = isinstance(found, WSGIApp) and found.authenticator is not None
    if earlier is None:
        token = FROM_THE_ENVIRONMENT if workbench.needs_token else None
        connect = configurations(name, workbench.url, token)
        print(f"Serving {name} at {workbench.url} (for development; Ctrl-C stops it)")
        print(f"Try the tools in a browser: {origin}{workbench.path}")
        print(f"Connect a client:\n  {connect[0].text}", flush=True)
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    threading.Thread(target=reloader.watch, args=[httpd.shutdown], daemon=True).start()
    with httpd:
        httpd.serve_forever()
    application.let_calls_end(seconds=5)
    reloader.start_again_despite_threads()
    return 0


class _Application:
    """The workbench under `/dev/`, and the site everywhere else."""

    def __init__(
        self, site: Site, workbench: Workbench, caller: Callable[[], Identity | None] | None
    ) -> None:
        self._site, self._workbench, self._caller = site, workbench, caller
        self._running: list[None] = []

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        environ["wsgi.multithread"] = True  # wsgiref does not know of our threads.
        path, application = environ["PATH_INFO"], self._site.application
        if path.startswith("/dev/"):
            application = self._workbench
        elif self._caller and is_local(environ) and path.rstrip("/") == self._site.path.rstrip("/"):
            application = self._site.as_caller(self._caller)
        self._running.append(None)
        try:
            return application(environ, start_response)
        finally:
            self._running.pop()

    def let_calls_end(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._running and time.monotonic() < deadline:
            time.sleep(0.05)


def run_stdio(options: Namespace) -> int:
    streams = claim_standard_streams()  # First, since importing the target may print.
    with presenting(options.token):
        Connection(*load_with_caller(options), *streams).run()
    return 0
