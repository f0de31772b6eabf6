"""What Oscar and django-helpdesk have in common. The rest of each follows its own manual."""

import os

SECRET_KEY, ALLOWED_HOSTS, SITE_ID, STATIC_URL = (
    "for this comparison only",
    ["testserver"],
    1,
    "/s/",
)
ROOT_URLCONF, DEFAULT_AUTO_FIELD = "tests.real_apps.urls", "django.db.models.AutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
MEDIA_ROOT, EMAIL_BACKEND = os.getcwd(), "django.core.mail.backends.locmem.EmailBackend"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
apps = "admin auth contenttypes sessions messages staticfiles sites flatpages humanize"
INSTALLED_APPS = [f"django.contrib.{name}" for name in apps.split()]
INSTALLED_APPS += ["rest_framework", "rest_framework.authtoken", "mcp_wsgi.contrib.django"]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
processors = ["django.template.context_processors.request"]
processors += ["django.contrib.auth.context_processors.auth"]
processors += ["django.contrib.messages.context_processors.messages"]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": processors},
    }
]
classes = ["SessionAuthentication", "TokenAuthentication"]
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [f"rest_framework.authentication.{name}" for name in classes]
}
PATTERNS = ["* /api/*"]
