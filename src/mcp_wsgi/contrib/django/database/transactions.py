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
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any

from django import db
from django.db import InterfaceError, OperationalError, transaction

from ....engine import maybe_saved
from ....foreign import package_of
from ....logs import log_failure
from ....protocol import ConfigurationError

connections: Any = db.connections  # Some of them are stand-ins.

# libpq's PQTRANS_INERROR, in both versions of psycopg.
_POSTGRESQL_ABORTED = 3
# Reading these is no use of the database.
_ONLY_DESCRIBE = frozenset({"alias", "vendor", "settings_dict", "schema_name", "tenant"})

# The stand-ins of the call that is running, by alias.
_current: ContextVar[Mapping[str, "StandIn"]] = ContextVar(
    "stand_ins", default=MappingProxyType({})
)


class StandIn:
    """In place of one connection, until the call first uses it. It passes everything on."""

    # Only these are its own. Any other attribute that is read or set is the connection's.
    __slots__ = ("block", "is_waiting", "lock", "real", "start_mark")

    def __init__(self, connection: Any) -> None:
        # Straight to `object`, since every call makes one of these for each database.
        own = super().__setattr__
        own("real", connection)
        own("block", None)  # The `atomic()` block, once it has been entered.
        own("is_waiting", True)
        own("start_mark", None)  # On MySQL, a savepoint.
        own("lock", threading.RLock())  # The helpers of a coroutine may race to begin.

    def __getattr__(self, name: str) -> Any:
        if name in _ONLY_DESCRIBE:
            return getattr(self.real, name)
        return getattr(self._begun(), name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__slots__:
            super().__setattr__(name, value)
        else:
            setattr(self._begun(), name, value)

    def _begun(self) -> Any:
        with self.lock:
            if self.is_waiting:
                self._begin()
        return self.real

    def _begin(self) -> None:
        alias = self.real.alias
        connections[alias] = self.real
        block = transaction.atomic(alias)
        try:
            block.__enter__()
        except BaseException:  # The next use must not find it without a transaction.
            connections[alias] = self
            raise
        self.block = block
        if self.real.vendor == "mysql":
            self.start_mark = self.real.savepoint()
        self.is_waiting = False

    def has_lost_its_savepoint(self) -> bool:
        """After a deadlock MySQL rolls everything back, and begins anew at the next statement.

        Nothing tells of that, except that a savepoint from the start is gone.
        """
        if self.start_mark is None:
            return False
        try:
            self.real.savepoint_commit(self.start_mark)
        except OperationalError:
            return True
        self.start_mark = self.real.savepoint()
        return False

    def step_aside(self) -> None:
        self.is_waiting = False
        connections[self.real.alias] = self.real


def real(connection: Any) -> Any:
    """The connection itself, for a look that must not begin a transaction."""
    while type(connection) is StandIn:
        connection = connection.real
    return connection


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


@contextmanager
def none(log_tracebacks: bool) -> Iterator[None]:
    """Encloses a handler that is `non_atomic`, whose `on_commit` callbacks then run inside it.

    What one of those raises might be told as a plain refusal, although the work is committed.
    Nothing but the traceback says where it came from.
    """
    try:
        yield
    except Exception as error:
        callers = {frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)}
        if callers.isdisjoint(("run_and_clear_commit_hooks", "on_commit")):
            raise
        raise maybe_saved(log_failure("an on_commit callback", error, log_tracebacks)) from None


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
            connection = stand_in.real
            waiting = []
            if _will_commit(connection):
                waiting = connection.run_on_commit
                connection.run_on_commit = []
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
            except Exception as error:
                # The work stands. Told otherwise, an assistant would repeat it.
                log_failure("an on_commit callback", error, log_tracebacks)


def _will_commit(connection: Any) -> bool:
    """Inside another transaction, such as a `TestCase`'s, ours is only a savepoint."""
    return not connection.savepoint_ids


def _may_have_committed(error: Exception) -> bool:
    """A database that refuses a commit says why. A connection that is lost says nothing."""
    if not isinstance(error, OperationalError | InterfaceError):
        return False
    cause = error.__cause__
    if package_of(type(cause)) == "sqlite3":  # It has no connection to lose.
        return False
    sqlstate = getattr(cause, "sqlstate", None) or getattr(cause, "pgcode", None)
    # Class 08 is "connection exception", and class 57 is "operator intervention", as at a shutdown.
    return not sqlstate or str(sqlstate).startswith(("08", "57"))


def _in_use() -> list[StandIn]:
    return [each for each in _current.get().values() if each.block is not None]


def check(with_constraints: bool) -> None:
    """Raise if a commit would fail, or would quietly be a rollback."""
    for stand_in in _in_use():
        connection = stand_in.real
        if _is_lost(connection) or stand_in.has_lost_its_savepoint():
            raise ConfigurationError(
                f"The handler returned a result, but its transaction on {connection.alias!r} can "
                "only roll back. To go on after a failed query, put it in transaction.atomic()."
            )
        # Only PostgreSQL, since SQLite's check would read every table.
        if with_constraints and connection.vendor == "postgresql" and _will_commit(connection):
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
    waiting = [each.alias for each in every if type(each) is StandIn and each.alias not in begun]
    return begun + waiting
