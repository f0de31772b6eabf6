"""How a task reaches a worker: the options, the protocol, and a pool of threads."""

import atexit
import os
import threading
import time
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Protocol, runtime_checkable

from ...engine import DaemonPool
from ...logs import log_failure
from ...protocol import ConfigurationError
from ...stores.records import TaskStore

Enqueue = Callable[[str], object]


class QueueFull(Exception):
    """Raised by a runner that cannot take another task now."""


@runtime_checkable
class TaskRunner(Protocol):
    """A runner that needs to know its server. Any other is just a function of the task's id."""

    def attach(self, server_name: str, run: Callable[[str], None]) -> Enqueue:
        """Return the function that arranges for `run(task_id)` to be called on some worker."""


class ThreadRunner:
    """Runs tasks on `threads` threads of each web process, with at most `max_queued` waiting.

    When the process exits, running tasks get `grace` seconds to finish, and then fail. Those that
    are waiting go to another worker. Keep `grace` under your WSGI server's own patience: Apache
    kills a process after three seconds.
    """

    def __init__(self, threads: int = 4, max_queued: int = 256, *, grace: float = 2) -> None:
        if threads < 1 or max_queued < 0 or grace < 0:
            raise ConfigurationError("ThreadRunner needs at least 1 thread, and nothing below 0.")
        self._sizes = threads, max_queued, grace
        # By process, because threads do not survive a fork.
        self._pools: dict[int, _Pool] = {}

    def attach(self, server_name: str, run: Callable[[str], None]) -> Enqueue:
        """See `TaskRunner.attach`."""
        return lambda task_id: self._pool().submit(run, task_id)

    def _pool(self) -> "_Pool":
        process = os.getpid()
        if process not in self._pools:
            self._pools.setdefault(process, _Pool(*self._sizes))
        return self._pools[process]


@dataclass(frozen=True)
class Tasks:
    """Where a server keeps and runs its tasks. Times are in seconds.

    Args:
        store: A store for tasks alone. Usually leave it out, and give `Server(store=...)`. A server
            that has no store of its own uses this one for everything.
        runner: A `TaskRunner`, or any function that has `server.run_task(task_id)` called later.
        ttl: How long a task is kept after its last change.
        lease: How long a worker may be silent before its task has failed.
        max_wait: How long a task may wait for a worker before it has failed.
        poll_interval: How often clients are asked to poll.
        poll_tools: Serve clients that have no Tasks extension too. A long tool then answers them
            at once with a task's id, for the tools `task_result` and `task_cancel`.
    """

    store: TaskStore | None = None
    runner: TaskRunner | Enqueue = field(default_factory=ThreadRunner)
    _: KW_ONLY
    ttl: float = 24 * 3600
    lease: float = 60
    max_wait: float = 3600
    poll_interval: float = 1
    poll_tools: bool = False

    def __post_init__(self) -> None:
        if not min(self.ttl, self.lease, self.max_wait, self.poll_interval) > 0:
            raise ConfigurationError("The times of Tasks must be above 0.")


class _Pool:
    """One process's threads, and the tasks that they have been given."""

    def __init__(self, threads: int, max_queued: int, grace: float) -> None:
        self._threads = DaemonPool(threads, "mcp-wsgi-task")
        self._places = threading.BoundedSemaphore(threads + max_queued)
        self._waiting: dict[str, Callable[[str], None]] = {}
        self._running: list[tuple[str, Callable[[str], None]]] = []
        self._is_exiting = False
        atexit.register(self._stop, os.getpid(), grace)

    def submit(self, run: Callable[[str], None], task_id: str) -> None:
        if task_id in self._waiting:
            return
        if not self._places.acquire(blocking=False):
            raise QueueFull
        self._waiting[task_id] = run
        try:
            self._threads.submit(partial(self._run, run, task_id))
        except RuntimeError:  # The process is exiting, and may start no thread.
            _abandon([(task_id, run)])

    def _run(self, run: Callable[[str], None], task_id: str) -> None:
        if self._is_exiting:
            return
        self._running.append((task_id, run))
        self._waiting.pop(task_id, None)
        try:
            run(task_id)
        except BaseException as error:  # Nobody else is there to see it.
            log_failure("the task runner", error, with_traceback=False)
        finally:
            self._running.remove((task_id, run))
            self._places.release()

    def _stop(self, process: int, grace: float) -> None:
        if os.getpid() != process:  # A forked child inherits this, and none of the threads.
            return
        self._is_exiting, deadline = True, time.monotonic() + grace
        _abandon(list(self._waiting.items()))
        while self._running and time.monotonic() < deadline:
            time.sleep(0.02)
        _abandon(list(self._running))


def _abandon(tasks: list[tuple[str, Callable[[str], None]]]) -> None:
    """If this fails, the tasks come to the same end when their leases run out."""
    try:
        for task_id, run in tasks:
            if hasattr(run, "abandon"):  # The server's own `Worker` has it.
                run.abandon(task_id)
    except Exception as error:
        log_failure("the task store", error, with_traceback=False)
