"""Flask: a blueprint, `abort` as a tool error, and an application context for tasks."""

from collections.abc import Callable
from functools import partial
from typing import Any

import flask
from werkzeug.exceptions import HTTPException

from ..http.app import WSGIApp
from ..http.mounting import routes
from ..protocol.errors import ConfigurationError, NotFound, ToolError

__all__ = ["mcp_blueprint"]

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


def mcp_blueprint(app: WSGIApp, path: str = "/mcp", *, name: str = "mcp") -> flask.Blueprint:
    """A blueprint for the endpoint and its OAuth metadata. A `url_prefix` would move both."""
    blueprint, own_routes = flask.Blueprint(name, __name__), routes(app, path)
    parts = app.server._parts
    parts.calls.failures.translators.setdefault(HTTPException, _aborted)

    def view() -> flask.Response:
        request = flask.request._get_current_object()  # type: ignore[attr-defined]

        def read(length: int) -> bytes:
            request.max_content_length = length
            return bytes(request.get_data())

        status, headers, body = app.respond(request.environ, read, request=request)
        response = flask.Response(body, status)
        response.headers.clear()
        response.headers.extend(headers)
        return response

    for route in own_routes:
        blueprint.add_url_rule(route, "endpoint", view, methods=_METHODS)

    @blueprint.url_value_preprocessor
    def exempt_from_csrf(*_: Any) -> None:
        # Here, since Flask-WTF may be set up after the blueprint, and checks before the view.
        csrf = flask.current_app.extensions.get("csrf")
        if csrf is not None:
            csrf.exempt(view)

    @blueprint.record
    def lend_context(state: flask.blueprints.BlueprintSetupState) -> None:
        parts.hosting.contexts["flask"] = state.app.app_context  # type: ignore[attr-defined]
        parts.hosting.after_commit = partial(_only_from, state.app)

    return blueprint


def _only_from(lender: object, enqueue: Callable[[], None]) -> None:
    if flask.has_app_context() and flask.current_app != lender:
        raise ConfigurationError(
            "A server's tasks run in the last Flask application that registered it, and this is "
            "another. Give each application its own Server."
        )
    enqueue()


def _aborted(error: HTTPException) -> ToolError | None:
    if error.code is None or not 400 <= error.code < 500:
        return None
    # Werkzeug's stock descriptions speak of URLs and browsers.
    written = vars(error).get("description")
    kind = NotFound if error.code in (404, 410) else ToolError
    return kind(f"{error.name}: {written}" if written else f"{error.name}.")
