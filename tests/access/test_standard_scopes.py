"""What `read` and `write` open, for a token that they bind."""

import pytest

from mcp_wsgi import Identity, ProtocolError, Server
from mcp_wsgi.access import REACH, reach_of_token
from mcp_wsgi.tasks import Tasks
from mcp_wsgi.testing import Client


def token(*scopes):
    return Identity("ann", scopes=scopes, claims={REACH: reach_of_token(scopes)})


def shop(**options):
    server = Server("shop", "1", **options)
    server.tool(lambda: 1, name="look", read_only=True)
    server.tool(lambda: 1, name="change")
    server.tool(lambda: 1, name="pay", scopes=["payroll"])
    server.resource("a://b", name="resource")(lambda: "")
    server.prompt(lambda: "", name="prompt")
    server.method("com.example/do")(lambda: {"done": True})
    server.ui("ui://a/b", name="page")(lambda: "<p>")
    return server


def offered(client):
    listed = client.list_tools() + client.list_resources() + client.list_prompts()
    return {each["name"] for each in listed}


READS = {"look", "resource", "prompt", "page"}


def test_callers_who_share_cached_listings_each_see_their_own():
    server = shop(cache_scope="public")
    for caller, names in [
        (token("write"), READS | {"change"}),
        (token("read"), READS),
        (token("payroll"), {"pay", "page"}),
        (Identity("unbound"), READS | {"change"}),
    ]:
        assert offered(Client(server, caller)) == names
    assert Client(server, token("write")).request("prompts/list")["cacheScope"] == "private"


@pytest.mark.parametrize(
    ("scope", "method", "params"),
    [
        ("read", "tools/call", {"name": "change"}),
        ("read", "com.example/do", {}),
        ("payroll", "tools/call", {"name": "look"}),
        ("payroll", "resources/read", {"uri": "a://b"}),
        ("payroll", "prompts/get", {"name": "prompt"}),
    ],
)
def test_what_is_not_listed_cannot_be_called(scope, method, params):
    assert Client(shop(), token("write")).request(method, params) is not None
    with pytest.raises(ProtocolError):
        Client(shop(), token(scope)).request(method, params)


@pytest.mark.parametrize(("tool", "least"), [("look", "read"), ("change", "write")])
def test_a_challenge_names_the_least_scope_that_will_do(tool, least):
    with pytest.raises(ProtocolError) as raised:
        Client(shop(step_up=True), token("payroll")).call_tool(tool)
    assert raised.value.data == {"requiredScopes": [least]}


def test_an_implied_write_counts():
    assert "change" in offered(Client(shop(implied_scopes={"admin": ["write"]}), token("admin")))


def test_the_librarys_own_tools_need_no_scope_and_lend_none():
    server = Server("shop", "1", tasks=Tasks(poll_tools=True))
    server.tool(lambda: 1, name="thing_look", read_only=True, defer_loading=True)
    server.tool(lambda: 1, name="thing_change", defer_loading=True)
    server.tool(lambda: 1, name="thing_pay", scopes=["payroll"], defer_loading=True, task=True)
    for scope, found in ("read", "thing_look"), ("payroll", "thing_pay"):
        client = Client(server, token(scope))
        assert {"task_cancel", "call_write_tool"} < {each["name"] for each in client.list_tools()}
        tools = client.call_tool("search_tools", query="thing").structured["tools"]
        assert [each["name"] for each in tools] == [found]
        assert "no tool" in client.call_tool("call_write_tool", {"name": "thing_change"}).text
