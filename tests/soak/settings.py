"""The example's settings, on PostgreSQL with Django's default pool."""

import json
import os

from project.settings import *  # noqa: F403
from project.settings import INSTALLED_APPS

SECRET_KEY = "for the soak test only, and long enough"
ROOT_URLCONF = "tests.soak.urls"
INSTALLED_APPS = [*INSTALLED_APPS, "mcp_wsgi.contrib.django"]
DATABASES = {"default": json.loads(os.environ["DATABASE"]) | {"OPTIONS": {"pool": True}}}
