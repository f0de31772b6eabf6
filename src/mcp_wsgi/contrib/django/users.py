"""Django's users as callers: their permissions, `request.user`, and reading one for a task."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from django.apps import apps
from django.http import HttpRequest

from ... import ConfigurationError, Identity
from ...access import WILDCARD
from .tenants import current_tenant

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
    key, label = str(user.pk), user.get_username()
    claims = {_USER_CLAIM: key}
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
    key = claims[_USER_CLAIM] = str(user.pk)
    identity = _LateIdentity(
        key, label=user.get_username(), claims=claims, user=user, tenant=current_tenant()
    )
    del vars(identity)["scopes"]
    return identity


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
        from django.contrib.auth.models import AnonymousUser

        user = AnonymousUser()

    async def auser() -> Any:
        return user

    # The last two are where the middleware's own `get_user` keeps what it has found.
    vars(request).update(user=user, auser=auser, _cached_user=user, _acached_user=user)


def user_key(identity: Identity | None) -> str | None:
    """The primary key of the caller's `user`, if that is one of Django's."""
    if identity is None or not apps.is_installed("django.contrib.auth"):
        return None
    from django.contrib.auth import get_user_model

    return str(identity.user.pk) if isinstance(identity.user, get_user_model()) else None


def read_again(identity: Identity, key: str | None) -> Identity | None:
    """A task runs later, by when its user may have been deactivated or have lost permissions."""
    from django.contrib.auth import get_user_model

    has_permissions = (
        identity.claims.get(_USER_CLAIM) == identity.id and "iss" not in identity.claims
    )
    key = identity.id if has_permissions else key
    if key is None:
        return identity
    user = get_user_model()._default_manager.filter(pk=key).first()
    if user is None or not user.is_active:
        return None
    scopes, held = identity.scopes, _permissions(user)
    if has_permissions and WILDCARD not in held:
        scopes = held if WILDCARD in scopes else scopes - _real_permissions(scopes - held)
    return replace(identity, scopes=scopes, user=user)


def _real_permissions(scopes: frozenset[str]) -> set[str]:
    """Other scopes, such as `reports:read`, came from the token, and no user can lose those."""
    from django.contrib.auth.models import Permission

    codenames = [scope.partition(".")[2] for scope in scopes]
    rows = Permission.objects.filter(codename__in=codenames)
    return {".".join(row) for row in rows.values_list("content_type__app_label", "codename")}
