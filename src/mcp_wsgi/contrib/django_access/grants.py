"""What users have allowed through django-oauth-toolkit, if the site has it, and how that ends.

The toolkit knows only tokens. A grant is all the tokens of one user and one client, and our row for
it holds what they lack: the name that the user consented to, the last use, and the password's mark.
The consent page writes that row. For tokens that came any other way, it is made when first needed.
"""

import time
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.apps import apps
from django.db import router, transaction
from django.db.models import Exists, Min, OuterRef, Q
from django.utils import timezone

from ..django.callers.connecting import verified_with
from .marks import password_mark
from .tables import model

_UNUSED_FOR = timedelta(days=30)
_MOST_FORGOTTEN_AT_ONCE = 500
_MOST_REMEMBERED = 10_000


def _toolkit() -> Any:
    from oauth2_provider import models

    return models


def _rows() -> Any:
    return model("OAuthGrant").objects


def _working_tokens() -> Any:
    """Users' access tokens that have not expired, or can still be refreshed."""
    from oauth2_provider.settings import oauth2_settings

    now = timezone.now()
    renewable = Q(refresh_token__isnull=False, refresh_token__revoked=None)
    lifetime = oauth2_settings.REFRESH_TOKEN_EXPIRE_SECONDS  # A number, a `timedelta` or `None`.
    if isinstance(lifetime, int | float):
        lifetime = timedelta(seconds=lifetime)
    if lifetime:
        renewable &= Q(expires__gt=now - lifetime)
    tokens = _toolkit().get_access_token_model().objects.filter(Q(expires__gt=now) | renewable)
    of_users = tokens.filter(user__isnull=False, application__isnull=False)
    return of_users.exclude(scope=oauth2_settings.DCR_REGISTRATION_SCOPE)


def _tokens_of(grant: Any) -> Any:
    return _working_tokens().filter(user=grant.user_id, application__client_id=grant.client_id)


def with_access(rows: Any) -> Any:
    """Narrows a queryset of grants to those that give access now."""
    own = _working_tokens().filter(
        user=OuterRef("user"), application__client_id=OuterRef("client_id")
    )
    return rows.filter(Exists(own))


def scopes_of(grant: Any) -> str:
    texts = _tokens_of(grant).values_list("scope", flat=True).distinct()
    return " ".join(sorted({name for text in texts for name in text.split()}))


def of_user(user: Any) -> list[Any]:
    """For the page. Each has its `scopes` and its `application`."""
    if not apps.is_installed("oauth2_provider"):
        return []
    add_missing_rows(user=user)
    found = list(with_access(_rows().filter(user=user)))
    applications = _toolkit().get_application_model().objects
    by_id = applications.in_bulk([each.client_id for each in found], field_name="client_id")
    for grant in found:
        grant.scopes = scopes_of(grant)
        grant.application = by_id.get(grant.client_id)
    return found


def add_missing_rows(**wanted: Any) -> None:
    """For the tokens of release 0.2.0, and those from the toolkit's own consent page."""
    known = _rows().filter(user=OuterRef("user"), client_id=OuterRef("application__client_id"))
    tokens = _working_tokens().filter(~Exists(known), **wanted).order_by()
    about = "user", "application__client_id", "application__name", "application__redirect_uris"
    rows = [
        model("OAuthGrant")(
            user_id=user, client_id=client_id, client_name=name, leads_to=places, connected=since
        )
        for user, client_id, name, places, since in tokens.values_list(*about).annotate(
            Min("created")
        )
    ]
    _rows().bulk_create(rows, batch_size=1000, ignore_conflicts=True)


def note_consent(user: Any, application: Any, shown_name: str, address: str) -> None:
    grant = in_force(user, application)  # That ends the tokens of an earlier password.
    told: dict[str, Any] = {
        "client_name": shown_name[:255],
        "leads_to": address,
        "password_mark": password_mark(user),
        "verified_with": verified_with(user),
    }
    if grant is None or not _tokens_of(grant).exists():
        told |= {"connected": timezone.now(), "last_used": None}
    _rows().filter(user=user, client_id=application.client_id).update(**told)


def in_force(user: Any, application: Any) -> Any:
    """The grant's row. If the password has changed since, it revokes the grant and gives `None`."""
    mark = password_mark(user)
    about = {"client_name": application.name, "leads_to": application.redirect_uris}
    grant, _ = _rows().get_or_create(user=user, client_id=application.client_id, defaults=about)
    if grant.password_mark == mark:
        return grant
    is_outdated = bool(grant.password_mark)
    if is_outdated:
        revoke([grant])
    _rows().filter(pk=grant.pk).update(password_mark=mark)
    return None if is_outdated else grant


# When this process last looked at the grant of an access token, under the user's password of then.
_last_noted: dict[tuple[Any, ...], float] = {}


def note_use(token: Any) -> bool:
    """Whether the token's grant stands. It costs two queries once a minute, and otherwise none.

    A revocation counts at once all the same, since it deletes the token. So does a new password,
    which makes another key.
    """
    key = token.token_checksum, token.created, password_mark(token.user)
    now = time.monotonic()
    if key in _last_noted and now < _last_noted[key] + 60:
        return True
    grant = in_force(token.user, token.application)
    if grant is None:
        return False
    _rows().filter(pk=grant.pk).update(last_used=timezone.now())
    if len(_last_noted) >= _MOST_REMEMBERED:
        _last_noted.clear()
    _last_noted[key] = now
    return True


def revoke(grants: Iterable[Any]) -> None:
    """Their codes and refresh tokens go too, or the client would simply get another token."""
    for grant in grants:
        _delete_tokens(user=grant.user_id, application__client_id=grant.client_id)


def _delete_tokens(**wanted: Any) -> None:
    toolkit = _toolkit()
    refresh_tokens = toolkit.get_refresh_token_model()
    with transaction.atomic(router.db_for_write(refresh_tokens)):
        # This waits for a refresh that is under way, whose new pair is then deleted with the rest.
        refresh_tokens.objects.filter(**wanted).update(updated=timezone.now())
        for kind in toolkit.get_grant_model(), refresh_tokens, toolkit.get_access_token_model():
            kind.objects.filter(**wanted).delete()


def revoke_all_of(user: Any) -> None:
    """Those of assistants. A site may also use the toolkit for an app of its own, which stays."""
    if not apps.is_installed("oauth2_provider"):
        return
    grants = _rows().filter(user=user.pk)
    client_ids = set(grants.exclude(password_mark="").values_list("client_id", flat=True))
    tokens = _toolkit().get_access_token_model().objects.filter(user=user.pk)
    for client_id, resources in tokens.values_list("application__client_id", "resource"):
        if resources:
            client_ids.add(client_id)
    for client_id in client_ids:
        _delete_tokens(user=user.pk, application__client_id=client_id)
    grants.update(password_mark="")


def forget_unused_clients() -> None:
    """Anyone may register a client. Delete those that no user has ever let in."""
    toolkit = _toolkit()
    applications = toolkit.get_application_model().objects
    unused = applications.filter(
        ~Exists(_rows().filter(client_id=OuterRef("client_id"))),
        ~Exists(toolkit.get_refresh_token_model().objects.filter(application=OuterRef("pk"))),
        ~Exists(_working_tokens().filter(application=OuterRef("pk"))),
        registration_source__in=("dcr", "cimd"),
        created__lt=timezone.now() - _UNUSED_FOR,
    )
    keys = list(unused.values_list("pk", flat=True)[:_MOST_FORGOTTEN_AT_ONCE])
    if keys:
        applications.filter(pk__in=keys).delete()
