"""Bounds the bytes that wait in the store, for each caller and in all.

A ledger maps each minute to the bytes that expire in it, and so stays small however many files
there are.
"""

import math
import time
from functools import partial
from typing import NamedTuple

from ...access import digest
from ...protocol import JSONObject
from ...stores.records import Documents, TaskStore

MOST_FOR_A_CALLER = 100 * 1024 * 1024
MOST_IN_ALL = 1024 * 1024 * 1024
# What a link or a tiny file counts as, so that their number is bounded too.
LEAST_CHARGE = 64 * 1024


class Full(Exception):
    """There is no room for a file just now. Its text is for the user."""


class Taken(NamedTuple):
    """Space that has been taken, until it expires or is given back."""

    ledgers: Documents
    keys: list[str]
    minute: str
    size: int

    def give_back(self, keeping: int = 0) -> None:
        for key in self.keys:
            self.ledgers.change(key, partial(_add, self.minute, keeping - self.size, math.inf))


def take(store: TaskStore, account: str, size: int, seconds: float) -> Taken:
    """Raises `Full`."""
    ledgers = Documents(store, "file space", _until_the_last_expires)
    taken = Taken(
        ledgers, [], str(math.ceil((time.time() + seconds) / 60)), max(size, LEAST_CHARGE)
    )
    limits = [
        (["file space", account], MOST_FOR_A_CALLER, "Your files of the last hour take up"),
        (["file space"], MOST_IN_ALL, "The files that wait on this server take up"),
    ]
    for subject, limit, opening in limits:
        key = digest(subject)[:40]
        if not ledgers.change(key, partial(_add, taken.minute, taken.size, limit)):
            taken.give_back()
            raise Full(
                f"{opening} too much of the {limit // 2**20:,} MiB allowed. Try again later."
            )
        taken.keys.append(key)
    return taken


def _add(minute: str, size: int, limit: float, ledger: JSONObject) -> bool:
    for past in [each for each in ledger if int(each) * 60 <= time.time()]:
        del ledger[past]
    if sum(ledger.values()) + size > limit:
        return False
    ledger[minute] = max(0, ledger.get(minute, 0) + size)
    return True


def _until_the_last_expires(ledger: JSONObject) -> float:
    return max(1, max(map(int, ledger), default=0) * 60 - time.time())
