"""The view of the approval page."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import flask
from werkzeug.routing import BuildError, PathConverter

from ... import ConfigurationError, Identity, Server
from ...access import matches
from ...pages import approval_page
from ...protocol import to_bytes
from .integration import exempt_from_csrf, set_user

_SWITCH = "switch_account"


class _AnyRest(PathConverter):
    """A link that was cut out of a message may end in anything, even a line break."""

    regex = r"[^/][\s\S]*"
    part_isolating = False


def approval_blueprint(
    server: Server,
    path: str | None = None,
    *,
    identify: Callable[[], Identity | None] | None = None,
    name: str = "mcp_approval",
    login_url: str | None = None,
) -> flask.Blueprint:
    """A blueprint, called `name`, for the page at `Server(approval_url=...)`.

    With Flask-Login, only the caller's own `Identity.user` can approve. Otherwise give `identify`:
    a function that returns, for the browser's user, the same `Identity` that their token would get.
    `login_url` is your sign-in page, if Flask-Login does not know it. It is given `?next=`.
    `path` is needed only if Flask sees another path than the URL has.
    """
    route = approval_page.page_path(server) if path is None else path.strip("/")
    folder = str(approval_page.TEMPLATE_FOLDER)
    blueprint = flask.Blueprint(name, __name__, template_folder=folder)

    @blueprint.get(f"/{route}/page.css")
    def stylesheet() -> Any:
        return flask.Response(approval_page.STYLESHEET.read_bytes(), mimetype="text/css")

    blueprint.record(lambda state: state.app.url_map.converters.update(mcp_link=_AnyRest))

    @blueprint.route(f"/{route}/<{'mcp_link' if route else 'string'}:key>", methods=["GET", "POST"])
    def page(key: str) -> Any:
        request, logins = flask.request, getattr(flask.current_app, "login_manager", None)
        path = quote(request.script_root + request.path)
        visitor, sign_in = _visitor(logins, identify), _sign_in(logins, login_url, path)
        switch = _switch_signature(server) if logins and sign_in and _is_logged_in() else None
        if switch and matches(to_bytes(request.args.get(_SWITCH, "")), switch.encode()):
            _log_out()  # Many sign-in pages only send a known user onward.
            return flask.redirect(str(sign_in))
        form = request.form if request.method == "POST" else None
        if visitor is not None:
            status, context, query = approval_page.show(server, key, visitor, form)
        elif form is not None:
            status, context, query = approval_page.signed_out(server)
        elif login_url is not None or (sign_in and "appbuilder" in flask.current_app.extensions):
            return flask.redirect(str(sign_in))
        else:
            return logins.unauthorized() if logins else flask.abort(401, "Sign in first.")
        if status == 303:
            return flask.redirect(path + query, 303)
        if switch is not None:
            sign_in = f"{path}?{_SWITCH}={switch}"
        context |= {"path": path, "login_url": sign_in, "is_late": "late" in request.args}
        html = flask.render_template(
            approval_page.TEMPLATE_NAME, stylesheet=flask.url_for(".stylesheet"), **context
        )
        flask.g.is_mcp_approval_page = True
        return html, status, approval_page.HEADERS

    @blueprint.record
    def listen(state: Any) -> None:
        # After every `after_request`, which may add the site's policy only if it finds none.
        flask.request_finished.connect(_add_policy, state.app)

    # The form has a CSRF token of its own, which is tied to the one approval.
    exempt_from_csrf(blueprint, page)
    return blueprint


def _sign_in(logins: Any, login_url: str | None, path: str) -> str | None:
    if login_url is not None:
        back = flask.request.host_url[:-1] + path if "//" in login_url else path
        return f"{login_url}{'&' if '?' in login_url else '?'}next={quote(back)}"
    if logins is None or not logins.login_view:
        return None
    import flask_login

    # Flask-AppBuilder leaves a `login_view` that is no endpoint, and keeps the address itself.
    builder = flask.current_app.extensions.get("appbuilder")
    view = logins.login_view if builder is None else builder.get_url_for_login
    try:
        return str(flask_login.login_url(view, flask.request.base_url))
    except BuildError:
        return None


def _is_logged_in() -> bool:
    from flask_login import current_user

    return bool(current_user.is_authenticated)


def _switch_signature(server: Server) -> str | None:
    """No other site can know it, and so none can sign the user out."""
    from flask_login import current_user

    signer = server.engine.settings.site.signer
    if signer is None:
        return None
    return signer.sign("switch account", str(current_user.get_id()))


def _log_out() -> None:
    from flask_login import logout_user

    logout_user()


def _add_policy(_: flask.Flask, response: flask.Response, **__: Any) -> None:
    if flask.g.pop("is_mcp_approval_page", False):
        response.headers[approval_page.POLICY_HEADER] = approval_page.with_our_policy(
            response.headers
        )


def _visitor(logins: Any, identify: Any) -> Any:
    """Only a session counts. A `request_loader` may have found a user by the assistant's token."""
    user = None
    if logins is not None:
        from flask_login import current_user

        is_known = current_user.is_authenticated and flask.request.cookies
        if is_known and str(flask.session.get("_user_id")) == str(current_user.get_id()):
            user = current_user._get_current_object()
        set_user(user)
    if identify is not None:
        return None if approval_page.has_token(flask.request.environ) else identify()
    if logins is None:
        raise ConfigurationError("Without Flask-Login, approval_blueprint needs identify=.")
    return user
