"""Format 2 of the access app's tables."""

import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    """A table for grants, marks of passwords, and keys by which to filter the call log."""

    dependencies = [
        ("mcp_access", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="SentForm",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("time", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        # It had no table. Its permissions stay, since the new one has the same name.
        migrations.DeleteModel(name="OAuthGrant"),
        migrations.CreateModel(
            name="OAuthGrant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
                    ),
                ),
                ("client_id", models.CharField("client id", max_length=255, db_index=True)),
                ("client_name", models.CharField(max_length=255, blank=True)),
                ("leads_to", models.TextField(blank=True)),
                (
                    "connected",
                    models.DateTimeField(default=django.utils.timezone.now, db_index=True),
                ),
                ("last_used", models.DateTimeField(null=True)),
                (
                    "password_mark",
                    models.CharField(db_default="", default="", editable=False, max_length=64),
                ),
                (
                    "verified_with",
                    models.CharField(db_default="", default="", editable=False, max_length=100),
                ),
            ],
            options={
                "default_permissions": ("delete", "view"),
                "ordering": ["-connected", "-id"],
                "verbose_name": "OAuth grant",
                "constraints": [
                    models.UniqueConstraint(fields=["user", "client_id"], name="mcp_one_grant")
                ],
            },
        ),
        migrations.AddField(
            model_name="call",
            name="credential",
            field=models.CharField(db_default="", default="", editable=False, max_length=255),
        ),
        migrations.AddField(
            model_name="call",
            name="user_key",
            field=models.CharField(db_default="", default="", editable=False, max_length=100),
        ),
        migrations.AddField(
            model_name="personaltoken",
            name="format",
            field=models.PositiveSmallIntegerField(db_default=1, default=1, editable=False),
        ),
        migrations.AddField(
            model_name="personaltoken",
            name="password_mark",
            field=models.CharField(db_default="", default="", editable=False, max_length=64),
        ),
        migrations.AddField(
            model_name="personaltoken",
            name="verified_with",
            field=models.CharField(db_default="", default="", editable=False, max_length=100),
        ),
        migrations.AlterField(
            model_name="personaltoken",
            name="scopes",
            field=models.TextField(
                blank=True,
                default="*",
                help_text="Separated by spaces. * means write, and all the user's permissions.",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["user_key", "time"], name="mcp_call_by_user"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["credential", "time"], name="mcp_call_by_credential"),
        ),
    ]
