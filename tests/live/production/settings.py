import json
import os

SECRET_KEY = "for tests only, and long enough to sign with"
ALLOWED_HOSTS = ["127.0.0.1"]
ROOT_URLCONF = "tests.live.production.urls"
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASES = {"default": json.loads(os.environ["DATABASE"]) | {"ATOMIC_REQUESTS": True}}
INSTALLED_APPS = [f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions")]
INSTALLED_APPS += ["oauth2_provider", "mcp_wsgi.contrib.django", "tests.live.production"]
MIGRATION_MODULES = {name.rpartition(".")[2]: None for name in [*INSTALLED_APPS, "mcp_wsgi"]}
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]
OAUTH2_PROVIDER_ACCESS_TOKEN_MODEL = "production.Token"
OAUTH2_PROVIDER_APPLICATION_MODEL = "oauth2_provider.Application"
