"""Sessions, and questions to clients before 2026-07-28."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcp_wsgi import Context, Identity, RateLimit, Server, WSGIApp
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client
from tests.support.messages import OLDER, OLDEST, SECRET
from tests.support.older import OlderClient
from tests.support.processes import eventually
from tests.support.transactions import record_transactions

ROOTS = {"method": "roots/list"}
SAMPLE = {"method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 9}}


@pytest.fixture
def done():
    return []


@pytest.fixture
def server(tmp_path, done):
    server = Server("shop", "1", secret=SECRET, tasks=Tasks(SQLiteTaskStore(tmp_path / "db")))

    @server.tool
    def delete(ctx: Context, note: str = "", twice: bool = False) -> str:
        if not ctx.confirm("Delete?") or (twice and not ctx.confirm("Really?")):
            return "kept"
        done.append(ctx.identity.id)
        return "deleted"

    @server.tool
    def gather(ctx: Context) -> list[str]:
        found = ctx.ask_all({"roots": ROOTS, "sample": SAMPLE})
        return [found["roots"]["roots"][0]["uri"], found["sample"]["model"]]

    server.tool(lambda: "pong", name="ping")
    return server


@pytest.fixture
def app(server):
    return WSGIApp(server, authenticator=Identity)


@pytest.mark.parametrize("version", OLDER)
def test_a_question_is_asked_answered_and_resumed(host, app, server, done, version):
    endings, ann = record_transactions(server), OlderClient(host(app), "ann", version)
    first = ann.ask("delete", twice=True)
    assert (first.message["method"], endings) == ("elicitation/create", ["rollback"])
    idle = ann.resume(first)
    assert idle.message is None and idle.id != first.id
    assert ann.answer(first).status == 202
    second = ann.resume(idle)
    assert (second.message["params"]["message"], done) == ("Really?", [])
    ann.answer(second)
    assert (ann.resume(second).text, done) == ("deleted", ["ann"])


def test_sampling_and_roots_come_one_after_another(app):
    def respond(params):
        sampled = {"role": "assistant", "model": "m", "content": {"type": "text", "text": ""}}
        return sampled if "messages" in params else {"roots": [{"uri": "file:///a"}]}

    client = Client(app, token="ann", protocol_version=OLDER[0], answer=respond)
    assert client.call_tool("gather").structured == {"result": ["file:///a", "m"]}


def test_an_answer_runs_the_handler_once_whatever_races_or_repeats(app, done):
    ann, barrier = OlderClient(app, "ann"), threading.Barrier(8)
    question = ann.ask("delete")

    def race(_):
        barrier.wait()
        ann.answer(question)
        return ann.resume(question)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(race, range(8)))
    ann.answer(question, {"action": "decline"})
    assert ([ann.resume(question).text for _ in range(2)], done) == (["deleted"] * 2, ["ann"])


@pytest.mark.parametrize("thief", ["another caller", "another session"])
def test_stolen_ids_can_neither_answer_nor_read(app, done, thief):
    ann = OlderClient(app, "ann")
    other = OlderClient(app, "bob" if thief == "another caller" else "ann")
    if thief == "another caller":
        other.headers["Mcp-Session-Id"] = ann.headers["Mcp-Session-Id"]
    question = ann.ask("delete")
    other.answer(question)
    assert (ann.resume(question).message, done) == (None, [])
    ann.answer(question)
    assert ann.resume(question).text == "deleted"
    stolen, invented = other.get(question.id), other.get("0" * 40 + ".0")
    assert (stolen.status, stolen.body) == (404, invented.body)


def test_a_stale_session_is_ignored_until_a_call_needs_it(app):
    ann = OlderClient(app, "ann")
    ann.headers["Mcp-Session-Id"] += "0"
    assert ann.call("ping").result["content"][0]["text"] == "pong"
    assert ann.call("delete").status == 404


def test_a_question_expires(app, done, skip_time):
    ann = OlderClient(app, "ann")
    question = ann.ask("delete")
    skip_time(601)
    ann.answer(question)
    assert "did not answer in time" in ann.resume(question).text and done == []


def test_open_questions_are_limited_in_number_and_size(app, monkeypatch):
    monkeypatch.setattr("mcp_wsgi.features.quota.MAX_ROWS", 2)
    ann = OlderClient(app, "ann")
    assert "may have 262144 bytes" in ann.ask("delete", note="x" * 300_000).text
    first, _, third = (ann.ask("delete") for _ in range(3))
    assert "2 questions are already waiting" in third.text
    assert "method" in OlderClient(app, "bob").ask("delete").message
    ann.answer(first)
    assert ann.resume(first).text == "deleted" and "method" in ann.ask("delete").message


def test_a_client_that_cannot_put_the_question_or_cancels_ends_the_call(app, done):
    ann = OlderClient(app, "ann")
    failed = ann.ask("delete")
    ann.post({"jsonrpc": "2.0", "id": failed.message["id"], "error": {"code": 1, "message": ""}})
    assert "could not put the question" in ann.resume(failed).text
    cancelled = ann.ask("delete")
    ann.post({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}})
    ann.answer(cancelled)
    assert (ann.resume(cancelled).message["error"]["code"], done) == (-32800, [])


def test_waiting_for_the_user_does_not_use_up_the_rate_limit(server):
    ann = OlderClient(WSGIApp(server, authenticator=Identity, rate_limit=RateLimit(3)), "ann")
    question = ann.ask("delete")
    assert [ann.resume(question).message for _ in range(10)] == [None] * 10
    ann.answer(question)
    assert ann.resume(question).text == "deleted"


def test_a_store_that_is_down_is_a_503(app, server, monkeypatch):
    monkeypatch.setattr(server.store, "put", lambda *_: 1 / 0)
    assert OlderClient(app, "ann").call("delete").status == 503


def test_the_session_names_the_version_and_the_client_when_no_header_does(server, app):
    @server.tool
    def about(ctx: Context) -> str:
        return f"{ctx.protocol_version} {ctx.client and ctx.client['name']}"

    ann = OlderClient(app, "ann", OLDER[1])
    ann.headers["MCP-Protocol-Version"] = None
    assert ann.call("about").result["content"][0]["text"] == f"{OLDER[1]} old"
    ann.headers["Mcp-Session-Id"] = None
    assert ann.call("about").result["content"][0]["text"] == f"{OLDEST} None"


def test_set_level_is_remembered_for_the_session_alone(server, app):
    @server.tool
    def chatty(ctx: Context) -> None:
        for level in "debug", "info", "error":
            ctx.log(level, level)

    def heard(client):
        return [event["params"]["data"] for event in client.call("chatty").events[:-1]]

    ann = OlderClient(app, "ann")
    assert ann.request("logging/setLevel", level="loud").fault == (200, -32602)
    assert ann.request("logging/setLevel", level="error").result == {}
    assert (heard(ann), heard(OlderClient(app, "ann"))) == (["error"], ["info", "error"])


def test_a_cancellation_reaches_a_running_call_from_another_request(server, app):
    @server.tool
    def slow(ctx: Context) -> None:
        note = {"method": "notifications/cancelled", "params": {"requestId": 1}}
        ann.post({"jsonrpc": "2.0", **note})
        ctx.check_cancelled()

    ann, endings = OlderClient(app, "ann"), record_transactions(server)
    assert (ann.call("slow").json["error"]["code"], endings) == (-32800, ["rollback"])


def test_a_result_in_hand_is_delivered_although_the_store_is_away(server, app, monkeypatch):
    def away(*_):
        raise OSError("The store is away.")

    @server.tool
    def pay(ctx: Context) -> str:
        ctx.confirm("Pay?")
        monkeypatch.setattr(server.store, "put", away)
        monkeypatch.setattr(server.store, "get", away)
        return "paid"

    ann = OlderClient(app, "ann")
    ann.answer(question := ann.ask("pay"))
    assert ann.resume(question).text == "paid"
    monkeypatch.undo()  # And again, for a client that missed it.
    assert (
        eventually(lambda: ann.resume(question).message)["result"]["content"][0]["text"] == "paid"
    )
