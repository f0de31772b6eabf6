"""Who may connect an assistant: the site's `may_connect`, and django-otp's second factor.

The rule is asked when a user connects, and again later, when there is no browser and no session.
A rule such as `lambda user: user.is_verified()` must then get the answer that it got at first. So a
token or a grant keeps what its session was verified with.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from django import urls
from django.apps import apps
from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.utils.functional import Promise

from .... import ConfigurationError
from ..routes import all_routes

Rule = Callable[[Any], object]

# In place of a device, for a token that somebody with the server's shell has made.
VOUCHED_FOR = "command"


def check_rule(may_connect: object) -> None:
    if may_connect is not None and not callable(may_connect):
        raise ConfigurationError("may_connect must be a function from a user to True or False.")


def rules_for_oauth() -> tuple[Rule, ...]:
    return _rules_of("authorize")


def rules_for_personal_tokens() -> tuple[Rule, ...]:
    """Somebody whom OAuth turns away must not get in with a token of their own making."""
    return _rules_of("connect") or rules_for_oauth()


def _rules_of(view_name: str) -> tuple[Rule, ...]:
    if not getattr(settings, "ROOT_URLCONF", None):
        return ()
    return _rules_in(urls.get_resolver(), view_name)


@lru_cache(maxsize=8)  # Each call with a personal token asks. A new URLconf is a new resolver.
def _rules_in(resolver: urls.URLResolver, view_name: str) -> tuple[Rule, ...]:
    found = []
    for route in all_routes():
        rule = route.extra_arguments.get("may_connect")
        if route.pattern.name == view_name and rule is not None:
            found.append(rule)
    return tuple(found)


def why_turned_away(rules: Iterable[Rule], user: Any) -> str | None:
    """The reason to show, or `None` if the user may connect. Text is a reason, and never a yes."""
    for may_connect in rules:
        try:
            verdict = may_connect(user)
        except PermissionDenied as error:
            verdict = str(error)
        if not verdict or callable(verdict):  # A method that was not called would count as true.
            return "Your account is not allowed to. Ask an administrator."
        if isinstance(verdict, str | Promise):
            return str(verdict)
    return None


def lacks_second_factor(user: Any) -> bool:
    """Whether a session has given only its password, and its user has a device of django-otp's."""
    if not apps.is_installed("django_otp") or not hasattr(user, "otp_device"):
        return False  # Without its middleware, no session is ever verified.
    from django_otp import user_has_device

    return user.otp_device is None and bool(user_has_device(user))


def verified_with(user: Any) -> str:
    """The id of the device that a session's user has used. It is empty if there was none."""
    device = getattr(user, "otp_device", None)
    if device is None:
        return ""
    return str(device.persistent_id)


def verify_as_at_sign_in(user: Any, device_id: str) -> None:
    """Give a token's user the `is_verified` that django-otp's middleware gives a session's."""
    if apps.is_installed("django_otp") and not hasattr(user, "is_verified"):
        user.is_verified = lambda: bool(device_id)
