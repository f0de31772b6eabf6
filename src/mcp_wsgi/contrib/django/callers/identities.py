"""Django's users as callers: one `Identity` from a user, and from the scopes of their token.

A token can only narrow what its user may do. A scope that names a Django permission, such as
`shop.change_product`, counts while the user has that permission, and `*` stands for all that the
user has. `scopes_of` is that rule, for every kind of token and for a task that runs later.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import models

from .... import ConfigurationError, Identity
from ....access import NAMED_BY, WILDCARD
from .tenants import current_tenant

# Marks an identity whose id is a user's primary key, and whose scopes come from permissions.
USER_CLAIM = "django_user"


def identity_for(user: Any, scopes: Iterable[str] | None = None) -> Identity | None:
    """Make an `Identity` for a Django user, or `None` for a missing, inactive or anonymous one.

    The user's permissions, such as `shop.change_product`, become the scopes. Pass a token's
    `scopes` to narrow them. If your user model has no `PermissionsMixin`, those are the scopes,
    less any permission that its `has_perm` denies.
    """
    if scopes is None:
        scopes = [WILDCARD]
    late = identity_of(user, scopes, claims={}, keeps_other_scopes=False)
    if late is None:
        return None
    return late.settled()


class LateIdentity(Identity):
    """Finding a user's permissions takes two queries, and most calls need no scope."""

    def look_up_scopes_with(self, find: Callable[[], frozenset[str]]) -> None:
        # An `Identity` is frozen, which leaves only its `__dict__` to write to.
        self.__dict__["given_scopes"] = self.__dict__.pop("scopes")
        self.__dict__["find_scopes"] = find

    @cached_property
    def scopes(self) -> frozenset[str]:
        found: frozenset[str] = self.__dict__["find_scopes"]()
        return found

    def scopes_as_given(self) -> frozenset[str]:
        given: frozenset[str] | None = self.__dict__.get("given_scopes")
        return self.scopes if given is None else given

    def settled(self) -> Identity:
        """The same caller, with its scopes looked up now."""
        if not lists_its_permissions(self.user):
            # `*` becomes no scope for such a user, so only the scopes as given tell a whole user
            # from a token that allows nothing.
            return self
        return Identity(
            self.id,
            label=self.label,
            scopes=self.scopes,
            claims=self.claims,
            user=self.user,
            tenant=self.tenant,
        )


def identity_of(
    user: Any, token_scopes: Iterable[str], claims: dict[str, Any], *, keeps_other_scopes: bool
) -> LateIdentity | None:
    """The one builder of a Django user's identity. It adds its own claims to `claims`."""
    if user is None or not user.is_active or not user.is_authenticated:
        return None
    if is_local(user):
        claims[USER_CLAIM] = str(user.pk)
    else:  # A user of another kind, such as Simple JWT's stateless one, may have a local one's key.
        claims[NAMED_BY] = user.__class__.__name__
    identity = LateIdentity(
        str(user.pk),
        label=user.get_username(),
        scopes=token_scopes,
        claims=claims,
        user=user,
        tenant=current_tenant(),
    )
    asked = identity.scopes
    identity.look_up_scopes_with(lambda: scopes_of(user, asked, keeps_other_scopes))
    return identity


def scopes_of(user: Any, token_scopes: frozenset[str], keeps_other_scopes: bool) -> frozenset[str]:
    """What a token with these scopes lets its holder do as this user.

    `keeps_other_scopes` is about a name such as `reports:read`, which is no permission. It counts
    where the site has chosen which of those a token may have, as for OAuth and personal tokens.
    `identity_for` cannot know who chose them, and so it only narrows.
    """
    if getattr(user, "is_superuser", False):
        return token_scopes
    named = token_scopes - {WILDCARD}
    if not lists_its_permissions(user):
        return named - _permissions_denied(user, named)
    may_name_permissions = WILDCARD in token_scopes or any("." in name for name in named)
    if keeps_other_scopes and not may_name_permissions:
        return named
    held = frozenset(user.get_all_permissions())
    counted = held if WILDCARD in token_scopes else named & held
    if not keeps_other_scopes:
        return counted
    others = named - held
    return counted | (others - permissions_among(others))


def lists_its_permissions(user: Any) -> bool:
    """A user model without `PermissionsMixin` does not. At most it answers `has_perm`."""
    return hasattr(user, "get_all_permissions")


def _permissions_denied(user: Any, scopes: frozenset[str]) -> set[str]:
    if not hasattr(user, "has_perm") or not apps.is_installed("django.contrib.auth"):
        return set()
    return {name for name in permissions_among(scopes) if not user.has_perm(name)}


def permissions_among(scopes: frozenset[str]) -> set[str]:
    """Those that name a permission of this site. A scope such as `reports.read` need not."""
    codenames = [scope.partition(".")[2] for scope in scopes if "." in scope]
    if not codenames:
        return set()
    rows = apps.get_model("auth", "Permission").objects.filter(codename__in=codenames)
    pairs = rows.values_list("content_type__app_label", "codename")
    return {f"{app}.{codename}" for app, codename in pairs}


def is_local(user: Any) -> bool:
    """Whether this is a row of the site's own user model."""
    if isinstance(user, models.Model) and user._meta.label == settings.AUTH_USER_MODEL:
        return True
    if not apps.is_installed("django.contrib.auth"):
        return False
    return isinstance(user, apps.get_model(settings.AUTH_USER_MODEL))


def has_perms(*names: str) -> Callable[[Identity], bool]:
    """For `when=`: whether the caller's `user` has all of these Django permissions."""
    if not names or not all(isinstance(name, str) and name for name in names):
        raise ConfigurationError('has_perms takes names, as in has_perms("shop.change_product").')

    def predicate(identity: Identity) -> bool:
        user = identity.user
        if hasattr(user, "has_perms"):
            return bool(user.has_perms(names))
        return hasattr(user, "has_perm") and all(user.has_perm(name) for name in names)

    return predicate
