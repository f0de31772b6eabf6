"""What goes at the end of `settings.py`."""

from mcp_wsgi.contrib.oauth_toolkit import provider_settings

INSTALLED_APPS: list[str] = []  # Stands for the list that is there already.

INSTALLED_APPS += ["oauth2_provider", "mcp_wsgi.contrib.django_access"]
OAUTH2_PROVIDER = provider_settings({"profile": "See your name and email address"})
SITE_URL, LOGIN_URL = "http://127.0.0.1:8000", "admin:login"
