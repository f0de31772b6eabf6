"""Runs an `async def` handler so that all its queries join the call's transaction.

Django's connections belong to threads, and the transaction is on the request's. There are two ways
from a coroutine to the database. The async ORM and `sync_to_async` come back to the request's
thread, provided that asgiref started the coroutine. `asyncio.to_thread` goes to some other thread,
which would open a connection of its own and commit at once. That thread is lent the call's.
"""

import os
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from asgiref.sync import AsyncToSync, SyncToAsync, async_to_sync
from django.db import connections, transaction

from ....engine.event_loop import in_helper_threads, shared_loop
from ....engine.threads import handing_back_to
from .transactions import open_transactions, real


def run(coroutine: Coroutine[Any, Any, Any]) -> Any:
    waiting_thread = threading.get_ident()
    loan = _Loan()

    async def complete() -> Any:
        token = in_helper_threads.set(loan.borrow)
        try:
            with handing_back_to(AsyncToSync.executors.current.submit, waiting_thread):
                return await coroutine
        finally:
            in_helper_threads.reset(token)

    with _on_the_shared_loop(), loan.offered():
        return async_to_sync(complete)()


@contextmanager
def _on_the_shared_loop() -> Iterator[None]:
    """asgiref starts a new loop for each call, unless it is told of one.

    Under ASGI it has been told of the server's, and that will not do. Tasks could not share it, its
    helper threads are not ours, and it cancels the handler when the client's connection drops.
    """
    known = SyncToAsync.threadlocal
    ours = {
        "main_event_loop": shared_loop(),
        "main_event_loop_pid": os.getpid(),
        "task_context": None,
    }
    before = {name: getattr(known, name, None) for name in ours}
    for name, value in ours.items():
        setattr(known, name, value)
    try:
        yield
    finally:
        for name, value in before.items():
            setattr(known, name, value)


class _Loan:
    """The call's connections, for helper threads to use one at a time.

    A helper takes its turn at its first query, and keeps it until its function returns, so that
    savepoints do not interleave. Helpers that make no query still run side by side.
    """

    def __init__(self) -> None:
        self._lent = [connections[alias] for alias in open_transactions()]
        self._connections = list(map(real, self._lent))
        self._turn = threading.Lock()
        self._helpers: dict[int, bool] = {}  # By thread: whether it is that helper's turn.
        self._has_ended = False

    @contextmanager
    def offered(self) -> Iterator[None]:
        for connection in self._connections:
            connection.execute_wrappers.append(self._wait_for_turn)
        try:
            yield
        finally:
            with self._turn:  # A helper that is half-way may finish. Later ones are refused.
                self._has_ended = True
            self._stop_guarding()

    @contextmanager
    def borrow(self) -> Iterator[None]:
        thread = threading.get_ident()
        with ExitStack() as stack:
            if not self._has_ended:
                for lent in self._lent:
                    stack.enter_context(_on_this_thread(lent))
            self._helpers[thread] = False
            try:
                yield
            finally:
                if self._helpers.pop(thread):
                    self._turn.release()
                self._stop_guarding()

    def _wait_for_turn(self, execute: Callable[..., Any], *arguments: Any) -> Any:
        thread = threading.get_ident()
        if self._helpers.get(thread) is False:
            self._turn.acquire()
            self._helpers[thread] = True
        if thread in self._helpers and self._has_ended:
            raise transaction.TransactionManagementError("The call that started this has ended.")
        return execute(*arguments)

    def _stop_guarding(self) -> None:
        if self._has_ended and not self._helpers:
            for connection in self._connections:
                wrappers = connection.execute_wrappers
                wrappers[:] = [each for each in wrappers if each != self._wait_for_turn]


@contextmanager
def _on_this_thread(lent: Any) -> Iterator[None]:
    connection = real(lent)
    connections[connection.alias] = lent
    connection.inc_thread_sharing()
    try:
        yield
    finally:
        connection.dec_thread_sharing()
        del connections[connection.alias]
