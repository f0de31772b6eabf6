"""The toolkit's admin pages for tokens, changed so that a user can be deleted with their tokens.

The toolkit imports this by the names in `provider_settings`, while it loads its own `admin.py`.
"""

from oauth2_provider import admin

from ..django.cascades import GoesWithItsOwner


class AccessTokenAdmin(GoesWithItsOwner, admin.AccessTokenAdmin):  # type: ignore[misc]
    """For `ACCESS_TOKEN_ADMIN_CLASS`."""


class RefreshTokenAdmin(GoesWithItsOwner, admin.RefreshTokenAdmin):  # type: ignore[misc]
    """For `REFRESH_TOKEN_ADMIN_CLASS`."""


class GrantAdmin(GoesWithItsOwner, admin.GrantAdmin):  # type: ignore[misc]
    """For `GRANT_ADMIN_CLASS`. The toolkit's "grant" is an authorization code."""
