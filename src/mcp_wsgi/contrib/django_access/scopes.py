"""The scopes that a personal token may have."""

from collections.abc import Iterable

from django.apps import apps

from ...access import STANDARD_SCOPES, WILDCARD
from ..django.callers.identities import permissions_among
from ..django.callers.scopes import scopes_that_servers_name, with_standard_scopes


def offered_scopes() -> dict[str, str]:
    """Those that any user could give a token, each with its words."""
    return with_standard_scopes(_own_scopes(), candidates=STANDARD_SCOPES)


def _own_scopes() -> dict[str, str]:
    if not apps.is_installed("oauth2_provider"):
        return {}
    from ..oauth_toolkit.scopes import own_scopes

    return own_scopes()


def every_scope() -> str:
    """All that a user could give a token of their own."""
    return " ".join([WILDCARD, *offered_scopes()])


def known_scopes() -> set[str]:
    """Besides the names of permissions."""
    return {WILDCARD, *STANDARD_SCOPES, *_own_scopes(), *scopes_that_servers_name()}


def unknown_among(scopes: Iterable[str]) -> list[str]:
    others = frozenset(scopes) - known_scopes()
    return sorted(others - permissions_among(others))
