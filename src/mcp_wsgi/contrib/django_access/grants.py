"""What users have granted through django-oauth-toolkit, if the site has it, and how that ends."""

from typing import Any, NamedTuple

from django.apps import apps
from django.db import router, transaction
from django.utils import timezone

from ...access import WILDCARD
from ..django.endpoint.pages import client_name


class Grant(NamedTuple):
    """All that one user has given one application."""

    user: Any
    application: Any
    scopes: str

    @property
    def client(self) -> str:
        return client_name(self.application)


def offered_scopes() -> dict[str, str]:
    """Those that any user could give an OAuth client, each with its words."""
    if not apps.is_installed("oauth2_provider"):
        return {}
    from oauth2_provider.scopes import get_scopes_backend

    backend = get_scopes_backend()
    return {name: backend.get_all_scopes()[name] for name in backend.get_available_scopes()}


def every_scope() -> str:
    """All that a user could give a token of their own."""
    return " ".join([WILDCARD, *offered_scopes()])


def grants(**wanted: Any) -> list[Grant]:
    """Those that have a token which still works, or which can be refreshed."""
    if not apps.is_installed("oauth2_provider"):
        return []
    from oauth2_provider import models

    found: dict[tuple[Any, Any], set[str]] = {}
    wanted |= {"user__isnull": False, "application__isnull": False}
    live = models.get_access_token_model().objects.filter(expires__gt=timezone.now(), **wanted)
    for each in live.select_related("user", "application"):
        found.setdefault((each.user, each.application), set()).update(each.scope.split())
    renewable = models.get_refresh_token_model().objects.filter(revoked=None, **wanted)
    for each in renewable.select_related("user", "application", "access_token"):
        scopes = each.access_token.scope.split() if each.access_token else ()
        found.setdefault((each.user, each.application), set()).update(scopes)
    return [Grant(*key, " ".join(sorted(scopes))) for key, scopes in found.items()]


def revoke(grant: Grant) -> None:
    """Its codes and refresh tokens go too, or the client would simply get another token."""
    from oauth2_provider import models

    kinds = (
        models.get_grant_model(),
        models.get_refresh_token_model(),
        models.get_access_token_model(),
    )
    with transaction.atomic(router.db_for_write(kinds[0])):
        for kind in kinds:
            kind.objects.filter(user=grant.user, application=grant.application).delete()
