"""Format 1 of the access app's tables."""

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

from ..models import usual_expiry


class Migration(migrations.Migration):
    """Personal tokens and the call log."""

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="OAuthGrant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
            ],
            options={
                "verbose_name": "OAuth grant",
                "managed": False,
                "default_permissions": ("delete", "view"),
            },
        ),
        migrations.CreateModel(
            name="Call",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("time", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("server", models.CharField(max_length=100)),
                ("caller", models.CharField(blank=True, max_length=200)),
                (
                    "client",
                    models.CharField(
                        blank=True, help_text="As the program names itself.", max_length=200
                    ),
                ),
                ("signed_in_with", models.CharField(blank=True, max_length=200)),
                ("method", models.CharField(max_length=100)),
                ("name", models.CharField(max_length=200, verbose_name="tool")),
                ("outcome", models.CharField(max_length=20)),
                ("milliseconds", models.PositiveIntegerField()),
                ("address", models.CharField(blank=True, max_length=100)),
                ("incident", models.CharField(blank=True, max_length=20)),
                ("arguments", models.TextField(blank=True)),
            ],
            options={
                "ordering": ["-time"],
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="PersonalToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        help_text="Where it is used, such as “My laptop”.", max_length=100
                    ),
                ),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                (
                    "scopes",
                    models.TextField(
                        blank=True,
                        default="*",
                        help_text="Separated by spaces. * means all the user's permissions.",
                    ),
                ),
                (
                    "created",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                ("expires", models.DateTimeField(default=usual_expiry)),
                ("last_used", models.DateTimeField(editable=False, null=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-created"],
                "default_permissions": ("add", "delete", "view"),
            },
        ),
    ]
