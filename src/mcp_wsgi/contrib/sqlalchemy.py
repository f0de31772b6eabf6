"""SQLAlchemy: commits a call's session if the call succeeds, and rolls it back if not.

`session.commit()` alone can report a false success. If a handler catches a failed query, PostgreSQL
has already given up the transaction, and answers COMMIT with a silent rollback. So every
connection that the session has begun is asked how it stands first.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from sqlalchemy import Connection, event
from sqlalchemy.orm import Session

from .. import ConfigurationError, Context, Integration

__all__ = ["SessionTransactions"]

_CONNECTIONS = "mcp_wsgi.connections"
# During a call: what waits for its commit.
_calls: ContextVar[list[Callable[[], None]] | None] = ContextVar("after_commit", default=None)
# libpq's PQTRANS_INERROR, in both versions of psycopg.
_POSTGRESQL_ABORTED = 3


class SessionTransactions(Integration):
    """One transaction for each call. Pass it to `Server.integrate`.

    `session` returns the current `Session` when it is called, as Flask-SQLAlchemy's `db.session`
    and any other `scoped_session` do. Handlers may flush, and should not commit.
    """

    def __init__(self, session: Callable[[], Session]) -> None:
        self._session = session
        if not event.contains(Session, "after_begin", _remember):
            event.listen(Session, "after_begin", _remember)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SessionTransactions) and other._session == self._session

    @contextmanager
    def transaction(self, ctx: Context) -> Iterator[None]:
        """See `Integration.transaction`."""
        session = self._session()
        actions: list[Callable[[], None]] = []
        token = _calls.set(actions)
        try:
            yield
            self.check_commit(ctx)
            session.commit()
        except BaseException:
            session.rollback()
            raise
        finally:
            _calls.reset(token)
        for action in actions:
            action()

    def after_commit(self, action: Callable[[], None]) -> None:
        """See `Integration.after_commit`."""
        actions = _calls.get()
        if actions is None:
            action()
        else:
            actions.append(action)

    def check_commit(self, ctx: Context) -> None:
        """See `Integration.check_commit`."""
        session = self._session()
        session.flush()
        for connection in session.info.get(_CONNECTIONS, ()):
            if not connection.closed and _is_aborted(connection):
                raise ConfigurationError(
                    "The handler returned a result, but its transaction can only roll back. "
                    "To go on after a failed query, put it in session.begin_nested()."
                )


def _remember(session: Session, transaction: object, connection: Connection) -> None:
    """A session does not tell its connections, and the authenticator may have begun one."""
    earlier = session.info.get(_CONNECTIONS, ())
    session.info[_CONNECTIONS] = {connection, *(each for each in earlier if not each.closed)}


def _is_aborted(connection: Connection) -> bool:
    if connection.dialect.name != "postgresql":
        return False
    driver: Any = connection.connection.driver_connection
    return getattr(getattr(driver, "info", None), "transaction_status", 0) == _POSTGRESQL_ABORTED
