import contextlib
import io
import json
from decimal import Decimal

import pytest

from mcp_wsgi import Context, WSGIApp, streaming
from mcp_wsgi.testing import Client
from tests.support.frameworks import in_django, in_flask
from tests.support.messages import MODERN, VERSIONS, call
from tests.support.transactions import record_transactions
from tests.support.web import headers_for, post, send

WORK = call("work", meta={"progressToken": "t"})


@pytest.fixture
def steps(server):
    steps = record_transactions(server)

    @server.tool
    def work(ctx: Context) -> str:
        for done in 1, 1, Decimal("1.5"):
            with contextlib.suppress(Exception):
                ctx.progress(done, 2, None if done == 1 else "Line\nbreak")
            steps.append("step")
        return "done"

    return steps


@pytest.mark.parametrize("version", VERSIONS)
def test_progress_rises_and_the_result_follows(host, server, steps, version):
    site = streaming(host(WSGIApp(server, origins=["https://app.example"])))
    message = call("work", None, version, meta={"progressToken": 0})
    reply = post(site, message, {"Origin": "https://app.example"}, version=version)
    assert [event["params"] for event in reply.events[:-1]] == [
        {"progressToken": 0, "progress": 1, "total": 2},
        {"progressToken": 0, "progress": 1.5, "total": 2, "message": "Line\nbreak"},
    ]
    assert reply.result["content"][0]["text"] == "done"
    assert (reply.headers["X-Accel-Buffering"], reply.headers["Cache-Control"]) == (
        "no",
        "no-store",
    )
    assert reply.headers["Access-Control-Allow-Origin"] == "https://app.example"


@pytest.mark.parametrize(
    ("message", "accept"),
    [(call("work"), "text/event-stream"), (WORK, "application/json"), (WORK, None)],
)
def test_json_unless_the_client_wants_a_stream(host, server, steps, message, accept):
    reply = post(streaming(host(WSGIApp(server))), message, {"Accept": accept})
    assert (reply.headers["Content-Type"], reply.result["isError"]) == ("application/json", False)


@pytest.mark.parametrize("embed", [in_django, in_flask])
def test_an_embedded_view_answers_json_by_default(embed, server, steps):
    assert post(embed(WSGIApp(server)), WORK).headers["Content-Type"] == "application/json"


def test_a_disconnect_stops_the_handler_and_rolls_it_back(host, server, steps):
    outcomes = []
    server.audit(lambda record: outcomes.append(record.outcome))

    def write(chunk):
        if steps:
            raise RuntimeError("A server's own exception for a client that has gone.")

    with pytest.raises(IndexError):  # No event was delivered.
        post(streaming(host(WSGIApp(server))), WORK, write=write)
    assert (steps, outcomes) == (["step", "step", "rollback"], ["cancelled"])


def test_a_failure_after_the_view_replaces_the_result(server, steps):
    site = in_flask(WSGIApp(server))
    site.after_request(lambda response: 1 / 0)
    reply = post(streaming(site), WORK)
    assert (len(reply.events), reply.json["id"], reply.fault) == (3, 1, (200, -32603))


def test_the_test_client_collects_progress(server, steps):
    for client in Client(server), Client(WSGIApp(server)):
        assert client.call_tool("work").text == "done"
        assert [report["progress"] for report in client.progress] == [1, 1.5]


def test_progress_must_be_finite(server, client, caplog):
    @server.tool
    def work(ctx: Context) -> None:
        ctx.progress(float("nan"))

    assert client.call_tool("work").is_error and "finite" in caplog.text


LEVEL_KEY = "io.modelcontextprotocol/logLevel"


@pytest.mark.parametrize(("level", "heard"), [(None, []), ("warning", [{"n": 2}])])
def test_a_log_message_is_sent_only_if_the_request_asks(server, level, heard):
    @server.tool
    def chatty(ctx: Context) -> None:
        ctx.log("info", {"n": 1})
        ctx.log("error", {"n": 2})

    sent = []
    server.handle(call("chatty", meta=level and {LEVEL_KEY: level}), notify=sent.append)
    assert [each["params"]["data"] for each in sent] == heard
    assert server.handle(call("chatty", meta={LEVEL_KEY: "loud"}))["error"]["code"] == -32602


@pytest.mark.parametrize("version", VERSIONS)
def test_a_dropped_connection_cancels_only_where_the_revision_says_so(server, version):
    def gone(_):
        raise BrokenPipeError

    server.tool(counting)
    endings = record_transactions(server)
    message = call("counting", {"to": 3}, version, meta={"progressToken": 1})
    body, headers = json.dumps(message).encode(), headers_for(message, version=version)
    send(WSGIApp(server), "POST", body, headers, write=gone)
    assert endings == ["rollback" if version == MODERN else "commit"]


def counting(to: int, ctx: Context) -> str:
    for done in range(1, to + 1):
        ctx.progress(done, to)
    return "counted"


def test_progress_in_a_tight_loop_does_not_flood(server, client, monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 1000.0)
    server.tool(counting)
    client.call_tool("counting", to=10_000)
    assert len(client.progress) < 110 and client.progress[-1]["progress"] == 10_000


def test_the_result_arrives_although_start_response_returns_no_write(server):
    server.tool(counting)
    body = json.dumps(call("counting", {"to": 2}, None, meta={"progressToken": 1})).encode()
    environ = {"REQUEST_METHOD": "POST", "CONTENT_TYPE": "application/json"}
    environ |= {"CONTENT_LENGTH": str(len(body)), "HTTP_ACCEPT": "text/event-stream"}
    sent = WSGIApp(server)(environ | {"wsgi.input": io.BytesIO(body)}, lambda *_: None)
    assert b"counted" in b"".join(sent)
