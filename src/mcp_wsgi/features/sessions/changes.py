"""The log of recent changes, which is one document in the record store.

It maps a digest of what has changed to the *position* of its latest change. Positions only rise,
and start from the clock, so they keep rising even if the document expires. When the log is full the
oldest changes are forgotten, and a listener that may have missed one is told that everything it
listens to has changed. So it may hear too much, and never too little.
"""

import math
import time
from collections.abc import Callable, Iterable

from ...access import digest
from ...protocol import JSONObject
from ...stores.records import Documents, TaskStore

MAX_CHANGES = 500
_TTL = 24 * 3600
# However many listeners a process has, it reads the store for them only this often.
_FRESH_SECONDS = 0.02


class Changes:
    """One server's log."""

    def __init__(self, store: Callable[[], TaskStore], server_name: str) -> None:
        self._store, self._key = store, digest(["changes", server_name])[:40]
        self._read: tuple[float, JSONObject] = (-math.inf, {})

    def add(self, subjects: Iterable[str], tenant: str | None) -> None:
        keys = [_key(subject, tenant) for subject in subjects]

        def append(log: JSONObject) -> None:
            log["position"] = max(log.get("position", 0) + 1, time.time_ns() // 1000)
            latest = log.get("latest", {}) | dict.fromkeys(keys, log["position"])
            newest_first = sorted(latest.items(), key=lambda change: -change[1])
            log["latest"] = dict(newest_first[:MAX_CHANGES])
            if len(newest_first) > MAX_CHANGES:
                log["forgotten"] = newest_first[MAX_CHANGES][1]

        self._documents().change(self._key, append)
        self._read = (-math.inf, {})

    def position(self) -> int:
        return int(self._documents().read(self._key).get("position", 0))

    def since(
        self, position: int, subjects: Iterable[str], tenant: str | None
    ) -> tuple[list[str], int]:
        """Those of the subjects that have changed, and the new position."""
        when, log = self._read
        if time.monotonic() > when + _FRESH_SECONDS:
            log = self._documents().read(self._key)
            self._read = (time.monotonic(), log)
        if log.get("position", 0) <= position:
            return [], position

        def last_change(subject: str) -> int:
            known = (log["latest"].get(_key(subject, each), 0) for each in (None, tenant))
            return int(max(log.get("forgotten", 0), *known))

        return [each for each in subjects if last_change(each) > position], log["position"]

    def _documents(self) -> Documents:
        return Documents(self._store(), "changes", _TTL)


def _key(subject: str, tenant: str | None) -> str:
    return digest([subject, tenant])[:16]
