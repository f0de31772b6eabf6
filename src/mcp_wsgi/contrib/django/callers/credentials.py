"""Keeps what a caller signed in with, for the permissions that read `request.auth`.

The object itself rides on the identity's claims, where it is neither stored nor printed. A task is
stored with only the claims, which hold enough to find that very object again and nothing secret. If
it cannot be found, the task does not run: a permission might read its absence as "unrestricted".
"""

from dataclasses import replace
from functools import cache
from typing import Any

from django.apps import apps
from django.db import models
from django.utils.module_loading import import_string

from .... import Identity, ToolError
from ....access import REACH, digest, narrower, reach_of, reach_of_token
from ....protocol import JSONObject

# Marks a caller that has no user, and for which a view expects the anonymous one.
ANONYMOUS = "django_anonymous"
# Marks one that a developer has named, on the command line or in the workbench. It has no token.
CHOSEN_BY_NAME = "django_chosen_by_name"
OAUTH_AUTHENTICATION = "oauth2_provider.contrib.rest_framework.OAuth2Authentication"
_CLAIM = "mcp_wsgi_credential"


class Claims(dict[str, Any]):
    """`checked_by` is the REST framework class that accepts `credential`, or its dotted name."""

    def __init__(self, checked_by: str | type | None, credential: Any) -> None:
        self.checked_by = checked_by
        self.credential = credential
        name = checked_by
        if isinstance(name, type):
            name = _dotted(name)
        super().__init__({_CLAIM: {"checked_by": name, **_trace_of(credential)}})

    def pose_as(self, dotted_name: str) -> None:
        """Have a view's permissions take the credential for one that this class has accepted."""
        self[_CLAIM]["poses_as"] = dotted_name


def _dotted(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def checked_by(identity: Identity) -> str | None:
    return _trace(identity).get("checked_by")


def has_trace(identity: Identity) -> bool:
    return bool(_trace(identity))


def class_that_checked(identity: Identity) -> Any:
    """`None` also for a class that cannot be found by its name, once a task has been stored."""
    if isinstance(identity.claims, Claims):
        given = identity.claims.checked_by
    else:
        given = checked_by(identity)
    if isinstance(given, str):
        return _imported(given)
    return given


@cache
def _imported(name: str) -> Any:
    if "<locals>" in name:
        return None
    return import_string(name)


def credential_of(identity: Identity) -> Any:
    if isinstance(identity.claims, Claims):
        return identity.claims.credential
    return None


def sign_in_of(identity: Identity) -> str | None:
    """Names all the OAuth tokens that follow one another, as the client refreshes its own."""
    if checked_by(identity) != OAUTH_AUTHENTICATION:
        return None
    family = getattr(getattr(credential_of(identity), "refresh_token", None), "token_family", None)
    return family and str(family)


def with_credential(identity: Identity, sign_in: str | None = None) -> Identity:
    """A task's caller, with what it signed in with loaded again. `sign_in` is from `sign_in_of`."""
    trace = _trace(identity)
    if not trace:
        return identity
    found = None
    if "payload" in trace:
        found = import_string(trace["class"])()
        found.payload = trace["payload"]
    elif "model" in trace:
        found = _row(trace, identity.user)
    if found is None and sign_in is not None:
        found = _successor(trace, sign_in)
        if found is not None:
            identity = _within_both(identity, found)
    if found is None and "none" not in trace:
        raise ToolError("The sign-in that started this task can no longer be checked.")
    claims = Claims(trace["checked_by"], found)
    claims.update(identity.claims)
    return replace(identity, claims=claims)


def _successor(trace: JSONObject, sign_in: str) -> Any:
    """A refresh deletes the access token. Its successor goes when the grant is revoked."""
    tokens = apps.get_model(trace["model"])._default_manager
    alive = tokens.filter(refresh_token__token_family=sign_in, refresh_token__revoked=None)
    return alive.order_by("expires").last()


def _within_both(identity: Identity, token: Any) -> Identity:
    """The caller with no more than it started with, and no more than its new token has."""
    held = identity.scopes.intersection(token.scope.split())
    token.scope = " ".join(sorted(held))  # For a view that asks the token. It is not saved.
    claims = dict(identity.claims)
    if REACH in claims:
        claims[REACH] = narrower(reach_of(identity), reach_of_token(held))
    return replace(identity, scopes=held, claims=claims)


def _row(trace: JSONObject, user: Any) -> Any:
    rows = apps.get_model(trace["model"])._default_manager
    if "key" in trace:
        return rows.filter(pk=trace["key"]).first()
    rows = rows.filter(**trace.get("links", {"user": user}))
    keys = list(rows.values_list("pk", flat=True))
    if "digest" in trace:
        keys = [key for key in keys if digest(str(key)) == trace["digest"]]
    # The first releases stored no digest. Their task can run only if there is no doubt.
    if len(keys) != 1:
        return None
    return rows.filter(pk=keys[0]).first()


def _trace(identity: Identity) -> JSONObject:
    if "iss" in identity.claims:  # An issuer's token could hold any claim, and this names classes.
        return {}
    return dict(identity.claims.get(_CLAIM, {}))


def _trace_of(credential: Any) -> JSONObject:
    """Enough to find the credential again.

    It is empty for an object of a kind that we do not know.
    """
    if credential is None:
        return {"none": True}
    if isinstance(credential, models.Model):
        return _trace_of_row(credential)
    if isinstance(getattr(credential, "payload", None), dict):  # One of Simple JWT's.
        return {"class": _dotted(type(credential)), "payload": credential.payload}
    return {}


def _trace_of_row(row: models.Model) -> JSONObject:
    if type(row.pk) is int:
        return {"model": row._meta.label, "key": row.pk}
    # Any other key may be the token itself. Its user and application narrow the search for it.
    links = {}
    for field in row._meta.concrete_fields:
        if field.is_relation:
            value = getattr(row, field.attname)
            if value not in (None, row.pk):
                links[field.attname] = str(value)
    return {"model": row._meta.label, "digest": digest(str(row.pk)), "links": links}


def as_caller(identity: Identity | None) -> Any:
    """An authentication object that gives a view this caller.

    It is of the class that did accept the caller, because permissions ask about that. Otherwise
    `IsAuthenticatedOrTokenHasScope` would take an OAuth token for a session, and check no scope.
    """
    kind = None
    if identity is not None:
        posing = _trace(identity).get("poses_as")
        kind = _imported(posing) if posing else class_that_checked(identity)
    stand_in = _stand_in_for(kind)()
    stand_in.identity = identity
    return stand_in


class _AsCaller:
    """Goes before the real class, and so answers in its place."""

    identity: Identity | None

    def authenticate(self, request: Any) -> tuple[Any, Any] | None:
        if self.identity is None:
            return None
        user = self.identity.user
        credential = credential_of(self.identity)
        if credential is not None and self.identity.claims.get(ANONYMOUS) is True:
            from django.contrib.auth.models import AnonymousUser

            return AnonymousUser(), credential
        if hasattr(user, "is_authenticated"):
            return user, credential
        if credential is not None:
            return None, credential
        return None

    def authenticate_header(self, request: Any) -> str:
        return "Bearer"


@cache
def _stand_in_for(kind: Any) -> Any:
    if kind is None:
        return _AsCaller
    return type("AsCaller", (_AsCaller, kind), {})
