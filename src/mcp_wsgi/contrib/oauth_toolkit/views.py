"""The routes that a client program calls: the metadata, registration, tokens and revocation."""

import base64
import binascii
import json
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import unquote_plus, urlsplit

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from oauth2_provider import views

from ...protocol import JSONObject, ProtocolError, decode
from . import clients
from .addresses import UnknownResource, at_the_issuer, issuer, resources_meant_by
from .issuing import WithOurRules
from .scopes import offered_scopes
from .tokens import access_apps_grants

_LARGEST_REGISTRATION = 16_384  # The toolkit allows a client's document as much.
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Allow-Headers": "Accept, Authorization, Content-Type, MCP-Protocol-Version",
    "Access-Control-Max-Age": "600",
}


def open_to_any_page(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """A client may run in a web page.

    With `*`, a browser sends no cookie, so this lends nothing.
    """

    def with_cors(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if request.method == "OPTIONS":
            response = HttpResponse(status=204, headers=_PREFLIGHT)
        else:
            response = view(request, **arguments)
        response["Access-Control-Allow-Origin"] = "*"
        return response

    with_cors.view_class = view.view_class  # type: ignore[attr-defined]  # For the system checks.
    return with_cors


def _error(code: str, text: str) -> JsonResponse:
    return JsonResponse({"error": code, "error_description": text}, status=400)


def _amended(response: HttpResponse, amend: Callable[[JSONObject], None]) -> HttpResponse:
    if response.status_code in (200, 201):
        content = json.loads(response.content)
        amend(content)
        response.content = json.dumps(content)
    return response


class Metadata(views.OAuthServerMetadataView):  # type: ignore[misc]
    """RFC 8414 puts the path of an issuer such as `https://site/desk` after the well-known one."""

    def get(self, request: HttpRequest, issuer_path: str = "") -> HttpResponse:
        ours = issuer(request)
        if issuer_path and issuer_path.strip("/") != urlsplit(ours).path.strip("/"):
            raise Http404

        def amend(metadata: JSONObject) -> None:
            metadata["issuer"] = ours
            metadata["scopes_supported"] = sorted(offered_scopes())
            for name in metadata:
                if name.endswith(("_endpoint", "_uri")):
                    metadata[name] = at_the_issuer(request, metadata[name])

        return _amended(super().get(request), amend)


class Token(WithOurRules, views.TokenView):  # type: ignore[misc]
    """Gives tokens for a code, or for a refresh token."""

    def post(self, request: Any) -> Any:
        asked = [*request.POST.getlist("grant_type"), *request.GET.getlist("grant_type")]
        if not asked or not set(asked) <= set(clients.GRANTS):
            return _error("unsupported_grant_type", clients.ONLY_THOSE_GRANTS)
        if refusal := _tidy_form(request):
            return refusal
        resources = [each for each in request.POST.getlist("resource") if each]
        try:
            request.POST.setlist("resource", resources and resources_meant_by(resources))
        except UnknownResource as error:
            return _error("invalid_target", str(error))
        response = super().post(request)
        response["Content-Type"] = "application/json"  # The toolkit leaves it out of some errors.
        if response.status_code == 200 and "authorization_code" in asked:
            _forget_unused_clients()
        return response


class Revoke(WithOurRules, views.RevokeTokenView):  # type: ignore[misc]
    """Where a client signs out."""

    def post(self, request: Any) -> Any:
        return _tidy_form(request) or super().post(request)


def _tidy_form(request: Any) -> JsonResponse | None:
    """Leaves a `request.POST` that can be changed. Returns the refusal, if there is one."""
    request.POST = request.POST.copy()
    client_id = _public_client_in(request.headers.get("Authorization", ""))
    if client_id is not None:
        del request.META["HTTP_AUTHORIZATION"]
        request.POST.setdefault("client_id", client_id)
    if not all(map(clients.is_storable, request.POST.dict().values())):
        return _error("invalid_request", "A parameter holds a NUL character.")
    return None


def _public_client_in(authorization: str) -> str | None:
    """Go's OAuth library names a client that has no secret as `Basic`, with an empty password."""
    scheme, _, encoded = authorization.partition(" ")
    if scheme.lower() != "basic":
        return None
    try:
        name, _, secret = base64.b64decode(encoded).decode().partition(":")
    except (binascii.Error, ValueError):
        return None
    if secret:
        return None
    return unquote_plus(name)


def _forget_unused_clients() -> None:
    grants = access_apps_grants()
    if grants is not None:
        grants.forget_unused_clients()


class _WithBody:
    """A request, with another body."""

    def __init__(self, request: HttpRequest, body: bytes) -> None:
        self._request = request
        self.body = body

    def __getattr__(self, name: str) -> Any:
        return getattr(self._request, name)


def _register(request: HttpRequest, view: Callable[[Any], HttpResponse]) -> HttpResponse:
    try:
        usable = clients.usable_part(_described_in(request))
    except clients.Unusable as error:
        return _error(error.code, str(error))
    response = view(_WithBody(request, json.dumps(usable).encode()))

    def amend(registered: JSONObject) -> None:
        address = registered["registration_client_uri"]
        registered["registration_client_uri"] = at_the_issuer(request, address)
        registered["response_types"] = ["code"]
        if "token_endpoint_auth_method" in usable:  # The toolkit takes a secret either way.
            registered["token_endpoint_auth_method"] = usable["token_endpoint_auth_method"]
        if "client_secret" in registered:
            registered["client_secret_expires_at"] = 0  # Never.

    return _amended(response, amend)


def _described_in(request: HttpRequest) -> JSONObject:
    length = request.META.get("CONTENT_LENGTH") or "0"
    is_too_long = str(length).isdecimal() and int(length) > _LARGEST_REGISTRATION
    if is_too_long or len(request.body) > _LARGEST_REGISTRATION:
        raise clients.Unusable(f"A registration may have {_LARGEST_REGISTRATION:,} bytes.")
    try:
        described = decode(request.body)
    except ProtocolError as error:
        raise clients.Unusable(error.message) from None
    if not isinstance(described, dict):
        raise clients.Unusable("A registration must be a JSON object.")
    return described


class Register(views.DynamicClientRegistrationView):  # type: ignore[misc]
    """Where a client registers itself."""

    def post(self, request: HttpRequest) -> HttpResponse:
        return _register(request, super().post)


class Registration(views.DynamicClientRegistrationManagementView):  # type: ignore[misc]
    """Where it reads, changes or ends its registration."""

    def put(self, request: HttpRequest, client_id: str) -> HttpResponse:
        return _register(request, partial(super().put, client_id=client_id))
