"""SQLAlchemy: commits a call's session if the call succeeds, and rolls it back if not.

`session.commit()` alone can report a false success. If a handler catches a failed query, PostgreSQL
has already given up the transaction, and answers COMMIT with a silent rollback. So every
connection that the session has begun is asked how it stands first.

A plain `scoped_session` has one session for each thread, and an `async def` handler runs on another
thread than its call. What it wrote there would never be committed, so that is refused.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from ..supported import require

require("SQLAlchemy")

from sqlalchemy import event
from sqlalchemy.engine import Connection, Engine
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import ORMExecuteState, Session

from .. import ConfigurationError, Context, Integration
from ..engine import maybe_saved
from ..logs import log_failure

__all__ = ["SessionTransactions"]

_STRAYED = (
    "The handler uses its scoped_session on another thread, as an async def does, so its work "
    "would not be committed. Make it a plain def, or give scoped_session a scopefunc that reads a "
    "ContextVar."
)
_CONNECTIONS = "mcp_wsgi.connections"
# The calls in hand, one for each `SessionTransactions` that they are in.
_calls: ContextVar[tuple["_Call", ...]] = ContextVar("calls", default=())
# libpq's PQTRANS_INERROR, in both versions of psycopg.
_POSTGRESQL_ABORTED = 3
_MYSQL_DEADLOCK = 1213
_LOST = "mcp_wsgi.lost_transaction"


@dataclass
class _Call:
    """One call's session, how it was found, and what waits for its commit."""

    session: Session
    find: Callable[[], Session]
    after_commit: list[Callable[[], None]] = field(default_factory=list)
    has_strayed: bool = False


class SessionTransactions(Integration):
    """One transaction for each call. Pass it to `Server.integrate`.

    `session` returns the current `Session` when it is called, as Flask-SQLAlchemy's `db.session`
    and any other `scoped_session` do. Handlers may flush, and should not commit.
    """

    def __init__(self, session: Callable[[], Session]) -> None:
        self._session = session
        if not event.contains(Session, "after_begin", _remember):
            event.listen(Session, "after_begin", _remember)
            event.listen(Engine, "handle_error", _note_a_deadlock)
            event.listen(Session, "before_attach", _refuse_strays)
            event.listen(Session, "before_flush", _refuse_strays)
            event.listen(Session, "do_orm_execute", _refuse_stray_statements)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SessionTransactions) and other._session == self._session

    @contextmanager
    def transaction(self, ctx: Context) -> Iterator[None]:
        """See `Integration.transaction`."""
        call = _Call(self._session(), self._session)
        if any(each.session is call.session for each in _calls.get()):
            yield  # It has been given twice, as by Flask's blueprint and by the application.
            return
        token = _calls.set((*_calls.get(), call))
        try:
            yield
            self.check_commit(ctx)
            _commit(call.session)
        except BaseException:
            call.session.rollback()
            raise
        finally:
            _calls.reset(token)
        for action in call.after_commit:
            self.after_commit(action)

    def after_commit(self, action: Callable[[], None]) -> None:
        """See `Integration.after_commit`."""
        if calls := _calls.get():
            calls[-1].after_commit.append(action)
        else:
            action()

    def release(self) -> None:
        """See `Integration.release`."""
        if not _calls.get():
            self._session().rollback()

    def check_commit(self, ctx: Context) -> None:
        """See `Integration.check_commit`."""
        session = self._session()
        if any(call.has_strayed for call in _calls.get()):
            raise ConfigurationError(_STRAYED)
        session.flush()
        for connection in session.info.get(_CONNECTIONS, ()):
            if not connection.closed and (_is_aborted(connection) or _was_rolled_back(connection)):
                raise ConfigurationError(
                    "The handler returned a result, but its transaction can only roll back. "
                    "To go on after a failed query, put it in session.begin_nested()."
                )


def _commit(session: Session) -> None:
    try:
        session.commit()
    except DBAPIError as error:
        if not error.connection_invalidated:
            raise
        raise maybe_saved(log_failure("the commit", error, with_traceback=False)) from None


def _refuse_strays(session: Session, *_: Any) -> None:
    for call in _calls.get():
        if session is not call.session and session is call.find():
            call.has_strayed = True  # In case the handler catches this.
            raise ConfigurationError(_STRAYED)


def _refuse_stray_statements(state: ORMExecuteState) -> None:
    if not state.is_select:
        _refuse_strays(state.session)


def _remember(session: Session, transaction: object, connection: Connection) -> None:
    """A session does not tell its connections, and the authenticator may have begun one."""
    earlier = session.info.get(_CONNECTIONS, ())
    session.info[_CONNECTIONS] = {connection, *(each for each in earlier if not each.closed)}


def _is_aborted(connection: Connection) -> bool:
    if connection.dialect.name != "postgresql":
        return False
    driver: Any = connection.connection.driver_connection
    return getattr(getattr(driver, "info", None), "transaction_status", 0) == _POSTGRESQL_ABORTED


def _note_a_deadlock(failure: Any) -> None:
    """MySQL rolls the whole transaction back, and quietly begins another at the next statement."""
    connection = failure.connection
    is_mysql = connection is not None and connection.dialect.name in ("mysql", "mariadb")
    if is_mysql and failure.original_exception.args[:1] == (_MYSQL_DEADLOCK,):
        connection.info[_LOST] = connection.get_transaction()


def _was_rolled_back(connection: Connection) -> bool:
    lost = connection.info.get(_LOST)
    return lost is not None and lost is connection.get_transaction()
