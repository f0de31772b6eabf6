"""A new password ends a user's personal tokens and OAuth grants, as it ends their sessions.

Saving the user deletes them at once. A change that sends no signal, such as `update()`, is caught
when a token is next used, by its mark.
"""

from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.contrib.auth.hashers import get_hasher, identify_hasher
from django.db.models.signals import post_save, pre_save

from . import grants
from .marks import mark_of_hash, password_mark
from .models import OAuthGrant, PersonalToken

_EARLIER_HASH = "_mcp_wsgi_earlier_hash"


def watch() -> None:
    for kind in apps.get_models():
        # A proxy or a subclass sends the signals under its own name.
        if issubclass(kind, get_user_model()) and hasattr(kind, "password"):
            pre_save.connect(_before_saving, kind)
            post_save.connect(_after_saving, kind)


def _before_saving(sender: Any, instance: Any, using: str, update_fields: Any, **_: Any) -> None:
    if instance.pk is None or (update_fields is not None and "password" not in update_fields):
        return
    stored = sender._base_manager.using(using).filter(pk=instance.pk)
    setattr(instance, _EARLIER_HASH, stored.values_list("password", flat=True).first())


def _after_saving(instance: Any, update_fields: Any, **_: Any) -> None:
    earlier = vars(instance).pop(_EARLIER_HASH, None)
    if earlier is None or mark_of_hash(earlier) == password_mark(instance):
        return
    if _is_a_rehash(instance, earlier, update_fields):
        for kind in PersonalToken, OAuthGrant:
            marked = kind._default_manager.filter(
                user=instance.pk, password_mark=mark_of_hash(earlier)
            )
            marked.update(password_mark=password_mark(instance))
    else:
        PersonalToken.objects.filter(user=instance.pk).delete()
        grants.revoke_all_of(instance)


def _is_a_rehash(user: Any, earlier: str, update_fields: Any) -> bool:
    """At a sign-in, Django hashes the same password anew if its hasher has become stronger.

    It tells that from a change by `_password`, which `set_password` sets and it then clears.
    """
    if update_fields != {"password"} or getattr(user, "_password", None) is not None:
        return False
    try:
        used = identify_hasher(earlier)
    except ValueError:
        return False
    preferred = get_hasher()
    is_outdated = used.algorithm != preferred.algorithm or preferred.must_update(earlier)
    return is_outdated and bool(user.has_usable_password())
