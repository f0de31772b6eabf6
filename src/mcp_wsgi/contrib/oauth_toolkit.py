"""django-oauth-toolkit: its access tokens, checked in its own database."""

import hashlib
from collections.abc import Callable

from .. import Identity
from ..access import NAMED_BY, WILDCARD
from ..auth.protected_resource import secure_url
from .django.credentials import Claims

__all__ = ["authenticator"]

_CHECKED_BY = "oauth2_provider.contrib.rest_framework.OAuth2Authentication"


def authenticator(
    *, resource: str, allow_unrestricted: bool = False
) -> Callable[[str], Identity | None]:
    """An authenticator for unexpired tokens of active users. A token's scopes are the caller's.

    Args:
        resource: The endpoint's public URL. A token must have been issued for exactly this.
        allow_unrestricted: Also accept tokens that name no resource, as those of your older clients
            may. Any service that is sent such a token could use it here.
    """
    secure_url(resource, "resource")

    def authenticate(token: str) -> Identity | None:
        from oauth2_provider.models import get_access_token_model  # Not before apps are loaded.

        rows = get_access_token_model().objects.select_related("application", "user")
        found = rows.filter(token_checksum=hashlib.sha256(token.encode()).hexdigest()).first()
        if found is None or not found.is_valid():
            return None
        user, application = found.user, found.application
        audiences = [each.rstrip("/") for each in found.resource or ()]
        is_for_us = resource.rstrip("/") in audiences if audiences else allow_unrestricted
        if not is_for_us or (application is not None and not application.is_usable(None)):
            return None
        claims, scopes = Claims(_CHECKED_BY, found), set(found.scope.split()) - {WILDCARD}
        claims["client_id"] = application and application.client_id
        if user is not None and user.is_active:
            name = user.get_username()
            return Identity(user.pk, label=name, scopes=scopes, claims=claims, user=user)
        if user is not None or application is None:
            return None
        claims[NAMED_BY] = "client_id"  # A program that acts for itself.
        return Identity(application.client_id, label=application.name, scopes=scopes, claims=claims)

    return authenticate
