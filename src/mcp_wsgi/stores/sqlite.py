"""The two stores, in one SQLite file that the threads and forked workers of a host share.

Each statement is its own transaction, so no lock is held between two of them. The file records the
format of each table, and a format that this release does not know is refused.
"""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Sequence
from typing import Any

from ..protocol import ConfigurationError
from .records import Traits

_BUSY_SECONDS = 5


class SQLiteCounters:
    """Counts in a file on a local disk, shared by all the workers of a host."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        setup = """
            CREATE TABLE IF NOT EXISTS mcp_wsgi_counters
                (key TEXT PRIMARY KEY, count INTEGER NOT NULL, expires REAL NOT NULL);
            CREATE INDEX IF NOT EXISTS mcp_wsgi_counters_expires ON mcp_wsgi_counters (expires);
        """
        self._database = _Database(path, "mcp_wsgi_counters", 1, setup, durable=False)

    def traits(self) -> Traits:
        """Internal: see `traits_of`."""
        return Traits(is_local_file=True)

    def add(self, key: str, amount: int, ttl: float) -> tuple[int, float]:
        """See `CounterStore.add`."""
        now, since = time.time(), time.monotonic()
        [(count, expires)] = self._database.execute(
            """
            INSERT INTO mcp_wsgi_counters VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE SET
                count = excluded.count + CASE WHEN expires > ? THEN count ELSE 0 END,
                expires = CASE WHEN expires > ? THEN expires ELSE excluded.expires END
            RETURNING count, expires
            """,
            (key, amount, now + ttl, now, now),
            since,
        )
        if count == amount:  # Only a new count can grow the table, so it pays for the cleaning.
            self._database.execute("DELETE FROM mcp_wsgi_counters WHERE expires < ?", (now,), since)
        return count, expires - now


class SQLiteTaskStore:
    """Tasks in a file on a local disk. Expired ones are deleted whenever a new one arrives."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        setup = """
            CREATE TABLE IF NOT EXISTS mcp_wsgi_tasks
                (id TEXT PRIMARY KEY, expires REAL NOT NULL, record TEXT NOT NULL);
            CREATE INDEX IF NOT EXISTS mcp_wsgi_tasks_expires ON mcp_wsgi_tasks (expires);
        """
        self._execute = _Database(path, "mcp_wsgi_tasks", 1, setup, durable=True).execute

    def get(self, task_id: str) -> str | None:
        """See `TaskStore.get`."""
        select = "SELECT record FROM mcp_wsgi_tasks WHERE id = ? AND expires > ?"
        rows = self._execute(select, (task_id, time.time()), time.monotonic())
        return rows[0][0] if rows else None

    def put(self, task_id: str, record: str, previous: str | None, ttl: float) -> bool:
        """See `TaskStore.put`."""
        now, since = time.time(), time.monotonic()
        if previous is None:
            self._execute("DELETE FROM mcp_wsgi_tasks WHERE expires <= ?", (now,), since)
            insert = "INSERT OR IGNORE INTO mcp_wsgi_tasks VALUES (?, ?, ?) RETURNING id"
            return bool(self._execute(insert, (task_id, now + ttl, record), since))
        update = """
            UPDATE mcp_wsgi_tasks SET record = ?, expires = ?
            WHERE id = ? AND record = ? AND expires > ? RETURNING id
        """
        return bool(self._execute(update, (record, now + ttl, task_id, previous, now), since))

    def traits(self) -> Traits:
        """Internal: see `traits_of`."""
        return Traits(is_local_file=True)


class _Database:
    """Connects on first use in each process, because a connection must not cross a fork."""

    def __init__(
        self, path: str | os.PathLike[str], table: str, version: int, setup: str, durable: bool
    ) -> None:
        if os.fspath(path) in ("", ":memory:"):
            raise ConfigurationError("Workers can only share a file. Give a path.")
        if sqlite3.sqlite_version_info < (3, 35):  # The first to know RETURNING.
            raise ConfigurationError(
                f"This store needs SQLite 3.35 or later, and Python has {sqlite3.sqlite_version}. "
                "Upgrade it, or use Redis or Django's database."
            )
        self._path = os.path.abspath(path)
        self._table, self._version, self._setup, self._durable = table, version, setup, durable
        self._locks: dict[int, threading.Lock] = {}
        self._connections: dict[int, sqlite3.Connection] = {}
        weakref.finalize(self, _close_own, self._connections).atexit = False

    def execute(self, statement: str, values: Sequence[Any], since: float) -> list[Any]:
        """Run one statement as its own transaction, and return its rows.

        `since` is when the whole operation began, by `time.monotonic`. A locked file is tried again
        until `_BUSY_SECONDS` after that, and other threads may have their turn in between.
        """
        process = os.getpid()
        lock = self._locks.setdefault(process, threading.Lock())
        while lock.acquire(timeout=max(0, since + _BUSY_SECONDS - time.monotonic())):
            try:
                if process not in self._connections:
                    self._connections[process] = self._connect()
                return self._connections[process].execute(statement, values).fetchall()
            except sqlite3.OperationalError as error:
                is_busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
                if not is_busy or time.monotonic() > since + _BUSY_SECONDS:
                    raise
            finally:
                lock.release()
            time.sleep(0.002)
        raise sqlite3.OperationalError("database is locked")

    def _connect(self) -> sqlite3.Connection:
        if not os.path.exists(self._path):
            os.close(os.open(self._path, os.O_CREAT | os.O_RDWR, 0o600))
        connection = sqlite3.connect(
            self._path, timeout=0.02, isolation_level=None, check_same_thread=False
        )
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")
            self._check_format(connection)
            connection.executescript(self._setup)
        except BaseException:
            connection.close()
            raise
        return connection

    def _check_format(self, connection: sqlite3.Connection) -> None:
        connection.execute(
            "CREATE TABLE IF NOT EXISTS mcp_wsgi_formats (name TEXT PRIMARY KEY, version INTEGER)"
        )
        connection.execute(
            "INSERT OR IGNORE INTO mcp_wsgi_formats VALUES (?, ?)", (self._table, self._version)
        )
        [(found,)] = connection.execute(
            "SELECT version FROM mcp_wsgi_formats WHERE name = ?", (self._table,)
        )
        if found != self._version:
            raise ConfigurationError(
                f"{self._path} holds {self._table} in format {found}, and this release reads "
                f"format {self._version}. Upgrade mcp-wsgi."
            )


def _close_own(connections: dict[int, sqlite3.Connection]) -> None:
    """A connection that was inherited through a fork is the parent's to close."""
    if os.getpid() in connections:
        connections[os.getpid()].close()
