"""Work on other threads: a pool of them, and a way back to the request's own.

A coroutine runs on the event loop's thread. But a WSGI server expects `write()` on the request's
thread, and Django keeps its connection there, so some work has to be handed back.
"""

import _thread
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

Job = Callable[[], None]

_waiting: ContextVar[tuple[Callable[[Job], object], int] | None] = ContextVar(
    "waiting", default=None
)


@contextmanager
def handing_back_to(submit: Callable[[Job], object], thread: int) -> Iterator[None]:
    """Inside this, `on_request_thread` passes its job to `submit`, which `thread` is serving."""
    token = _waiting.set((submit, thread))
    try:
        yield
    finally:
        _waiting.reset(token)


def on_request_thread(job: Job) -> None:
    """Run a job now if this is the request's thread. Otherwise queue it there, and do not wait."""
    waiting = _waiting.get()
    if waiting is None or waiting[1] == threading.get_ident():
        job()
    else:
        waiting[0](job)


def _without_gevent(module: Any, name: str) -> Any:
    monkey = sys.modules.get("gevent.monkey")
    return getattr(module, name) if monkey is None else monkey.get_original(module.__name__, name)


def _start_thread(job: Job, name: str) -> None:
    threading.Thread(target=job, name=name, daemon=True).start()


def start_real_thread(job: Job, name: str) -> None:
    """Even under gevent, where an event loop on one greenlet would seem to run in all others."""
    if "gevent.monkey" in sys.modules:
        _without_gevent(_thread, "start_new_thread")(job, ())
    else:
        _start_thread(job, name)


class DaemonPool:
    """Runs jobs, which must not raise, on up to `threads` threads that it starts as needed.

    Python waits for the threads of a `ThreadPoolExecutor` before it exits, however long they take,
    and that would stall a deploy. It does not wait for these.
    """

    def __init__(self, threads: int, name: str, real: bool = False) -> None:
        """Under gevent a thread is a greenlet, unless it has to be `real`."""
        make_queue = _without_gevent(queue, "SimpleQueue") if real else queue.Queue
        self._jobs: queue.Queue[Job] = make_queue()
        self._start = start_real_thread if real else _start_thread
        self._idle, self._unstarted = threading.Semaphore(0), threading.Semaphore(threads)
        self._name = name

    def submit(self, job: Callable[[], None]) -> None:
        self._jobs.put(job)
        if not self._idle.acquire(blocking=False) and self._unstarted.acquire(blocking=False):
            self._start(self._serve, self._name)

    def _serve(self) -> None:
        while True:
            self._jobs.get()()
            self._idle.release()
