"""Nautobot's own settings, with this run's database and Redis."""

import os

from nautobot.core.settings import *  # noqa: F403

SECRET_KEY, ALLOWED_HOSTS = "for this comparison only, " * 3, ["testserver"]
place = {
    "HOST": "127.0.0.1",
    "PORT": os.environ["PGPORT"],
    "USER": "postgres",
}
place["NAME"] = os.environ.get("PGDATABASE", "postgres")
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", **place}}
ROOT_URLCONF, SITE_URLS = "tests.real_apps.urls", "nautobot.core.urls"
INSTALLATION_METRICS_ENABLED = False
PATTERNS = ["* /api/*"]
