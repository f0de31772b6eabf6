"""The one event loop on which a process runs its `async def` handlers.

An `httpx.AsyncClient`, a connection pool or an `asyncio.Lock` belongs to the loop on which it was
first used. People keep those in module globals, so every call must run on the same loop. It lives
on a daemon thread, which starts with the first coroutine and so never crosses a fork.

The request's thread waits meanwhile, and runs whatever the coroutine hands back to it. Progress is
written that way, because a WSGI server expects `write()` on the request's own thread.

asyncio is slow to import, so this module is imported only once a handler needs it.
"""

import asyncio
import contextvars
import os
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from .threads import DaemonPool, handing_back_to, start_real_thread

# Encloses each function that this call passes to `asyncio.to_thread`. Django's lends a connection.
in_helper_threads: contextvars.ContextVar[Callable[[], AbstractContextManager[Any]]] = (
    contextvars.ContextVar("in_helper_threads", default=nullcontext)
)

_HELPER_THREADS = 32
_loops: dict[int, "Future[asyncio.AbstractEventLoop]"] = {}


def shared_loop() -> asyncio.AbstractEventLoop:
    process = os.getpid()
    if process not in _loops:
        started: Future[asyncio.AbstractEventLoop] = Future()
        if _loops.setdefault(process, started) is started:  # Of several threads, one wins.
            start_real_thread(partial(_serve, started), "mcp-wsgi-loop")
    return _loops[process].result()


def running_loop() -> asyncio.AbstractEventLoop | None:
    """The loop that this thread is running, if it is running one."""
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def _serve(started: "Future[asyncio.AbstractEventLoop]") -> None:
    loop = asyncio.new_event_loop()
    loop.set_default_executor(_HelperThreads())
    asyncio.set_event_loop(loop)
    started.set_result(loop)
    while True:
        try:
            loop.run_forever()
        except (SystemExit, KeyboardInterrupt):  # Some task raised it. The others must go on.
            continue


class _HelperThreads(ThreadPoolExecutor):
    """The loop's default executor, which applies `in_helper_threads`. asyncio demands this base."""

    def __init__(self) -> None:
        super().__init__()
        self._pool = DaemonPool(_HELPER_THREADS, "mcp-wsgi-helper", real=True)

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Future[Any]":
        enclose, outcome = in_helper_threads.get(), Future[Any]()

        def job() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    with enclose():
                        value = function(*args, **kwargs)
                    outcome.set_result(value)
                except BaseException as error:
                    outcome.set_exception(error)

        self._pool.submit(job)
        return outcome


class _Mailbox:
    """Jobs from the loop's thread for a request's, and then `None`.

    gevent replaces `queue.Queue` with one that is slow to wake a waiter in another real thread: up
    to a second for each call. Its locks do wake one at once.
    """

    def __init__(self) -> None:
        self._jobs: deque[Callable[[], None] | None] = deque()
        self._ready = threading.Semaphore(0)

    def put(self, job: Callable[[], None] | None) -> None:
        self._jobs.append(job)
        self._ready.release()

    def get(self) -> Callable[[], None] | None:
        self._ready.acquire()
        return self._jobs.popleft()


def run(coroutine: Coroutine[Any, Any, Any]) -> Any:
    """Run a coroutine on the shared loop, with this thread's context variables, and wait for it."""
    loop = shared_loop()
    if running_loop() is loop:
        coroutine.close()
        raise RuntimeError("An async handler cannot wait for another. Use asyncio.to_thread.")
    jobs = _Mailbox()
    outcome: Future[Any] = Future()

    async def complete() -> None:
        try:
            with handing_back_to(jobs.put, waiting_thread):
                outcome.set_result(await coroutine)
        except BaseException as error:  # A `Halt` too, which is for the waiting thread to handle.
            outcome.set_exception(error)
        jobs.put(None)

    waiting_thread = threading.get_ident()
    # The future is held because the loop itself keeps only a weak reference to a task.
    running = asyncio.run_coroutine_threadsafe(complete(), loop)
    try:
        while (job := jobs.get()) is not None:
            job()
    except BaseException:  # Such as a worker's timeout.
        running.cancel()
        raise
    return outcome.result()


async def value_of(returned: Any) -> Any:
    """What a coroutine returns, or a list of what an async generator yields."""
    try:
        return await returned if asyncio.iscoroutine(returned) else [x async for x in returned]
    except asyncio.CancelledError as error:  # It is no `Exception`, and would escape a rollback.
        raise RuntimeError("The handler's coroutine was cancelled.") from error
