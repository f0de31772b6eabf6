"""Who is calling, and what they may do."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from ..protocol.errors import ConfigurationError
from ..protocol.wire import encode

WILDCARD = "*"
NO_SCOPES: frozenset[str] = frozenset()

# RFC 6749's scope-token, which can stand in a challenge as it is.
_SCOPE = re.compile(r"[!#-\[\]-~]+")


@dataclass(frozen=True, init=False)
class Identity:
    """An authenticated caller. The scope `*` holds every other.

    `claims` carries a token's claims, and `user` any object of the application's.
    """

    id: str
    _: KW_ONLY
    label: str
    scopes: frozenset[str]
    claims: Mapping[str, Any] = field(repr=False, hash=False)
    user: Any = field(repr=False, compare=False)

    def __init__(
        self,
        id: str,
        *,
        label: str | None = None,
        scopes: Iterable[str] = (),
        claims: Mapping[str, Any] | None = None,
        user: Any = None,
    ) -> None:
        if isinstance(scopes, str):
            raise ConfigurationError(f"scopes must be a list or set, such as [{scopes!r}].")
        vars(self).update(
            id=str(id),
            label=label or str(id),
            scopes=frozenset(scopes),
            claims={} if claims is None else claims,
            user=user,
        )

    def has(self, *scopes: str) -> bool:
        """Whether the caller holds all of these scopes."""
        return WILDCARD in self.scopes or self.scopes.issuperset(scopes)


def missing_scopes(needed: frozenset[str], identity: Identity | None) -> frozenset[str]:
    if identity is None:
        return needed
    return NO_SCOPES if WILDCARD in identity.scopes else needed - identity.scopes


def caller_key(identity: Identity | None) -> str:
    """Names a caller for state and counters. Two issuers may use the same subject."""
    return "" if identity is None else encode([str(identity.claims.get("iss", "")), identity.id])


def scope_set(scopes: Iterable[str]) -> frozenset[str]:
    names = frozenset(scopes)
    if isinstance(scopes, str) or not all(type(n) is str and _SCOPE.fullmatch(n) for n in names):
        raise ConfigurationError(
            f"scopes must be a list of ASCII names without spaces or quotes, got {scopes!r}."
        )
    return names


class ScopeHierarchy:
    """Broad scopes that imply narrower ones, however many steps away."""

    def __init__(self, implied: Mapping[str, Iterable[str]]) -> None:
        self._direct = {broad: scope_set(narrow) for broad, narrow in implied.items()}

    def expand(self, identity: Identity) -> Identity:
        held = identity.scopes
        while (
            more := NO_SCOPES.union(*(self._direct[s] for s in held & self._direct.keys())) - held
        ):
            held |= more
        return identity if held is identity.scopes else replace(identity, scopes=held)
