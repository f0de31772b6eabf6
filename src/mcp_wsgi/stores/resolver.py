"""`Stores`: the one place that decides which store a server uses for what.

    what                   first choice          then                   last
    tasks                  Tasks(store=)         Server(store=)         the default file
    other records          Server(store=)        Tasks(store=)          the default file
    used confirmations     Server(counters=)     the records' store
    rate limits            RateLimit(store=)     Server(counters=)      the records' store

A store that was given always counts. The default file is spared one job: a process that serves an
endpoint alone keeps its rate limits in memory, so that a small server needs no writable disk.
"""

import os

from .counters import CounterStore, MemoryCounters, StoredCounters
from .records import TaskStore

DEFAULT_FILE = "mcp-tasks.sqlite3"


class Stores:
    """One server's stores. The default file is opened only when something needs it."""

    def __init__(self, given: TaskStore | None, given_for_tasks: TaskStore | None) -> None:
        self._given = given
        if given is None:
            self._given = given_for_tasks
        self._given_for_tasks = given_for_tasks
        self._default: TaskStore | None = None

    def fall_back_on(self, store: TaskStore) -> None:
        """Use this one in place of the default file."""
        if self._given is None:
            self._given = store

    def records(self) -> TaskStore:
        """Where sessions, open questions, approvals and quotas are kept."""
        if self._given is not None:
            return self._given
        if self._default is None:
            from .sqlite import SQLiteTaskStore

            self._default = SQLiteTaskStore(DEFAULT_FILE)
        return self._default

    def records_if_any(self) -> TaskStore | None:
        """For a mere look, which must not make the default file."""
        if self._given is None and self._default is None and not os.path.exists(DEFAULT_FILE):
            return None
        return self.records()

    def tasks(self) -> TaskStore:
        if self._given_for_tasks is not None:
            return self._given_for_tasks
        return self.records()

    def confirmations(self, counters: CounterStore | None) -> CounterStore:
        """Where a confirmation is marked as used. In memory, each worker would honour it once."""
        if counters is None or isinstance(counters, MemoryCounters):
            return StoredCounters(self.records())
        return counters

    def rate_limits(
        self, counters: CounterStore | None, has_other_workers: bool
    ) -> CounterStore | None:
        """Where calls are counted. `None` means that this process's memory will do."""
        if counters is not None:
            return counters
        if self._given is not None or has_other_workers:
            return StoredCounters(self.records())
        return None
