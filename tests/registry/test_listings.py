"""Who sees what, in which order, and how it may be cached."""

import random

import pytest

from mcp_wsgi import ConfigurationError, Context, Identity, Server
from mcp_wsgi.testing import Client
from tests.support.messages import VERSIONS, answer, call, error, request, result


def make(names, **options):
    server = Server("test", "1", **options)
    for name in names:
        server.tool(lambda: "done", name=name, scopes=name.split("_")[1:])
    return server


def caller(*scopes):
    return Identity("ann", scopes=scopes)


def visible(server, identity):
    return [tool["name"] for tool in Client(server, identity).list_tools()]


def test_another_worker_goes_on_from_a_cursor_whatever_its_import_order():
    names = [f"t{number:03}" for number in range(120)]
    workers = [make(random.Random(seed).sample(names, 120), page_size=50) for seed in range(3)]
    pages, params = [], {}
    for worker in workers:
        page = result(worker, "tools/list", params)
        pages.append([tool["name"] for tool in page["tools"]])
        params = {"cursor": page.get("nextCursor")}
    assert pages == [names[:50], names[50:100], names[100:]]
    assert "nextCursor" not in page


def test_filtering_comes_before_paging():
    server = make(["a", "b_admin", "c_admin", "d", "e_admin"], page_size=2)
    page = result(server, "tools/list")
    assert [tool["name"] for tool in page["tools"]] == ["a", "d"]
    assert "nextCursor" not in page


@pytest.mark.parametrize("cursor", ["nonsense", "é", "AAAA", 5, [], "A" * 100_000])
def test_a_bad_cursor(cursor):
    assert error(make(["a"]), "tools/list", {"cursor": cursor})["code"] == -32602


def test_an_empty_cursor_is_the_start():
    assert len(result(make(["a"]), "tools/list", {"cursor": ""})["tools"]) == 1


def test_a_cursor_belongs_to_its_listing():
    server = make(["a", "b"], page_size=1)
    server.prompt(lambda: "hello", name="b")
    cursor = result(server, "tools/list")["nextCursor"]
    assert error(server, "prompts/list", {"cursor": cursor})["code"] == -32602


def test_a_tool_needs_all_its_scopes():
    server = make(["a", "b_read", "c_read_write"])
    assert visible(server, None) == visible(server, caller("write")) == ["a"]
    assert visible(server, caller("read")) == ["a", "b_read"]
    assert len(visible(server, caller("read", "write"))) == len(visible(server, caller("*"))) == 3


def test_a_later_tool_appears():
    server = make(["a"])
    assert visible(server, None) == ["a"]
    server.tool(lambda: None, name="b")
    assert visible(server, None) == ["a", "b"]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_hidden_tool_is_like_a_missing_one(version):
    message = call("b_admin", {"stray": 1}, version)
    hidden = answer(make(["a", "b_admin"]), message, caller("read"), version)
    assert hidden == answer(make(["a"]), message, caller("read"), version)
    assert hidden["error"] == {"code": -32602, "message": "Unknown tool: b_admin"}


def test_missing_scopes():
    server = make(["a_read_write"])
    server.tool(lambda: None, name="secret", scopes=["admin"], private=True)
    server.prompt(lambda: "", name="p", scopes=["prompts"])
    server.resource("shop://{id}", name="r", scopes=["files"])(lambda id: id)
    assert server.missing_scopes(call("a_read_write"), None) == ["read", "write"]
    assert server.missing_scopes(call("a_read_write"), caller("read")) == ["write"]
    assert server.missing_scopes(request("prompts/get", {"name": "p"}), None) == ["prompts"]
    assert server.missing_scopes(request("resources/read", {"uri": "shop://1"}), None) == ["files"]
    for message in call("secret"), call("none"), call(1), request("ping"), [], {"params": 1}:
        assert server.missing_scopes(message, caller()) == []


def test_a_broad_scope_implies_narrow_ones():
    implied = {"admin": ["write"], "write": ["read"], "read": ["read"]}
    server = make(["a_read", "b_write", "c_admin"], implied_scopes=implied)

    @server.tool
    def held(ctx: Context) -> bool:
        return ctx.identity.has("read", "write")

    assert visible(server, caller("write")) == ["a_read", "b_write", "held"]
    assert visible(server, caller("read")) == ["a_read", "held"]
    assert Client(server, caller("admin")).call_tool("held").structured is True
    assert server.missing_scopes(call("a_read"), caller("admin")) == []


@pytest.mark.parametrize(
    ("names", "options", "identity", "expected"),
    [
        (["a"], {}, None, "public"),
        (["a"], {}, caller(), "private"),
        (["a"], {"cache_scope": "private"}, None, "private"),
        (["a"], {"cache_scope": "public"}, caller(), "public"),
        (["a", "b_admin"], {}, None, "private"),
        (["a", "b_admin"], {"cache_scope": "public"}, None, "private"),
    ],
)
def test_cache_hints(names, options, identity, expected):
    page = result(make(names, cache_ttl=1.5, **options), "tools/list", identity=identity)
    assert (page["ttlMs"], page["cacheScope"]) == (1500, expected)


def test_an_identity():
    ann = Identity(7, scopes=["read"], claims={"email": "ann@shop.example"})
    assert (ann.id, ann.label, ann.has("read"), ann.has("read", "write")) == ("7", "7", True, False)
    assert "shop.example" not in repr(ann)
    with pytest.raises(ConfigurationError, match="list"):
        Identity("ann", scopes="read")
