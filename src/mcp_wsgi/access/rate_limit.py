"""How often one caller may call.

A limit is a fixed window: one counter for each caller, which expires `per` seconds after that
caller's first call. It needs a single atomic addition, so it holds across workers with no lock.
"""

import contextlib
import math
from typing import Literal, Protocol

from ..logs import log_failure
from ..protocol import ConfigurationError
from ..stores.counters import CounterStore, MemoryCounters
from ..stores.resolver import Stores
from .signing import digest


class CountersUnavailable(Exception):
    """The store failed, and the limit is set to refuse."""


class RateLimit:
    """At most `limit` calls in `per` seconds, counted from a caller's first one.

    Counts go to `store`, or else to the server's `counters`, or else to the server's `store`. If
    you gave none of them, several workers count in the default file, and a single one in memory.
    While the store is down, calls are refused unless `when_down` is `"allow"`.
    """

    def __init__(
        self,
        limit: int,
        per: float = 60,
        *,
        store: CounterStore | None = None,
        when_down: Literal["refuse", "allow"] = "refuse",
    ) -> None:
        if type(limit) is not int or limit < 1 or not (isinstance(per, (int, float)) and per > 0):
            raise ConfigurationError(
                "RateLimit needs a limit of at least 1, and per above 0 seconds."
            )
        if when_down not in ("refuse", "allow"):
            raise ConfigurationError('when_down must be "refuse" or "allow".')
        if store is not None and not hasattr(store, "add"):
            raise ConfigurationError(
                'store must be a CounterStore, such as SQLiteCounters("file").'
            )
        self.limit = limit
        self.per = per
        self.store = store
        self.when_down = when_down


def check_rate_limit(given: object) -> None:
    if not isinstance(given, RateLimit | None):
        raise ConfigurationError(f"rate_limit must be RateLimit(10, per=60), not {given!r}.")


class Counted(Protocol):
    """What a limiter needs to know of a message's channel."""

    @property
    def counted_as(self) -> str: ...
    def has_other_workers(self) -> bool: ...


class Limiter:
    """A `RateLimit` at work on one endpoint or tool. `subject` keeps its counts apart."""

    def __init__(
        self, rule: RateLimit, subject: list[str], counters: CounterStore | None, stores: Stores
    ) -> None:
        self.rule = rule
        self._subject = [*subject, rule.limit, rule.per]
        self._stores = stores
        self._given = counters
        if rule.store is not None:
            self._given = rule.store
        self._shared: CounterStore | None = None
        self._in_memory = MemoryCounters()

    def seconds_until_allowed(self, caller: Counted, calls: int = 1, purpose: str = "") -> int:
        """Count the calls. Returns 0 if they may go ahead, or the seconds until they might."""
        if self._shared is None:
            self._shared = self._stores.rate_limits(self._given, caller.has_other_workers())
        count, remaining = self._add(caller, calls, purpose)
        if count <= self.rule.limit:
            return 0
        self.refund(caller, calls, purpose)  # What was refused did not run, and uses up nothing.
        return max(1, math.ceil(remaining))

    def refund(self, caller: Counted, calls: int = 1, purpose: str = "") -> None:
        """Give back calls that did not do the work that the limit protects."""
        with contextlib.suppress(CountersUnavailable):
            count, _ = self._add(caller, -calls, purpose)
            if count < 0:  # The window in which they were counted has ended.
                self._add(caller, min(calls, -count), purpose)

    def _add(self, caller: Counted, calls: int, purpose: str = "") -> tuple[int, float]:
        key = digest([self._subject, purpose, caller.counted_as])
        counters = self._shared
        if counters is None:
            counters = self._in_memory
        try:
            return counters.add(key, calls, self.rule.per)
        except Exception as error:
            # No traceback: a store's message may hold its address and password.
            log_failure("the counter store", error, with_traceback=False)
            if self.rule.when_down == "allow":
                return 0, 0
            raise CountersUnavailable from None
