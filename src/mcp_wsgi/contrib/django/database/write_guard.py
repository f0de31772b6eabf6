"""Refuses a write to Django's database from a server that lacks `install(server)`.

Such a server has no transaction around its calls, so a call that failed would leave its writes
behind. That happens behind `mount`, and in a queue's worker, which may not load the URLconf.
Reading is harmless, and so is a server that has nothing to do with the Django in its process. So
nothing is refused until a handler really writes.

This runs only if the application has loaded Django.
"""

import re
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from django import conf
from django.db import connections
from django.db.backends.signals import connection_created

from ....engine import Call, Settings, is_non_atomic, running
from ....protocol import ConfigurationError

# It takes `/* note */ UPDATE t ...` and `WITH x AS (...) DELETE ...`, and leaves any `SELECT`.
_WRITE = re.compile(
    r"(?:[\s(]|/\*.*?\*/|--[^\n]*)*+(?:WITH\b.*?[()]\s*)?"
    r"(?:INSERT|UPDATE|DELETE|REPLACE|MERGE|TRUNCATE)\s",
    re.IGNORECASE | re.DOTALL,
)
_OUR_TABLES = re.compile(r"mcp_wsgi_(record|counter)")
# The calls that were seen in a transaction of the application's own making.
_enclosed: WeakSet[Call] = WeakSet()


def watch() -> None:
    connection_created.connect(_guard)
    if conf.settings.configured:
        for connection in connections.all(initialized_only=True):
            _guard(connection)


def _guard(connection: Any, **_: Any) -> None:
    if _check not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _check)  # Django takes others off from the end.


def _check(execute: Callable[..., Any], sql: Any, params: Any, many: bool, context: Any) -> Any:
    current = running.get()
    if current is not None and not _may_run(*current, str(sql), context["connection"]):
        raise ConfigurationError(
            "A handler writes to Django's database with no transaction around its call, so a "
            "failure would leave the write behind. Add this next to Server(...): "
            "from mcp_wsgi.contrib.django import install; install(server)"
        )
    return execute(sql, params, many, context)


def _may_run(call: Call, settings: Settings, sql: str, connection: Any) -> bool:
    if "Django" in settings.integration.names() or not _WRITE.match(sql):
        return True
    has_hooks = settings.integration.transactions or any(each.arounds for each in settings.hooks)
    if has_hooks and connection.in_atomic_block:
        _enclosed.add(call)
    if call in _enclosed or is_non_atomic(call.target.handler.function):
        return True
    return _OUR_TABLES.search(sql[:60]) is not None  # The stores write outside any call's work.
