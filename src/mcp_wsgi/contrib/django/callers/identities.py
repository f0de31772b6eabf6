"""Django's users as callers: their permissions, `request.user`, and finding one for a task."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import models
from django.http import HttpRequest

from .... import ConfigurationError, Identity
from ....access import NAMED_BY, WILDCARD
from ....foreign import inherits
from ....protocol import INVALID_REQUEST, JSONObject, ProtocolError, ToolError
from . import credentials
from .tenants import current_tenant

_COOKIE_USER = "_mcp_wsgi_cookie_user"
# Marks an identity whose id is a user's primary key, and whose scopes come from permissions.
_USER_CLAIM = "django_user"


def identity_for(user: Any, scopes: Iterable[str] | None = None) -> Identity | None:
    """Make an `Identity` for a Django user, or `None` for a missing, inactive or anonymous one.

    The user's permissions, such as `shop.change_product`, become the scopes. Pass a token's
    `scopes` to narrow them. If your user model has no permissions, those are the scopes.
    """
    if user is None or not user.is_active or not user.is_authenticated:
        return None
    wanted = None if scopes is None else Identity("", scopes=scopes).scopes
    held = _permissions(user)
    if not hasattr(user, "get_all_permissions") and not held:
        held = (wanted or frozenset()) - {WILDCARD}
    elif wanted is not None and WILDCARD not in wanted:
        held = wanted if WILDCARD in held else wanted & held
    key, label, claims = str(user.pk), user.get_username(), _claims_for(user)
    return Identity(
        key, label=label, scopes=held, claims=claims, user=user, tenant=current_tenant()
    )


class _LateIdentity(Identity):
    """Finding a user's permissions takes two queries, and most calls need no scope."""

    @cached_property
    def scopes(self) -> frozenset[str]:
        return _permissions(self.user)


def late_identity_for(user: Any, claims: dict[str, Any]) -> Identity | None:
    """`identity_for`, with more claims, and scopes that are looked up when they are first read."""
    if user is None or not user.is_active or not user.is_authenticated:
        return None
    key = str(user.pk)
    claims.update(_claims_for(user))
    identity = _LateIdentity(
        key, label=user.get_username(), claims=claims, user=user, tenant=current_tenant()
    )
    del vars(identity)["scopes"]
    return identity


def identity_with_token(user: Any, scopes: set[str], claims: dict[str, Any]) -> Identity:
    """Users choose their own tokens' scopes, so one that names a permission must not grant it.

    `*` stands for all of the user's permissions.
    """
    if WILDCARD in scopes or any("." in each for each in scopes):
        held, named = _permissions(user), frozenset(scopes - {WILDCARD})
        lacking = set() if WILDCARD in held or named <= held else _real_permissions(named - held)
        scopes = {*named - lacking, *(held if WILDCARD in scopes else ())}
    claims[_USER_CLAIM] = str(user.pk)
    return Identity(user.pk, label=user.get_username(), scopes=scopes, claims=claims, user=user)


def _claims_for(user: Any) -> JSONObject:
    """A user of another kind, such as Simple JWT's stateless one, may have a local user's key."""
    return {_USER_CLAIM: str(user.pk)} if _is_local(user) else {NAMED_BY: user.__class__.__name__}


def _is_local(user: Any) -> bool:
    if isinstance(user, models.Model) and user._meta.label == settings.AUTH_USER_MODEL:
        return True
    if not apps.is_installed("django.contrib.auth"):
        return False
    from django.contrib.auth import get_user_model

    return isinstance(user, get_user_model())


def _permissions(user: Any) -> frozenset[str]:
    if getattr(user, "is_superuser", False):
        return frozenset({WILDCARD})
    return frozenset(user.get_all_permissions() if hasattr(user, "get_all_permissions") else ())


def has_perms(*names: str) -> Callable[[Identity], bool]:
    """For `when=`: whether the caller's `user` has all of these Django permissions."""
    if not names or not all(isinstance(name, str) and name for name in names):
        raise ConfigurationError('has_perms takes names, as in has_perms("shop.change_product").')

    def predicate(identity: Identity) -> bool:
        return hasattr(identity.user, "has_perms") and bool(identity.user.has_perms(names))

    return predicate


def set_user(request: HttpRequest, user: Any) -> None:
    """Make `request.user` and `request.auser()` give this user. The session is not touched."""
    if not hasattr(user, "is_authenticated"):
        if "user" not in vars(request):  # Without Django's middleware there is nobody to hide.
            return
        if apps.is_installed("django.contrib.auth"):
            from django.contrib.auth.models import AnonymousUser

            user = AnonymousUser()

    async def auser() -> Any:
        return user

    # The last two are where the middleware's own `get_user` keeps what it has found.
    vars(request).update(user=user, auser=auser, _cached_user=user, _acached_user=user)


def note_cookie(request: HttpRequest) -> None:
    """Remember whose session earlier middleware has read. Django's own makes no use of it."""
    session = getattr(request, "session", None)
    if session is None or not session.accessed or not session.session_key or not session.keys():
        return
    if not all(name.startswith("django.") for name in settings.MIDDLEWARE):
        from django.contrib.auth import SESSION_KEY

        vars(request)[_COOKIE_USER] = session.get(SESSION_KEY)


@contextmanager
def without_the_session(request: HttpRequest) -> Iterator[None]:
    """A handler gets an empty session, and so does whatever middleware has left to read later."""
    session = getattr(request, "session", None)
    if session is not None and session.session_key:
        request.session = type(session)()
    try:
        yield
    finally:
        if session is not None:
            # A client would send a new cookie back, and then be refused for it.
            request.session, session.modified = session, False


def refuse_anothers_cookie(request: HttpRequest, identity: Identity | None) -> None:
    """That middleware may have chosen a team or a database by it, and the tool would run there."""
    if _COOKIE_USER in vars(request):
        user = identity and identity.user
        if vars(request)[_COOKIE_USER] != (str(user.pk) if user and _is_local(user) else ""):
            message = "The request has another user's cookie beside its token. Send no cookie."
            raise ProtocolError(INVALID_REQUEST, message)


def how_to_find(identity: Identity | None) -> JSONObject:
    """What to store with a task, so that `find_again` gives it the same user."""
    user = identity and identity.user
    if isinstance(user, models.Model):
        model = user._meta.label
        is_usual = model == getattr(settings, "AUTH_USER_MODEL", None)
        return {"user": str(user.pk)} | ({} if is_usual else {"model": model})
    is_flask_logins = hasattr(user, "get_id")
    if (
        identity
        and hasattr(user, "is_authenticated")
        and not is_flask_logins
        and not _makes_users(identity)
    ):
        raise ToolError("This caller cannot start a task, because its user cannot be loaded again.")
    return {}


def _makes_users(identity: Identity) -> Any:
    """The authentication class that admitted the caller, if it makes a user from a token alone."""
    kind = credentials.class_that_checked(identity)
    return kind if inherits(kind, ("rest_framework_simplejwt",), "JWTAuthentication") else None


def find_again(identity: Identity, carried: JSONObject) -> Identity | None:
    """A task runs later, by when its user may have been deactivated or have lost permissions."""
    has_permissions = (
        identity.claims.get(_USER_CLAIM) == identity.id and "iss" not in identity.claims
    )
    # The first release stored no key. It had no authentication classes either.
    is_first_format = has_permissions and not credentials.has_trace(identity)
    key = carried.get("user", identity.id if is_first_format else None)
    if key is None:
        identity = credentials.with_credential(identity)
        if (kind := _makes_users(identity)) is None:
            return identity
        return replace(identity, user=kind().get_user(credentials.credential_of(identity)))
    model = apps.get_model(carried.get("model") or settings.AUTH_USER_MODEL)
    user = model._default_manager.filter(pk=key).first()
    if user is None or not getattr(user, "is_active", True):
        return None
    scopes = identity.scopes
    if has_permissions and WILDCARD not in (held := _permissions(user)):
        scopes = held if WILDCARD in scopes else scopes - _real_permissions(scopes - held)
    return credentials.with_credential(replace(identity, scopes=scopes, user=user))


def _real_permissions(scopes: frozenset[str]) -> set[str]:
    """Other scopes, such as `reports:read`, came from the token, and no user can lose those."""
    from django.contrib.auth.models import Permission

    codenames = [scope.partition(".")[2] for scope in scopes]
    rows = Permission.objects.filter(codename__in=codenames)
    return {".".join(row) for row in rows.values_list("content_type__app_label", "codename")}
