"""The view that serves an endpoint. It is synchronous, under ASGI too."""

from functools import cache, partial
from typing import Any

from django import urls
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse

from .... import ConfigurationError, WSGIApp
from ....http.body import Body
from ....logs import logger
from ..callers.cookies import note_cookie, set_user, without_the_session
from ..integration import install
from ..routes import shadows


class _NoURLs:
    """A URLconf with nothing in it."""

    urlpatterns = ()


def mark_as_ours(view: Any) -> None:
    """For a view that checks for itself who is asking, and has transactions of its own."""
    view.csrf_exempt = True
    view.login_required = False
    for alias in settings.DATABASES:
        transaction.non_atomic_requests(using=alias)(view)


def mcp_urls(app: WSGIApp, path: str = "mcp", *, name: str = "mcp") -> list[urls.URLPattern]:
    """URL patterns that serve the endpoint at `path`, and its OAuth metadata if there is any.

    Add them to the root URLconf. `reverse(name)` then gives the endpoint's path.
    """
    if not isinstance(app, WSGIApp):
        raise ConfigurationError(f"Expected WSGIApp(server), got a {type(app).__name__}.")
    first, *others = [route.removeprefix("/") for route in app.routes(path)]
    install(app.server)

    @cache  # Once, for a site that does not have the system checks.
    def warn_of_shadows() -> None:
        for text in shadows(app):
            logger.error("failed: %s", text)

    def view(request: HttpRequest) -> HttpResponse:
        note_cookie(request)
        set_user(request, None)  # Not even a request that is refused belongs to the cookie's user.
        environ, body = _environ_and_body(request)
        with without_the_session(request):
            status, headers, content = app.respond(environ, body, request=request)
        response = HttpResponse(content, status=status, headers=dict(headers))
        if status == 401 and not hasattr(request, "urlconf"):  # The client will now look for more.
            warn_of_shadows()
        if status == 404:
            # Middleware would look for the path elsewhere, such as under a language's prefix, and
            # redirect. But a client must see this status, to learn that its session has ended.
            request.urlconf = _NoURLs  # type: ignore[assignment]  # Any object with patterns serves.
        if status == 204:
            del response["Content-Type"]
        return response

    # Only the authenticator admits a caller, never a cookie, so there is nothing to forge. And each
    # call has its own transaction, which has ended by the time that its result is sent.
    mark_as_ours(view)
    view.mcp_endpoint = app  # type: ignore[attr-defined]  # `routes.py` finds it by this.
    return [urls.path(first, view, name=name), *(urls.path(other, view) for other in others)]


def _environ_and_body(request: HttpRequest) -> tuple[dict[str, Any], Body]:
    environ = request.META
    if environ.get("CONTENT_LENGTH"):
        return environ, partial(_read, request)
    if "wsgi.input" in environ:  # Chunked: Django takes the body for empty, and leaves it unread.
        return environ, None
    return environ | {"wsgi.input_terminated": True}, request.read  # ASGI has the whole of it.


def _read(request: HttpRequest, length: int) -> bytes:
    # `body` stays readable for middleware, but refuses more than Django's own limit.
    largest = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if largest is None or length <= largest:
        return request.body
    return request.read(length)
