"""What real clients send, and what they choke on."""

import enum
import io
import json
from dataclasses import dataclass
from typing import Annotated

import pytest

from mcp_wsgi import Context, Identity, Param, ProtectedResource, Server, WSGIApp, mount
from mcp_wsgi.testing import Client
from tests.support.messages import MODERN, OLDER, VERSIONS, call, error, request, result
from tests.support.transactions import record_transactions
from tests.support.web import headers_for, post, send

OAUTH = ProtectedResource("https://shop.example/mcp", ["https://id.example"])
METADATA = "/.well-known/oauth-protected-resource/mcp"
LEVEL_KEY = "io.modelcontextprotocol/logLevel"


@pytest.mark.parametrize("header", [None, "2025-11-25, 2025-11-25"])
def test_a_missing_or_doubled_version_header_is_served(host, server, header):
    server.tool(lambda: "hi", name="hi")
    site, message = host(WSGIApp(server)), json.dumps(call("hi", version=None)).encode()
    assert post(site, message, version=header).result["content"][0]["text"] == "hi"
    assert post(site, message, version="2025-11-25, 2025-06-18").status == 400


def test_a_thousand_tools_fit_on_the_first_page():
    server = Server("many", "1")
    for number in range(1001):
        server.tool(lambda: None, name=f"t{number}")
    page = server.handle(request("tools/list"))["result"]
    assert len(page["tools"]) == 1000 and "nextCursor" in page


@pytest.mark.parametrize("verb", ["GET", "HEAD", "DELETE"])
def test_a_probe_gets_the_challenge_that_a_post_would(host, server, verb):
    site = host(WSGIApp(server, authenticator=Identity, oauth=OAUTH))
    probe = send(site, verb, headers={"MCP-Protocol-Version": "2024-11-05"})
    assert probe.status == 401 and METADATA in probe.headers["WWW-Authenticate"]
    signed_in = send(site, verb, headers={"Authorization": "Bearer ann"})
    assert (signed_in.status, signed_in.headers["Allow"]) == (405, "POST")


def test_an_older_client_may_list_what_is_not_offered(server):
    assert result(server, "resources/list", version=OLDER[0]) == {"resources": []}
    assert result(server, "logging/setLevel", {"level": "info"}, OLDER[0]) == {}
    assert result(server, "server/discover")["capabilities"] == {}
    assert error(server, "resources/list")["code"] == -32601


def test_any_page_may_read_the_metadata_and_none_may_call(host, server):
    site = host(WSGIApp(server, authenticator=Identity, oauth=OAUTH))
    origin = {"Origin": "https://elsewhere.example"}
    for verb, status in ("GET", 200), ("OPTIONS", 204):
        reply = send(site, verb, headers=origin, path=METADATA)
        assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (status, "*")
    refused = post(site, request("tools/list"), origin)
    assert refused.status == 403 and b"origins=" in refused.body


def test_the_metadata_is_served_behind_a_gateway(server):
    where = f"https://api.example/prod{METADATA}"
    oauth = ProtectedResource(
        "https://api.example/prod/mcp", ["https://i.example"], metadata_url=where
    )
    site = mount(WSGIApp(server, authenticator=Identity, oauth=oauth), "/mcp", None)
    reply = send(site, "GET", path=METADATA, environ={"SCRIPT_NAME": "/prod"})
    assert reply.json["resource"] == "https://api.example/prod/mcp"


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


class Size(enum.IntEnum):
    SMALL = 1
    EXTRA_LARGE = 2


@dataclass
class One:
    size: Size = Size.SMALL
    code: Annotated[str, Param(pattern="^[A-Z]*$")] = ""


@dataclass
class Several:
    sizes: list[Size]


@dataclass
class Nested:
    inner: One


def asked(server, form, version, answer):
    """The fields that the client was shown, and the result."""

    @server.tool
    def order(ctx: Context) -> str:
        return repr(ctx.ask("order", "Which?", form))

    shown = []
    client = Client(server, protocol_version=version, answer=lambda q: shown.append(q) or answer)
    told = client.call_tool("order")
    return shown and shown[0]["requestedSchema"]["properties"], told


@pytest.mark.parametrize("version", VERSIONS)
def test_a_form_holds_only_what_its_revision_can_draw(server, version):
    fields, told = asked(server, One, version, {"size": "2"})
    choice = {"title": "Size", "type": "string", "enum": ["1", "2"]}
    choice |= {"enumNames": ["Small", "Extra large"]}
    assert fields["size"] == choice | ({} if version == OLDER[1] else {"default": "1"})
    assert "pattern" not in fields["code"] and "^[A-Z]*$" in fields["code"]["description"]
    assert told.text == repr(One(Size.EXTRA_LARGE))


def test_several_numbered_choices_are_shown_by_name(server):
    fields, told = asked(server, Several, OLDER[0], {"sizes": ["1", "2"]})
    assert fields["sizes"]["items"]["anyOf"][1] == {"const": "2", "title": "Extra large"}
    assert told.text == repr(Several(list(Size)))


@pytest.mark.parametrize(("form", "version"), [(Several, OLDER[1]), (Nested, MODERN)])
def test_what_cannot_be_asked_fails_with_a_message_for_the_author(server, form, version, caplog):
    fields, told = asked(server, form, version, {})
    assert not fields and told.is_error and "The form field" in caplog.text
