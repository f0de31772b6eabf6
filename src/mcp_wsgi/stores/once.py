"""`Once`: does a thing only once, however many workers are asked to do it.

It takes four steps, on one record in the shared store:

1. Claim. Of all who find the record ready, one changes it by compare-and-swap, and has won.
2. Run. The winner does the work. No lock is held meanwhile.
3. Record. The winner stores what came of it. By now the work may be committed, so a store that
   fails must not make it look undone: the write is tried again, and the failure is only logged.
4. Replay. Everybody else reads the record, which holds the outcome or says that there is none yet.

A claim is never given up because time has passed. If the winner dies, part of its work may have
been done, so the record stays claimed, and its reader is told that the outcome is not known.

Its users are tasks, the waiting calls of older clients, approvals, confirmations, repeated writes
and upload links. Each brings its own record, and says what "ready" means.
"""

import contextlib
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from copy import deepcopy
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from ..logs import log_failure
from .counters import CounterStore
from .records import keep_trying

R = TypeVar("R")
T = TypeVar("T")

# Changes a record in place. A worker that loses a race applies it again, so it does nothing else.
Edit = Callable[[R], object]


class Records(Protocol[R]):
    """Records of one kind, by key."""

    def change(self, key: str, edit: Callable[[R], T], if_lost: R | None = None) -> T | None:
        """Edit a record atomically. A missing one is left missing, unless `if_lost` replaces it."""


class Patience(NamedTuple):
    """For how many seconds an outcome is offered to a store that is down."""

    on_this_thread: float = 0
    # After that another thread goes on trying, inside `enclose`, so that the reply can be sent.
    in_the_background: float = 0
    enclose: Callable[[], AbstractContextManager[Any]] = contextlib.nullcontext


class Once(Generic[R]):
    """One worker's attempt at the thing that the record under `key` stands for."""

    def __init__(self, records: Records[R], key: str, patience: Patience | None = None) -> None:
        self._records = records
        self._key = key
        self._patience = patience or Patience()
        # The record as this worker last saw it, or `None` if there is none.
        self._latest: R | None = None

    def claim(self, take: Callable[[R], bool], if_missing: R | None = None) -> R | None:
        """Returns the record as it was before the claim, or `None` if this worker has not won.

        `take` says whether the record is ready, and if it is, marks it as taken. `if_missing` is
        for a thing that has no record until it is claimed.
        """

        def attempt(record: R) -> tuple[R | None, R]:
            before = deepcopy(record)
            if take(record):
                return before, record
            return None, record

        claimed, self._latest = self._records.change(self._key, attempt, if_missing) or (None, None)
        return claimed

    def run(
        self,
        take: Callable[[R], bool],
        work: Callable[[R], Edit[R]],
        if_interrupted: Edit[R] | None = None,
    ) -> R | None:
        """All four steps. `work` is given the claimed record, and returns the edit that ends it."""
        claimed = self.claim(take)
        if claimed is not None:
            ending = if_interrupted
            try:
                ending = work(claimed)
            finally:
                if ending is not None:
                    self.record(ending)
        return self.replay()

    def record(self, ending: Edit[R]) -> None:
        """Store the outcome of the claimed work. It never raises."""
        # A Redis that restarts may have kept nothing. The winner's own copy then takes its place.
        own_copy = self._latest

        def end(record: R) -> R:
            ending(record)
            return record

        def write() -> None:
            self._latest = self._records.change(self._key, end, deepcopy(own_copy))

        try:
            keep_trying(write, self._patience.on_this_thread)
        except Exception as error:
            # No traceback: a store's message may hold its address and password.
            log_failure("the store", error, with_traceback=False)
            if own_copy is not None:
                self._latest = end(deepcopy(own_copy))
            if self._patience.in_the_background:
                threading.Thread(target=self._write_later, args=(write,), daemon=True).start()

    def replay(self) -> R | None:
        """The record after the claim, won or lost, and after `record`, even if that failed."""
        return self._latest

    def _write_later(self, write: Callable[[], None]) -> None:
        with contextlib.suppress(Exception), self._patience.enclose():
            keep_trying(write, self._patience.in_the_background)


class Uses(NamedTuple):
    """`Records` for a thing that needs a claim and has no outcome. A record is a count of uses.

    An atomic addition is all that this takes, so it can live in any `CounterStore`.
    """

    counters: CounterStore
    ttl: float

    def change(self, key: str, edit: Callable[[int], T], if_lost: int | None = None) -> T:
        """Count one more use. `edit` is told how many there have been, this one included."""
        count, _ = self.counters.add(key, 1, self.ttl)
        return edit(count)
