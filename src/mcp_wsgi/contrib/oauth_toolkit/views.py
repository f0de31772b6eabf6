"""The toolkit's views, narrowed to what MCP uses.

Its settings only change what is advertised. A client that registers for another grant would still
be served it, and here anyone may register. So the rest is refused where it would be used.
"""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

from django import urls
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.html import format_html
from django.views.decorators.csrf import csrf_protect
from oauth2_provider import views
from oauth2_provider.models import get_application_model
from oauth2_provider.settings import oauth2_settings

from ...pages.approval_page import HEADERS
from ..django.endpoint.pages import client_name, page_response, session_user, why_turned_away
from ..django.routes import endpoints, has_unscoped_tools

_TEMPLATE, _FOLDER = "mcp_wsgi/consent.html", Path(__file__).parent / "templates"
_GRANTS = ("authorization_code", "refresh_token")
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_UNSAFE = "A client's redirect address must be https, or on the user's own computer."


def _is_unsafe(uri: Any) -> bool:
    try:
        parts = urlsplit(str(uri))
        return parts.scheme == "http" and parts.hostname not in _LOOPBACK
    except ValueError:
        return True


def _error(code: str, text: str) -> JsonResponse:
    return JsonResponse({"error": code, "error_description": text}, status=400)


def _fill_in(query: Any) -> None:
    """Some clients name no resource, or ask for refresh tokens as they would under OpenID."""
    resources = {app.oauth.resource for app in endpoints() if app.oauth}
    if "resource" not in query and len(resources) == 1:
        query["resource"] = resources.pop()
    if "scope" in query and "offline_access" not in oauth2_settings.SCOPES:
        query["scope"] = " ".join(e for e in query["scope"].split() if e != "offline_access")


class Authorize(views.AuthorizationView):  # type: ignore[misc]
    """The consent page."""

    def dispatch(self, request: Any, may_connect: Any = None) -> Any:
        self.oauth2_data: dict[str, Any] = {}
        if (user := session_user(request)) is None:
            return super().dispatch(request)  # It sends the visitor to sign in.
        given = request.POST if request.method == "POST" else request.GET
        if reason := why_turned_away(may_connect, user):
            return self._page({"refusal": reason}, 403)
        if _is_unsafe(given.get("redirect_uri", "")):
            return self._page({"problem": _UNSAFE}, 400)
        has_pkce = given.get("code_challenge") and given.get("code_challenge_method") == "S256"
        if given.get("response_type") != "code" or not has_pkce:
            return self._page(
                {"problem": "The client must ask for a code, with PKCE and S256."}, 400
            )
        request.GET = request.GET.copy()
        request.GET.pop("approval_prompt", None)  # With it, a client could skip this page.
        _fill_in(request.GET)
        request.META["QUERY_STRING"] = request.GET.urlencode()  # oauthlib reads that.
        return csrf_protect(super().dispatch)(request)

    def form_valid(self, form: Any) -> Any:
        """The toolkit sends a Deny to the form's address without checking whose that is."""
        given, clients = form.cleaned_data, get_application_model().objects
        client = clients.filter(client_id=given["client_id"]).first()
        if client is None or not client.redirect_uri_allowed(given["redirect_uri"]):
            return self._page({"problem": "The client or its address is not known."}, 400)
        return super().form_valid(form)

    def redirect(self, redirect_to: str, application: Any) -> HttpResponse:
        if _is_unsafe(redirect_to):
            return self._page({"problem": _UNSAFE}, 400)
        if "iss" not in parse_qs(urlsplit(redirect_to).query):  # A client wants it on errors too.
            issuer = oauth2_settings.oauth2_authorization_server_issuer(self.request)
            redirect_to += "&" + urlencode({"iss": issuer})
        response: HttpResponse
        if urlsplit(redirect_to).scheme == "http":
            response = HttpResponse(status=302, headers={"Location": redirect_to})
        else:
            response = super().redirect(redirect_to, application)
        if self.request.method == "POST" and "Sec-Fetch-Mode" in self.request.headers:
            # Under a site's `form-action 'self'`, a browser follows no redirect from a form.
            address = response["Location"]
            link = format_html('<a href="{}">Go back to your assistant</a>', address)
            return HttpResponse(link, headers={"Refresh": f"0; url={address}", **HEADERS})
        return response

    def render_to_response(self, context: dict[str, Any], status: int = 200) -> HttpResponse:
        if "application" not in context:
            error = context.get("error")
            return self._page(
                {"problem": getattr(error, "description", "") or "The request is not valid."},
                max(status, 400),
            )
        client, address = context["application"], context["redirect_uri"]
        if _is_unsafe(address):
            return self._page({"problem": _UNSAFE}, 400)
        is_a_url = client.client_id.startswith("https://")
        shown = {
            "client": client_name(client),
            "publisher": urlsplit(client.client_id).hostname if is_a_url else None,
            "redirect_uri": address,
            "redirect_host": urlsplit(address).hostname or address,
            "is_local": urlsplit(address).hostname in _LOOPBACK,
            "scopes": list(zip(context["scopes"], context["scopes_descriptions"], strict=True)),
            "has_unscoped_tools": has_unscoped_tools(),
            "hidden_fields": context["form"].hidden_fields(),
        }
        return self._page(shown, status)

    def _page(self, context: dict[str, Any], status: int) -> HttpResponse:
        request = self.request
        about = {
            "stylesheet": urls.reverse("oauth2_provider:mcp-stylesheet"),
            "site": request.get_host(),
        }
        about["login_url"] = redirect_to_login(request.get_full_path()).url
        about["account"] = request.user.get_username() if request.user.is_authenticated else ""
        return page_response(request, _TEMPLATE, context | about, status, _FOLDER)


class Token(views.TokenView):  # type: ignore[misc]
    """Gives tokens for a code, or for a refresh token."""

    def post(self, request: HttpRequest) -> Any:
        asked = [*request.POST.getlist("grant_type"), *request.GET.getlist("grant_type")]
        if not asked or not set(asked) <= set(_GRANTS):
            return _error("unsupported_grant_type", f"The grants are {' and '.join(_GRANTS)}.")
        return super().post(request)


class _WithBody:
    """A request, with another body."""

    def __init__(self, request: HttpRequest, body: bytes) -> None:
        self._request, self.body = request, body

    def __getattr__(self, name: str) -> Any:
        return getattr(self._request, name)


def _register(request: HttpRequest, view: Callable[[Any], Any]) -> Any:
    """What is malformed is left for the toolkit to explain."""
    try:
        given = {name: each for name, each in json.loads(request.body).items() if each is not None}
        grants, addresses = set(given.get("grant_types", ())), list(given.get("redirect_uris", ()))
    except (ValueError, TypeError, AttributeError):
        return view(request)
    if grants and "authorization_code" not in grants:
        return _error("invalid_client_metadata", f"The grants are {' and '.join(_GRANTS)}.")
    if any(_is_unsafe(part) for each in addresses for part in str(each).split()):
        return _error("invalid_redirect_uri", _UNSAFE)
    name = given.get("client_name", "")
    if not isinstance(name, str) or re.search("[\0\ud800-\udfff]", name):
        return _error("invalid_client_metadata", "client_name must be text.")
    if grants:  # A client may list others too, and is told which ones it has got.
        given["grant_types"] = [each for each in _GRANTS if each in grants]
    return view(_WithBody(request, json.dumps(given).encode()))


class Register(views.DynamicClientRegistrationView):  # type: ignore[misc]
    """Where a client registers itself."""

    def post(self, request: HttpRequest) -> Any:
        return _register(request, super().post)


class Registration(views.DynamicClientRegistrationManagementView):  # type: ignore[misc]
    """Where it reads, changes or ends its registration."""

    def put(self, request: HttpRequest, client_id: str) -> Any:
        return _register(request, partial(super().put, client_id=client_id))
