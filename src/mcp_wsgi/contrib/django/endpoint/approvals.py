"""The view of the approval page."""

import re
from collections.abc import Callable
from typing import Any

from django import urls
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.utils.encoding import escape_uri_path

from .... import Identity, Server
from ....pages import approval_page
from ....pages.approval_page import TEMPLATE_NAME
from ..callers.connecting import lacks_second_factor
from .pages import page_response, stylesheet
from .view import mark_as_ours
from .visitors import session_user, switch_link, switched, to_sign_in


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
        if redirect := switched(request):
            return redirect
        path = escape_uri_path(request.path)
        user = session_user(request)
        visitor = _visitor(request, user, identify)
        form = request.POST if request.method == "POST" else None
        if user is not None and lacks_second_factor(user):
            status, context, query = approval_page.not_verified(server, user)
            context["verify_url"] = to_sign_in(request, for_second_factor=True).url
        elif visitor is not None and not getattr(visitor, "is_anonymous", False):
            status, context, query = approval_page.show(server, key, visitor, form)
        elif form is None:
            sign_in: HttpResponse = to_sign_in(request)
            return sign_in
        else:
            status, context, query = approval_page.signed_out(server)
        if status == 303:
            return HttpResponse(status=303, headers={"Location": path + query})
        context |= {
            "path": path,
            "login_url": switch_link(request),
            "is_late": "late" in request.GET,
        }
        context["stylesheet"] = escape_uri_path(request.path.removesuffix(key) + "page.css")
        return page_response(request, TEMPLATE_NAME, context, status)

    mark_as_ours(view)  # The form has a CSRF token of its own, which is tied to the one approval.
    view.mcp_approvals_of = server  # type: ignore[attr-defined]  # `routes.py` finds it by this.
    if not route:  # At the root, a key that may hold slashes would take the whole site.
        return [urls.path("page.css", stylesheet), urls.path("<str:key>", view)]
    # A link that was cut out of a message may end in anything, even a line break.
    any_key = urls.re_path(rf"^{re.escape(route)}/(?P<key>[\s\S]+)\Z", view)
    return [urls.path(f"{route}/page.css", stylesheet), any_key]


def _visitor(request: HttpRequest, user: Any, identify: Any) -> Any:
    if identify is None:
        return user
    if approval_page.has_token(request.META):
        return None
    return identify(request)
