"""Baby Buddy's own settings, with a database in memory."""

import os

from babybuddy.settings.base import *  # noqa: F403
from babybuddy.settings.base import BASE_DIR

SECRET_KEY, MEDIA_ROOT = "for this comparison only, " * 2, os.getcwd()
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
ROOT_URLCONF, SITE_URLS, PATTERNS = "tests.real_apps.urls", "babybuddy.urls", ["* /api/*"]
os.chdir(BASE_DIR)  # Its migrations read files from there.
