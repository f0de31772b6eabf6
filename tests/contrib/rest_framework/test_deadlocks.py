"""A handler that catches a deadlock cannot succeed with half of its writes."""

import contextlib
import threading

import pytest
import sqlalchemy
from django.contrib.auth.models import Group
from django.db import DatabaseError, connection, connections, transaction
from sqlalchemy.orm import Session

from mcp_wsgi import Server
from mcp_wsgi.contrib.sqlalchemy import SessionTransactions
from mcp_wsgi.testing import Client

LOCK = "UPDATE auth_group SET name = '{0}!' WHERE id = {0}"


def write_through_a_deadlock(execute, errors):
    """MySQL gives up the transaction that has written less, and PostgreSQL the first to wait."""

    def rival():
        with transaction.atomic(), connection.cursor() as cursor:
            Group.objects.bulk_create(Group(id=100 + n, name=f"rival {n}") for n in range(20))
            cursor.execute(LOCK.format(2))
            has_locked.set()
            threading.Event().wait(0.2)
            cursor.execute(LOCK.format(1))
        connections.close_all()

    has_locked = threading.Event()
    execute("INSERT INTO auth_group (id, name) VALUES (3, 'ours, first')")
    execute(LOCK.format(1))
    (thread := threading.Thread(target=rival)).start()
    has_locked.wait(10)
    with contextlib.suppress(errors):
        execute(LOCK.format(2))
    with contextlib.suppress(errors):
        execute("INSERT INTO auth_group (id, name) VALUES (4, 'ours, second')")
    return thread


@pytest.mark.parametrize("orm", ["Django", "SQLAlchemy"])
def test_a_caught_deadlock_is_a_failure_with_nothing_kept(transactional_db, server, orm):
    if connection.vendor == "sqlite":
        pytest.skip("SQLite has one writer, which waits for no row.")
    Group.objects.bulk_create([Group(id=1, name="1"), Group(id=2, name="2")])
    threads = []
    if orm == "Django":
        closing = contextlib.nullcontext()

        def run():
            return write_through_a_deadlock(connection.cursor().execute, DatabaseError)

    else:
        given = connection.settings_dict
        driver = {"mysql": "mysql+pymysql", "postgresql": "postgresql+psycopg"}[connection.vendor]
        url = f"{driver}://{given['USER']}@127.0.0.1:{given['PORT']}/{given['NAME']}"
        closing = session = Session(sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool))
        server = Server("plain", "1")
        server.integrate(SessionTransactions(lambda: session))

        def execute(text):
            session.execute(sqlalchemy.text(text))

        def run():
            return write_through_a_deadlock(execute, sqlalchemy.exc.DBAPIError)

    server.tool(lambda: threads.append(run()), name="write")
    with closing:
        assert Client(server).call_tool("write").is_error
    threads[0].join(10)
    assert not Group.objects.filter(name__startswith="ours").exists()
    assert Group.objects.filter(name__startswith="rival").count() == 20
