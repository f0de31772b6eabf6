"""Flask: a blueprint, `abort` as a tool error, and an application context for tasks.

It imports only public names, and so doubles as a model for another framework's integration.
"""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from logging import LogRecord
from typing import Any

import flask
from werkzeug.exceptions import HTTPException
from werkzeug.wsgi import get_input_stream

from ... import (
    ConfigurationError,
    Context,
    Identity,
    Integration,
    NotFound,
    ProtocolError,
    ToolError,
    WSGIApp,
    streaming,
)

_COOKIE_USER = "mcp_wsgi.cookie_user"
_SESSION = "mcp_wsgi.session"
_HARMLESS = {"_fresh", "_permanent", "csrf_token"}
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
        _note_cookie(request)
        set_user(None)  # Not even a request that is refused belongs to the cookie's user.

        def read(length: int) -> bytes:
            try:
                request.max_content_length = length
            except AttributeError:  # Before Flask 3.1, and in some sites' own class, it is fixed.
                limit = request.max_content_length
                if request.content_length is None or (limit is not None and length > limit):
                    return bytes(get_input_stream(request.environ).read(length))
            return bytes(request.get_data())

        status, headers, body = app.respond(request.environ, read, request=request)
        response = flask.Response(body, status)
        response.headers.clear()
        response.headers.extend(headers)
        return response

    # `mcp-wsgi serve` finds the endpoint by this mark.
    view.mcp_endpoint = app  # type: ignore[attr-defined]
    for route in app.routes(path):
        blueprint.add_url_rule(route, "endpoint", view, methods=_METHODS)

    exempt_from_csrf(blueprint, view)

    @blueprint.record
    def plug_in(state: flask.blueprints.BlueprintSetupState) -> None:
        site: Any = state.app
        app.server.integrate(Flask(site))
        flask.request_started.connect(_watch_session, site)
        if stream:
            site.wsgi_app = streaming(site.wsgi_app)

    return blueprint


def _watch_session(site: flask.Flask, **_: Any) -> None:
    """Before any `before_request` function, so that we can tell whether one reads the session."""
    view = site.view_functions.get(flask.request.endpoint or "")
    if flask.request.cookies and hasattr(view, "mcp_endpoint"):
        session = flask.session._get_current_object()  # type: ignore[attr-defined]
        flask.request.environ[_SESSION], session.accessed = session, False


def _note_cookie(request: flask.Request) -> None:
    """Remember whose cookie has been read. Then empty the session, and leave the cookie alone."""
    earlier, session = flask.g.get("_login_user"), request.environ.pop(_SESSION, None)
    if request.cookies and earlier is not None and earlier.is_authenticated:
        request.environ[_COOKIE_USER] = _name_of(earlier)
    elif session is not None and session.accessed and session.keys() - _HARMLESS:
        request.environ[_COOKIE_USER] = [session.get("_user_id")]
    if flask.session:
        flask.session.clear()
        flask.session.modified = False


def exempt_from_csrf(blueprint: flask.Blueprint, view: Callable[..., Any]) -> None:
    # At each request, since Flask-WTF may be set up after the blueprint.
    @blueprint.url_value_preprocessor
    def exempt(*_: Any) -> None:
        csrf = flask.current_app.extensions.get("csrf")
        if csrf is not None:
            csrf.exempt(view)


def set_user(user: Any) -> None:
    """Set Flask-Login's `current_user`. Its `login_user` would also write to the session."""
    manager = flask.has_request_context() and getattr(flask.current_app, "login_manager", None)
    if manager:
        is_user = hasattr(user, "is_authenticated")
        flask.g._login_user = user if is_user else manager.anonymous_user()


def _name_of(user: Any) -> list[str] | None:
    """Its id and its class, because a token's user and a person may have the same id."""
    return [str(user.get_id()), user.__class__.__name__] if hasattr(user, "get_id") else None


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
        user = identity and identity.user
        # A `before_request` function may have chosen a team by it, and the tool would run there.
        cookies = getattr(request, "environ", {}).get(_COOKIE_USER)
        if cookies is not None and cookies != (_name_of(user) or [])[: len(cookies)]:
            message = "The request has another user's cookie beside its token. Send no cookie."
            raise ProtocolError(-32600, message)
        set_user(user)

    def _database(self) -> Integration:
        """Flask-SQLAlchemy's. A site that commits after each request would keep a failed call."""
        extension = self._site.extensions.get("sqlalchemy")
        if extension is None or not flask.has_app_context():
            return Integration()
        from ..sqlalchemy import SessionTransactions

        return SessionTransactions(extension.session)

    def transaction(self, ctx: Context) -> AbstractContextManager[Any]:
        return self._database().transaction(ctx)

    def check_commit(self, ctx: Context) -> None:
        self._database().check_commit(ctx)

    def site(self, app: Any) -> Any:
        return self._site if app is None else app

    def release(self) -> None:
        self._database().release()

    def check_result(self, value: tuple[Any, ...]) -> None:
        """A view says `return body, 404`."""
        body, given = (*value, None, None)[:2]
        given = int(given) if isinstance(given, int) else given  # It may be an `HTTPStatus`.
        status = re.match(r"[45]\d\d(?=$| [A-Z])", str(given))
        if status and len(value) <= 3 and not isinstance(body, int | float):
            if isinstance(body, flask.Response):
                body = body.get_data(as_text=True)
            # Any other object may have fields that were never meant to be sent.
            text = flask.json.dumps(body) if isinstance(body, dict | list) else body
            text = text.strip() if isinstance(text, str) else "The request failed."
            raise (NotFound if status[0] in ("404", "410") else ToolError)(f"{status[0]}: {text}")

    def report_crash(self, record: LogRecord, request: Any) -> None:
        if record.exc_info:  # Sentry and its like listen to this.
            flask.got_request_exception.send(self._site, exception=record.exc_info[1])

    def outside_request(self) -> AbstractContextManager[Any]:
        # Flask-Login has no `current_user` outside a request, so it is given an empty one.
        has_users = hasattr(self._site, "login_manager")
        return self._site.test_request_context() if has_users else self._site.app_context()

    def carry(self, identity: Identity | None) -> Any:
        return (
            _name_of(identity.user) if identity and hasattr(self._site, "login_manager") else None
        )

    def restore(self, identity: Identity, carried: Any) -> Identity | None:
        if carried is None:
            return identity
        name = [carried] if isinstance(carried, str) else carried  # 0.1 stored only the id.
        load = getattr(getattr(self._site, "login_manager", None), "user_callback", None)
        if load is None:
            raise ToolError("A task needs a user_loader, to find the user who started it.")
        user = load(name[0])
        is_the_same = (_name_of(user) or [])[: len(name)] == name
        return replace(identity, user=user) if is_the_same and user.is_active else None

    def after_commit(self, action: Callable[[], None]) -> None:
        if flask.has_app_context() and flask.current_app != self._site:
            raise ConfigurationError(
                "A server's tasks run in the last Flask application that registered it, and this "
                "is another. Give each application its own Server."
            )
        self._database().after_commit(action)
