from .site_settings import *  # noqa: F403
from .site_settings import INSTALLED_APPS

INSTALLED_APPS += ["helpdesk", "djoser"]
HELPDESK_TEAMS_MODE_ENABLED, SITE_URLS = False, "tests.real_apps.helpdesk_site"
PATTERNS = ["* /api/*", "POST /api/auth/users/set_password/"]
