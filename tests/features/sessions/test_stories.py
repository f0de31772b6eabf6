"""What a session does is the same over HTTP, over stdio, in a batch and in the test client."""

import contextlib
import sqlite3

import pytest

from mcp_wsgi import Context, Identity, ProtocolError, Server, WSGIApp
from mcp_wsgi.subscriptions import Subscriptions
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client
from tests.support.messages import OLDER, OLDEST, SECRET, call
from tests.support.older import ACCEPT, OlderClient, last_event
from tests.support.transactions import record_transactions
from tests.support.transports import WAYS, Peer


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    monkeypatch.setattr("mcp_wsgi.features.sessions.changes._FRESH_SECONDS", -1)


def make(folder, paid, secret=SECRET):
    listening = Subscriptions() if secret else None
    store = SQLiteTaskStore(folder / "db")
    server = Server("shop", "1", secret=secret, store=store, subscriptions=listening)

    @server.tool
    def pay(ctx: Context, note: str = "") -> str:
        if ctx.confirm("Pay?"):
            paid.append(note)
        return "paid"

    @server.tool
    def chat(ctx: Context) -> str:
        for level in "debug", "info", "error":
            ctx.log(level, level)
        return str(ctx.client and ctx.client["name"])

    server.resource("stock://{item}", name="stock")(lambda item: item)
    return server


@pytest.fixture
def paid():
    return []


@pytest.fixture
def server(tmp_path, paid):
    return make(tmp_path, paid)


@pytest.fixture(params=WAYS)
def peer(request, server):
    with contextlib.closing(Peer(server, request.param)) as peer:
        yield peer


def text(reply):
    return reply["result"]["content"][0]["text"]


def failure(reply):
    assert reply["result"]["isError"]
    return text(reply)


def cancellation(id):
    return {"method": "notifications/cancelled", "params": {"requestId": id}}


def test_a_question_is_answered_and_the_handler_runs_once(peer, paid):
    id = peer.start("tools/call", name="pay")
    question = peer.question()
    assert peer.reply(id) is None
    for _ in range(2):
        peer.send(id=question, result=ACCEPT)
    assert (text(peer.reply(id)), paid) == ("paid", [""])


def test_the_handler_knows_the_client(peer):
    assert text(peer.request("tools/call", name="chat")) == "peer"


def test_a_late_answer_is_a_tool_error(peer, paid, skip_time):
    id = peer.start("tools/call", name="pay")
    question = peer.question()
    skip_time(601)
    peer.send(id=question, result=ACCEPT)
    assert "did not answer in time" in failure(peer.reply(id)) and paid == []


def test_a_question_that_nobody_answers_ends(peer, skip_time):
    id = peer.start("tools/call", name="pay")
    peer.question()
    skip_time(601)
    assert "did not answer in time" in failure(peer.reply(id))


def test_a_failed_answer_is_a_tool_error(peer):
    id = peer.start("tools/call", name="pay")
    peer.send(id=peer.question(), error={"code": 1, "message": "no"})
    assert "could not put the question" in failure(peer.reply(id))


def test_a_waiting_call_is_limited_in_size(peer):
    reply = peer.request("tools/call", name="pay", arguments={"note": "x" * 300_000})
    assert "may have 262144 bytes" in failure(reply)


def test_a_cancelled_question_does_not_pay_and_frees_its_place(peer, paid, monkeypatch):
    monkeypatch.setattr("mcp_wsgi.features.quota.MAX_ROWS", 1)
    id = peer.start("tools/call", name="pay")
    question = peer.question()
    assert "already waiting" in failure(peer.request("tools/call", name="pay"))
    peer.send(**cancellation(id))
    peer.send(id=question, result=ACCEPT)
    second = peer.start("tools/call", name="pay", arguments={"note": "second"})
    peer.send(id=peer.question(), result=ACCEPT)
    assert (text(peer.reply(second)), paid) == ("paid", ["second"])


def test_a_cancellation_reaches_a_running_call(peer, server):
    @server.tool
    def slow(ctx: Context) -> None:
        peer.interrupt(**cancellation(1))
        ctx.check_cancelled()

    endings = record_transactions(server)
    peer.start("tools/call", name="slow")
    assert endings == ["rollback"]


def test_the_log_level_is_remembered(peer, server):
    levels = []

    @server.tool
    def level(ctx: Context) -> None:
        levels.append(ctx._call.channel.session.log_level(ctx._call.channel))

    assert peer.request("logging/setLevel", level="error")["result"] == {}
    for name in "level", "chat":
        peer.request("tools/call", name=name)
    logged = [each["params"]["data"] for each in peer.methods("notifications/message")]
    # The replies to a batch go back as one JSON array, with no room for a log message.
    assert (levels, logged) == (["error"], [] if peer.way == "http batch" else ["error"])


def test_a_subscription_is_heard_until_it_is_ended(peer, server):
    assert peer.request("resources/subscribe", uri="stock://mugs")["result"] == {}
    peer.look()
    for _ in range(2):
        server.announce("stock://mugs", "stock://cups")
        peer.look()
        peer.request("resources/unsubscribe", uri="stock://mugs")
    heard = peer.methods("notifications/resources/updated")
    assert [each["params"] for each in heard] == [{"uri": "stock://mugs"}]


def test_subscriptions_are_limited(peer, monkeypatch):
    monkeypatch.setattr("mcp_wsgi.features.sessions.listeners.MAX_URIS", 2)
    replies = [peer.request("resources/subscribe", uri=f"stock://{n}") for n in range(3)]
    assert ["error" in reply for reply in replies] == [False, False, True]


def test_listening_is_audited_as_listening(peer, server):
    server.audit((records := []).append)
    peer.request("resources/subscribe", uri="stock://mugs")
    server.announce("stock://mugs")
    peer.look()
    assert [(r.method, r.name) for r in records] == [("subscriptions/listen", "stock://mugs")]


def test_a_batch_may_ask_twice_and_cancel_its_own_calls(server, paid):
    ann = OlderClient(WSGIApp(server, authenticator=Identity), "ann", OLDEST)
    calls = [call("pay", {"note": str(id)}, None, id=id) for id in (1, 2, 3)]
    asked = ann.post([*calls, {"jsonrpc": "2.0", **cancellation(3)}])
    [cancelled], *questions = asked.events
    assert (cancelled["id"], cancelled["error"]["code"]) == (3, -32800)
    ann.post([{"jsonrpc": "2.0", "id": each["id"], "result": ACCEPT} for each in questions])
    assert [each["id"] for each in ann.get(last_event(asked).id).events] == [1, 2]
    assert paid == ["1", "2"]


@pytest.mark.parametrize("is_direct", [True, False])
def test_the_test_client_is_no_kinder_than_production(tmp_path, paid, skip_time, is_direct):
    def client(server, answer=lambda _: True):
        target = server if is_direct else WSGIApp(server)
        return Client(target, protocol_version=OLDER[0], answer=answer)

    assert client(make(tmp_path, paid, secret=None)).call_tool("pay").is_error
    server = make(tmp_path, paid)
    quiet = client(server, answer=None)
    quiet.request("logging/setLevel", {"level": "error"})
    assert (quiet.call_tool("chat").text, len(quiet.logs)) == ("mcp_wsgi.testing", 1)
    with pytest.raises(ProtocolError, match="100 URIs"):
        for number in range(101):
            quiet.request("resources/subscribe", {"uri": f"stock://{number}"})
    assert client(server, lambda _: skip_time(601) or True).call_tool("pay").is_error
    assert paid == []


@pytest.mark.parametrize("kind", ["level", "cancellation", "result"])
def test_one_address_cannot_fill_the_store(server, tmp_path, monkeypatch, skip_time, kind):
    monkeypatch.setattr("mcp_wsgi.features.quota.MAX_ROWS", 3)
    for _ in range(12):
        stranger = OlderClient(WSGIApp(server))
        if kind == "level":
            stranger.request("logging/setLevel", level="error")
        elif kind == "cancellation":
            stranger.post({"jsonrpc": "2.0", **cancellation(1)})
        else:
            stranger.answer(question := stranger.ask("pay"))
            assert stranger.resume(question).text == "paid"
        skip_time(0.01)
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as database:
        [(rows,)] = database.execute("SELECT count(*) FROM mcp_wsgi_tasks")
    assert rows <= 3 + 3  # Beside them are the ledgers, and the last that was deleted.


def test_the_store_is_the_servers_own_or_else_that_of_its_tasks(tmp_path):
    ours, theirs = SQLiteTaskStore(tmp_path / "a"), SQLiteTaskStore(tmp_path / "b")
    assert Server("a", "1", tasks=Tasks(theirs)).store is theirs
    assert Server("a", "1", store=ours, tasks=Tasks(theirs)).store is ours
    server = Server("a", "1", store=ours, tasks=Tasks(poll_tools=True))
    server.tool(lambda: "done", name="slow", task=True)
    assert ours.get(Client(server).call_tool("slow")["_meta"]["mcp-wsgi/task"]["taskId"])
