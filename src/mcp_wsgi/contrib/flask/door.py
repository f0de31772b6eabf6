"""The bridge's way into a Flask application.

The request runs in an empty context, and so has a `g` and a session of its own. What it needs of
the caller is put there by a receiver of `request_started`, which runs before any `before_request`.
"""

import sys
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import flask
from werkzeug.exceptions import HTTPException

from ...auth.authenticator import environ_key
from ...bridge.door import IDENTITY, REPORT, Door, SiteResponse
from ...engine import Settings
from ...forwarding import Environ, at_host
from ...protocol import to_bytes
from .integration import set_user


class FlaskDoor(Door):
    """The door to one `Flask`."""

    app: flask.Flask

    def __init__(self, app: flask.Flask) -> None:
        super().__init__(app)
        flask.request_started.connect(_admit_caller, app)
        flask.got_request_exception.connect(_report, app)

    def describing(self) -> AbstractContextManager[Any]:
        return self.app.test_request_context(base_url=f"https://{self._usual_host()}")

    def usual_origin(self, tenant: str | None) -> Environ:
        return at_host(self._usual_host())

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

    def send(self, environ: Environ, settings: Settings) -> SiteResponse:
        # The request takes a connection of its own, and must not wait for one while we hold ours.
        settings.integration.release()
        return super().send(environ, settings)


def _report(app: flask.Flask, exception: Exception, **_: Any) -> None:
    if flask.has_request_context() and REPORT in flask.request.environ:
        flask.request.environ[REPORT](exception)


def _admit_caller(app: flask.Flask, **_: Any) -> None:
    environ = flask.request.environ
    if IDENTITY not in environ:  # It is a request from outside.
        return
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
