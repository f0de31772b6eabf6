"""The app's configuration. Its label must never change, since migrations are recorded under it."""

from django.apps import AppConfig
from django.core import checks

from ..django.checks import check_endpoints
from . import locking


class AccessConfig(AppConfig):
    """It brings the system checks too, so that it is the only app that a site needs."""

    name = "mcp_wsgi.contrib.django_access"
    label = "mcp_access"
    verbose_name = "AI assistants"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        checks.register(check_endpoints, checks.Tags.urls)
        from . import passwords  # It loads models.

        passwords.watch()
        checks.register(locking.check_atomic_requests)
        checks.register(locking.check_other_transactions, deploy=True)
