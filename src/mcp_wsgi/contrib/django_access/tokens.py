"""Personal tokens: making one, and finding its user."""

import secrets
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.apps import apps
from django.utils import timezone

from ... import ConfigurationError, Identity
from ...access import fingerprint, scope_set
from ..django.callers.credentials import Claims
from ..django.callers.identities import identity_of

# It names the format, and lets a scanner for secrets recognise one.
_PREFIX = "mcp1_"


def model(name: str) -> Any:
    """Late, because this package is imported before Django has loaded its models."""
    if not apps.is_installed(__package__):
        raise ConfigurationError(f'Add "{__package__}" to INSTALLED_APPS, and migrate.')
    return apps.get_model("mcp_access", name)


def issue(row: Any) -> str:
    """Save a new `PersonalToken`, and return its text. That cannot be had again."""
    token = _PREFIX + secrets.token_hex(24)
    row.scopes = " ".join(sorted(scope_set(row.scopes.replace(",", " ").split())))
    row.digest = fingerprint(token).hex()
    row.save()
    return token


def authenticator() -> Callable[[str], Identity | None]:
    """An authenticator for the unexpired personal tokens of active users.

    A token's scopes are the caller's. One that names a Django permission counts only while the user
    has that permission. To take OAuth's tokens as well, put both authenticators in `RequireAny`.
    """
    return _owner_of


def _owner_of(token: str) -> Identity | None:
    if not token.startswith(_PREFIX):
        return None
    rows, now = model("PersonalToken").objects, timezone.now()
    row = (
        rows.filter(digest=fingerprint(token).hex(), expires__gt=now).select_related("user").first()
    )
    if row is None or not row.user.is_active:
        return None
    if row.last_used is None or row.last_used < now - timedelta(minutes=1):
        rows.filter(pk=row.pk).update(last_used=now)
    return identity_of(row.user, row.scopes.split(), Claims(None, row), keeps_other_scopes=True)
