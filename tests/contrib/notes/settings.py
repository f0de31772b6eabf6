"""What `startproject` writes, with the manual's three lines and django-otp."""

from mcp_wsgi.contrib.oauth_toolkit import provider_settings
from tests.support.databases import databases

SECRET_KEY = "for tests only, and long enough to sign a token"
ALLOWED_HOSTS = ["notes.example", "testserver"]
STATIC_URL = "/static/"
ROOT_URLCONF = "tests.contrib.notes.urls"
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASES = databases()
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # The usual one is slow.
INSTALLED_APPS = [
    *(f"django.contrib.{app}" for app in ("admin", "auth", "contenttypes", "sessions", "messages")),
    "django_otp",
    "django_otp.plugins.otp_static",
    "rest_framework",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_otp.middleware.OTPMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
_PROCESSORS = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": _PROCESSORS},
    }
]

INSTALLED_APPS += ["oauth2_provider", "mcp_wsgi.contrib.django", "mcp_wsgi.contrib.django_access"]
OAUTH2_PROVIDER = provider_settings({"profile": "See your name"})
LOGIN_URL = "admin:login"
