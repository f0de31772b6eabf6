"""The tables of the access app."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

from ...access import STANDARD_SCOPES, WILDCARD
from ..django.endpoint.pages import client_name


def usual_expiry() -> datetime:
    return timezone.now() + timedelta(days=90)


def _note(length: int) -> "models.CharField[str, str]":
    """A column for our own use. Its default lets workers of the last release go on writing rows."""
    return models.CharField(max_length=length, default="", db_default="", editable=False)


class PersonalToken(models.Model):
    """Only the token's SHA-256 digest is kept. Deleting the row revokes it."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=100, help_text="Where it is used, such as “My laptop”.")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    scopes = models.TextField(
        default="*",
        blank=True,
        help_text="Separated by spaces. * means write, and all the user's permissions.",
    )
    created = models.DateTimeField(default=timezone.now, editable=False)
    expires = models.DateTimeField(default=usual_expiry)
    last_used = models.DateTimeField(null=True, editable=False)
    # A token of format 1 was made before `read` and `write`, and opens every tool with no scopes.
    format = models.PositiveSmallIntegerField(default=1, db_default=1, editable=False)
    password_mark = _note(64)  # See `passwords.py`.
    verified_with = _note(100)  # See `connecting.py`.

    class Meta:
        """A token is never changed."""

        default_permissions = ("add", "delete", "view")
        ordering = ["-created"]

    def __str__(self) -> str:
        return self.name

    # django-oauth-toolkit's permission classes ask these of `request.auth`.

    @property
    def scope(self) -> str:
        return self.scopes

    def is_expired(self) -> bool:
        return self.expires <= timezone.now()

    def allow_scopes(self, scopes: Iterable[str] | None) -> bool:
        held = set(self.scopes.split())
        if WILDCARD in held:
            held.update(STANDARD_SCOPES)
        return held.issuperset(scopes or ())

    def is_valid(self, scopes: Iterable[str] | None = None) -> bool:
        return not self.is_expired() and self.allow_scopes(scopes)


class SentForm(models.Model):
    """A token form that has made its token. It outlasts the token, which may be revoked."""

    digest = models.CharField(max_length=64, unique=True)
    time = models.DateTimeField(default=timezone.now)

    class Meta:
        """It has no page."""

        default_permissions = ()

    def __str__(self) -> str:
        return self.digest


class Call(models.Model):
    """One line of the call log. It names its caller in words, and so outlasts the user."""

    time = models.DateTimeField(default=timezone.now, db_index=True)
    server = models.CharField(max_length=100)
    caller = models.CharField(max_length=200, blank=True)
    client = models.CharField(max_length=200, blank=True, help_text="As the program names itself.")
    signed_in_with = models.CharField(max_length=200, blank=True)
    method = models.CharField(max_length=100)
    name = models.CharField("tool", max_length=200)
    outcome = models.CharField(max_length=20)
    milliseconds = models.PositiveIntegerField()
    address = models.CharField(max_length=100, blank=True)
    incident = models.CharField(max_length=20, blank=True)
    arguments = models.TextField(blank=True)
    # Names change, and two clients may share one. These two are what the admin's filters go by.
    user_key = _note(100)  # The user's primary key.
    credential = _note(255)  # An OAuth client's id, or `token` and a personal token's key.

    class Meta:
        """Nobody writes the log by hand."""

        default_permissions = ("view",)
        ordering = ["-time"]
        indexes = [
            models.Index(fields=["user_key", "time"], name="mcp_call_by_user"),
            models.Index(fields=["credential", "time"], name="mcp_call_by_credential"),
        ]

    def __str__(self) -> str:
        return self.name


class OAuthGrant(models.Model):
    """What one user has allowed one OAuth client. The tokens themselves are the toolkit's.

    A grant gives access only while it has a token that works or can be refreshed. The row stays
    after that, and after its user, as the sign that this client was once used.
    """

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    # No foreign key, since a site need not have the toolkit.
    client_id = models.CharField("client id", max_length=255, db_index=True)
    client_name = models.CharField(max_length=255, blank=True)  # As the consent page showed it.
    leads_to = models.TextField(blank=True)
    connected = models.DateTimeField(default=timezone.now, db_index=True)
    last_used = models.DateTimeField(null=True)
    password_mark = _note(64)
    verified_with = _note(100)

    class Meta:
        """To delete one is to revoke it."""

        default_permissions = ("delete", "view")
        verbose_name = "OAuth grant"
        ordering = ["-connected", "-id"]
        constraints = [models.UniqueConstraint(fields=["user", "client_id"], name="mcp_one_grant")]

    def __str__(self) -> str:
        return f"{self.client} as {self.user}"

    @property
    def client(self) -> str:
        return client_name(self.client_name)
