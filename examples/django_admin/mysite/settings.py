import os
from pathlib import Path
from typing import Any

from mcp_wsgi.contrib.oauth_toolkit import provider_settings

SECRET_KEY = os.environ.get("SECRET_KEY", "for this example only, and never for a real site")
ALLOWED_HOSTS = ["127.0.0.1", "mysite.example"]
ROOT_URLCONF = "mysite.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
STATIC_URL = "static/"
INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "tickets",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
DATABASES: dict[str, dict[str, Any]] = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": Path(__file__).parents[1] / "db.sqlite3",
    }
}

INSTALLED_APPS += ["oauth2_provider", "mcp_wsgi.contrib.django", "mcp_wsgi.contrib.django_access"]
OAUTH2_PROVIDER = provider_settings()
LOGIN_URL = "admin:login"
DATABASES["default"]["OPTIONS"] = {"transaction_mode": "IMMEDIATE"}  # Only for SQLite.
