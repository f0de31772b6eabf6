"""A task's caller and its surroundings: what is stored with the task, and how they are found again.

A task runs later, perhaps on another machine. By then its user may have been deactivated or have
lost a permission, and its token may have been revoked.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from datetime import timezone as fixed_zone
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import models
from django.utils import timezone, translation

from .... import Identity
from ....foreign import inherits
from ....forwarding import at_host, task_origin
from ....protocol import JSONObject, ToolError
from . import credentials
from .identities import USER_CLAIM, scopes_of


def how_to_find(caller: Identity | None) -> JSONObject:
    """What to store with a task, so that `find_again` gives it the same user."""
    if caller is None:
        return {}
    user = caller.user
    if isinstance(user, models.Model):
        found = {"user": str(user.pk)}
        if user._meta.label != getattr(settings, "AUTH_USER_MODEL", None):
            found["model"] = user._meta.label
        if sign_in := credentials.sign_in_of(caller):
            found["sign_in"] = sign_in
        return found
    is_djangos = hasattr(user, "is_authenticated") and not hasattr(user, "get_id")
    if is_djangos and _class_that_makes_users(caller) is None:
        raise ToolError("This caller cannot start a task, because its user cannot be loaded again.")
    return {}


def find_again(stored: Identity, carried: JSONObject) -> Identity | None:
    """The caller with its user and its token, or `None` if the user is gone or inactive."""
    claims = stored.claims
    has_permissions = claims.get(USER_CLAIM) == stored.id and "iss" not in claims
    key = carried.get("user")
    if key is None and has_permissions and not credentials.has_trace(stored):
        key = stored.id  # The first release stored no key. It had no authentication classes either.
    if key is None:
        return _with_user_from_token(credentials.with_credential(stored))
    model = apps.get_model(carried.get("model") or settings.AUTH_USER_MODEL)
    user = model._default_manager.filter(pk=key).first()
    if user is None or not getattr(user, "is_active", True):
        return None
    scopes = stored.scopes
    if has_permissions:
        scopes = scopes_of(user, scopes, keeps_other_scopes=True)
    caller = replace(stored, scopes=scopes, user=user)
    return credentials.with_credential(caller, carried.get("sign_in"))


def _with_user_from_token(caller: Identity) -> Identity:
    kind = _class_that_makes_users(caller)
    if kind is None:
        return caller
    return replace(caller, user=kind().get_user(credentials.credential_of(caller)))


def _class_that_makes_users(caller: Identity) -> Any:
    """The authentication class that admitted the caller, if it makes a user from a token alone."""
    kind = credentials.class_that_checked(caller)
    if inherits(kind, ("rest_framework_simplejwt",), "JWTAuthentication"):
        return kind
    return None


def locale() -> JSONObject:
    """The language and time zone that middleware has activated, unless they are the usual.

    A zone is its name, such as `Asia/Tokyo`, or else its offset in seconds.
    """
    found: JSONObject = {}
    language = translation.get_language()
    if language not in (None, settings.LANGUAGE_CODE):
        found["language"] = language
    zone = timezone.get_current_timezone()
    if zone != timezone.get_default_timezone():
        offset = datetime.now(zone).utcoffset() or timedelta()
        found["zone"] = getattr(zone, "key", None) or offset.total_seconds()
    return found


@contextmanager
def as_in_the_request(carried: JSONObject) -> Iterator[None]:
    """So that a task has the words, the times and the links that its request would have had."""
    zone = carried.get("zone")
    if isinstance(zone, int | float):
        zone = fixed_zone(timedelta(seconds=zone))
    with ExitStack() as stack:
        stack.enter_context(translation.override(carried.get("language", settings.LANGUAGE_CODE)))
        stack.enter_context(timezone.override(zone))
        if "origin" in carried and not task_origin.get():
            # Release 0.2.0 stored it here, as `https://host`, for a tool that is no API's.
            scheme, _, host = carried["origin"].partition("://")
            stack.callback(task_origin.reset, task_origin.set(at_host(host, scheme)))
        yield
