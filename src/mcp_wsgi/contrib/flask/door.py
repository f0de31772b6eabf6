"""The bridge's way into a Flask application.

The request runs in an empty context, and so has a `g` and a session of its own. What it needs of
the caller is put there by a receiver of `request_started`, which runs before any `before_request`.
"""

import contextlib
import io
import sys
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import flask
from werkzeug.exceptions import HTTPException

from ...auth.authenticator import environ_key
from ...bridge.door import IDENTITY, REPORT, Door
from ...bridge.requests.request import Request
from ...bridge.responses import SiteResponse
from ...engine import Settings
from ...forwarding import Environ, at_host
from ...protocol import ConfigurationError, to_bytes
from .integration import set_user

# Our keys in an environ. The first holds a list, to which Flask's own arrival at a request is
# added.
_ARRIVALS = "mcp_wsgi.arrivals"
_IS_A_PROBE = "mcp_wsgi.is_a_probe"


class FlaskDoor(Door):
    """The door to one `Flask`."""

    app: flask.Flask
    routes_slashes = True

    def __init__(self, app: flask.Flask) -> None:
        super().__init__(app)
        flask.request_started.connect(_admit_caller, app)
        flask.got_request_exception.connect(_report, app)
        self._prefixes: dict[str, str | None] = {}

    def describing(self) -> AbstractContextManager[Any]:
        return self.app.test_request_context(base_url=f"https://{self._usual_host()}")

    def usual_origin(self, tenant: str | None) -> Environ:
        origin = at_host(self._usual_host())
        # A client's request would have arrived with the application's own prefix as its script.
        prefix = self._prefix_for(self.prepare(Request("OPTIONS", "/"), origin, None, False))
        return origin | {"SCRIPT_NAME": prefix or ""}

    def _usual_host(self) -> str:
        config = self.app.config
        for host in [config.get("SERVER_NAME"), *(config.get("TRUSTED_HOSTS") or ())]:
            if host:
                return str(host).lstrip(".")
        return "localhost"

    def captured(self, environ: Environ) -> dict[str, Any] | None:
        try:
            _, parameters = self.app.url_map.bind_to_environ(environ).match()
        except HTTPException:
            return None
        return dict(parameters)

    def secret(self) -> bytes:
        key = self.app.secret_key
        if isinstance(key, str):
            return to_bytes(key)
        return key or super().secret()

    def knows_routes(self) -> bool:
        return True

    def conveys_caller(self, environ: Environ) -> bool:
        has_a_user = hasattr(environ[IDENTITY].user, "is_authenticated")
        return has_a_user and hasattr(self.app, "login_manager")

    def try_out(self, environ: Environ) -> None:
        if self._prefix_for(environ) is None:
            raise ConfigurationError("WSGI middleware around the application lets no request in.")

    def send(self, environ: Environ, settings: Settings) -> SiteResponse:
        # The request takes a connection of its own, and must not wait for one while we hold ours.
        settings.integration.release()
        arrivals: list[str] = []
        prefix = self._prefix_for(environ) or ""
        response = super().send(_under(prefix, environ) | {_ARRIVALS: arrivals}, settings)
        return response if arrivals else response._replace(view_ran=False)

    def _prefix_for(self, environ: Environ) -> str | None:
        """What the middleware in `app.wsgi_app` expects before a route's path.

        `DispatcherMiddleware` and its like move a prefix from the path to the script name, and they
        see our request too. Nothing tells whether they or the web server made the script name. So
        each reading is tried once, with a request that ends when Flask has received it.
        """
        if "wsgi_app" not in vars(self.app):
            return ""
        script = environ["SCRIPT_NAME"]
        if script not in self._prefixes:
            endings = [script[place:] for place, char in enumerate(script) if char == "/"]
            candidates = ["", *endings, *_prefixes_named_by(self.app)]
            found = next((each for each in candidates if self._arrives(each, environ)), None)
            if found is None or len(self._prefixes) >= 100:
                return found
            self._prefixes[script] = found
        return self._prefixes[script]

    def _arrives(self, prefix: str, environ: Environ) -> bool:
        arrivals: list[str] = []
        probe = environ | {
            "REQUEST_METHOD": "OPTIONS",
            "PATH_INFO": "/",
            "QUERY_STRING": "",
            "CONTENT_LENGTH": "0",
            "wsgi.input": io.BytesIO(),
            _ARRIVALS: arrivals,
            _IS_A_PROBE: self.app,
        }
        with contextlib.suppress(Exception):  # Whatever else has received it may fail.
            self.run(_under(prefix, probe))
        return arrivals == ["/"]


def _under(prefix: str, environ: Environ) -> Environ:
    script = environ["SCRIPT_NAME"].removesuffix(prefix)
    return environ | {"SCRIPT_NAME": script, "PATH_INFO": prefix + environ["PATH_INFO"]}


def _prefixes_named_by(app: flask.Flask) -> list[str]:
    """For a call that has no request, and so no script name."""
    found = [str(app.config.get("APPLICATION_ROOT") or "")]
    layer: Any = app.wsgi_app
    for _ in range(10):
        found += [*getattr(layer, "mounts", ()), getattr(layer, "prefix", "")]
        layer = getattr(layer, "app", None) or getattr(layer, "__wrapped__", None)
    return [each.rstrip("/") for each in found if isinstance(each, str) and each.strip("/")]


def _report(app: flask.Flask, exception: Exception, **_: Any) -> None:
    if flask.has_request_context() and REPORT in flask.request.environ:
        flask.request.environ[REPORT](exception)


def _admit_caller(app: flask.Flask, **_: Any) -> None:
    environ = flask.request.environ
    if IDENTITY not in environ:  # It is a request from outside.
        return
    if environ.get(_IS_A_PROBE, app) is app:
        environ.get(_ARRIVALS, []).append(flask.request.path)
    if _IS_A_PROBE in environ:
        flask.abort(flask.Response(status=204))
    caller = environ[IDENTITY]
    if caller is not None and caller.user is not None:
        user = _in_this_session(app, caller.user)
        if user is not caller.user:
            environ[IDENTITY] = replace(caller, user=user)
        if hasattr(user, "is_authenticated"):
            set_user(user)
    if "flask_wtf.csrf" in sys.modules and app.secret_key and flask.request.method != "GET":
        _pass_csrf_check(app, environ)


def _in_this_session(app: flask.Flask, user: Any) -> Any:
    """A row belongs to one SQLAlchemy session, and the view will have another than the endpoint."""
    database = app.extensions.get("sqlalchemy")
    if database is None:
        return user
    import sqlalchemy

    is_a_row = sqlalchemy.inspect(user, raiseerr=False) is not None
    if not is_a_row:
        return user
    return database.session.merge(user, load=False)


def _pass_csrf_check(app: flask.Flask, environ: Environ) -> None:
    """No cookie stands behind this request, so there is nothing to forge."""
    from flask_wtf.csrf import generate_csrf

    flask.g.csrf_valid = True  # For a `FlaskForm`.
    if "csrf" not in app.extensions:
        return
    environ[environ_key(app.config["WTF_CSRF_HEADERS"][0])] = generate_csrf()
    environ["HTTP_REFERER"] = flask.request.host_url

    @flask.after_this_request
    def forget(response: flask.Response) -> flask.Response:
        flask.session.clear()  # Or a store of sessions would keep one for each call.
        return response
