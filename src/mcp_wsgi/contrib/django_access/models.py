"""The tables of the access app."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone


def usual_expiry() -> datetime:
    return timezone.now() + timedelta(days=90)


class PersonalToken(models.Model):
    """Only the token's SHA-256 digest is kept. Deleting the row revokes it."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=100, help_text="Where it is used, such as “My laptop”.")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    scopes = models.TextField(
        default="*",
        blank=True,
        help_text="Separated by spaces. * means all the user's permissions.",
    )
    created = models.DateTimeField(default=timezone.now, editable=False)
    expires = models.DateTimeField(default=usual_expiry)
    last_used = models.DateTimeField(null=True, editable=False)

    class Meta:
        """A token is never changed."""

        default_permissions = ("add", "delete", "view")
        ordering = ["-created"]

    def __str__(self) -> str:
        return self.name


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

    class Meta:
        """Nobody writes the log by hand."""

        default_permissions = ("view",)
        ordering = ["-time"]

    def __str__(self) -> str:
        return self.name


class OAuthGrant(models.Model):
    """It has no table. It gives the admin a page, with permissions, for the toolkit's grants."""

    class Meta:
        """To delete one is to revoke it."""

        managed = False
        default_permissions = ("delete", "view")
        verbose_name = "OAuth grant"
