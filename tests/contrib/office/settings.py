"""The settings of the site of notes, with some models of its own."""

from tests.contrib.notes.settings import *  # noqa: F403
from tests.contrib.notes.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "rest_framework.authtoken", "tests.contrib.office"]
ALLOWED_HOSTS = ["testserver", "notes.example", "localhost"]
STORAGES = {
    "default": {"BACKEND": "django.core.files.storage.InMemoryStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
TIME_ZONE = "UTC"
