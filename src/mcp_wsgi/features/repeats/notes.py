"""The note of a slow call, and one call's dealings with it. A store that fails stops no call."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

from ...logs import log_failure
from ...stores.once import Once
from ...stores.records import Table, TaskStore, traits_of
from ...stores.resolver import Stores
from .watcher import Watcher

T = TypeVar("T")
State = Literal["missing", "running", "done", "unknown"]

SLOW_SECONDS = 2
KEPT_SECONDS = 600
_SECONDS_TO_SPARE_A_FAILED_STORE = 30

_watcher = Watcher()


@dataclass
class Note:
    """`since` is when the call began, and `outcome` is what its client should have been told."""

    state: State = "missing"
    since: float = 0
    expires: float = 0
    outcome: str = ""


def _seconds_to_keep(note: Note) -> float:
    if note.state == "missing":
        return 0.001  # A store can only let a record expire.
    return max(0.001, note.expires - time.time())


class Notes:
    """One server's notes."""

    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._spared_until = -math.inf
        self._tables: dict[int, Table[Note]] = {}

    def table(self, store: TaskStore | None = None) -> Table[Note]:
        store = store or self._stores.records()
        if id(store) not in self._tables:
            self._tables[id(store)] = Table(store, "repeat", Note, _seconds_to_keep)
        return self._tables[id(store)]

    def unless_the_store_fails(self, action: Callable[[], T]) -> T | None:
        if time.monotonic() < self._spared_until:
            return None
        try:
            return action()
        except Exception as error:  # No traceback: a store's message may hold its password.
            log_failure("the store", error, with_traceback=False)
            self._spared_until = time.monotonic() + _SECONDS_TO_SPARE_A_FAILED_STORE
            return None

    def begin(self, key: str) -> "Attempt | Note":
        """Returns the note of an earlier call, if this one must not run."""
        attempt = Attempt(self, key)
        return self.unless_the_store_fails(lambda: self._begin(key, attempt)) or attempt

    def _begin(self, key: str, attempt: "Attempt") -> Note | None:
        store = self._stores.records_if_any()
        if store is not None:
            table = self.table(store)
            if table.read(key) is not None:
                once = Once(table, key)
                earlier = once.claim(_tell) or once.replay()
                if earlier is not None and _is_of_a_slow_call(earlier):
                    return earlier
            if traits_of(store).shares_the_connection:
                attempt.note_that_it_runs()
                return None
        attempt.watch()
        return None


def _is_of_a_slow_call(note: Note) -> bool:
    """On the site's SQLite database a call is noted from its start, when it may still be quick."""
    if note.state == "running":
        return time.time() >= note.since + SLOW_SECONDS
    return note.state != "missing"


def _tell(note: Note) -> bool:
    """Of all the repeats that find an outcome, one is told of it. The next one runs."""
    if note.state not in ("done", "unknown"):
        return False
    note.state = "missing"
    return True


class Attempt:
    """One call that is running. The watcher's thread and the call's own both use it."""

    def __init__(self, notes: Notes, key: str) -> None:
        self._notes = notes
        self._key = key
        self._since = time.time()
        self._slow_at = time.monotonic() + SLOW_SECONDS
        self._lock = threading.RLock()
        # It is set once this call has the note. The same call in another worker may have been
        # first.
        self._once: Once[Note] | None = None
        self._has_ended = False

    def watch(self) -> None:
        _watcher.watch(self.note_that_it_runs, self._slow_at)

    def note_that_it_runs(self) -> None:
        with self._lock:
            if not self._has_ended and self._once is None:
                self._notes.unless_the_store_fails(self._claim)

    def _claim(self) -> None:
        def take(note: Note) -> bool:
            if note.state != "missing":
                return False
            note.state = "running"
            note.since = self._since
            note.expires = time.time() + KEPT_SECONDS
            return True

        once = Once(self._notes.table(), self._key)
        if once.claim(take, if_missing=Note()) is not None:
            self._once = once

    def is_slow(self) -> bool:
        return time.monotonic() >= self._slow_at

    def end(self, state: State | None, outcome: str = "") -> None:
        """With `None` no end is recorded, as for a worker that is being killed."""
        _watcher.forget(self.note_that_it_runs)
        if not self.is_slow():
            state = "missing"

        def ending(note: Note) -> None:
            note.state = state or note.state
            note.outcome = outcome
            note.expires = time.time() + KEPT_SECONDS

        with self._lock:
            if state != "missing":  # Where threads cannot run, the watcher has not done this.
                self.note_that_it_runs()
            self._has_ended = True
            if self._once is not None:
                self._once.record(ending)
