"""Personal tokens: making one, and finding its user."""

import secrets
from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple

from django.apps import apps
from django.db import IntegrityError, router, transaction
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from ... import ConfigurationError, Identity
from ...access import REACH, WILDCARD, digest, fingerprint, reach_of_token, scope_set
from ...jsonschema import suggestion
from ..django.callers import connecting
from ..django.callers.credentials import OAUTH_AUTHENTICATION, Claims
from ..django.callers.identities import identity_of
from . import scopes
from .marks import password_mark
from .tables import model

# It names the format of the text, and lets a scanner for secrets recognise one.
_PREFIX = "mcp1_"
_FORMAT_OF_ROW = 2
# Long enough for a double click, or a reload because the page did not arrive.
_SHOWN_AGAIN_FOR = timedelta(minutes=1)
# As long as Django's CSRF cookie lasts. After that, a form cannot be sent again.
_FORMS_KEPT_FOR = timedelta(days=366)


def scopes_in(text: str) -> list[str]:
    """Raises `ConfigurationError` for scopes with which a token would be good for nothing."""
    names = sorted(scope_set(text.replace(",", " ").split()))
    if not names:
        raise ConfigurationError("A token needs at least one scope, such as read.")
    unknown = scopes.unknown_among(names)
    if unknown:
        hint = suggestion(unknown[0], scopes.known_scopes())
        raise ConfigurationError(
            f"No tool, setting or permission has the scope {unknown[0]!r}{hint}."
        )
    return names


def why_turned_away(row: Any) -> str | None:
    """What `may_connect` says of a token's user, who is verified as the token's maker was."""
    rules = connecting.rules_for_personal_tokens()
    connecting.verify_as_at_sign_in(row.user, row.verified_with)
    return connecting.why_turned_away(rules, row.user)


def issue(row: Any, text: str | None = None) -> str:
    """Save a new `PersonalToken`, and return its text. That cannot be had again."""
    if text is None:
        text = _PREFIX + secrets.token_hex(24)
    row.scopes = " ".join(sorted(scope_set(row.scopes.replace(",", " ").split())))
    row.digest = fingerprint(text).hex()
    row.format = _FORMAT_OF_ROW
    row.password_mark = password_mark(row.user)
    row.save()
    return text


class Made(NamedTuple):
    """What a form has made. Of a token that was made a while ago, both may be `None`."""

    row: Any
    text: str | None
    is_new: bool


class TokenRequest:
    """One POST of a token form, which makes one token however often the browser sends it.

    Django masks the CSRF token anew for each page, so it tells one filled-in form from another, in
    a site's own template too. The token's text is derived from the form with the site's secret. So
    the second click of a double click can show the same text, although only its digest is stored.
    """

    def __init__(self, request: HttpRequest) -> None:
        self._text: str | None = None
        if len(request.POST.get("csrfmiddlewaretoken", "")) >= 32:
            sent = {name: values for name, values in request.POST.lists() if name[:1] != "_"}
            form = digest([str(request.user.pk), sent])
            signed = salted_hmac("mcp_wsgi personal token", form, algorithm="sha256")
            self._text = _PREFIX + signed.hexdigest()[:48]

    def made_before(self) -> Made | None:
        if self._text is None:
            return None
        key = fingerprint(self._text).hex()
        if not model("SentForm").objects.filter(digest=key).exists():
            return None
        row = model("PersonalToken").objects.filter(digest=key).first()
        is_fresh = row is not None and row.created > timezone.now() - _SHOWN_AGAIN_FOR
        return Made(row, self._text if is_fresh else None, is_new=False)

    def make(self, row: Any) -> Made:
        if self._text is None:
            return Made(row, issue(row), is_new=True)
        forms = model("SentForm").objects
        try:
            with transaction.atomic(router.db_for_write(type(row))):
                forms.create(digest=fingerprint(self._text).hex())
                issue(row, self._text)
        except IntegrityError:
            earlier = self.made_before()  # The other click was first.
            if earlier is None:
                raise
            return earlier
        forms.filter(time__lt=timezone.now() - _FORMS_KEPT_FOR).delete()
        return Made(row, self._text, is_new=True)


def authenticator() -> Callable[[str], Identity | None]:
    """An authenticator for the unexpired personal tokens of active users.

    A token's scopes are the caller's. A tool with no `scopes=` needs `write`, or `read` if it is
    read-only. A scope that names a Django permission counts only while the user has that
    permission. To take OAuth's tokens as well, put both authenticators in `RequireAny`.
    """
    return _PersonalTokens()


class _PersonalTokens:
    """What `authenticator` returns."""

    def __call__(self, token: str) -> Identity | None:
        return _owner_of(token)

    def binds_tokens(self) -> bool:
        return True


def _owner_of(token: str) -> Identity | None:
    if not token.startswith(_PREFIX):
        return None
    rows = model("PersonalToken").objects
    now = timezone.now()
    found = rows.filter(digest=fingerprint(token).hex())
    row = next(iter(found.select_related("user").order_by()), None)
    if row is None or row.is_expired() or not row.user.is_active:
        return None
    mark = password_mark(row.user)
    if row.password_mark not in ("", mark):  # Release 0.2.0 stored none.
        found.delete()
        return None
    if why_turned_away(row) is not None:
        return None
    if row.last_used is None or row.last_used < now - timedelta(minutes=1):
        rows.filter(pk=row.pk).update(last_used=now, password_mark=mark)
    held = row.scopes.split()
    claims = Claims(None, row)
    if row.format >= _FORMAT_OF_ROW:
        claims[REACH] = reach_of_token(held)
    if WILDCARD not in held and apps.is_installed("oauth2_provider"):
        # Otherwise `IsAuthenticatedOrTokenHasScope` would take it for a session, and let it do all.
        claims.pose_as(OAUTH_AUTHENTICATION)
    return identity_of(row.user, held, claims, keeps_other_scopes=True)
