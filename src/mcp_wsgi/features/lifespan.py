"""`Server.lifespan`: something that is set up once in each process, and torn down at its exit.

WSGI has no start-up event, and what is made before a fork must not be shared by the workers. So
the set-up runs before a process's first call. If it fails, that call fails and the next tries
again.
"""

import atexit
import contextvars
import os
import threading
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, ExitStack
from typing import Any

from ..engine import Integration
from ..logs import log_failure

TEAR_DOWN_SECONDS = 5


class Lifespan:
    """Calling it returns what the context manager yielded, after entering it if need be."""

    def __init__(self, factory: Callable[[], Any], integration: Integration) -> None:
        self._factory, self._integration = factory, integration
        self._values: dict[int, Any] = {}
        self._locks: dict[int, threading.Lock] = {}

    def __call__(self) -> Any:
        process = os.getpid()
        if process not in self._values:
            with self._locks.setdefault(process, threading.Lock()):
                if process not in self._values:
                    self._values[process] = self._enter(process)
        return self._values[process]

    def _enter(self, process: int) -> Any:
        manager, stack = self._factory(), ExitStack()
        if isinstance(manager, AbstractAsyncContextManager):
            value = self._integration.run_coroutine(_enter_async(manager, stack))
        else:
            value = stack.enter_context(manager)
        # A forked child inherits this, and must not close what its parent is still using.
        atexit.register(lambda: stack.close() if os.getpid() == process else None)
        return value


async def _enter_async(manager: AbstractAsyncContextManager[Any], stack: ExitStack) -> Any:
    """One task both enters and leaves it, as a task group inside it would insist."""
    import asyncio

    loop = asyncio.get_running_loop()
    entered, leaving, has_left = loop.create_future(), asyncio.Event(), threading.Event()

    async def hold() -> None:
        try:
            async with manager as value:
                entered.set_result(value)
                await leaving.wait()
        except Exception as error:
            if entered.done():
                log_failure("the lifespan", error, with_traceback=True)
            else:
                entered.set_exception(error)
        finally:
            has_left.set()

    def leave(holder: "asyncio.Task[None]") -> None:
        if loop.is_running() and not holder.done():
            loop.call_soon_threadsafe(leaving.set)
            has_left.wait(TEAR_DOWN_SECONDS)

    # It outlives this call, and so gets none of the call's context variables.
    stack.callback(leave, loop.create_task(hold(), context=contextvars.Context()))
    return await entered
