"""Counters that expire, for rate limits and single-use confirmations.

`add` is atomic: of two workers that add 1 to a new key, exactly one sees the count 1.
"""

import os
import threading
import time
from collections import OrderedDict
from typing import Protocol

from ..protocol import JSONObject
from .records import Documents, TaskStore, Traits, traits_of

_A_CENTURY = 100 * 365 * 86_400


class CounterStore(Protocol):
    """Where counts are kept. Implement this one method to use another database."""

    def add(self, key: str, amount: int, ttl: float) -> tuple[int, float]:
        """Atomically add to a count, which vanishes `ttl` seconds after it first appeared.

        `amount` is negative for a refund. Returns the new count and the seconds that it has left.
        """


class MemoryCounters:
    """Counts for one process alone. Past `max_keys`, the one unused for longest is forgotten."""

    def __init__(self, max_keys: int = 10_000) -> None:
        self._max_keys = max_keys
        self._counts: OrderedDict[str, tuple[int, float]] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, key: str, amount: int, ttl: float) -> tuple[int, float]:
        """See `CounterStore.add`."""
        with self._lock:
            now = time.monotonic()
            count, expires = self._counts.pop(key, (0, now))
            if expires <= now:
                count, expires = 0, now + ttl
            self._counts[key] = (count + amount, expires)
            if len(self._counts) > self._max_keys:
                self._counts.popitem(last=False)
        return count + amount, expires - now


class StoredCounters:
    """Counts in the shared store, for a server that has been given no `counters`."""

    def __init__(self, store: TaskStore) -> None:
        self._store = store
        self._counts = Documents(store, "count", lambda count: count["expires"] - time.time() + 1)

    def add(self, key: str, amount: int, ttl: float) -> tuple[int, float]:
        import hashlib

        def add(count: JSONObject) -> tuple[int, float]:
            now = time.time()
            if count.get("expires", now) <= now:
                # The nonce keeps two workers' first writes apart, even on a coarse clock.
                count.update(count=0, expires=now + ttl, nonce=os.urandom(8).hex())
            count["count"] += amount
            return count["count"], count["expires"] - now

        return self._counts.change(hashlib.sha256(key.encode()).hexdigest()[:40], add)

    def traits(self) -> Traits:
        return traits_of(self._store)


def mark_of_a_local_file(counters: CounterStore) -> int | None:
    """A random number that is kept in the file, and so tells it from another machine's.

    It is `None` for counters that all machines share.
    """
    if not traits_of(counters).is_local_file:
        return None
    key = "mark of this file"
    mark, _ = counters.add(key, 0, _A_CENTURY)
    if mark == 0:
        # If two workers do this at once, the mark is their sum. One question is then asked again.
        mark, _ = counters.add(key, 1 + int.from_bytes(os.urandom(6)), _A_CENTURY)
    return mark
