"""`assistant_urls`: all that a site needs in its URLconf, in one call."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django import urls
from django.apps import apps
from django.conf import settings
from django.utils.text import slugify

from ... import ConfigurationError, ProtectedResource, RequireAny, Server, WSGIApp
from ...access import Signer
from ...auth.protected_resource import secure_url
from ..django import DatabaseTaskStore, approval_urls, mcp_urls
from ..django.callers.connecting import check_rule
from . import call_log, tokens

_APPS = ("mcp_wsgi.contrib.django", "mcp_wsgi.contrib.django_access")
_USUAL_PATH = "mcp"


def assistant_urls(
    server: Server,
    site_url: str,
    *,
    path: str = "mcp",
    may_connect: Callable[[Any], object] | None = None,
    **endpoint_options: Any,
) -> list[urls.URLPattern | urls.URLResolver]:
    """All the URL patterns that let your users connect an assistant. Add them to the root URLconf.

    They serve the endpoint, which takes personal tokens, and OAuth if django-oauth-toolkit is in
    `INSTALLED_APPS`. They also serve the page `connect/` and the approval page, and calls are
    logged. A server that has no `secret`, `approval_url` or `store` gets your `SECRET_KEY`, that
    page and your database.

    Args:
        site_url: The site's public address, such as `https://mysite.example`.
        path: Where the endpoint is, under that address.
        may_connect: A function of the user. It returns `True`, or else `False` or a reason to show.
        endpoint_options: Options of `WSGIApp`. An `authenticator` is tried after those above.
    """
    _check_arguments(server, site_url, may_connect)
    site_url = site_url.rstrip("/")
    path = path.strip("/")
    patterns: list[urls.URLPattern | urls.URLResolver] = []
    checks: list[Any] = [tokens.authenticator()]
    if apps.is_installed("oauth2_provider"):
        from ..oauth_toolkit import authenticator, provider, scopes

        resource = f"{site_url}/{path}".rstrip("/")
        checks.append(authenticator(resource=resource))
        about = ProtectedResource(resource, [site_url], scopes.scopes_to_advertise())
        endpoint_options.setdefault("oauth", about)
        routes = (provider.provider_patterns(may_connect), provider.NAMESPACE)
        patterns.append(urls.path("", _included(routes, path)))
    if endpoint_options.get("authenticator") is not None:
        checks.append(endpoint_options["authenticator"])
    endpoint_options["authenticator"] = RequireAny(*checks)

    approvals = _complete(server, site_url, path)
    endpoint = WSGIApp(server, **endpoint_options)
    call_log.record_calls_by_default(server)
    from . import urls as connect  # It loads models.

    pages = _included((connect.urlpatterns, connect.app_name), path)
    return [
        *mcp_urls(endpoint, path),
        *patterns,
        urls.path("connect/", pages, {"may_connect": may_connect}),
        *approvals,
    ]


def _check_arguments(server: object, site_url: str, may_connect: object) -> None:
    if not isinstance(server, Server):
        raise ConfigurationError(f"assistant_urls needs a Server, not a {type(server).__name__}.")
    if secure_url(site_url, "site_url").query:
        raise ConfigurationError("site_url must have no query, as in https://mysite.example.")
    check_rule(may_connect)
    missing = [f'"{app}"' for app in _APPS if not apps.is_installed(app)]
    if missing:
        raise ConfigurationError(f"Add {' and '.join(missing)} to INSTALLED_APPS, and migrate.")


def _included(routes: tuple[Any, str], path: str) -> Any:
    """A site with a second server includes these twice, and a namespace must be unique."""
    _, app_name = routes
    if path == _USUAL_PATH:
        return urls.include(routes)
    return urls.include(routes, namespace=f"{app_name}-{slugify(path)}")


def _complete(server: Server, site_url: str, path: str) -> list[urls.URLPattern]:
    """Give the server what it lacks. Returns the patterns of its approval page."""
    given = server.engine.settings
    given.stores.fall_back_on(DatabaseTaskStore())
    if given.site.signer is None:
        secrets = [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
        try:
            given.site.signer = Signer(secrets, server.name)
        except ConfigurationError as error:
            raise ConfigurationError(f"SECRET_KEY is too short to sign with. {error}") from None
    if given.site.approval_url is None:
        page = "approve" if path == _USUAL_PATH else f"{path}/approve".lstrip("/")
        given.site.approval_url = f"{site_url}/{page}/"
    script_name = urlsplit(site_url).path
    return approval_urls(server, urlsplit(given.site.approval_url).path.removeprefix(script_name))
