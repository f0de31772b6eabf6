"""The toolkit's settings and routes, as MCP's clients need them. `settings.py` imports this."""

from collections.abc import Callable, Mapping
from typing import Any

from django import urls
from django.db.models.signals import pre_save

from ... import ConfigurationError
from ...access import WILDCARD, scope_set
from ...supported import require
from ..django.callers.connecting import check_rule
from ..django.callers.scopes import STANDARD_WORDS
from ..django.endpoint.pages import stylesheet
from ..django.endpoint.view import mark_as_ours

NAMESPACE = "oauth2_provider"  # The toolkit looks its own routes up under this.

_BEST_PRACTICES = (
    "IMPLICIT_GRANT", "PASSWORD_GRANT", "PKCE_METHOD", "PKCE_REQUIRED", "ACCESS_TOKEN_TRANSPORT",
    "AUTHZ_RESPONSE_ISS", "TOKEN_STORAGE", "REFRESH_TOKEN", "REDIRECT_URI_MATCHING",
)  # fmt: skip


def provider_settings(scopes: Mapping[str, str] | None = None) -> dict[str, Any]:
    """A value for `OAUTH2_PROVIDER`. Serve the toolkit with `provider_urls`, and not its own URLs.

    Users are offered the scopes `read` and `write`, for the tools that name no scope. `scopes` adds
    your own, each with the words that the consent page shows for it. Any client may register. An
    access token lasts an hour, and a client that is idle for 30 days must ask again.
    """
    require("django-oauth-toolkit")
    if scopes is None:
        scopes = {}
    if not isinstance(scopes, Mapping) or WILDCARD in scope_set(list(scopes)):
        raise ConfigurationError('provider_settings takes a dict: {"profile": "See your name"}.')
    return {
        "SCOPES": {**STANDARD_WORDS, **scopes},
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
        "CIMD_METADATA_FETCHER": f"{__package__}.clients.DocumentFetcher",
        "ACCESS_TOKEN_ADMIN_CLASS": f"{__package__}.admin.AccessTokenAdmin",
        "REFRESH_TOKEN_ADMIN_CLASS": f"{__package__}.admin.RefreshTokenAdmin",
        "GRANT_ADMIN_CLASS": f"{__package__}.admin.GrantAdmin",
        # A program on the user's computer is sent back to http://127.0.0.1, as RFC 8252 has it. The
        # toolkit cannot allow http for that address alone, so our views refuse every other. Its
        # docs say to leave this gate off for such clients. `check --deploy` then warns, as W008.
        "ALLOWED_REDIRECT_URI_SCHEMES": ["https", "http"],
        "COMPLIANT_BCP_RFC9700_REDIRECT_URI_SCHEME": False,
        "ALLOW_LOCALHOST_LOOPBACK": True,
        **{f"COMPLIANT_BCP_RFC9700_{name}": True for name in _BEST_PRACTICES},
    }


def provider_urls(may_connect: Callable[[Any], object] | None = None) -> list[urls.URLResolver]:
    """The sign-in routes under `oauth/`, and their metadata. Add them to the root URLconf.

    They serve only the authorization code with PKCE, and its refresh. `may_connect` is given the
    user before the consent page, and again at each refresh. It returns `True`, or else `False` or
    the reason to show.
    """
    return [urls.path("", urls.include((provider_patterns(may_connect), NAMESPACE)))]


def provider_patterns(may_connect: Callable[[Any], object] | None) -> list[urls.URLPattern]:
    # The toolkit's views cannot be imported while `settings.py` is being read.
    from django.contrib.auth.decorators import login_not_required
    from oauth2_provider.models import get_application_model

    from . import clients, consent, views

    check_rule(may_connect)
    pre_save.connect(clients.spare_the_slow_hash, get_application_model())

    def for_programs(view_class: Any) -> Any:
        view = views.open_to_any_page(view_class.as_view())
        mark_as_ours(view)
        return view

    metadata = for_programs(views.Metadata)
    well_known = ".well-known/oauth-authorization-server"
    rule = {"may_connect": may_connect}
    return [
        urls.path(well_known, metadata, name="oauth-server-metadata"),
        urls.path(f"{well_known}/<path:issuer_path>", metadata),
        urls.path(
            "oauth/authorize/",
            login_not_required(consent.Authorize.as_view()),
            rule,
            name="authorize",
        ),
        urls.path("oauth/token/", for_programs(views.Token), name="token"),
        urls.path("oauth/revoke_token/", for_programs(views.Revoke), name="revoke-token"),
        urls.path("oauth/register/", for_programs(views.Register), name="dcr-register"),
        urls.path(
            "oauth/register/<str:client_id>/",
            views.Registration.as_view(),
            name="dcr-register-management",
        ),
        urls.path("oauth/page.css", stylesheet, name="mcp-stylesheet"),
    ]
