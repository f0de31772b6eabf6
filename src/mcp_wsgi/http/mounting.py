"""Where an endpoint's requests arrive, and how to put it in front of another application."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from ..protocol.errors import ConfigurationError
from .app import WSGIApp


def routes(app: WSGIApp, path: str) -> list[str]:
    """With and without the slash, because clients do not follow a redirect of a POST."""
    if not isinstance(app, WSGIApp):
        raise ConfigurationError(f"Expected WSGIApp(server), got a {type(app).__name__}.")
    stems = [f"/{path.strip('/')}".rstrip("/"), app._metadata_path]
    return [stem + end for stem in stems if stem is not None for end in ("", "/") if stem + end]


def mount(app: WSGIApp, path: str, other: WSGIApplication) -> WSGIApplication:
    """A WSGI application that serves `app` at `path`, its metadata too, and `other` elsewhere."""
    own = frozenset(route.encode().decode("latin-1") for route in routes(app, path))

    def mounted(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        chosen = app if (environ.get("PATH_INFO") or "/") in own else other
        return chosen(environ, start_response)

    return mounted
