"""Django: URL patterns, a transaction around each call, and its users, errors and database.

This package is also an app. In `INSTALLED_APPS` it adds the tables of the two stores, the system
checks, and `manage.py mcp`. Everything else works without that.

    endpoint/    the MCP view, and the views of the pages
    callers/     users as identities, cookies, tokens, tenants, and a task's caller
    database/    the transaction around a call, and the stores
    inputs/      forms and serializers, as schemas and as parameters
    door/        the bridge's way into the site
"""

from ...supported import require

require("Django")

from ...engine import non_atomic
from .callers.identities import has_perms, identity_for
from .database.stores import DatabaseCounters, DatabaseTaskStore
from .endpoint.approvals import approval_urls
from .endpoint.view import mcp_urls
from .integration import install

__all__ = [
    "DatabaseCounters",
    "DatabaseTaskStore",
    "approval_urls",
    "has_perms",
    "identity_for",
    "install",
    "mcp_urls",
    "non_atomic",
]
