import oscar
from oscar.defaults import *  # noqa: F403

from .site_settings import *  # noqa: F403
from .site_settings import INSTALLED_APPS, MIDDLEWARE

INSTALLED_APPS += [
    *(each for each in oscar.INSTALLED_APPS if each not in INSTALLED_APPS),
    "oscarapi",
]
MIDDLEWARE += ["oscar.apps.basket.middleware.BasketMiddleware"]
HAYSTACK_CONNECTIONS = {"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}}
OSCARAPI_BLOCK_ADMIN_API_ACCESS, SITE_URLS = False, "tests.real_apps.oscar_site"
