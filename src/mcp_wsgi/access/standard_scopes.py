"""`read` and `write`: how far a token reaches among the targets that name no scope.

A user who lets an assistant in chooses whether it may only read. That bound belongs to the token,
and not to the server: a caller whom another authenticator has admitted is not asked for either
scope. So an authenticator that wants it says so in a claim, which is stored with a task like any
other. The claim can only take something away, so it does not matter who else could set it.

    the token has      its reach    it may use, of the targets that name no scope
    `write` or `*`     "write"      all
    `read`             "read"       read-only tools, resources and prompts
    neither            "nothing"    none
"""

from collections.abc import Collection

from .identity import NO_SCOPES, WILDCARD, Identity

READ = "read"
WRITE = "write"
STANDARD_SCOPES = (READ, WRITE)
REACH = "mcp_wsgi_reach"

_NOTHING = "nothing"
_FROM_NARROW_TO_WIDE = (_NOTHING, READ, WRITE)


def reach_of_token(scopes: Collection[str]) -> str:
    """The value of the claim `REACH` for a token with these scopes."""
    if WRITE in scopes or WILDCARD in scopes:
        return WRITE
    if READ in scopes:
        return READ
    return _NOTHING


def reach_of(caller: Identity | None) -> str:
    """A caller with no bound reaches as far as `write` does."""
    if caller is None:
        return WRITE
    reach = caller.claims.get(REACH, WRITE)
    if reach not in _FROM_NARROW_TO_WIDE:
        return _NOTHING
    return str(reach)


def narrower(one: str, other: str) -> str:
    return min(one, other, key=_FROM_NARROW_TO_WIDE.index)


def missing_standard_scope(needed: str | None, caller: Identity | None) -> frozenset[str]:
    """`needed` is `read`, `write`, or `None` for a target that every token may use."""
    if needed is None or narrower(needed, reach_of(caller)) == needed:
        return NO_SCOPES
    return frozenset([needed])
