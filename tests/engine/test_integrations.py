"""Several integrations on one server, and those of an included server."""

import pytest
import sqlalchemy
from sqlalchemy.orm import scoped_session, sessionmaker

from mcp_wsgi import Integration, Server
from mcp_wsgi.contrib.sqlalchemy import SessionTransactions
from mcp_wsgi.testing import Client
from tests.support.messages import call


def database(path):
    engine = sqlalchemy.create_engine(f"sqlite:///{path}")
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE sales (n)")
    session = scoped_session(sessionmaker(engine))

    def sell() -> None:
        session.execute(sqlalchemy.text("INSERT INTO sales VALUES (1)"))

    def count():
        with engine.connect() as connection:
            return connection.exec_driver_sql("SELECT count(*) FROM sales").scalar()

    return SessionTransactions(session), sell, count


@pytest.mark.parametrize("is_included", [False, True])
def test_each_of_two_sessions_is_committed(server, tmp_path, is_included):
    other = Server("inner", "1") if is_included else server
    counts = []
    for name, owner in ("a", server), ("b", other):
        transactions, sell, count = database(tmp_path / name)
        owner.tool(sell, name=name)
        if owner is not server:
            server.include(owner)
        owner.integrate(transactions)
        counts.append(count)
    assert [Client(server).call_tool(name).is_error for name in "ab"] == [False, False]
    assert [count() for count in counts] == [1, 1]


def test_an_included_servers_transactions_and_errors_apply_to_its_tools_alone(server):
    entered = []

    class Inner(Integration):
        errors = {KeyError: lambda _: "Translated."}

        def transaction(self, ctx):
            entered.append(ctx.name)
            return super().transaction(ctx)

    inner = Server("inner", "1")
    inner.integrate(Inner())
    for owner, name in (inner, "theirs"), (server, "ours"):
        owner.tool(lambda: {}["x"], name=name)
    server.include(inner)
    told = [Client(server).call_tool(name).text for name in ("theirs", "ours")]
    assert entered == ["theirs"] and told[0] == "Translated." and "incident" in told[1]


def test_a_factory_that_runs_again_adds_no_second_transaction(server):
    session = scoped_session(sessionmaker())
    for _ in range(3):
        server.integrate(SessionTransactions(session))
    assert len(server.integration.transactions) == 1


@pytest.mark.parametrize("answers_first", [False, True])
def test_an_observer_that_raises_changes_nothing(server, caplog, answers_first):
    class Broken(Integration):
        def observe(self, message, answer):
            if answers_first:
                answer(message)
            raise OSError

    runs = []
    server.integrate(Broken())
    server.tool(lambda: runs.append(1), name="work")
    assert (server.handle(call("work"))["result"]["isError"], runs) == (False, [1])
    assert "an observer raised OSError" in caplog.text
