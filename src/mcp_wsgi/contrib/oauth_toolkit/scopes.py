"""The scopes that a user is offered, of those in the toolkit's settings."""

from collections.abc import Iterable
from typing import Any

from oauth2_provider.scopes import get_scopes_backend
from oauth2_provider.settings import oauth2_settings

from ...access import STANDARD_SCOPES
from ..django.callers.scopes import StandardWords, with_standard_scopes


def own_scopes(application: Any = None, request: Any = None) -> dict[str, str]:
    """Those that the site has listed itself, each with its words."""
    backend = get_scopes_backend()
    described = backend.get_all_scopes()
    own = {}
    for name in backend.get_available_scopes(application=application, request=request):
        if not isinstance(described[name], StandardWords):
            own[name] = described[name]
    return own


def offered_scopes(application: Any = None, request: Any = None) -> dict[str, str]:
    """Those that any user could give a client, each with its words."""
    configured = get_scopes_backend().get_all_scopes()
    return with_standard_scopes(own_scopes(application, request), candidates=configured)


def binds_tokens() -> bool:
    """Where the settings have neither `read` nor `write`, no token could hold one."""
    configured = get_scopes_backend().get_all_scopes()
    return any(name in configured for name in STANDARD_SCOPES)


def known_among(asked: Iterable[str], offered: Iterable[str]) -> list[str]:
    """Clients add scopes out of habit, such as `openid` and `offline_access`. They are ignored."""
    wanted = set(asked)
    return [name for name in offered if name in wanted]


def scopes_to_advertise() -> list[str]:
    """What clients are told to ask for. The user then unticks what they would rather not give.

    The URLconf is still being imported, so an API's tools are not known yet. It does no harm to ask
    for a standard scope that is not offered.
    """
    return list(oauth2_settings.SCOPES)
