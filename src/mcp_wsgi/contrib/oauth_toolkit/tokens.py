"""The toolkit's access tokens, checked by the site's own validator."""

from dataclasses import dataclass
from functools import cache
from typing import Any
from weakref import WeakSet

from django.apps import apps
from django.core.signals import setting_changed
from django.dispatch import receiver

from ... import Authenticator, Identity
from ...access import NAMED_BY, REACH, STANDARD_SCOPES, WILDCARD, reach_of_token
from ...auth.authenticator import Environ
from ...auth.protected_resource import secure_url
from ...supported import require
from ..django.callers import requests
from ..django.callers.credentials import OAUTH_AUTHENTICATION, Claims
from ..django.callers.identities import identity_of

_made: "WeakSet[ToolkitTokens]" = WeakSet()


def authenticator(
    *, resource: str, allow_unrestricted: bool = False, allow_clients: bool = False
) -> Authenticator:
    """An authenticator for unexpired tokens of active users. A token's scopes are the caller's.

    A tool with no `scopes=` needs `write`, or `read` if it is read-only. A scope that names a
    Django permission counts only if the user has that permission.

    Args:
        resource: The endpoint's public URL. A token must have been issued for exactly this.
        allow_unrestricted: Also accept tokens that name no resource, as those of your older clients
            may. Any service that is sent such a token could use it here.
        allow_clients: Also accept tokens that have no user, from the `client_credentials` grant.
            If anyone may register a client, anyone can get one of those.
    """
    secure_url(resource, "resource")
    require("django-oauth-toolkit")
    tokens = ToolkitTokens(resource, allow_unrestricted, allow_clients)
    _made.add(tokens)
    return tokens


def guarded_resources() -> list[str]:
    """The URL of each endpoint of this process that takes the toolkit's tokens."""
    return sorted({each.resource for each in _made})


def access_apps_grants() -> Any:
    """The module that keeps a row for each grant, or `None` on a site without the access app."""
    if not apps.is_installed("mcp_wsgi.contrib.django_access"):
        return None
    from ..django_access import grants

    return grants


@dataclass(eq=False)
class ToolkitTokens:
    """What `authenticator` returns."""

    resource: str
    allow_unrestricted: bool
    allow_clients: bool

    def authenticate(self, token: str | None, environ: Environ) -> Identity | None:
        found = token and self._validated(token, environ)
        if not found:
            return None
        audiences = [each.rstrip("/") for each in found.resource or ()]
        if not (self.resource.rstrip("/") in audiences if audiences else self.allow_unrestricted):
            return None
        user = found.user
        application = found.application
        scopes = set(found.scope.split()) - {WILDCARD}
        claims = Claims(OAUTH_AUTHENTICATION, found)
        claims["client_id"] = application and application.client_id
        if not scopes.isdisjoint(STANDARD_SCOPES) or self.binds_tokens():
            claims[REACH] = reach_of_token(scopes)
        if user is not None:
            if not user.is_active or not _grant_stands(found):
                return None
            return identity_of(user, scopes, claims, keeps_other_scopes=True)
        if application is None or not self.allow_clients:
            return None
        claims[NAMED_BY] = "client_id"  # A program that acts for itself.
        return Identity(application.client_id, label=application.name, scopes=scopes, claims=claims)

    def binds_tokens(self) -> bool:
        from .scopes import binds_tokens  # Not before apps are loaded.

        return binds_tokens()

    def _validated(self, token: str, environ: Environ) -> Any:
        """The token's row, if the toolkit accepts it as it would for a view."""
        core, request = _core(), requests.derived(environ, "POST")
        request.META["HTTP_AUTHORIZATION"] = f"Bearer {token}"
        # Behind a proxy, the request's own URL may not be the one that tokens are issued for.
        url, headers = self.resource.rstrip("/") + "/", core.extract_headers(request)
        is_valid, checked = core.server.verify_request(url, "POST", "", headers, scopes=[])
        return checked.access_token if is_valid else None


@cache
def _core() -> Any:
    """It is costly to make, so it is kept, as each of the toolkit's own views keeps one."""
    from oauth2_provider.oauth2_backends import get_oauthlib_core  # Not before apps are loaded.

    return get_oauthlib_core()


@receiver(setting_changed)
def _forget_the_core(**_: Any) -> None:
    _core.cache_clear()


def _grant_stands(token: Any) -> bool:
    grants = access_apps_grants()
    return grants is None or token.application is None or bool(grants.note_use(token))
