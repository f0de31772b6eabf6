"""What is true of a tool is true of every other target, and of an included server's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import mcp.types
import pytest
import sqlalchemy
from sqlalchemy.orm import scoped_session, sessionmaker

from mcp_wsgi import Context, Identity, Image, Integration, ProtocolError, Server, ToolResult
from mcp_wsgi.contrib.sqlalchemy import SessionTransactions
from mcp_wsgi.testing import Client
from tests.support.messages import call

LEAKY = {"name": "Ann", "password": "hunter2"}


@dataclass
class Public:
    name: str


@dataclass
class Secret(Public):
    password: str


class PublicDict(TypedDict):
    name: str


def all_that_is_sent(server, value, hint):
    """By a tool, a resource and a method that return this under this annotation."""

    def give():
        return value

    give.__annotations__ = {"return": hint}
    server.tool(give)
    server.resource("a://b")(give)
    client, sent = Client(server), []
    for send in lambda: client.call_tool("give"), lambda: client.read_resource("a://b"):
        try:
            sent.append(str(send()))
        except ProtocolError as error:
            sent.append(error.message)
    return sent


@pytest.mark.parametrize(
    ("value", "hint"),
    [
        (LEAKY, Public),
        (LEAKY, PublicDict),
        ([LEAKY], list[PublicDict]),
        ({"a": LEAKY}, dict[str, Public]),
        (LEAKY, PublicDict | Image),
        (LEAKY, Public | ToolResult),
        ([Image(b"", "image/png"), LEAKY], list[PublicDict | Image]),
        (LEAKY, str),
        (Secret(**LEAKY), None),
        ([Secret(**LEAKY)], str | None),
    ],
)
def test_no_target_sends_an_undeclared_field(server, value, hint):
    sent = all_that_is_sent(server, value, hint)
    assert all("incident" in each and "hunter2" not in each for each in sent)


def test_a_subclass_is_cut_to_its_declared_fields(server):
    sent = all_that_is_sent(server, Secret(**LEAKY), Public)
    assert all("Ann" in each and "hunter2" not in each for each in sent)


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


def test_a_predicate_that_raises_hides_only_its_own_tool_and_is_audited(server):
    server.tool(lambda: 1, name="broken", when=lambda identity: 1 / 0)
    server.tool(lambda: 1, name="sound")
    server.audit((records := []).append)
    client = Client(server, Identity("ann"))
    assert [tool["name"] for tool in client.list_tools()] == ["sound"]
    with pytest.raises(ProtocolError, match="incident"):
        client.call_tool("broken")
    assert [(r.name, r.outcome, bool(r.incident)) for r in records] == [("broken", "crashed", True)]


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


@pytest.mark.parametrize(
    ("answer", "truth"), [({"value": True}, True), ({"value": False}, False), (False, False)]
)
def test_an_elicitation_is_true_only_if_the_user_said_yes(server, answer, truth):
    @server.tool
    async def ask(ctx: Context) -> list[bool]:
        await ctx.progress(1)
        await ctx.check_cancelled()
        reply = ctx.elicit("Sure?", bool)
        return [bool(reply), bool(await reply)]

    assert Client(server, answer=lambda _: answer).call_tool("ask").structured == [truth] * 2


BLOCKS = [mcp.types.TextContent(type="text", text="hi")] * 2


@pytest.mark.parametrize(
    "hint",
    [
        list[mcp.types.TextContent],
        list[mcp.types.ContentBlock],
        Sequence[mcp.types.TextContent | mcp.types.ImageContent],
        list,
    ],
)
def test_a_list_of_the_sdks_blocks_is_sent_as_blocks(server, client, hint):
    def give():
        return BLOCKS

    give.__annotations__ = {"return": hint}
    server.tool(give)
    assert client.call_tool("give")["content"] == [{"type": "text", "text": "hi"}] * 2


def test_bytes_or_text_is_given_text_and_may_return_either(server, client):
    @server.tool
    def echo(value: bytes | str, raw: bool = False) -> bytes | str:
        return value.encode() if raw else repr(value)

    assert client.call_tool("echo", value="é").text == "'é'"
    assert client.call_tool("echo", value="a", raw=True)["content"][0]["resource"]["blob"] == "YQ=="


def test_only_what_the_application_raises_is_translated(server, client):
    server.on_error(ValueError)(lambda _: "Translated.")
    server.tool(lambda: float("nan"), name="ours")
    server.tool(lambda: (int(text) for text in "x"), name="theirs")
    assert "incident" in client.call_tool("ours").text
    assert client.call_tool("theirs").text == "Translated."
