"""The headers that must repeat the body under 2026-07-28."""

import base64
from typing import Annotated

import pytest

from mcp_wsgi import ConfigurationError, Param, Server, WSGIApp
from mcp_wsgi.schema import object_schema
from mcp_wsgi.testing import Client
from tests.support.messages import OLDER, call, request
from tests.support.web import post


def query(
    region: Annotated[str | None, Param(header="Region")] = None,
    shard: Annotated[int, Param(header="Shard")] = 0,
    fresh: Annotated[bool, Param(header="Fresh")] = False,
) -> list:
    return [region, shard, fresh]


def encoded(text):
    return f"=?base64?{base64.b64encode(text.encode()).decode()}?="


@pytest.fixture
def site(host, server):
    server.tool(query)
    server.resource("shop://{name}", name="item")(lambda name: name)
    return host(WSGIApp(server))


@pytest.mark.parametrize("header", ["MCP-Protocol-Version", "Mcp-Method", "Mcp-Name"])
@pytest.mark.parametrize("value", [None, "other", "QUERY"])
def test_a_standard_header_that_is_missing_or_differs(site, header, value):
    reply = post(site, call("query"), {header: value})
    assert reply.fault == (400, -32020) and header in reply.json["error"]["message"]


def test_a_name_in_base64(site):
    read = request("resources/read", {"uri": "shop://é"})
    assert post(site, read, {"Mcp-Name": encoded("shop://é")}).result["contents"][0]["text"] == "é"
    assert post(site, read).fault == (400, -32020)


@pytest.mark.parametrize(
    ("name", "value", "sent"),
    [
        ("region", "eu", "eu"),
        ("region", "", ""),
        ("region", " é\n", encoded(" é\n")),
        ("region", None, None),
        ("shard", 7, "7"),
        ("shard", 7.0, "7"),
        ("shard", "7", "7"),
        ("fresh", True, "true"),
    ],
)
def test_an_argument_that_its_header_repeats(site, name, value, sent):
    reply = post(site, call("query", {name: value}), {f"Mcp-Param-{name}": sent})
    assert reply.result["isError"] is False


@pytest.mark.parametrize(
    ("name", "value", "sent"),
    [
        ("region", "eu", None),
        ("region", "eu", "us"),
        ("region", None, "us"),
        ("region", "eu", "=?base64?ZXU?="),
        ("region", "eu", "=?base64?/w==?="),
        ("region", encoded("eu"), encoded("eu")),
        ("shard", 7, "70"),
        ("shard", 7, "seven"),
        ("fresh", True, "True"),
    ],
)
def test_an_argument_that_its_header_contradicts(site, name, value, sent):
    assert post(site, call("query", {name: value}), {f"Mcp-Param-{name}": sent}).fault == (
        400,
        -32020,
    )


def test_an_older_client_mirrors_nothing(site):
    assert post(site, call("query", {"region": "eu"}, None), version=OLDER[0]).status == 200


def test_the_test_client_mirrors(site):
    found = Client(site).call_tool("query", region="é", shard=1, fresh=True)
    assert found.structured == ["é", 1, True]


def test_the_headers_of_a_hidden_tool_are_not_checked(server):
    other = Server("test", "1.0")
    other.tool(query, name="other")
    server.tool(query, scopes=["admin"])
    hidden, missing = (post(WSGIApp(s), call("query", {"region": "eu"})) for s in (server, other))
    assert (hidden.status, hidden.body) == (missing.status, missing.body)


def marked(name, kind="string"):
    return {"type": kind, "x-mcp-header": name}


@pytest.mark.parametrize(
    "properties",
    [
        *({"a": marked(name)} for name in ("", "two words", "a:b", "a_b", "é", 1)),
        {"a": marked("A", "number")},
        {"a": {"type": "array", "items": marked("A")}},
        {"a": marked("Same"), "b": marked("same")},
    ],
)
def test_an_invalid_mark_is_refused_at_registration(server, properties):
    with pytest.raises(ConfigurationError, match="x-mcp-header"):
        server.tool(lambda **_: None, name="f", input_schema=object_schema(properties))
