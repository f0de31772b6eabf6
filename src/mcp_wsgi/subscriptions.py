"""Telling clients of changes: give `Subscriptions(...)` to a `Server`."""

from typing import Any

from .protocol import ConfigurationError

__all__ = ["Subscriptions"]


class Subscriptions:
    """Lets clients hear of what you pass to `Server.announce`. It needs `Server(secret=...)`.

    Args:
        interval: How many seconds a listener that is not kept connected waits between two visits.
            That is the longest that it takes to hear of a change.
        streams: How many listeners each process may keep connected, so that they hear at once.
            Each takes a thread, so give fewer than the process has. By default one listener in the
            whole site is kept, for a short while, and only on a server with several workers or
            threads.
    """

    def __init__(self, *, interval: float = 2, streams: int | None = None) -> None:
        if not _is_at_least(interval, 0.01) or not (streams is None or _is_at_least(streams, 0)):
            raise ConfigurationError("Subscriptions needs interval >= 0.01, and streams >= 0.")
        self.interval, self.streams = interval, streams


def _is_at_least(value: Any, least: float) -> bool:
    return type(value) in (int, float) and value >= least
