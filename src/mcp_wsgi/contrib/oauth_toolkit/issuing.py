"""Our rules for codes and tokens, around the site's own validator. The toolkit still issues them.

The hard part is a refresh token that is sent twice. Each may be used once, and a second use means
that it was stolen, so the toolkit ends the whole sign-in. But real clients do send one twice: two
calls find the access token expired at the same moment, or a reply is lost. The toolkit's own grace
period sends the first reply again, which needs tokens stored in clear, and we store digests.

So for a minute, a repeat gets a new pair of its own, in the same *family*, which is the toolkit's
name for all the tokens of one sign-in. Both holders can go on. A repeat needs a successor that is
still alive, so none follows a revocation. After the minute it is theft, and the family ends.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any

from django.db import router, transaction
from django.utils import timezone
from oauth2_provider.models import (
    get_access_token_model,
    get_grant_model,
    get_refresh_token_model,
)
from oauth2_provider.oauth2_validators import OAuth2Validator
from oauth2_provider.settings import oauth2_settings
from oauthlib.oauth2 import InvalidGrantError
from oauthlib.oauth2.rfc6749.errors import CustomOAuth2Error

from ...access import fingerprint
from ..django.callers.connecting import rules_for_oauth, verify_as_at_sign_in, why_turned_away
from .addresses import UnknownResource, resources_meant_by
from .scopes import known_among, offered_scopes
from .tokens import access_apps_grants

GRACE = timedelta(seconds=60)


class WithOurRules:
    """Goes before one of the toolkit's views."""

    @classmethod
    def get_oauthlib_core(cls: Any) -> Any:
        """The toolkit would keep it on the class, where a subclass finds its parent's."""
        return cls.get_oauthlib_backend_class()(cls.get_server())

    @classmethod
    def get_validator_class(cls) -> type:
        return _around(oauth2_settings.OAUTH2_VALIDATOR_CLASS)


@cache
def _around(validator: type) -> type:
    """Ours run first, and where they call `super()`, the site's own do."""
    return type(validator.__name__, (_Rules, validator), {})


class _Rules(OAuth2Validator):  # type: ignore[misc]
    """These are methods of oauthlib's validator, and `request` is oauthlib's."""

    def get_default_scopes(self, client_id: str, request: Any, *args: Any, **more: Any) -> Any:
        defaults = super().get_default_scopes(client_id, request, *args, **more)
        return known_among(defaults, offered_scopes(request.client, request))

    def validate_code(
        self, client_id: str, code: str, client: Any, request: Any, *args: Any, **more: Any
    ) -> bool:
        if not super().validate_code(client_id, code, client, request, *args, **more):
            return False
        return _may_go_on(request.user, client)

    def validate_refresh_token(
        self, refresh_token: str, client: Any, request: Any, *args: Any, **more: Any
    ) -> bool:
        with _locked(refresh_token) as row:
            successor = _successor_of(row)
            if successor is not None:
                is_valid = row.application_id == client.pk
                request.user = row.user
                # The toolkit reads the scopes and the resource from this.
                request.refresh_token_instance = successor
            else:
                is_valid = super().validate_refresh_token(
                    refresh_token, client, request, *args, **more
                )
        if not is_valid:
            return False
        if not _may_go_on(request.user, client):
            _end_family(request.refresh_token_instance)
            return False
        given = self.get_original_scopes(refresh_token, request)
        request.scope = _scope_of_a_refresh(request, given)
        return True

    def save_bearer_token(self, token: Any, request: Any, *args: Any, **more: Any) -> None:
        if request.grant_type != "refresh_token":
            code = get_grant_model().objects.filter(code=request.code).first()
            request.resource = _resources_for(request, code.resource if code else [])
            super().save_bearer_token(token, request, *args, **more)
            return
        request.resource = _resources_for(request, request.refresh_token_instance.resource)
        # Another request may have used the same token since this one was validated.
        with _locked(request.refresh_token) as row:
            if row is not None and row.revoked is None:
                row.resource = request.resource
                request.refresh_token_instance = row
                super().save_bearer_token(token, request, *args, **more)
            elif _successor_of(row) is not None:
                request.refresh_token_instance = None  # So the toolkit makes a pair, as for a code.
                super().save_bearer_token(token, request, *args, **more)
                _refresh_tokens(token["refresh_token"]).update(token_family=row.token_family)
            else:
                raise InvalidGrantError(request=request)

    def revoke_token(
        self, token: str, token_type_hint: Any, request: Any, *args: Any, **more: Any
    ) -> None:
        """A client that signs out ends its whole sign-in, with the pairs that repeats
        were given.
        """
        checksum = fingerprint(token).hex()
        rows = get_refresh_token_model().objects.filter(application=request.client)
        row = rows.filter(token_checksum=checksum).first()
        if row is None:
            row = rows.filter(access_token__token_checksum=checksum).first()
        super().revoke_token(token, token_type_hint, request, *args, **more)
        if row is not None:
            _end_family(row)


def _refresh_tokens(text: str) -> Any:
    return get_refresh_token_model().objects.filter(token_checksum=fingerprint(text).hex())


@contextmanager
def _locked(refresh_token: str) -> Iterator[Any]:
    """Yields the token's row, or `None`, in a transaction that others with this token wait for.

    It locks by writing, since SQLite has no `select_for_update`. There, a transaction that has read
    before it writes does not wait for another, and fails.
    """
    rows = _refresh_tokens(refresh_token)
    with transaction.atomic(router.db_for_write(get_access_token_model())):
        rows.update(updated=timezone.now())
        yield rows.select_for_update().order_by("-pk").first()


def _successor_of(row: Any) -> Any:
    """A live token that has taken this one's place within the grace. Otherwise `None`."""
    if row is None or row.revoked is None or row.token_family is None:
        return None
    if row.revoked < timezone.now() - GRACE:
        return None
    family = get_refresh_token_model().objects.filter(token_family=row.token_family)
    alive = family.filter(revoked=None, access_token__isnull=False, created__gte=row.revoked)
    return alive.select_related("access_token").order_by("pk").first()


def _end_family(row: Any) -> None:
    if row.token_family is None:
        return
    family = get_refresh_token_model().objects.filter(token_family=row.token_family)
    for token in family.filter(revoked=None):
        token.revoke()


def _may_go_on(user: Any, application: Any) -> bool:
    """Whether the user could still connect, as they did when they consented."""
    if not user.is_active:
        return False
    grants = access_apps_grants()
    if grants is not None:
        grant = grants.in_force(user, application)
        if grant is None:
            return False
        verify_as_at_sign_in(user, grant.verified_with)
    else:  # Nothing was kept. The consent page has seen to it that a user with a device used it.
        verify_as_at_sign_in(user, "unknown")
    return why_turned_away(rules_for_oauth(), user) is None


def _scope_of_a_refresh(request: Any, given: str) -> str | None:
    """`None` keeps what was given. Many clients ask again for all that they asked for at first."""
    held = given.split() if given else []
    known = [*held, *offered_scopes(request.client, request)]
    asked = dict.fromkeys(known_among((request.scope or "").split(), known))
    if asked and asked.keys() <= set(held):
        return " ".join(asked)
    return None


def _resources_for(request: Any, granted: list[str]) -> list[str]:
    """What the new token is for. The view has put the client's `resource` into our spelling."""
    asked = [value for name, value in request.decoded_body if name == "resource"]
    if not granted:  # One of the site's older clients, whose tokens name none.
        return asked
    try:
        allowed = resources_meant_by(granted)
    except UnknownResource:  # No token would work. With this error, the client signs in again.
        raise InvalidGrantError(request=request) from None
    if not set(asked) <= set(allowed):
        text = "The user has not consented to that resource."
        raise CustomOAuth2Error("invalid_target", description=text, request=request)
    return asked or allowed
