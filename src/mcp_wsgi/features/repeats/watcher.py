"""One thread for each process, which tells of the calls that have run for too long.

A quick call pays only for an entry in a dict. The thread ends once it has been idle for a while.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable

_SECONDS_BETWEEN_LOOKS = 0.1
_IDLE_LOOKS = 100

Action = Callable[[], None]


class Watcher:
    """Calls each action at its time, unless it has been forgotten by then."""

    def __init__(self) -> None:
        self._reset()
        if hasattr(os, "register_at_fork"):  # Windows has no fork. A thread does not cross one.
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._due: dict[Action, float] = {}
        self._lock = threading.Lock()
        self._is_running = False

    def watch(self, action: Action, due: float) -> None:
        """`due` is by `time.monotonic`."""
        with self._lock:
            self._due[action] = due
            if not self._is_running:
                with contextlib.suppress(RuntimeError):  # The process is exiting.
                    threading.Thread(target=self._run, name="mcp-wsgi-repeats", daemon=True).start()
                    self._is_running = True

    def forget(self, action: Action) -> None:
        with self._lock:
            self._due.pop(action, None)

    def _run(self) -> None:
        idle = 0
        while True:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            with self._lock:
                idle = 0 if self._due else idle + 1
                if idle > _IDLE_LOOKS:
                    self._is_running = False
                    return
                now = time.monotonic()
                actions = [action for action, due in self._due.items() if due <= now]
                for action in actions:
                    del self._due[action]
            for action in actions:
                action()
