"""The view of the approval page."""

from collections.abc import Callable
from typing import Any

from django import urls
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.template import Context, Engine, TemplateDoesNotExist, loader

from ... import Identity, Server
from ...http import approval_page
from ...http.approval_page import TEMPLATE_FOLDER, TEMPLATE_NAME
from .users import set_user


def approval_urls(
    server: Server,
    path: str | None = None,
    *,
    identify: Callable[[HttpRequest], Identity | None] | None = None,
) -> list[urls.URLPattern]:
    """URL patterns for the page at `Server(approval_url=...)`. Add them to the root URLconf.

    Only the caller's own `Identity.user` can approve. If your identities have no `user`, give
    `identify`: a function from the browser's request to the same `Identity` that its user's token
    would get. `path` is needed only if Django sees another path than the URL has.
    """
    route = approval_page.page_path(server) if path is None else path.strip("/")

    def view(request: HttpRequest, key: str) -> HttpResponse:
        if request.method not in ("GET", "HEAD", "POST"):
            return HttpResponseNotAllowed(["GET", "POST"])
        visitor = _visitor(request, identify)
        if visitor is None or getattr(visitor, "is_anonymous", False):
            from django.contrib.auth.views import redirect_to_login

            return redirect_to_login(request.get_full_path())
        form = request.POST if request.method == "POST" else None
        status, context = approval_page.show(server, key, visitor, form)
        html = _render(request, context)
        return _PageResponse(html, status=status, headers=approval_page.HEADERS)

    # The form has a CSRF token of its own, which is tied to the one approval.
    vars(view).update(csrf_exempt=True, mcp_approvals_of=server)
    vars(view).update(_non_atomic_requests=set(settings.DATABASES))
    return [urls.path(f"{route}/<str:key>".lstrip("/"), view)]


def _visitor(request: HttpRequest, identify: Any) -> Any:
    """Only a session counts. Middleware may have set `request.user` from the assistant's token."""
    if hasattr(request, "session") and hasattr(request, "user"):
        from django.contrib.auth import get_user

        set_user(request, get_user(request) if request.COOKIES else None)
    if identify is None:
        return request.user if hasattr(request, "session") else None
    return None if approval_page.has_token(request.META) else identify(request)


class _PageResponse(HttpResponse):
    """Adds the page's security policy last. Middleware adds the site's only if it finds none."""

    def items(self) -> Any:
        self._add_policy()
        return super().items()

    def close(self) -> None:
        self._add_policy()  # Django's test client never asks for the items.
        super().close()

    def _add_policy(self) -> None:
        self[approval_page.POLICY_HEADER] = approval_page.with_our_policy(self.headers)


def _render(request: HttpRequest, context: dict[str, Any]) -> str:
    try:
        template = loader.get_template(TEMPLATE_NAME)
    except TemplateDoesNotExist:
        ours = Engine(dirs=[str(TEMPLATE_FOLDER)]).get_template(TEMPLATE_NAME)
        return str(ours.render(Context(context)))
    return str(template.render(context, request))
