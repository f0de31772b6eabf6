"""`Server(implied_scopes=...)`."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from typing import Any, cast

from .identity import NO_SCOPES, Identity, scope_set
from .standard_scopes import REACH, READ, WRITE


class ScopeHierarchy:
    """Broad scopes that imply narrower ones, however many steps away."""

    def __init__(self, implied: Mapping[str, Iterable[str]]) -> None:
        self._direct = {broad: scope_set(narrow) for broad, narrow in implied.items()}

    def names(self) -> frozenset[str]:
        """Every scope that it knows of."""
        return frozenset(self._direct).union(*self._direct.values())

    def expand(self, identity: Identity) -> Identity:
        held = identity.scopes
        while newly_implied := self._implied_by(held) - held:
            held |= newly_implied
        if held is identity.scopes:
            return identity
        return replace(identity, scopes=held, claims=_with_reach(identity, held - identity.scopes))

    def _implied_by(self, held: frozenset[str]) -> frozenset[str]:
        return NO_SCOPES.union(*(self._direct[broad] for broad in held & self._direct.keys()))


def _with_reach(identity: Identity, implied: frozenset[str]) -> Mapping[str, Any]:
    """Its claims. A `read` or `write` that is implied counts like one that the token has."""
    if identity.claims.get(REACH, WRITE) == WRITE or implied.isdisjoint([READ, WRITE]):
        return identity.claims
    claims: Any = copy(identity.claims)
    claims[REACH] = WRITE if WRITE in implied else READ
    return cast(Mapping[str, Any], claims)
