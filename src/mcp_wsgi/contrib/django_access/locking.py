"""The system check W006: SQLite must take its write lock at the start of a transaction.

The call log makes every call a write, so there now are writers beside the site's own. By default a
SQLite transaction that has read, and then writes while another does, fails at once with "database
is locked". No writer can avoid that for another. Only the failing transaction can, by its mode.
"""

from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Warning
from django.db import router

from ..django.routes import endpoints
from .call_log import is_recorded
from .tables import model


def check_atomic_requests(**_: Any) -> list[CheckMessage]:
    """Here every view that writes is at risk, so this is told in development too."""
    return list(_warnings(with_atomic_requests=True))


def check_other_transactions(**_: Any) -> list[CheckMessage]:
    return list(_warnings(with_atomic_requests=False))


def _warnings(with_atomic_requests: bool) -> Iterator[CheckMessage]:
    alias = router.db_for_write(model("Call"))
    database: Any = settings.DATABASES.get(alias, {})
    if not database.get("ENGINE", "").endswith(("sqlite3", "spatialite")):
        return
    if bool(database.get("ATOMIC_REQUESTS")) != with_atomic_requests:
        return
    mode = database.get("OPTIONS", {}).get("transaction_mode") or ""
    if mode.upper() in ("IMMEDIATE", "EXCLUSIVE"):
        return
    if any(is_recorded(app.server) for app in endpoints()):
        text = (
            'While assistants call, your own writes to SQLite can fail with "database is locked".'
        )
        hint = f'Set DATABASES["{alias}"]["OPTIONS"] = {{"transaction_mode": "IMMEDIATE"}}.'
        yield Warning(text, hint, id="mcp_wsgi.W006")
