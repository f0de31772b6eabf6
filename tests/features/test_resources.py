from typing import Annotated

import pytest

from mcp_wsgi import (
    ConfigurationError,
    Context,
    EmbeddedResource,
    Identity,
    NotFound,
    Param,
    ProtocolError,
    Server,
    ToolError,
)
from mcp_wsgi.testing import Client
from tests.support.messages import MODERN, OLDER, VERSIONS, error, result


@pytest.fixture
def shop(server):
    @server.resource("shop://about", title="About", mime_type="text/markdown", cache_ttl=5)
    def about():
        """Who we are."""
        return "# Shop"

    @server.resource("shop://products/{id}")
    def product(id: Annotated[int, Param(minimum=1)]):
        if id == 404:
            raise NotFound("Gone.")
        return {"id": id} if id < 100 else None

    server.resource("shop://names/{name}", name="name")(lambda name: name)
    server.resource("shop://files/{+path}", name="file")(lambda path: path)
    return server


@pytest.mark.parametrize("version", VERSIONS)
def test_listing_and_reading(shop, version):
    assert result(shop, "resources/list", version=version)["resources"] == [
        {
            "name": "about",
            "title": "About",
            "description": "Who we are.",
            "uri": "shop://about",
            "mimeType": "text/markdown",
        }
    ]
    templates = result(shop, "resources/templates/list", version=version)["resourceTemplates"]
    assert templates[-1] == {"name": "product", "uriTemplate": "shop://products/{id}"}
    assert result(shop, "resources/read", {"uri": "shop://products/7"}, version)["contents"] == [
        {"uri": "shop://products/7", "mimeType": "application/json", "text": '{"id":7}'}
    ]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("é", {"mimeType": "text/plain", "text": "é"}),
        (bytearray(b"\0\1"), {"mimeType": "application/octet-stream", "blob": "AAE="}),
        ([], {"mimeType": "application/json", "text": "[]"}),
        (EmbeddedResource("a://b", "x,y", "text/csv"), {"mimeType": "text/csv", "text": "x,y"}),
    ],
)
def test_text_bytes_and_json(server, client, value, expected):
    server.resource("a://b", name="b")(lambda: value)
    assert client.read_resource("a://b") == {"uri": "a://b", **expected}
    assert (len(client.list_resources()), client.list_resource_templates()) == (1, [])


@pytest.mark.parametrize(("version", "code"), [(MODERN, -32602), *((v, -32002) for v in OLDER)])
@pytest.mark.parametrize(
    "rest", ["nothing", "products/0", "products/x", "products/100", "products/404"]
)
def test_not_found_in_each_revision(shop, version, code, rest):
    uri = f"shop://{rest}"
    expected = {"code": code, "message": "Resource not found.", "data": {"uri": uri}}
    assert error(shop, "resources/read", {"uri": uri}, version) == expected


@pytest.mark.parametrize(
    ("rest", "value"),
    [("names/caf%C3%A9%20x", "café x"), ("names/a..b", "a..b"), ("files/a/b%2Fc.txt", "a/b/c.txt")],
)
def test_variables_are_decoded(shop, client, rest, value):
    assert client.read_resource(f"shop://{rest}")["text"] == value


@pytest.mark.parametrize(
    "rest",
    [
        *(
            f"names/{n}"
            for n in ("", "a/b", "a%2Fb", "..", "%2e%2E", ".", "a%5Cb", "a%00", "%FF", "a?b")
        ),
        *(
            f"files/{p}"
            for p in ("../a", "a/%2e%2e/b", "a%2F..", "/etc", "C:/a", "%2Fetc", "a\\b", "a%0A")
        ),
    ],
)
def test_a_variable_cannot_leave_its_directory(shop, rest):
    assert (
        error(shop, "resources/read", {"uri": f"shop://{rest}"})["message"] == "Resource not found."
    )


def test_the_most_specific_template_wins(server, client):
    server.resource("a://{+rest}", name="any")(lambda rest: "any")
    server.resource("a://{x}/{+y}/v/{z}.txt", name="deep")(lambda x, y, z: f"{x} {y} {z}")
    server.resource("a://{x}-{y}", name="pair")(lambda x, y: f"{x} {y}")
    server.resource("a://1-2", name="fixed")(lambda: "fixed")
    expected = {"1-2": "fixed", "1-2-3": "1 2-3", "12": "any", "1/2/v/3/v/4.txt": "1 2/v/3 4"}
    expected |= {"1/2.txt": "any"}
    assert {rest: client.read_resource(f"a://{rest}")["text"] for rest in expected} == expected


def test_a_hidden_resource_is_like_a_missing_one(server, client):
    outcomes, bare = [], Server("test", "1.0")
    server.audit(lambda record: outcomes.append(record.outcome))
    server.resource("a://b/{id}", name="b", scopes=["admin"])(lambda id: id)
    bare.resource("a://other", name="other")(lambda: "")
    params = {"uri": "a://b/1"}
    assert error(server, "resources/read", params) == error(bare, "resources/read", params)
    assert client.list_resource_templates() == []
    assert Client(server, Identity("ann", scopes=["admin"])).read_resource("a://b/1")["text"] == "1"
    assert outcomes == ["denied", "ok"]


def test_a_read_that_may_depend_on_the_caller_is_private(shop):
    @shop.resource("shop://me", cache_ttl=5)
    def me(ctx: Context):
        return "you"

    about, mine = (result(shop, "resources/read", {"uri": f"shop://{n}"}) for n in ("about", "me"))
    assert (about["ttlMs"], about["cacheScope"], mine["cacheScope"]) == (5000, "public", "private")


def test_failures_are_protocol_errors_and_crashes_are_redacted(server, client):
    @server.resource("a://{how}")
    def read(how):
        raise ToolError("Closed today.") if how == "told" else KeyError("hunter2")

    with pytest.raises(ProtocolError, match=r"Closed today. \(-32602\)"):
        client.read_resource("a://told")
    with pytest.raises(ProtocolError, match=r"incident \w+\). \(-32603\)"):
        client.read_resource("a://crash")


@pytest.mark.parametrize(
    "uri",
    [
        "{a}",
        "a://{b}",
        "a://x",
        "a://{a}/{b}",
        "a://{?a}",
        "a://{a} x",
        "a://{a}/{a}",
        "a://{a}{b}",
        "a://\n{a}",
    ],
)
def test_a_bad_template_is_refused(server, uri):
    with pytest.raises(ConfigurationError):
        server.resource(uri, name="r")(lambda a: a)
