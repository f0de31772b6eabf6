import contextlib
from decimal import Decimal

import pytest

from mcp_wsgi import Context, WSGIApp, streaming
from mcp_wsgi.testing import Client
from tests.support.frameworks import in_django, in_flask
from tests.support.messages import VERSIONS, call
from tests.support.transactions import record_transactions
from tests.support.web import post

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
