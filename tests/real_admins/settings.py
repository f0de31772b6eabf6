"""The settings of the site that `SITE` names."""

import os

SITE = os.environ["SITE"]
if SITE == "linkding":
    from bookmarks.settings.dev import *  # noqa: F403

    LD_DISABLE_BACKGROUND_TASKS, LOGGING, DEBUG = True, None, False
else:
    from tests.real_apps.site_settings import *  # noqa: F403
    from tests.real_apps.site_settings import INSTALLED_APPS, MIDDLEWARE

    INSTALLED_APPS = [app for app in INSTALLED_APPS if not app.startswith("rest_framework")]
    ROOT_URLCONF = f"{SITE}.urls"
    TIME_ZONE = "Asia/Kolkata"
    if SITE == "addons":
        ROOT_URLCONF = "tests.real_admins.addons.urls"
        INSTALLED_APPS += ["import_export", "reversion", "simple_history", "guardian", "mptt"]
        INSTALLED_APPS += ["polymorphic", "parler", "nested_admin", "djmoney", "solo"]
        INSTALLED_APPS += ["django_celery_beat", "tests.real_admins.addons"]
        MIDDLEWARE = [*MIDDLEWARE, "simple_history.middleware.HistoryRequestMiddleware"]
        AUTHENTICATION_BACKENDS = [
            "django.contrib.auth.backends.ModelBackend",
            "guardian.backends.ObjectPermissionBackend",
        ]
        LANGUAGE_CODE, PARLER_ENABLE_CACHING = "en", False
        PARLER_LANGUAGES = {1: [{"code": "en"}, {"code": "de"}]}
    else:
        INSTALLED_APPS += [SITE]
        MIGRATION_MODULES = {name.rpartition(".")[2]: None for name in INSTALLED_APPS}

ALLOWED_HOSTS, MEDIA_ROOT = ["testserver", "127.0.0.1"], os.getcwd()
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{MEDIA_ROOT}/site.db"}}
DATABASES["default"]["OPTIONS"] = {"init_command": "PRAGMA synchronous=OFF"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
