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
from ....access import digest
from ....protocol import JSONObject

# Marks a caller that has no user, and for which a view expects the anonymous one.
ANONYMOUS = "django_anonymous"
_CLAIM = "mcp_wsgi_credential"


class Claims(dict[str, Any]):
    """`checked_by` is the REST framework class that accepts `credential`, or its dotted name."""

    def __init__(self, checked_by: str | type | None, credential: Any) -> None:
        self.checked_by = checked_by
        name = dotted(checked_by) if isinstance(checked_by, type) else checked_by
        super().__init__({_CLAIM: {"checked_by": name, **_trace_of(credential)}})
        self.credential = credential


def dotted(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def checked_by(identity: Identity) -> str | None:
    return _trace(identity).get("checked_by")


def has_trace(identity: Identity) -> bool:
    return bool(_trace(identity))


def class_that_checked(identity: Identity) -> Any:
    """`None` also for a class that cannot be found by its name, once a task has been stored."""
    given = (
        identity.claims.checked_by if isinstance(identity.claims, Claims) else checked_by(identity)
    )
    return _imported(given) if isinstance(given, str) else given


@cache
def _imported(name: str) -> Any:
    return None if "<locals>" in name else import_string(name)


def credential_of(identity: Identity) -> Any:
    return identity.claims.credential if isinstance(identity.claims, Claims) else None


def with_credential(identity: Identity) -> Identity:
    """A task's caller, with what it signed in with loaded again."""
    trace, found = _trace(identity), None
    if not trace:
        return identity
    if "payload" in trace:
        found = import_string(trace["class"])()
        found.payload = trace["payload"]
    elif "model" in trace:
        found = _row(trace, identity.user)
    if found is None and "none" not in trace:
        raise ToolError("The sign-in that started this task can no longer be checked.")
    claims = Claims(trace["checked_by"], found)
    claims.update(identity.claims)
    return replace(identity, claims=claims)


def _row(trace: JSONObject, user: Any) -> Any:
    rows = apps.get_model(trace["model"])._default_manager
    if "key" in trace:
        return rows.filter(pk=trace["key"]).first()
    # The first releases stored no digest. Their task can run only if there is no doubt.
    rows = rows.filter(**trace.get("links", {"user": user}))
    keys = [
        k
        for k in rows.values_list("pk", flat=True)
        if trace.get("digest") in (None, digest(str(k)))
    ]
    return rows.filter(pk=keys[0]).first() if len(keys) == 1 else None


def _trace(identity: Identity) -> JSONObject:
    # An issuer's token could hold any claim, and this one names classes to import.
    return {} if "iss" in identity.claims else dict(identity.claims.get(_CLAIM, {}))


def _trace_of(credential: Any) -> JSONObject:
    if isinstance(credential, models.Model):
        options, key = credential._meta, credential.pk
        if type(key) is int:
            return {"model": options.label, "key": key}
        # Any other key may be the token itself. Its user and application narrow the search for it.
        related = [each.attname for each in options.concrete_fields if each.is_relation]
        values = {name: getattr(credential, name) for name in related}
        links = {name: str(value) for name, value in values.items() if value not in (None, key)}
        return {"model": options.label, "digest": digest(str(key)), "links": links}
    if isinstance(getattr(credential, "payload", None), dict):  # One of Simple JWT's.
        return {"class": dotted(type(credential)), "payload": credential.payload}
    return {"none": True} if credential is None else {}


def as_caller(identity: Identity | None) -> Any:
    """An authentication object that gives a view this caller.

    It is of the class that did accept the caller, because permissions ask about that. Otherwise
    `IsAuthenticatedOrTokenHasScope` would take an OAuth token for a session, and check no scope.
    """
    stand_in = _stand_in_for(identity and class_that_checked(identity))()
    stand_in.identity = identity
    return stand_in


class _AsCaller:
    """Goes before the real class, and so answers in its place."""

    identity: Identity | None

    def authenticate(self, request: Any) -> tuple[Any, Any] | None:
        if self.identity is None:
            return None
        user, credential = self.identity.user, credential_of(self.identity)
        if self.identity.claims.get(ANONYMOUS) is True and credential is not None:
            return import_string("django.contrib.auth.models.AnonymousUser")(), credential
        if not hasattr(user, "is_authenticated"):
            return None if credential is None else (None, credential)
        return user, credential

    def authenticate_header(self, request: Any) -> str:
        return "Bearer"


@cache
def _stand_in_for(kind: Any) -> Any:
    return _AsCaller if kind is None else type("AsCaller", (_AsCaller, kind), {})
