"""Who is calling, and which scopes they hold.

An anonymous caller is `None` everywhere in the engine, and holds no scope.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from ..protocol import ConfigurationError

WILDCARD = "*"
# A claim of our own: which other claim gave the id, since a username may equal a client's id.
NAMED_BY = "mcp_wsgi_named_by"
NO_SCOPES: frozenset[str] = frozenset()

# RFC 6749's scope-token, which can stand in a challenge as it is.
_SCOPE = re.compile(r"[!#-\[\]-~]+")
_compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@dataclass(frozen=True, init=False)
class Identity:
    """An authenticated caller. Your authenticator makes one, and handlers get it as `ctx.identity`.

    Args:
        id: Names the caller. It owns rate limits, questions and tasks, so it must be unique.
        label: A name for people to read. By default it is the id.
        scopes: What the caller may do. The scope `*` holds every other.
        claims: A token's claims, or any other JSON. They are stored with a task.
        user: Any object of yours, such as a Django user. It is not stored with a task.
        tenant: Part of who the caller is. Two tenants' users with the same id share nothing.
    """

    id: str
    _: KW_ONLY
    label: str
    scopes: frozenset[str]
    claims: Mapping[str, Any] = field(repr=False, hash=False)
    user: Any = field(repr=False, compare=False)
    tenant: str | None = field(repr=False)

    def __init__(
        self,
        id: str,
        *,
        label: str | None = None,
        scopes: Iterable[str] = (),
        claims: Mapping[str, Any] | None = None,
        user: Any = None,
        tenant: str | None = None,
    ) -> None:
        if id is None:  # An unsaved user's key, or a missing claim: all would be one caller.
            raise ConfigurationError("An Identity needs an id. For nobody, return None.")
        if isinstance(scopes, str):
            raise ConfigurationError(f"scopes must be a list or set, such as [{scopes!r}].")
        vars(self).update(
            id=str(id),
            label=label or str(id),
            scopes=frozenset(scopes),
            claims={} if claims is None else claims,
            user=user,
            tenant=None if tenant is None else str(tenant),
        )

    def scopes_as_given(self) -> frozenset[str]:
        """Internal: tells two of one caller's tokens apart, without looking anything up."""
        return self.scopes

    def has(self, *scopes: str) -> bool:
        """Whether the caller holds all of these scopes."""
        return WILDCARD in self.scopes or self.scopes.issuperset(scopes)


ANONYMOUS = Identity("anonymous")
"""Return this from an authenticator to admit a request without naming its caller."""


def in_tenant(identity: Identity, tenant: str | None) -> Identity | None:
    """The caller in the tenant that a request is for, unless it names a tenant of its own."""
    if identity is ANONYMOUS:
        return None
    is_settled = tenant is None or identity.tenant is not None
    return identity if is_settled else replace(identity, tenant=tenant)


def missing_scopes(needed: frozenset[str], identity: Identity | None) -> frozenset[str]:
    if identity is None or not needed:
        return needed
    return NO_SCOPES if WILDCARD in identity.scopes else needed - identity.scopes


def caller_key(identity: Identity | None, tenant: str | None = None) -> str:
    """Names a caller in stored keys, so its spelling must never change.

    The issuer is part of it, because two issuers may use the same subject. `tenant` tells apart
    the anonymous callers of two tenants.
    """
    if identity is None:
        return "" if tenant is None else json.dumps({"tenant": tenant})
    parts: list[Any] = [str(identity.claims.get("iss", "")), identity.id]
    if identity.tenant is not None:
        parts.append({"tenant": identity.tenant})
    if NAMED_BY in identity.claims:
        parts.append({"named_by": str(identity.claims[NAMED_BY])})
    return _compact_json(parts)


def scope_set(scopes: Iterable[str]) -> frozenset[str]:
    """Scopes from the configuration, checked so that they can be quoted in an HTTP header."""
    names = frozenset(scopes if isinstance(scopes, Iterable) else [scopes])
    if isinstance(scopes, str) or not all(type(n) is str and _SCOPE.fullmatch(n) for n in names):
        raise ConfigurationError(
            f"scopes must be a list of ASCII names without spaces or quotes, got {scopes!r}."
        )
    return names
