"""An authenticator from REST framework's authentication classes."""

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from django import urls
from django.db import models
from django.utils.functional import SimpleLazyObject
from rest_framework import exceptions
from rest_framework.request import Request
from rest_framework.settings import api_settings

from ... import AccessDenied, Authenticator, ConfigurationError, Identity
from ...access import NAMED_BY, WILDCARD, digest
from ...auth.authenticator import Environ
from ...foreign import inherits
from ..django.callers import credentials, requests
from ..django.callers.identities import identity_of
from ..django.door.api_views import put_token

_REFUSED = {
    "SessionAuthentication": (
        "MCP clients have no cookies, and the endpoint has no CSRF check, so another site could "
        "call it as any visitor who is signed in"
    ),
    "RemoteUserAuthentication": "a browser sends that sign-in by itself, even for another site",
    "BasicAuthentication": "MCP clients send a token, and never a password",
    "OAuth2Authentication": (
        "it would not limit the caller to the token's scopes. Use "
        "mcp_wsgi.contrib.oauth_toolkit.authenticator"
    ),
}


def authenticator(*authentication_classes: type) -> Authenticator:
    """An authenticator from REST framework's classes, such as `TokenAuthentication`.

    Clients send `Bearer`, whatever keyword a class expects. The caller's scopes are the user's
    permissions, as for `identity_for`. With no classes, it takes those of
    `DEFAULT_AUTHENTICATION_CLASSES` that read a token.
    """
    defaults: Any = api_settings.DEFAULT_AUTHENTICATION_CLASSES
    classes = authentication_classes or [kind for kind in defaults if not _why_refused(kind)]
    if not classes or not all(hasattr(kind, "authenticate_header") for kind in classes):
        raise ConfigurationError("authenticator needs a class such as TokenAuthentication.")
    for kind in classes:
        if reason := _why_refused(kind):
            raise ConfigurationError(f"{kind.__name__} cannot admit MCP callers: {reason}.")
    return _FromClasses(list(classes))


def _why_refused(kind: type) -> str | None:
    for name, reason in _REFUSED.items():
        if inherits(kind, ("rest_framework", "oauth2_provider"), name):
            return reason
    return None


class _FromClasses:
    """Tries each class in turn. One that rejects a token may just not be the one that issued it."""

    gives_only_permissions = True  # For `mcp-wsgi check`.

    def __init__(self, classes: list[Any]) -> None:
        self._classes = classes

    def authenticate(self, token: str | None, environ: Environ) -> Identity | None:
        for kind in self._classes:
            plain: Any = requests.derived(environ, "POST")
            plain.resolver_match = SimpleLazyObject(partial(_route, plain.path_info))
            request = Request(plain)
            if token is not None:
                put_token(request.META, kind, token, request)
            try:
                with _unrecorded():
                    found = kind().authenticate(request)
            except (exceptions.AuthenticationFailed, exceptions.NotAuthenticated):
                continue
            except exceptions.PermissionDenied:
                raise AccessDenied from None
            if found is not None:
                user, credential = found
                claims = credentials.Claims(kind, credential)
                caller = identity_of(user, [WILDCARD], claims, keeps_other_scopes=False)
                return caller or _token_alone(user, credential, claims)
        return None


def _route(path: str) -> urls.ResolverMatch:
    """A class may limit a token to some routes. The endpoint need not be in the URLconf."""
    try:
        return urls.resolve(path)
    except urls.Resolver404:
        return urls.ResolverMatch(_route, (), {})


def _token_alone(user: Any, token: Any, claims: credentials.Claims) -> Identity | None:
    """A team's or a device's key is a row that has no user. Permissions read `request.auth`."""
    if getattr(user, "is_authenticated", False) or not isinstance(token, models.Model):
        return None
    claims.update({NAMED_BY: token._meta.label, credentials.ANONYMOUS: user is not None})
    name = digest(str(token.pk))[:32]  # Its key may be the secret itself.
    return Identity(name, label=f"{token._meta.verbose_name} {name[:6]}", claims=claims)


def _unrecorded() -> AbstractContextManager[Any]:
    """Sentry attaches a request's queries to its crash, and this one's parameter is the token."""
    sentry = sys.modules.get("sentry_sdk")
    if sentry is None:
        return nullcontext()
    scope: AbstractContextManager[Any] = sentry.isolation_scope()
    return scope
