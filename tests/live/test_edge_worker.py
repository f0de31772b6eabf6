"""The Cloudflare Worker in its real runtime, in front of Python origins."""

import contextlib
import json
import threading
import tomllib

import flask
import pytest
from werkzeug.serving import make_server

from mcp_wsgi import Context, Server, WSGIApp
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from tests.support.files import add_reverse, check_both_links
from tests.support.manual import EXAMPLES
from tests.support.messages import call
from tests.support.older import OlderClient
from tests.support.places import NODE, node
from tests.support.processes import eventually, free_port, gunicorn, running
from tests.support.web import headers_for, opened, post, send, serving

FOLDER = EXAMPLES / "deployment/edge_worker"
CONFIGURATION = tomllib.loads((FOLDER / "wrangler.toml.example").read_text())
OLD, NEW, SECRET, PAGE = (
    "old-0123456789abc",
    "new-0123456789abc",
    "s3cret" * 6,
    "https://app.example",
)
STATUS = call("status")
INVALID = [
    ("MCP_TOKEN", ""),
    ("MCP_TOKEN", f"{OLD},hunter2"),
    ("ORIGIN_SECRET", "hunter2"),
    ("ORIGIN_URL", ""),
    ("ORIGIN_URL", "ftp://127.0.0.1/hunter2"),
    ("ALLOWED_ORIGINS", "*"),
    ("ORIGIN_SECRET_HEADER", "two words"),
    ("MAX_BODY_BYTES", "-1"),
    ("FORWARD_AUTHORIZATION", "yes"),
    ("MCP_RATE_LIMITER", "60"),
]

spy, release, visited = flask.Flask("spy"), threading.Event(), []
spy.before_request(lambda: visited.append(flask.request.path))
spy.post("/headers", endpoint="headers")(
    lambda: (dict(flask.request.headers), {"Set-Cookie": "a=b"})
)
spy.post("/redirect", endpoint="redirect")(lambda: flask.redirect("/elsewhere", 307))


@spy.post("/stream")
def stream():
    def events():
        yield "data: 1\n\n"
        yield f"data: {release.wait(30)}\n\n"

    return flask.Response(events(), content_type="text/event-stream")


def asking_site(folder):
    server = Server("asking", "1", secret=SECRET, tasks=Tasks(SQLiteTaskStore(folder / "db")))

    @server.tool
    def ask(ctx: Context) -> str:
        return f"{ctx.confirm('Sure?')}"

    add_reverse(server)
    return WSGIApp(server, file_links="https://asking.test/mcp")


def as_an_origin(app):
    """Not wsgiref, which closes connections without `Connection: close`, so workerd reuses them."""
    return serving(make_server("127.0.0.1", 0, app, threaded=True))


@pytest.fixture(scope="module")
def edge(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        runtime, port = node(), free_port()
        origin = stack.enter_context(
            gunicorn("origin:app", 1, cwd=FOLDER, env={"ORIGIN_SECRET": SECRET, "WORKER_URL": PAGE})
        )
        spied = stack.enter_context(as_an_origin(spy))
        usual = CONFIGURATION["vars"] | {"ORIGIN_URL": origin, "ORIGIN_SECRET": SECRET}
        usual |= {"MCP_TOKEN": f"{OLD}, {NEW}", "ALLOWED_ORIGINS": PAGE, "MAX_BODY_BYTES": 500}
        changes = {"usual": {}, "limited": {}}
        changes |= {
            name: {"ORIGIN_URL": f"{spied}/{name}"} for name in ("headers", "redirect", "stream")
        }
        changes["forwarding"] = changes["headers"] | {"FORWARD_AUTHORIZATION": "true"}
        asking = stack.enter_context(as_an_origin(asking_site(tmp_path_factory.mktemp("edge"))))
        changes["asking"] = {"ORIGIN_URL": asking}
        changes["down"] = {"ORIGIN_URL": f"http://127.0.0.1:{free_port()}"}
        changes |= {f"invalid{index}": dict([pair]) for index, pair in enumerate(INVALID)}
        workers = {name: {"bindings": usual | change} for name, change in changes.items()}
        [limiter] = CONFIGURATION["ratelimits"]
        for name in "limited", "asking":
            workers[name]["ratelimits"] = {limiter["name"]: limiter}
        arguments = port, CONFIGURATION["compatibility_date"], json.dumps(workers)
        process = stack.enter_context(running(runtime, NODE / "edge.js", *arguments, port=port))
        eventually(lambda: "ready" in process.output())
        process.url, process.origin = f"http://127.0.0.1:{port}/mcp", origin
        yield process


def ask(edge, worker="usual", headers=None, token=OLD, message=STATUS):
    sent = headers_for(message, token) | {"Host": f"{worker}.test"} | (headers or {})
    return send(edge.url, "POST", json.dumps(message), sent)


def test_a_call_passes_only_through_the_worker(edge):
    for token in OLD, NEW:
        reply = ask(edge, token=token)
        assert (reply.result["content"][0]["text"], reply.headers["Cache-Control"]) == (
            "Open.",
            "no-store",
        )
    assert ask(edge, headers={"Mcp-Name": "other"}).fault == (400, -32020)
    assert post(edge.origin, STATUS, token=OLD).status == 403


@pytest.mark.parametrize(("token", "rest"), [(None, ""), (OLD[:-1], ', error="invalid_token"')])
def test_a_bad_token(edge, token, rest):
    reply = ask(edge, token=token)
    assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, f'Bearer realm="mcp"{rest}')


def test_origins_and_methods(edge):
    assert ask(edge, headers={"Origin": "https://other.example"}).status == 403
    assert (
        ask(edge, headers={"Origin": PAGE}, token=None).headers["Access-Control-Allow-Origin"]
        == PAGE
    )
    asked = {"Origin": PAGE, "Access-Control-Request-Headers": "Mcp-Param-Region, cookie"}
    preflight = send(edge.url, "OPTIONS", headers={"Host": "usual.test", **asked})
    allowed = preflight.headers["Access-Control-Allow-Headers"]
    assert (preflight.status, allowed) == (204, "authorization, mcp-param-region")
    refused = send(edge.url, "GET", headers={"Host": "usual.test"})
    assert (refused.status, refused.headers["Allow"]) == (405, "POST")


@pytest.mark.parametrize("as_sent", [bytes, lambda body: iter([body])], ids=["length", "chunked"])
@pytest.mark.parametrize(("size", "status"), [(500, 200), (501, 413)])
def test_the_body_is_capped(edge, as_sent, size, status):
    body = as_sent(json.dumps(STATUS).ljust(size).encode())
    assert (
        send(edge.url, "POST", body, headers_for(STATUS, OLD) | {"Host": "usual.test"}).status
        == status
    )


def test_the_rate_is_limited_by_address_before_the_token_is_checked(edge):
    def from_address(address):
        return ask(edge, "limited", {"CF-Connecting-IP": address}, token=None)

    # Enough to pass the limit even if a window ends on the way.
    statuses = [from_address("192.0.2.1").status for _ in range(121)]
    assert statuses[:60] == [401] * 60 and 429 in statuses
    assert from_address("192.0.2.2").status == 401


def test_only_the_mcp_headers_and_the_secret_are_relayed(edge):
    more = {
        "Cookie": "a=b",
        "X-Mcp-Origin-Secret": "forged",
        "Mcp-Param-Region": "eu",
        "Origin": PAGE,
    }
    reply = ask(edge, "headers", more)
    assert (reply.json["X-Mcp-Origin-Secret"], reply.json["Mcp-Param-Region"]) == (SECRET, "eu")
    assert reply.json.keys().isdisjoint(["Cookie", "Authorization", "Origin"])
    assert "Set-Cookie" not in reply.headers
    assert ask(edge, "forwarding").json["Authorization"] == f"Bearer {OLD}"


def test_an_older_client_is_asked_a_question_however_long_it_waits(edge):
    older = OlderClient(edge.url, OLD, headers={"Host": "asking.test"})
    question = older.ask("ask")
    assert {older.resume(question).message for _ in range(121)} == {None}
    assert older.answer(question).status == 202 and older.resume(question).text == "True"
    older.headers["Authorization"] = "Bearer wrong"
    assert {older.get(question.id).status for _ in range(121)} == {401, 429}


def test_a_file_travels_through_the_worker(edge):
    headers = {"Host": "asking.test", "CF-Connecting-IP": "192.0.2.9"}
    check_both_links(edge.url, "https://asking.test/mcp", OLD, headers)


def test_a_redirect_is_not_followed(edge):
    assert (ask(edge, "redirect").status, ask(edge, "down").status) == (502, 502)
    assert "/redirect" in visited and "/elsewhere" not in visited


def test_the_reply_is_streamed(edge):
    with opened(
        edge.url, "POST", b"{}", headers_for(STATUS, OLD) | {"Host": "stream.test"}
    ) as response:
        assert response.readline() == b"data: 1\n"
        release.set()
        assert response.read() == b"\ndata: True\n\n"


@pytest.mark.parametrize("index", range(len(INVALID)))
def test_an_invalid_setting_fails_closed_and_is_named_in_the_log(edge, index):
    start, reply = len(edge.output()), ask(edge, f"invalid{index}")
    assert (reply.status, reply.json["error"]["message"]) == (500, "Internal error.")
    eventually(lambda: f"setting {INVALID[index][0]} is" in edge.output()[start:], 10)


def test_the_log_holds_no_token_body_or_address(edge):
    ask(
        edge, headers={"CF-Connecting-IP": "192.0.2.7"}, message=call("hunter2") | {"method": "a/b"}
    )
    line = eventually(
        lambda: [each for each in edge.output().splitlines() if '"status":404' in each]
    )
    assert json.loads(line[0]).keys() == {"method", "status", "ms"}
    assert not any(text in edge.output() for text in (OLD, SECRET, "hunter2", "192.0.2."))
