"""The toolkit's access tokens, checked by the site's own validator."""

import re
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from ... import Authenticator, ConfigurationError, Identity
from ...access import NAMED_BY, WILDCARD
from ...auth.authenticator import Environ
from ...auth.protected_resource import secure_url
from ..django.callers import requests
from ..django.callers.credentials import Claims
from ..django.callers.identities import identity_of

_CHECKED_BY = "oauth2_provider.contrib.rest_framework.OAuth2Authentication"


def authenticator(
    *, resource: str, allow_unrestricted: bool = False, allow_clients: bool = False
) -> Authenticator:
    """An authenticator for unexpired tokens of active users. A token's scopes are the caller's.

    A scope that names a Django permission counts only if the user has that permission.

    Args:
        resource: The endpoint's public URL. A token must have been issued for exactly this.
        allow_unrestricted: Also accept tokens that name no resource, as those of your older clients
            may. Any service that is sent such a token could use it here.
        allow_clients: Also accept tokens that have no user, from the `client_credentials` grant.
            If anyone may register a client, anyone can get one of those.
    """
    secure_url(resource, "resource")
    installed = version("django-oauth-toolkit")
    if [int(part) for part in re.findall(r"\d+", installed)[:2]] < [3, 4]:
        raise ConfigurationError(f"This needs django-oauth-toolkit 3.4 or later, not {installed}.")
    return ToolkitTokens(resource, allow_unrestricted, allow_clients)


@dataclass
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
        user, application = found.user, found.application
        claims, scopes = Claims(_CHECKED_BY, found), set(found.scope.split()) - {WILDCARD}
        claims["client_id"] = application and application.client_id
        if user is not None and user.is_active:
            return identity_of(user, scopes, claims, keeps_other_scopes=True)
        if user is not None or application is None or not self.allow_clients:
            return None
        claims[NAMED_BY] = "client_id"  # A program that acts for itself.
        return Identity(application.client_id, label=application.name, scopes=scopes, claims=claims)

    def _validated(self, token: str, environ: Environ) -> Any:
        """The token's row, if the toolkit accepts it as it would for a view."""
        from oauth2_provider.oauth2_backends import get_oauthlib_core  # Not before apps are loaded.

        core, request = get_oauthlib_core(), requests.derived(environ, "POST")
        request.META["HTTP_AUTHORIZATION"] = f"Bearer {token}"
        # Behind a proxy, the request's own URL may not be the one that tokens are issued for.
        url, headers = self.resource.rstrip("/") + "/", core.extract_headers(request)
        is_valid, checked = core.server.verify_request(url, "POST", "", headers, scopes=[])
        return checked.access_token if is_valid else None
