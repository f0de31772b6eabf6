"""`Site`: an endpoint inside the application that serves it, so that a call takes its usual way."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from ..access import Identity
from ..foreign import inherits
from ..http.app import WSGIApp
from ..http.gate import CHOSEN_CALLER
from ..http.streams import streaming
from ..server import Server


@dataclass
class Site:
    """`application` answers at `path` through `endpoint`."""

    endpoint: WSGIApp
    application: WSGIApplication
    path: str = "/mcp"
    # What a request needs, besides, for the application to take it.
    environ: dict[str, Any] = field(default_factory=dict)
    # If it has users: some of their names, and the caller for a name and any scopes.
    users: Callable[[], list[str]] | None = None
    find_user: Callable[[str, list[str]], Identity] | None = None

    def as_caller(self, caller: Callable[[], Identity | None] | None) -> WSGIApplication:
        """The endpoint, at any path. With no `caller`, its own authenticator decides."""

        def application(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
            path = self.path.encode().decode("latin-1")
            chosen = {} if caller is None else {CHOSEN_CALLER: caller}
            return self.application(environ | self.environ | chosen | {"PATH_INFO": path}, start)

        return application


def site_of(found: Server | WSGIApp) -> Site:
    """In its Flask application, if it has one. `manage.py mcp` finds a Django site itself."""
    server = found.server if isinstance(found, WSGIApp) else found
    if "Flask" in server.engine.integration.names():
        app = server.integration.site(None)
        for rule in app.url_map.iter_rules() if inherits(type(app), ("flask",), "Flask") else ():
            endpoint = getattr(app.view_functions.get(rule.endpoint), "mcp_endpoint", None)
            if endpoint and found in (endpoint, endpoint.server) and ".well-known" not in rule.rule:
                return Site(endpoint, streaming(app), rule.rule.rstrip("/") or "/")
    endpoint = found if isinstance(found, WSGIApp) else WSGIApp(server)
    return Site(endpoint, hosted(endpoint))


def hosted(app: WSGIApp) -> WSGIApplication:
    """No framework's request encloses these calls, so each gets the context that a task would."""

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        with app.server.integration.outside_request():
            return app(environ, start_response)

    return application
