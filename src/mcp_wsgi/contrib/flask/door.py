"""Flask's door. It is used only for an application that Flask has made, so Flask is loaded.

The request runs in an empty context, and so has a `g` and a session of its own. What it needs of
the caller is put there by a receiver of `request_started`, which runs before any `before_request`.
"""

import sys
from contextlib import AbstractContextManager
from dataclasses import replace
from importlib import import_module
from typing import Any

from ...bridge.door import IDENTITY, REPORT, Door, Environ, Response, at_host
from ...engine import Settings
from ...protocol import to_bytes

flask, exceptions = import_module("flask"), import_module("werkzeug.exceptions")


class FlaskDoor(Door):
    """`app` is a `Flask`."""

    def __init__(self, app: Any) -> None:
        super().__init__(app)
        flask.request_started.connect(_admit_caller, app)
        flask.got_request_exception.connect(_report, app)

    def describing(self) -> AbstractContextManager[Any]:
        host = self.usual_origin(None)["HTTP_HOST"]
        context: AbstractContextManager[Any] = self.app.test_request_context(
            base_url=f"https://{host}"
        )
        return context

    def usual_origin(self, tenant: str | None) -> Environ:
        hosts = [self.app.config.get("SERVER_NAME"), *(self.app.config.get("TRUSTED_HOSTS") or ())]
        return at_host(next(filter(None, hosts), "localhost").lstrip("."))

    def captured(self, environ: Environ) -> dict[str, Any] | None:
        try:
            return dict(self.app.url_map.bind_to_environ(environ).match()[1])
        except exceptions.HTTPException:
            return None

    def secret(self) -> bytes:
        key = self.app.secret_key
        return to_bytes(key) if isinstance(key, str) else bytes(key or super().secret())

    def send(self, environ: Environ, settings: Settings) -> Response:
        # The request takes a connection of its own, and must not wait for one while we hold ours.
        settings.integration.release()
        return super().send(environ, settings)


def _report(app: Any, exception: Exception, **_: Any) -> None:
    if flask.has_request_context() and REPORT in flask.request.environ:
        flask.request.environ[REPORT](exception)


def _admit_caller(app: Any, **_: Any) -> None:
    environ = flask.request.environ
    if IDENTITY not in environ:
        return
    if (caller := environ[IDENTITY]) is not None and caller.user is not None:
        user = _in_this_session(app, caller.user)
        environ[IDENTITY] = caller if user is caller.user else replace(caller, user=user)
        if hasattr(app, "login_manager") and hasattr(user, "is_authenticated"):
            flask.g._login_user = user
    if "flask_wtf.csrf" in sys.modules and app.secret_key and flask.request.method != "GET":
        _pass_csrf_check(app, environ)


def _in_this_session(app: Any, user: Any) -> Any:
    """A row belongs to one SQLAlchemy session, and the view will have another than the endpoint."""
    database = app.extensions.get("sqlalchemy")
    if database is None or sys.modules["sqlalchemy"].inspect(user, raiseerr=False) is None:
        return user
    return database.session.merge(user, load=False)


def _pass_csrf_check(app: Any, environ: Environ) -> None:
    """No cookie stands behind this request, so there is nothing to forge."""
    flask.g.csrf_valid = True  # For a `FlaskForm`.
    if "csrf" not in app.extensions:
        return
    header = app.config["WTF_CSRF_HEADERS"][0].upper().replace("-", "_")
    environ[f"HTTP_{header}"] = sys.modules["flask_wtf.csrf"].generate_csrf()
    environ["HTTP_REFERER"] = flask.request.host_url

    @flask.after_this_request  # type: ignore[untyped-decorator]
    def forget(response: Any) -> Any:
        flask.session.clear()  # Or a store of sessions would keep one for each call.
        return response
