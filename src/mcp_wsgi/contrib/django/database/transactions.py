"""The transaction around a call. A success must mean that the work was committed.

A database that a call does not use must not fail it, or lend it a connection. So the transaction
begins late. For the length of the call each of Django's connections is replaced by a `StandIn`,
which begins it at the first use of any kind, and then steps aside.

Leaving `atomic()` without an exception does not prove a commit. If a handler catches a failed
query, PostgreSQL has already given up the transaction, and answers COMMIT with a silent rollback.
So each connection is asked how it stands, before any of them commits.

Django cannot commit two databases as one. What would make a commit fail is checked on all of them
first, as far as that can be done. If one still fails after another has committed, or a connection
is lost during its commit, the assistant is told that the work may stand.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any, TypeVar

from django import db
from django.db import InterfaceError, OperationalError, transaction

from ....engine import Context, maybe_saved
from ....foreign import package_of
from ....logs import log_failure
from ....protocol import ConfigurationError

F = TypeVar("F", bound=Callable[..., Any])

connections: Any = db.connections  # Some of them are stand-ins.

_NON_ATOMIC = "_mcp_wsgi_non_atomic"
# libpq's PQTRANS_INERROR, in both versions of psycopg.
_POSTGRESQL_ABORTED = 3
# Reading these is no use of the database.
_ONLY_DESCRIBE = frozenset({"alias", "vendor", "settings_dict", "schema_name", "tenant"})

# The stand-ins of the call that is running, by alias.
_current: ContextVar[Mapping[str, "StandIn"]] = ContextVar(
    "stand_ins", default=MappingProxyType({})
)


def non_atomic(function: F) -> F:
    """Run this handler outside a transaction, so that what it wrote stays even if it fails."""
    setattr(function, _NON_ATOMIC, True)
    return function


def opts_out(ctx: Context) -> bool:
    inner = getattr(ctx.handler, "func", None)  # Where a `partial` keeps its function.
    return hasattr(ctx.handler, _NON_ATOMIC) or hasattr(inner, _NON_ATOMIC)


class StandIn:
    """In place of one connection, until the call first uses it. It passes everything on."""

    real: Any
    block: Any

    def __init__(self, connection: Any) -> None:
        vars(self).update(real=connection, block=None, is_waiting=True)
        vars(self).update(lock=threading.RLock())  # The helpers of a coroutine may race to begin.

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real if name in _ONLY_DESCRIBE else self._begun(), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._begun(), name, value)

    def _begun(self) -> Any:
        real = self.real
        with self.lock:
            if self.is_waiting:
                connections[real.alias] = real
                try:
                    (block := transaction.atomic(real.alias)).__enter__()
                except BaseException:  # The next use must not find it without a transaction.
                    connections[real.alias] = self
                    raise
                vars(self).update(block=block, is_waiting=False)
        return real

    def step_aside(self) -> None:
        vars(self).update(is_waiting=False)
        connections[self.real.alias] = self.real


def real(connection: Any) -> Any:
    """The connection itself, for a look that must not begin a transaction."""
    return real(connection.real) if type(connection) is StandIn else connection


def of_this_call(alias: str) -> Any:
    """The same for the running call's, even if a coroutine asks from the event loop's thread."""
    return real(_current.get().get(alias) or connections[alias])


@contextmanager
def atomic(aliases: Sequence[str], log_tracebacks: bool) -> Iterator[None]:
    """The first database commits first. It is usually the one that was written to."""
    # One that is waiting already belongs to a server around this one, whose transaction will do.
    free = [alias for alias in aliases if type(connections[alias]) is not StandIn]
    stand_ins = {alias: StandIn(connections[alias]) for alias in free}
    for alias, stand_in in stand_ins.items():
        connections[alias] = stand_in
    token = _current.set({**_current.get(), **stand_ins})
    try:
        try:
            yield
            check(with_constraints=len(_in_use()) > 1)
        finally:
            _current.reset(token)
            for stand_in in stand_ins.values():
                stand_in.step_aside()
    except BaseException as error:
        _roll_back(stand_ins.values(), error)
        raise
    _commit([each for each in stand_ins.values() if each.block], log_tracebacks)


def _roll_back(stand_ins: Iterable[StandIn], error: BaseException) -> None:
    with ExitStack() as stack:  # So that all of them do, whatever one raises.
        for stand_in in stand_ins:
            if stand_in.block is not None:
                stack.callback(stand_in.block.__exit__, type(error), error, None)


def _commit(used: list[StandIn], log_tracebacks: bool) -> None:
    """`on_commit` callbacks wait until every database has committed, and then all of them run."""
    callbacks: list[Callable[[], object]] = []
    try:
        for index, stand_in in enumerate(used):
            connection, waiting = stand_in.real, []
            if not connection.savepoint_ids:  # Inside a test's transaction nothing commits.
                waiting, connection.run_on_commit = connection.run_on_commit, []
            try:
                stand_in.block.__exit__(None, None, None)
            except Exception as error:
                _roll_back(used[index + 1 :], error)
                if index == 0 and not _may_have_committed(error):
                    raise
                incident = log_failure(f"the commit on {connection.alias!r}", error, log_tracebacks)
                raise maybe_saved(incident) from None
            callbacks += [callback for _, callback, _ in waiting]
    finally:
        for callback in callbacks:
            try:
                callback()
            except (
                Exception
            ) as error:  # The work stands. Told otherwise, an assistant would repeat it.
                log_failure("an on_commit callback", error, log_tracebacks)


def _may_have_committed(error: Exception) -> bool:
    """A database that refuses a commit says why. A connection that is lost says nothing."""
    cause = error.__cause__
    state = getattr(cause, "sqlstate", None) or getattr(cause, "pgcode", None) or "08"
    is_sqlites = package_of(type(cause)) == "sqlite3"
    is_lost = isinstance(error, (OperationalError, InterfaceError)) and state.startswith(
        ("08", "57")
    )
    return is_lost and not is_sqlites


def _in_use() -> list[Any]:
    return [each.real for each in _current.get().values() if each.block is not None]


def check(with_constraints: bool) -> None:
    """Raise if a commit would fail, or would quietly be a rollback."""
    for connection in _in_use():
        if _is_lost(connection):
            raise ConfigurationError(
                f"The handler returned a result, but its transaction on {connection.alias!r} can "
                "only roll back. To go on after a failed query, put it in transaction.atomic()."
            )
        # SQLite's check would read every table. Inside a test's transaction nothing commits.
        if with_constraints and connection.vendor == "postgresql" and not connection.savepoint_ids:
            connection.check_constraints()


def _is_lost(connection: Any) -> bool:
    if connection.needs_rollback or connection.closed_in_transaction:
        return True
    if connection.vendor == "postgresql":
        return bool(connection.connection.info.transaction_status == _POSTGRESQL_ABORTED)
    # SQLite rolls back by itself after some errors, such as a trigger's RAISE(ROLLBACK).
    return connection.vendor == "sqlite" and not connection.connection.in_transaction


def open_transactions() -> list[str]:
    """The aliases that are in a transaction, and then those that will be once they are used."""
    every = connections.all(initialized_only=True)
    begun = [each.alias for each in every if real(each).in_atomic_block]
    return begun + [e.alias for e in every if type(e) is StandIn and e.alias not in begun]


def release() -> None:
    """Close this thread's connections, or give them back to their pool."""
    for connection in map(real, connections.all(initialized_only=True)):
        if not connection.in_atomic_block:  # That one is a test's, or the call's.
            connection.close()


@contextmanager
def outside_the_pools() -> Iterator[None]:
    """Give a task connections of its own. A few long tasks would leave the site's pages none."""
    pooled = [e for e in connections.all() if e.settings_dict["OPTIONS"].get("pool")]
    pooled = [each for each in pooled if not each.in_atomic_block]
    for connection in pooled:
        connections[connection.alias] = unpooled(connection)
    try:
        yield
    finally:
        for connection in pooled:
            connections[connection.alias].close()
            connections[connection.alias] = connection


def unpooled(connection: Any) -> Any:
    settings = connection.settings_dict
    options = {name: value for name, value in settings["OPTIONS"].items() if name != "pool"}
    return type(connection)({**settings, "OPTIONS": options}, connection.alias)
