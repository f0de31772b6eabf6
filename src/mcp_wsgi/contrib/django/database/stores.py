"""The two stores, in the site's own database.

What they write must be seen by other workers at once, and must survive the rollback of the call
that wrote it. And a thread that holds one of a pool's connections must never wait for a second. So
each process has one connection for its stores, outside any pool. Threads take turns on it, it is
opened again if it was lost, and it is closed once it has been idle for a second.

There are two exceptions, where the thread's own connection is used. SQLite has one writer, so a
second connection would wait for the first for ever. And in a `TestCase`, everything is meant to
roll back.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from django.apps import apps
from django.db import (
    DEFAULT_DB_ALIAS,
    IntegrityError,
    InterfaceError,
    OperationalError,
    connections,
    transaction,
)
from django.db.models import F

from .... import ConfigurationError
from ....access import fingerprint
from ....engine.event_loop import running_loop
from ....stores.records import Traits
from . import statements, transactions
from .connections import unpooled

T = TypeVar("T")

_APP = "mcp_wsgi.contrib.django"
_ALIAS = "mcp_wsgi:store"
_IDLE_SECONDS = 1


class DatabaseTaskStore:
    """A `TaskStore` in the database `using`. It keeps open questions and approvals too.

    It needs `mcp_wsgi.contrib.django` in `INSTALLED_APPS`. Expired rows are deleted whenever a new
    one arrives.
    """

    def __init__(self, using: str = DEFAULT_DB_ALIAS) -> None:
        self._using = using
        _check_installed()

    def get(self, task_id: str) -> str | None:
        """See `TaskStore.get`."""

        def read(rows: Any) -> str | None:
            query = "SELECT {text} FROM {table} WHERE {key} = %s AND {expires} > %s"
            given = task_id, time.time()
            text: str | None = statements.first_value(
                connections[rows.db], rows.model, query, given
            )
            return text

        return _on_table("Record", self._using, read)

    def put(self, task_id: str, record: str, previous: str | None, ttl: float) -> bool:
        """See `TaskStore.put`."""
        now = time.time()
        has_tried = False

        def write(rows: Any) -> bool:
            nonlocal has_tried
            # The first attempt may have been stored just before its connection was lost.
            if has_tried and _exchange(rows, task_id, record, record, now, ttl):
                return True
            has_tried = True
            if previous is None:
                return _create(rows, now, key=task_id, text=record, expires=now + ttl)
            return _exchange(rows, task_id, previous, record, now, ttl)

        return _on_table("Record", self._using, write)

    def traits(self) -> Traits:
        """Internal: see `traits_of`."""
        usual = transactions.of_this_call(self._using)
        shares = _must_share(usual)
        return Traits(
            is_in_transaction=usual.in_atomic_block and shares, shares_the_connection=shares
        )


class DatabaseCounters:
    """A `CounterStore` in the database `using`. It needs the app, as `DatabaseTaskStore` does."""

    def __init__(self, using: str = DEFAULT_DB_ALIAS) -> None:
        self._using = using
        _check_installed()

    def add(self, key: str, amount: int, ttl: float) -> tuple[int, float]:
        """See `CounterStore.add`."""

        def add(rows: Any) -> tuple[int, float]:
            while True:
                now = time.time()
                with transaction.atomic(rows.db):  # The update locks the row until it is read.
                    if rows.filter(key=key, expires__gt=now).update(count=F("count") + amount):
                        count, expires = rows.values_list("count", "expires").get(key=key)
                        return count, expires - now
                if _create(rows, now, key=key, count=amount, expires=now + ttl):
                    return amount, ttl

        return _on_table("Counter", self._using, add)


def _exchange(rows: Any, key: str, old: str, new: str, now: float, ttl: float) -> bool:
    """If the row has exactly the old text. To MySQL, case, accents and last spaces are all one."""
    connection = connections[rows.db]
    is_unchanged = "{text} = %s"
    if connection.vendor == "mysql":
        is_unchanged, old = "SHA2({text}, 256) = %s", fingerprint(old).hex()
    update = "UPDATE {table} SET {text} = %s, {expires} = %s WHERE {key} = %s AND {expires} > %s"
    with statements.contained(rows.db):
        given = new, now + ttl, key, now, old
        return statements.run(connection, rows.model, f"{update} AND {is_unchanged}", given) > 0


def _create(rows: Any, now: float, **fields: Any) -> bool:
    """Returns false if another worker was first. Only this grows a table, so it also cleans it."""
    connection = connections[rows.db]
    with statements.contained(rows.db):
        statements.run(connection, rows.model, "DELETE FROM {table} WHERE {expires} <= %s", [now])
    try:
        with statements.contained(rows.db):
            statements.insert(connection, rows.model, fields)
    except IntegrityError:
        return False
    return True


def _check_installed() -> None:
    """A store may be made before Django is set up, so its first use checks again."""
    if apps.apps_ready and not apps.is_installed(_APP):
        raise ConfigurationError(f'Add "{_APP}" to INSTALLED_APPS, and migrate.')


def _on_table(model: str, using: str, operate: Callable[[Any], T]) -> T:
    _check_installed()

    rows = apps.get_model("mcp_wsgi", model).objects

    def run_on(connection: Any) -> T:
        connections[_ALIAS] = connection  # A queryset can be given a connection only by its alias.
        try:
            return operate(rows.using(_ALIAS))
        finally:
            del connections[_ALIAS]

    def run() -> T:
        usual = transactions.real(connections[using])
        if _must_share(usual):
            return run_on(usual)
        return _own_connection(usual).use(run_on)

    def run_and_close() -> T:
        try:
            return run()
        finally:
            connections.close_all()

    if running_loop() is None:
        return run()
    with ThreadPoolExecutor(1) as helper:  # Django allows no query on an event loop's thread.
        return helper.submit(run_and_close).result()


def _must_share(usual: Any) -> bool:
    if usual.vendor == "sqlite":
        return True
    # Django has no public sign of a `TestCase`. Our own connection would commit for good there.
    return any(getattr(block, "_from_testcase", False) for block in usual.atomic_blocks)


class _OwnConnection:
    """The stores' connection to one database, for all the threads of one process."""

    def __init__(self, usual: Any) -> None:
        self._connection = unpooled(usual)
        self._connection.inc_thread_sharing()
        self._lock = threading.RLock()
        self._last_used = 0.0
        # Held by the one thread that waits to close the connection.
        self._closer = threading.Semaphore()
        # A stricter level would fail two workers that count at once, where this has one wait.
        options = self._connection.settings_dict["OPTIONS"]
        options.pop("isolation_level", None)
        if usual.vendor == "postgresql":
            from django.db.backends.postgresql.psycopg_any import IsolationLevel

            options["isolation_level"] = IsolationLevel.READ_COMMITTED

    def use(self, operate: Callable[[Any], T]) -> T:
        with self._lock:
            while True:
                was_open = self._connection.connection is not None
                try:
                    return operate(self._connection)
                except (InterfaceError, OperationalError):
                    self._close()
                    if not was_open:
                        raise
                finally:
                    self._last_used = time.monotonic()
                    self._close_later()

    def _close_later(self) -> None:
        if self._closer.acquire(blocking=False):
            with contextlib.suppress(RuntimeError):  # The process is exiting.
                threading.Thread(
                    target=self._close_when_idle, name="mcp-wsgi-db", daemon=True
                ).start()

    def _close_when_idle(self) -> None:
        while True:
            time.sleep(_IDLE_SECONDS / 2)
            with self._lock:
                if time.monotonic() > self._last_used + _IDLE_SECONDS:
                    self._close()
                    self._closer.release()
                    return

    def _close(self) -> None:
        with contextlib.suppress(InterfaceError, OperationalError):
            self._connection.close()


# By process, because a connection must not cross a fork. Tests change the name of a database.
_own: dict[tuple[int, str, str], _OwnConnection] = {}


def _own_connection(usual: Any) -> _OwnConnection:
    key = os.getpid(), usual.alias, usual.settings_dict["NAME"]
    return _own.get(key) or _own.setdefault(key, _OwnConnection(usual))
