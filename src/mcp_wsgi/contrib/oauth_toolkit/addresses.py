"""Which endpoint a client's `resource` means, and at which address this site is the issuer.

A token works only at the endpoint that it names. So one for any other address is useless to an
assistant, and worse: the toolkit accepts a token for `https://site/` at every URL of the site, the
REST API included. No such token is given.
"""

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from django.http import HttpRequest
from oauth2_provider.settings import oauth2_settings

from ..django.routes import endpoints
from .tokens import guarded_resources

WELL_KNOWN = "/.well-known/oauth-authorization-server"

_DEFAULT_PORTS = {"http": 80, "https": 443}


class UnknownResource(Exception):
    """Its text says what the client should have sent."""


def resources_meant_by(asked: Iterable[str]) -> list[str]:
    """The endpoints, as their authenticators spell them. To name none means the only one."""
    named = [each for each in asked if each]
    if named:
        return list(dict.fromkeys(map(_resource_meant_by, named)))
    candidates = _served_here()
    if len(candidates) != 1:
        raise _unknown()
    return candidates


def _resource_meant_by(url: str) -> str:
    """`https://Site:443/mcp/` is `https://site/mcp`. So is `https://site/`, if no other is."""
    wanted = _comparable(url)
    for resource in guarded_resources():
        if _comparable(resource) == wanted:
            return resource
    below = [each for each in _served_here() if _comparable(each).startswith(wanted)]
    if len(below) != 1:
        raise _unknown()
    return below[0]


def _served_here() -> list[str]:
    """Those that the URLconf advertises. If it has none, they may be mounted beside Django."""
    advertised = {_comparable(app.oauth.resource or "") for app in endpoints() if app.oauth}
    guarded = {_comparable(each): each for each in guarded_resources()}
    routed = [resource for key, resource in guarded.items() if key in advertised]
    return routed or list(guarded.values())


def _unknown() -> UnknownResource:
    listed = " or ".join(_served_here()) or "an MCP endpoint of this site, and it has none"
    return UnknownResource(f"resource must be {listed}.")


def _comparable(url: str) -> str:
    """It ends in a slash, so that `/mcp` is no prefix of `/mcp2`."""
    try:
        parts = urlsplit(url)
        port = parts.port or _DEFAULT_PORTS.get(parts.scheme)
    except ValueError:
        return "not a URL"
    return f"{parts.scheme}://{parts.hostname}:{port}{parts.path.rstrip('/')}/"


def issuer(request: HttpRequest) -> str:
    """As the endpoints advertise it. Behind a proxy, the request may not know its own scheme."""
    if not oauth2_settings.OIDC_ISS_ENDPOINT:
        host = _host_of(f"//{request.get_host()}")
        advertised = _advertised_issuers()
        for each in advertised:
            if _host_of(each) == host:
                return each
        if len(advertised) == 1:
            return advertised[0]
    return str(oauth2_settings.oauth2_authorization_server_issuer(request))


def _advertised_issuers() -> list[str]:
    """Those on an endpoint's own host. Any other is somebody else."""
    found = []
    for app in endpoints():
        about: Any = app.oauth
        for each in about.authorization_servers if about else ():
            if urlsplit(each).netloc == urlsplit(about.resource or "").netloc:
                found.append(each.rstrip("/"))
    return list(dict.fromkeys(found))


def _host_of(url: str) -> str | None:
    return urlsplit(url).hostname


def at_the_issuer(request: HttpRequest, url: str) -> str:
    """One of the toolkit's own URLs, with the issuer's scheme and host."""
    ours = urlsplit(issuer(request))
    return urlsplit(url)._replace(scheme=ours.scheme, netloc=ours.netloc).geturl()
