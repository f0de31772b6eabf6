"""A client's first requests: versions, probes, metadata and listings, as real ones send them."""

import json

import pytest

from mcp_wsgi import Identity, ProtectedResource, Server, WSGIApp, mount
from tests.support.messages import OLDER, call, error, request, result
from tests.support.web import post, send

OAUTH = ProtectedResource("https://shop.example/mcp", ["https://id.example"])
METADATA = "/.well-known/oauth-protected-resource/mcp"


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
