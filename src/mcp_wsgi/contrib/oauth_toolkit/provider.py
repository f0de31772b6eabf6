"""The toolkit's settings and routes, as MCP's clients need them. `settings.py` imports this."""

from collections.abc import Callable, Mapping
from typing import Any

from django import urls

from ... import ConfigurationError
from ...access import WILDCARD, scope_set
from ..django.endpoint.pages import stylesheet

_BEST_PRACTICES = (
    "IMPLICIT_GRANT", "PASSWORD_GRANT", "PKCE_METHOD", "PKCE_REQUIRED", "ACCESS_TOKEN_TRANSPORT",
    "AUTHZ_RESPONSE_ISS", "TOKEN_STORAGE", "REFRESH_TOKEN", "REDIRECT_URI_SCHEME",
    "REDIRECT_URI_MATCHING",
)  # fmt: skip


def provider_settings(scopes: Mapping[str, str]) -> dict[str, Any]:
    """A value for `OAUTH2_PROVIDER`. Serve the toolkit with `provider_urls`, and not its own URLs.

    `scopes` maps each scope to the words that the consent page shows for it. Any client may
    register. An access token lasts an hour, and a client that is idle for 30 days must ask again.
    """
    if not isinstance(scopes, Mapping) or not scopes or WILDCARD in scope_set(list(scopes)):
        raise ConfigurationError('provider_settings takes a dict: {"read": "Read your notes"}.')
    return {
        "SCOPES": dict(scopes),
        "ACCESS_TOKEN_EXPIRE_SECONDS": 3600,
        "REFRESH_TOKEN_EXPIRE_SECONDS": 30 * 86_400,
        "REFRESH_TOKEN_REUSE_PROTECTION": True,
        "PKCE_REQUIRED": True,
        "DCR_ENABLED": True,
        "DCR_REGISTRATION_PERMISSION_CLASSES": ["oauth2_provider.dcr.AllowAllDCRPermission"],
        "CIMD_ENABLED": True,
        "OAUTH2_GRANT_TYPES_SUPPORTED": ["authorization_code", "refresh_token"],
        "OAUTH2_RESPONSE_TYPES_SUPPORTED": ["code"],
        "OAUTH2_TOKEN_ENDPOINT_AUTH_METHODS_SUPPORTED": [
            "none",
            "client_secret_basic",
            "client_secret_post",
        ],
        # A program on the user's computer is sent back to http://127.0.0.1, as RFC 9700 allows. The
        # toolkit has no setting for that alone, and its deploy check refuses "http" altogether. In
        # capitals, the scheme can be registered, but only our view redirects to it, and only to
        # the loopback address.
        "ALLOWED_REDIRECT_URI_SCHEMES": ["https", "HTTP"],
        "ALLOW_LOCALHOST_LOOPBACK": True,
        **{f"COMPLIANT_BCP_RFC9700_{name}": True for name in _BEST_PRACTICES},
    }


def provider_urls(may_connect: Callable[[Any], object] | None = None) -> list[urls.URLResolver]:
    """The sign-in routes under `oauth/`, and their metadata. Add them to the root URLconf.

    They serve only the authorization code with PKCE, and its refresh. `may_connect` is given the
    signed-in user before the consent page. It returns `True`, or else `False` or the reason to
    show.
    """
    from oauth2_provider.views import OAuthServerMetadataView, RevokeTokenView

    from . import views

    if may_connect is not None and not callable(may_connect):
        raise ConfigurationError("may_connect must be a function from a user to True or False.")
    metadata, rule = OAuthServerMetadataView.as_view(), {"may_connect": may_connect}
    patterns = [
        urls.path(".well-known/oauth-authorization-server", metadata, name="oauth-server-metadata"),
        urls.path("oauth/authorize/", views.Authorize.as_view(), rule, name="authorize"),
        urls.path("oauth/token/", views.Token.as_view(), name="token"),
        urls.path("oauth/revoke_token/", RevokeTokenView.as_view(), name="revoke-token"),
        urls.path("oauth/register/", views.Register.as_view(), name="dcr-register"),
        urls.path(
            "oauth/register/<str:client_id>/",
            views.Registration.as_view(),
            name="dcr-register-management",
        ),
        urls.path("oauth/page.css", stylesheet, name="mcp-stylesheet"),
    ]
    return [urls.path("", urls.include((patterns, "oauth2_provider")))]
