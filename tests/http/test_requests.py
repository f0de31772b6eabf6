"""HTTP as clients really speak it. Each test runs on bare WSGI, in Django and in Flask."""

import io
import json
import logging

import pytest

from mcp_wsgi import ConfigurationError, Context, Identity, WSGIApp
from tests.support.messages import MODERN, OLDER, VERSION_KEY, VERSIONS, call, request
from tests.support.web import headers_for, post, send

ECHO = call("echo", {"text": "hi"})


@pytest.fixture
def echoed(server):
    echoed = []

    @server.tool
    def echo(text: str) -> str:
        echoed.append(text)
        return text

    return echoed


@pytest.fixture
def site(host, server, echoed):
    return host(WSGIApp(server, max_body_bytes=1000, max_batch=3))


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("path", ["/mcp", "/mcp/"])
def test_a_call(site, version, path):
    reply = post(site, call("echo", {"text": "é\ud800"}, version), version=version, path=path)
    assert reply.result["content"] == [{"type": "text", "text": "é\ud800"}]
    assert reply.headers["Content-Type"] == "application/json"
    assert reply.headers["Content-Length"] == str(len(reply.body))
    assert "Mcp-Session-Id" not in reply.headers and "Set-Cookie" not in reply.headers


@pytest.mark.parametrize(
    "headers",
    [
        *({"Accept": accept} for accept in (None, "*/*", "application/json", "text/event-stream")),
        {"Content-Type": "Application/JSON; charset=utf-8"},
        {"Mcp-Session-Id": "stale"},
        {"Host": "shop.example"},
        {"Mcp-Method": " tools/call ", "Mcp-Name": "echo\t"},
    ],
)
def test_headers_that_make_no_difference(site, headers):
    assert post(site, ECHO, headers).body == post(site, ECHO).body


def test_a_byte_order_mark_and_white_space_make_no_difference(site):
    body = b"\xef\xbb\xbf" + json.dumps(ECHO, indent=1).replace("\n", "\r\n").encode() + b"\r\n"
    assert post(site, body, headers_for(ECHO)).body == post(site, ECHO).body


@pytest.mark.parametrize("media_type", [None, "text/plain", "application/x-www-form-urlencoded"])
def test_another_media_type(site, echoed, media_type):
    assert (post(site, ECHO, {"Content-Type": media_type}).status, echoed) == (415, [])


@pytest.mark.parametrize("method", ["GET", "DELETE", "PUT", "HEAD", "OPTIONS"])
def test_only_post_is_served(site, method):
    reply = send(site, method)
    assert (reply.status, reply.headers["Allow"]) == (405, "POST")
    assert bool(reply.body) == (method != "HEAD")


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_an_unserved_well_known_path(server, method):
    assert send(WSGIApp(server), method, path="/.well-known/openid-configuration").status == 404


@pytest.mark.parametrize("method", ["notifications/initialized", "tools/call"])
def test_a_notification_gets_an_empty_202(site, echoed, method):
    reply = post(site, {"jsonrpc": "2.0", "method": method, "params": ECHO["params"]})
    assert (reply.status, reply.body, echoed) == (202, b"", [])


@pytest.mark.parametrize(
    ("message", "version", "fault"),
    [
        (request("no/such"), MODERN, (404, -32601)),
        (request("no/such", version=None), OLDER[0], (200, -32601)),
        (call("missing"), MODERN, (200, -32602)),
        (request("ping", version=None), MODERN, (400, -32602)),
        (request("ping", version=None), "2099-01-01", (400, -32022)),
        (request("ping", meta={VERSION_KEY: "2099-01-01"}), None, (400, -32022)),
        (request("ping", id=None), MODERN, (400, -32600)),
    ],
)
def test_each_fault_has_its_status(site, message, version, fault):
    assert post(site, message, version=version).fault == fault


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"{} {}",
        b'{"id": NaN}',
        b'{"id": 1e999}',
        b"1" * 5000,
        b"[" * 100_000,
        json.dumps(ECHO).encode("utf-16"),
    ],
    ids=len,
)
def test_a_body_that_is_not_json(host, server, body):
    reply = post(host(WSGIApp(server)), body)
    assert reply.fault == (400, -32700) and len(reply.body) < 200


@pytest.mark.parametrize(
    ("length", "status"),
    [("-1", 400), ("1e3", 400), ("999", 400), ("1001", 413), ("9" * 5000, 413)],
    ids=str,
)
def test_a_wrong_content_length(site, length, status):
    assert post(site, ECHO, {"Content-Length": length}, validate=False).status == status


class Trickle(io.BytesIO):
    def read(self, size):
        return super().read(min(size, 7))


def test_a_chunked_body_is_read_only_where_the_server_marks_its_end(site):
    def chunked(message, **more):
        stream = io.BytesIO(json.dumps(message).encode())
        return post(site, message, environ={"CONTENT_LENGTH": None, "wsgi.input": stream, **more})

    marked = {"wsgi.input_terminated": True}
    assert chunked(ECHO, **marked).result["isError"] is False
    assert chunked(call("echo", {"text": "x" * 1000}), **marked).status == 413
    assert chunked(ECHO).status == 411


def test_short_reads_and_broken_uploads(server, echoed):
    stream, app = Trickle(json.dumps(ECHO).encode()), WSGIApp(server)
    assert post(app, ECHO, environ={"wsgi.input": stream}).status == 200
    stream.close()
    assert post(app, ECHO, environ={"wsgi.input": stream}).status == 400


def test_every_reply_forbids_caching_and_sniffing(site):
    notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    replies = [post(site, message) for message in (ECHO, notification, b"{", b" " * 1001)]
    for reply in [*replies, send(site, "GET"), post(site, ECHO, {"Origin": "null"})]:
        assert reply.headers["Cache-Control"] == "no-store"
        assert reply.headers["X-Content-Type-Options"] == "nosniff"


def older(id, text="hi"):
    return call("echo", {"text": text}, None, id=id)


def test_a_batch_from_an_older_client(site, echoed):
    notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    first, second = post(site, [older(1), notification, 5], version=OLDER[1]).json
    assert (first["id"], second["error"]["code"], echoed) == (1, -32600, ["hi"])
    assert post(site, [notification], version=OLDER[1]).status == 202


@pytest.mark.parametrize(
    ("batch", "version"),
    [
        ([], OLDER[0]),
        ([older(n) for n in range(4)], OLDER[0]),
        ([older(1)], MODERN),
        ([older(1), ECHO], OLDER[0]),
        ([older(1)], "2024-11-05"),
    ],
)
def test_a_refused_batch_runs_nothing(site, echoed, batch, version):
    assert (post(site, batch, version=version).status, echoed) == (400, [])


def test_batches_can_be_turned_off(server, echoed):
    assert post(WSGIApp(server, max_batch=0), [older(1)], version=OLDER[0]).status == 400


def test_respond_serves_an_application_that_sends_the_reply_itself(server):
    @server.tool
    def echo(text: str, ctx: Context) -> str:
        return f"{text} {ctx.request}"

    app = WSGIApp(server, public=True, max_body_bytes=500)
    body = json.dumps(call("echo", {"text": "hi"}, None))
    environ = {"REQUEST_METHOD": "POST", "CONTENT_TYPE": "application/json"}
    environ["HTTP_MCP_PROTOCOL_VERSION"] = OLDER[0]
    status, headers, content = app.respond(environ, body.encode(), request="theirs")
    assert (status, dict(headers)["Cache-Control"]) == (200, "no-store")
    assert json.loads(content)["result"]["content"][0]["text"] == "hi theirs"
    assert app.respond(environ, b" " * 501).status == 413


def test_an_auditor_that_raises_does_not_hide_the_result(site, server, caplog):
    server.audit(lambda record: 1 / 0)
    assert post(site, ECHO).result["isError"] is False
    assert "an auditor raised ZeroDivisionError" in caplog.text


def test_the_log_holds_nothing_that_a_client_wrote(server, echoed, caplog):
    caplog.set_level(logging.INFO)
    app = WSGIApp(server, authenticator=lambda token: Identity("ann") if token == "ok" else None)
    post(app, call("echo", {"text": "private"}), token="ok")
    post(app, request("private\nforged", version=None), token="ok", version=OLDER[0])
    post(app, ECHO, token="private")
    post(app, ECHO, {"Origin": "https://private.example"})
    assert [(r.levelname, r.getMessage().partition(" in ")[0]) for r in caplog.records] == [
        ("INFO", "handled: tools/call (200)"),
        ("INFO", "handled: unknown (200)"),
        ("WARNING", "rejected: invalid token (401)"),
        ("WARNING", "rejected: origin not allowed (403)"),
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"server": None},
        {"max_body_bytes": 0},
        {"max_batch": -1},
        {"realm": 'a"\r\nb'},
        {"authenticator": {"token": "ann"}},
        {"origins": "https://shop.example"},
        *(
            {"origins": [o]}
            for o in ("*", "null", "shop.example", "https://a.example/path", "https://a.example:*")
        ),
    ],
)
def test_a_bad_setting_is_refused_at_once(server, options):
    with pytest.raises(ConfigurationError):
        WSGIApp(**{"server": server} | options)
