from tests.support.databases import databases

SECRET_KEY = "for tests only, and long enough to sign a token"
ALLOWED_HOSTS = ["desk.example", "testserver"]
STATIC_URL = "/static/"
ADMINS = [("root", "root@desk.example")]
ROOT_URLCONF = "tests.contrib.desk.urls"
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASES = databases()
INSTALLED_APPS = [f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions")]
INSTALLED_APPS += ["oauth2_provider", "rest_framework", "rest_framework.authtoken"]
INSTALLED_APPS += [
    "mcp_wsgi.contrib.django",
    "mcp_wsgi.contrib.django_access",
    "tests.contrib.desk",
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]
OAUTH2_PROVIDER = {"SCOPES": {"read": "", "other": "", "introspection": ""}}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # The usual one is slow.
