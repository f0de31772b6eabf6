"""Bounds what one caller can take up in the store. Every row that it causes is in some ledger.

A ledger is a document that maps the key of each row to the time at which it expires. What a user
is waiting on is never dropped, so a full ledger of those refuses the next. What is merely kept,
such as a result that has been sent, makes room by deleting the oldest.
"""

import time

from ..access import digest
from ..engine import Limited
from ..protocol import JSONObject, encode
from ..stores.records import Documents, TaskStore

MAX_ROWS = 256
MAX_BYTES = 256 * 1024
TOO_LATE = "The user did not answer in time. Nothing was done."


class Quota:
    """One of a caller's ledgers. `subject` keeps it apart from the others."""

    def __init__(self, store: TaskStore, subject: str, caller: str) -> None:
        self._ledgers = Documents(store, "quota", _until_the_last_expires)
        self._key = digest(["quota", subject, caller])[:40]

    def rows(self) -> list[str]:
        """The keys of the rows that have a place."""
        return list(self._ledgers.read(self._key))

    def take(self, key: str, ttl: float) -> bool:
        """Take a place for a row, unless there is none."""

        def add(ledger: JSONObject) -> bool:
            _forget_expired(ledger)
            if len(ledger) < MAX_ROWS or key in ledger:
                ledger[key] = time.time() + ttl
            return key in ledger

        return self._ledgers.change(self._key, add)

    def take_by_deleting(self, key: str, ttl: float, rows: Documents) -> None:
        """Take a place for one of `rows`. If there is none, the oldest gives up its own."""

        def add(ledger: JSONObject) -> list[str]:
            _forget_expired(ledger)
            ledger.pop(key, None)
            ledger[key] = time.time() + ttl
            oldest = list(ledger)[:-MAX_ROWS]
            for each in oldest:
                del ledger[each]
            return oldest

        for each in self._ledgers.change(self._key, add):
            rows.delete(each)

    def wait_for_user(self, key: str, ttl: float, kept: JSONObject) -> None:
        """Take a place for a question or an approval. Raises `Limited` if there is no room."""
        check_size(kept)
        if not self.take(key, ttl):
            raise Limited(
                f"{MAX_ROWS} questions are already waiting for this user. Nothing was done. "
                "Answer some, or wait for them to expire."
            )

    def release(self, key: str) -> None:
        self._ledgers.change(self._key, lambda ledger: ledger.pop(key, None))


def _forget_expired(ledger: JSONObject) -> None:
    now = time.time()
    for key in [key for key, expires in ledger.items() if expires <= now]:
        del ledger[key]


def _until_the_last_expires(ledger: JSONObject) -> float:
    return max(1, float(max(ledger.values(), default=0)) - time.time())


def check_size(kept: JSONObject) -> None:
    if len(encode(kept)) > MAX_BYTES:
        raise Limited(
            f"A call that waits for the user may have {MAX_BYTES} bytes, with its question and "
            "answers. Nothing was done. Send less at a time."
        )
