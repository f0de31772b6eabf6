"""Flask: a blueprint, `abort` as a tool error, and an application context for tasks.

It imports only public names, and so doubles as a model for another framework's integration.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from logging import LogRecord
from typing import Any

import flask
from werkzeug.exceptions import HTTPException

from ... import ConfigurationError, Identity, Integration, NotFound, ToolError, WSGIApp, streaming

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


def mcp_blueprint(
    app: WSGIApp, path: str = "/mcp", *, name: str = "mcp", stream: bool = False
) -> flask.Blueprint:
    """A blueprint that serves the endpoint at `path`, and its OAuth metadata if there is any.

    Give the whole path here, since a `url_prefix` would move the metadata too. `name` is the
    blueprint's name. With `stream`, progress reports reach the client while a call runs.
    """
    if not isinstance(app, WSGIApp):
        raise ConfigurationError(f"Expected WSGIApp(server), got a {type(app).__name__}.")
    blueprint = flask.Blueprint(name, __name__)

    def view() -> flask.Response:
        request = flask.request._get_current_object()  # type: ignore[attr-defined]

        _set_user(None)  # Not even a request that is refused belongs to the cookie's user.

        def read(length: int) -> bytes:
            request.max_content_length = length
            return bytes(request.get_data())

        status, headers, body = app.respond(request.environ, read, request=request)
        response = flask.Response(body, status)
        response.headers.clear()
        response.headers.extend(headers)
        return response

    for route in app.routes(path):
        blueprint.add_url_rule(route, "endpoint", view, methods=_METHODS)

    exempt_from_csrf(blueprint, view)

    @blueprint.record
    def plug_in(state: flask.blueprints.BlueprintSetupState) -> None:
        site: Any = state.app
        app.server.integrate(Flask(site))
        if stream:
            site.wsgi_app = streaming(site.wsgi_app)

    return blueprint


def exempt_from_csrf(blueprint: flask.Blueprint, view: Callable[..., Any]) -> None:
    # At each request, since Flask-WTF may be set up after the blueprint.
    @blueprint.url_value_preprocessor
    def exempt(*_: Any) -> None:
        csrf = flask.current_app.extensions.get("csrf")
        if csrf is not None:
            csrf.exempt(view)


def _set_user(user: Any) -> None:
    """Set Flask-Login's `current_user`. Its `login_user` would also write to the session."""
    manager = flask.has_request_context() and getattr(flask.current_app, "login_manager", None)
    if manager:
        is_user = hasattr(user, "is_authenticated")
        flask.g._login_user = user if is_user else manager.anonymous_user()


def _aborted(error: HTTPException) -> ToolError | None:
    if error.code is None or not 400 <= error.code < 500:
        return None
    # Werkzeug's stock descriptions speak of URLs and browsers.
    written = vars(error).get("description")
    kind = NotFound if error.code in (404, 410) else ToolError
    return kind(f"{error.name}: {written}" if written else f"{error.name}.")


class Flask(Integration):
    """Ties a server to the application that last registered its blueprint.

    Stored tasks refer to this class by its name.
    """

    errors = {HTTPException: _aborted}

    def __init__(self, site: flask.Flask) -> None:
        self._site = site

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Flask)  # So a later one replaces it, as each test's factory does.

    def act_as(self, identity: Identity | None, request: Any) -> None:
        _set_user(identity and identity.user)

    def report_crash(self, record: LogRecord, request: Any) -> None:
        if record.exc_info:  # Sentry and its like listen to this.
            flask.got_request_exception.send(self._site, exception=record.exc_info[1])

    def outside_request(self) -> AbstractContextManager[Any]:
        # Flask-Login has no `current_user` outside a request, so it is given an empty one.
        has_users = hasattr(self._site, "login_manager")
        return self._site.test_request_context() if has_users else self._site.app_context()

    def carry(self, identity: Identity | None) -> Any:
        user = identity.user if identity and hasattr(self._site, "login_manager") else None
        return user.get_id() if user is not None and hasattr(user, "get_id") else None

    def restore(self, identity: Identity, carried: Any) -> Identity | None:
        load = getattr(getattr(self._site, "login_manager", None), "user_callback", None)
        if carried is None or load is None:
            return identity
        user = load(carried)
        return replace(identity, user=user) if user is not None and user.is_active else None

    def after_commit(self, action: Callable[[], None]) -> None:
        if flask.has_app_context() and flask.current_app != self._site:
            raise ConfigurationError(
                "A server's tasks run in the last Flask application that registered it, and this "
                "is another. Give each application its own Server."
            )
        action()
