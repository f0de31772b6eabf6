"""The transaction around a call. A success must mean that the work was committed.

Leaving `atomic()` without an exception does not prove that. If a handler catches a failed query,
PostgreSQL has already given up the transaction, and answers COMMIT with a silent rollback. So each
connection is asked how it stands, before any of them commits.

Django cannot commit two databases as one. What would make a commit fail is checked on all of them
first, as far as that can be done. If one still fails after another has committed, the model is told
that part of the work may stand.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

from django.db import connections, transaction

from ... import ConfigurationError, Context, ToolError
from ...logs import log_failure

F = TypeVar("F", bound=Callable[..., Any])

_NON_ATOMIC, _SQLITE_MODE = "_mcp_wsgi_non_atomic", "_mcp_wsgi_sqlite_mode"
# libpq's PQTRANS_INERROR, in both versions of psycopg.
_POSTGRESQL_ABORTED = 3


def non_atomic(function: F) -> F:
    """Run this handler outside a transaction, so that what it wrote stays even if it fails."""
    setattr(function, _NON_ATOMIC, True)
    return function


def opts_out(ctx: Context) -> bool:
    inner = getattr(ctx.handler, "func", None)  # Where a `partial` keeps its function.
    return hasattr(ctx.handler, _NON_ATOMIC) or hasattr(inner, _NON_ATOMIC)


def set_sqlite_mode(handler: Callable[..., Any], mode: str) -> None:
    """For a handler of which it is known whether it writes, whatever the settings say.

    On SQLite, a transaction that reads and then writes fails at once if another is writing. One
    that begins `IMMEDIATE` waits its turn, but then so would a call that only reads.
    """
    setattr(handler, _SQLITE_MODE, mode)


@contextmanager
def _beginning_in(mode: str, aliases: Sequence[str]) -> Iterator[None]:
    every: list[Any] = [connections[alias] for alias in aliases]
    usual = {}
    for connection in (each for each in every if each.vendor == "sqlite"):
        connection.ensure_connection()  # Which sets the mode from the settings.
        usual[connection], connection.transaction_mode = connection.transaction_mode, mode
    try:
        yield
    finally:
        for connection, before in usual.items():
            connection.transaction_mode = before


@contextmanager
def atomic(aliases: Sequence[str], log_tracebacks: bool, handler: object) -> Iterator[None]:
    """The first database commits first. It is usually the one that was written to."""
    committed: list[str] = []
    mode = getattr(handler, _SQLITE_MODE, None)
    try:
        with (
            _beginning_in(mode, aliases) if mode else nullcontext(),
            _nested(aliases[::-1], committed, log_tracebacks),
        ):
            yield
            check(aliases, with_constraints=len(aliases) > 1)
    except Exception as error:
        if not committed:
            raise
        incident = log_failure(f"the commit that followed {committed[-1]!r}", error, log_tracebacks)
        raise ToolError(
            "The call failed while it was being saved, and part of its work may have been kept. "
            f"Check before you repeat it (incident {incident})."
        ) from None


@contextmanager
def _nested(aliases: Sequence[str], committed: list[str], log_tracebacks: bool) -> Iterator[None]:
    # `atomic` raises both for a failed commit and for a failed `on_commit` callback. A callback of
    # our own, which runs first, tells the two apart.
    alias, *others = aliases
    connection = connections[alias]
    will_commit = not connection.in_atomic_block
    try:
        with (
            transaction.atomic(alias),
            _nested(others, committed, log_tracebacks) if others else nullcontext(),
        ):
            if will_commit:
                connection.on_commit(lambda: committed.append(alias))
            yield
    except Exception as error:
        if alias not in committed:
            raise
        # The work stands, and a model that was told otherwise would do it again.
        log_failure("an on_commit callback", error, log_tracebacks)


def check(aliases: Sequence[str], with_constraints: bool) -> None:
    """Raise if a commit would fail, or would quietly be a rollback."""
    for connection in map(connections.__getitem__, aliases):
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
    return [each.alias for each in connections.all(initialized_only=True) if each.in_atomic_block]
