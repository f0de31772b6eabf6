"""The consent page, where a user chooses what a client may do."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from django import forms, urls
from django.http import HttpResponse, QueryDict
from django.utils.html import format_html
from django.views.decorators.csrf import csrf_protect
from oauth2_provider import views
from oauth2_provider.exceptions import OAuthToolkitError
from oauth2_provider.forms import AllowForm
from oauth2_provider.models import get_application_model
from oauth2_provider.settings import oauth2_settings
from oauthlib.oauth2.rfc6749.errors import CustomOAuth2Error

from ...access import STANDARD_SCOPES
from ...pages.approval_page import HEADERS
from ...protocol import clip, without_none
from ..django.callers.connecting import lacks_second_factor, rules_for_oauth, why_turned_away
from ..django.callers.scopes import needed_standard_scopes
from ..django.endpoint import visitors
from ..django.endpoint.pages import client_name, page_response
from . import clients
from .addresses import UnknownResource, issuer, resources_meant_by
from .issuing import WithOurRules
from .scopes import binds_tokens, known_among, offered_scopes
from .tokens import access_apps_grants

_TEMPLATE = "mcp_wsgi/consent.html"
_FOLDER = Path(__file__).parent / "templates"
# What our own Allow button sends. A site's template with no checkboxes sends something else.
_ALLOW_WHAT_IS_TICKED = "ticked"
_CHALLENGE = re.compile(r"[\w.~=+/-]{43,128}", re.ASCII)


class ConsentForm(AllowForm):  # type: ignore[misc]
    """`scope` is what the client has asked for."""

    scope = forms.CharField(required=False, widget=forms.HiddenInput)
    # A client can change its name at any time, even while this page is open.
    shown_name = forms.CharField(required=False, widget=forms.HiddenInput)


class Authorize(WithOurRules, views.AuthorizationView):  # type: ignore[misc]
    """The toolkit checks the client and its address, and makes the code."""

    form_class = ConsentForm

    def dispatch(self, request: Any, may_connect: Any = None) -> Any:
        """`may_connect` stands in the URL pattern, where the token's view can find it too."""
        self.oauth2_data: dict[str, Any] = {}
        response = visitors.switched(request) or self._respond(request)
        # A client that opens this in a pop-up needs to hear back from it.
        response["Cross-Origin-Opener-Policy"] = "unsafe-none"
        return response

    def _respond(self, request: Any) -> Any:
        given = request.POST if request.method == "POST" else request.GET
        if not all(
            map(clients.is_storable, [*request.GET.dict().values(), *given.dict().values()])
        ):
            return self._problem("A parameter holds a NUL character.")
        user = visitors.session_user(request)
        if user is None:
            return super().dispatch(request)  # It sends the visitor to sign in.
        if lacks_second_factor(user):
            address = visitors.to_sign_in(request, for_second_factor=True).url
            return self._page({"refusal": visitors.NOT_VERIFIED, "verify_url": address}, 403)
        if reason := why_turned_away(rules_for_oauth(), user):
            return self._page({"refusal": reason, "back_url": self._way_back(given)}, 403)
        if problem := _problem_with(given):
            return self._problem(problem)
        return csrf_protect(super().dispatch)(request)

    def validate_authorization_request(self, request: Any) -> Any:
        """First make the query one that the toolkit takes. It reads it in two places."""
        query = request.GET.copy()
        query.pop("approval_prompt", None)  # With it, a client could skip this page.
        asked = query.pop("scope", [""])[-1].split()
        self._set_query(query)
        defaults, credentials = super().validate_authorization_request(request)
        try:
            query.setlist("resource", resources_meant_by(query.getlist("resource")))
        except UnknownResource as error:
            raise _refusal("invalid_target", str(error), credentials) from None
        self._set_query(query)
        known = known_among(asked, self._offered_to(credentials["client_id"]))
        return known or defaults, credentials

    def _set_query(self, query: Any) -> None:
        self.request.GET = query
        self.request.META["QUERY_STRING"] = query.urlencode()

    def _offered_to(self, client_id: str) -> dict[str, str]:
        return offered_scopes(_application(client_id), self.request)

    def get_initial(self) -> dict[str, Any]:
        initial: dict[str, Any] = super().get_initial()
        if "application" in self.oauth2_data:
            initial["shown_name"] = self.oauth2_data["application"].name
        return initial

    def form_valid(self, form: Any) -> Any:
        given = form.cleaned_data
        client = _application(given["client_id"])
        # The toolkit sends a Deny to the form's address without checking whose that is.
        if client is None or not client.redirect_uri_allowed(given["redirect_uri"]):
            return self._problem("The client or its address is not known.")
        self._set_query(QueryDict())  # Only the form counts.
        try:
            given["resource"] = " ".join(resources_meant_by(given["resource"].split()))
        except UnknownResource as error:
            return self.error_response(_refusal("invalid_target", str(error), given), client)
        offered = offered_scopes(client, self.request)
        asked = known_among(given["scope"].split(), offered)
        if self.request.POST.get("allow") == _ALLOW_WHAT_IS_TICKED:
            chosen = known_among(self.request.POST.getlist("ticked"), offered)
            if offered and not chosen:
                return self._ask(client, form, asked, ticked=[], status=400)
            given["scope"] = " ".join(chosen)
        else:
            given["scope"] = " ".join(asked)
        return super().form_valid(form)

    def create_authorization_response(
        self, request: Any, scopes: str, credentials: dict[str, Any], allow: bool
    ) -> Any:
        client = _application(credentials["client_id"])
        grants = access_apps_grants()
        if allow and grants is not None:
            name = request.POST.get("shown_name", client.name)
            grants.note_consent(request.user, client, name, credentials["redirect_uri"])
        return super().create_authorization_response(request, scopes, credentials, allow)

    def redirect(self, redirect_to: str, application: Any) -> HttpResponse:
        if not clients.is_safe_address(redirect_to):
            return self._problem(clients.UNSAFE_ADDRESS)
        address = _with_query(redirect_to, iss=issuer(self.request))  # Errors need it too.
        response: HttpResponse = super().redirect(address, application)
        if self.request.method == "POST" and "Sec-Fetch-Mode" in self.request.headers:
            # Under a site's `form-action 'self'`, a browser follows no redirect from a form.
            address = response["Location"]
            link = format_html('<a href="{}">Go back to your assistant</a>', address)
            return HttpResponse(link, headers={"Refresh": f"0; url={address}", **HEADERS})
        return response

    def _way_back(self, given: Any) -> str | None:
        """A link that tells the client no, so that it stops waiting."""
        client_id = given.get("client_id", "")
        address = given.get("redirect_uri", "")
        if self.request.method == "GET":
            try:  # This also fetches the client's document, if it has one.
                address = self.validate_authorization_request(self.request)[1]["redirect_uri"]
            except OAuthToolkitError:
                return None
        client = _application(client_id)
        if not (
            client and client.redirect_uri_allowed(address) and clients.is_safe_address(address)
        ):
            return None
        told = without_none(error="access_denied", state=given.get("state") or None)
        return _with_query(address, **told, iss=issuer(self.request))

    def render_to_response(self, context: dict[str, Any], status: int = 200) -> HttpResponse:
        if "application" not in context:
            return self._problem(self._explained(context.get("error")), max(status, 400))
        if not clients.is_safe_address(context["redirect_uri"]):
            return self._problem(clients.UNSAFE_ADDRESS)
        asked = context["scopes"]
        return self._ask(context["application"], context["form"], asked, asked, status)

    def _explained(self, error: Any) -> str:
        client_id = self.request.GET.get("client_id", "")
        if client_id and _application(client_id) is None:
            if oauth2_settings.CIMD_ENABLED and client_id.startswith("https://"):
                return (
                    f"It describes itself in a document at {clip(client_id, 200)}, which could not "
                    "be fetched, or cannot be used. The site's log says why."
                )
            return (
                "This site does not know it. Remove the site from your assistant, and add it again."
            )
        return getattr(error, "description", "") or "The request is not valid."

    def _ask(
        self, client: Any, form: Any, asked: list[str], ticked: list[str], status: int
    ) -> HttpResponse:
        offered = offered_scopes(client, self.request)
        choices = []
        for name, words in offered.items():
            if name in asked or name in STANDARD_SCOPES:
                choices.append({"name": name, "words": words, "is_ticked": name in ticked})
        address = form["redirect_uri"].value()
        is_a_url = client.client_id.startswith("https://")
        shown = {
            "client": client_name(client.name),
            "publisher": urlsplit(client.client_id).hostname if is_a_url else None,
            "redirect_uri": address,
            "redirect_host": urlsplit(address).hostname or address,
            "is_local": clients.is_local(address),
            "scopes": [(name, offered[name]) for name in asked],
            "choices": choices,
            "nothing_was_ticked": form.is_bound,
            "has_unscoped_tools": not binds_tokens() and bool(needed_standard_scopes()),
            "hidden_fields": form.hidden_fields(),
        }
        return self._page(shown, status)

    def _problem(self, text: str, status: int = 400) -> HttpResponse:
        return self._page({"problem": text}, status)

    def _page(self, context: dict[str, Any], status: int) -> HttpResponse:
        request = self.request
        about = {
            "stylesheet": urls.reverse("oauth2_provider:mcp-stylesheet"),
            "site": request.get_host(),
            "login_url": visitors.switch_link(request),
            "account": request.user.get_username() if request.user.is_authenticated else "",
        }
        return page_response(request, _TEMPLATE, context | about, status, _FOLDER)


def _application(client_id: str) -> Any:
    return get_application_model().objects.filter(client_id=client_id).first()


def _problem_with(given: Any) -> str | None:
    address = given.get("redirect_uri")
    if address and not clients.is_safe_address(address):
        return clients.UNSAFE_ADDRESS
    has_challenge = _CHALLENGE.fullmatch(given.get("code_challenge", ""))
    has_pkce = has_challenge and given.get("code_challenge_method") == "S256"
    if given.get("response_type") != "code" or not has_pkce:
        return "The client must ask for a code, with PKCE and S256."
    if len(given.get("nonce", "")) > 255:
        return "The client's nonce may have 255 characters."
    return None


def _refusal(code: str, text: str, asked: dict[str, Any]) -> Exception:
    """An error that is sent to the client, whose address has been checked."""
    error = CustomOAuth2Error(code, description=text, state=asked.get("state") or None)
    refusal: Exception = OAuthToolkitError(error=error, redirect_uri=asked["redirect_uri"])
    return refusal


def _with_query(address: str, **given: str) -> str:
    parts = urlsplit(address)
    kept = [pair for pair in parse_qsl(parts.query, keep_blank_values=True) if pair[0] not in given]
    base = address.partition("?")[0]
    return f"{base}?{urlencode([*kept, *given.items()])}"
