"""What is wrong between an endpoint and the toolkit. A client would only fail to sign in."""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from django import urls
from django.conf import settings
from django.shortcuts import resolve_url
from oauth2_provider.scopes import get_scopes_backend
from oauth2_provider.settings import oauth2_settings
from oauth2_provider.views import TokenView

from ... import WSGIApp
from ...access import WRITE
from ...auth.authenticator import parts_of
from ...registry import Registry
from ..django.callers.scopes import kept_back, standard_scopes_needed_by, targets_of
from ..django.routes import all_routes
from .addresses import WELL_KNOWN
from .scopes import binds_tokens, own_scopes
from .tokens import ToolkitTokens, access_apps_grants
from .views import Metadata, Token


def problems(app: WSGIApp, path: str) -> Iterator[str]:
    for tokens in parts_of(app.authenticator):
        if not isinstance(tokens, ToolkitTokens):
            continue
        if app.oauth is None:
            yield "Clients are not told where to sign in. Give oauth=ProtectedResource(...)."
        elif app.oauth.document:
            yield from _of_the_metadata(json.loads(app.oauth.document), tokens.resource)
        yield from _of_the_standard_scopes(app)
        if not urlsplit(tokens.resource).path.rstrip("/").endswith(path.rstrip("/")):
            yield f"Tokens must be for {tokens.resource}, which is not this endpoint's address."
        yield from _of_the_toolkit()


def _is_served(path: str) -> bool:
    return bool(
        urls.is_valid_path(path.removeprefix((settings.FORCE_SCRIPT_NAME or "").rstrip("/")))
    )


def _serves_metadata_at(place: str, issuer_path: str) -> bool:
    match = urls.is_valid_path(place)
    if not match:
        return False
    if getattr(match.func, "view_class", None) is not Metadata:
        return True
    # Ours answers for any path, and the routes that it names are under the site's own prefix.
    script_name = (settings.FORCE_SCRIPT_NAME or "").rstrip("/")
    return not script_name or issuer_path.rstrip("/") in ("", script_name)


def _of_the_standard_scopes(app: WSGIApp) -> Iterator[str]:
    if not binds_tokens():
        return
    engine = app.server.engine
    registry = engine.feature(Registry)
    targets = registry.targets if registry.has_late_documents else targets_of(app.server)
    own = own_scopes()
    offered = (get_scopes_backend().get_all_scopes().keys() - kept_back(own)) | own.keys()
    asked = set(app.oauth.scopes) if app.oauth else set()
    for name in sorted(standard_scopes_needed_by(targets)):
        enough = {name, WRITE}
        if not enough & offered:
            yield (
                f"A tool, prompt or resource with no scopes= needs the scope {name!r}, which users "
                f"are not offered. List {name!r} in provider_settings, or give it scopes=."
            )
        elif asked and not enough & asked and not engine.settings.step_up:
            yield (
                f"A tool, prompt or resource with no scopes= needs the scope {name!r}, and clients "
                "will not ask for it. Add it to ProtectedResource(scopes=...)."
            )


def _of_the_metadata(metadata: dict[str, Any], resource: str) -> Iterator[str]:
    if metadata["resource"].rstrip("/") != resource.rstrip("/"):
        yield f"Clients ask for tokens for {metadata['resource']}, and only {resource} is accepted."
    for issuer in metadata["authorization_servers"]:
        parts = urlsplit(issuer)
        if parts.netloc != urlsplit(resource).netloc:
            continue
        place = WELL_KNOWN + parts.path.rstrip("/")
        if not _serves_metadata_at(place, parts.path):
            yield f"Clients look for the toolkit at {place}. Put provider_urls() in the URLconf."
        elif issuer != (oauth2_settings.OIDC_ISS_ENDPOINT or issuer.rstrip("/")):
            yield f"The toolkit spells its own address otherwise, so clients refuse {issuer!r}."
    known = get_scopes_backend().get_all_scopes()
    for scope in (each for each in metadata.get("scopes_supported", ()) if each not in known):
        yield f"Clients will ask for the scope {scope!r}, which OAUTH2_PROVIDER does not have."


def _of_the_toolkit() -> Iterator[str]:
    if not (oauth2_settings.DCR_ENABLED or oauth2_settings.CIMD_ENABLED):
        yield "No client can register. Set OAUTH2_PROVIDER = provider_settings()."
    else:
        views = (getattr(route.pattern.callback, "view_class", object) for route in all_routes())
        if any(issubclass(each, TokenView) and each is not Token for each in views):
            yield (
                "Clients can register, and the toolkit's own URLs serve every grant to them. Use "
                "provider_urls() in their place."
            )
    if oauth2_settings.DCR_ENABLED and access_apps_grants() is None:
        yield (
            "A new password does not end a sign-in, and unused clients are never deleted. Add "
            '"mcp_wsgi.contrib.django_access" to INSTALLED_APPS, and migrate.'
        )
    try:
        login = urlsplit(resolve_url(settings.LOGIN_URL))
    except urls.NoReverseMatch:
        login = urlsplit(f"/{settings.LOGIN_URL}")
    has_its_slash_added = settings.APPEND_SLASH and _is_served(f"{login.path}/")
    if not login.netloc and not _is_served(login.path) and not has_its_slash_added:
        yield f"Users are sent to sign in at {login.path}, where there is no page. Set LOGIN_URL."
