"""What goes at the end of `settings.py`."""

from typing import Any

from mcp_wsgi.contrib.oauth_toolkit import provider_settings

# These stand for the settings that are there already.
INSTALLED_APPS: list[str] = []
DATABASES: dict[str, Any] = {"default": {}}

INSTALLED_APPS += ["oauth2_provider", "mcp_wsgi.contrib.django", "mcp_wsgi.contrib.django_access"]
OAUTH2_PROVIDER = provider_settings()
LOGIN_URL = "admin:login"
DATABASES["default"]["OPTIONS"] = {"transaction_mode": "IMMEDIATE"}  # Only for SQLite.
