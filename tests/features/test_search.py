"""A deferred tool is found by a search, and is then the real tool in every respect."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcp_wsgi import (
    ConfigurationError,
    Context,
    Identity,
    ProtocolError,
    RateLimit,
    Server,
    WSGIApp,
)
from mcp_wsgi.cli.check import findings
from mcp_wsgi.features.search.index import Index
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.testing import Client
from tests.support.apis import Site, document
from tests.support.messages import OLDER, SECRET

ANN, THREE = (
    Identity("ann", scopes=["orders"]),
    ["call_read_tool", "call_write_tool", "search_tools"],
)


@pytest.fixture
def server():
    server = Server("shop", "1", secret=SECRET)
    rules = {"defer_loading": True, "scopes": ["orders"]}

    @server.tool(read_only=True, rate_limit=RateLimit(2), **rules)
    def get_order(id: int) -> dict:
        """Get one order."""
        return {"id": id}

    @server.tool(task="deferred", **rules)
    def delete_order(id: int, ctx: Context) -> str:
        """Delete an order."""
        is_sure = ctx.confirm(f"Delete {id}?")
        ctx.detach()
        return f"{ctx.name}: {is_sure}"

    server.tool(
        lambda: "raised", name="raise_salary", when=lambda caller: caller.id == "boss", **rules
    )
    server.tool(lambda: "pong", name="ping", read_only=True)
    return server


def found(client, query, **more):
    return [
        e["name"] for e in client.call_tool("search_tools", query=query, **more).structured["tools"]
    ]


def test_only_a_caller_who_may_use_one_is_listed_the_three(server):
    listed = Client(server, ANN).list_tools()
    assert [each["name"] for each in listed if each["name"] != "ping"] == THREE
    assert len(json.dumps(listed)) < 3000 and len(Client(server, Identity("bo")).list_tools()) == 1
    for name in THREE:
        with pytest.raises(ProtocolError, match=f"Unknown tool: {name}"):
            Client(server).call_tool(name, name="get_order")


def test_what_is_hidden_is_never_found_and_is_like_what_is_missing(server):
    ann, boss = Client(server, ANN), Client(server, Identity("boss", scopes=["orders"]))
    assert found(ann, "raise_salary") == [] and found(boss, "salaries") == ["raise_salary"]
    for through in THREE[:2]:
        told = [
            ann.call_tool(through, name=n).text.replace(n, "")
            for n in ("raise_salary", "none_such", "ping")
        ]
        assert len(set(told)) == 1 and "search_tools" in told[0]


@pytest.mark.parametrize("version", ["2026-07-28", *OLDER[:2]])
def test_the_real_tool_is_what_runs(server, version):
    records = []
    server.audit(records.append)
    app = WSGIApp(server, authenticator=lambda token: ANN)
    client = Client(app, token="t", answer=bool, tasks=True, protocol_version=version)
    reads = [
        client.call_tool("call_read_tool", name="get_order", arguments='{"id": "7"}') for _ in "abc"
    ]
    assert reads[0].structured == {"id": 7} and "Rate limit reached: get_order" in reads[2].text
    call = {"name": "delete_order", "arguments": {"id": 7}}
    assert "Use call_write_tool" in client.call_tool("call_read_tool", call).text
    assert client.call_tool("call_write_tool", call).text == "delete_order: True"
    assert client.call_tool("delete_order", id=7).text == "delete_order: True"
    assert {record.name for record in records} == {"get_order", "delete_order"}


def test_a_scope_can_be_asked_for():
    server = Server("shop", "1", step_up=True)
    server.tool(lambda: 1, name="one", scopes=["a"], defer_loading=True)
    with pytest.raises(ProtocolError, match="403"):
        Client(WSGIApp(server, authenticator=Identity), token="t").call_tool(
            "call_write_tool", name="one"
        )


@pytest.mark.parametrize(
    ("name", "arguments", "told"),
    [
        ("call_read_tool", {"id": 7}, "name: required"),
        ("call_read_tool", {"name": "get_order"}, "id: required"),
        ("search_tools", {"query": " "}, "query: expected"),
        ("search_tools", {"query": "a", "limit": 0}, "limit: expected"),
    ],
)
def test_a_mistake_is_told(server, name, arguments, told):
    assert told in Client(server, ANN).call_tool(name, arguments).text


SUMMARIES = {
    "get /pulls": "List pull requests",
    "post /pulls": "Create a pull request",
    "get /pulls/{n}": "Get a pull request",
    "patch /pulls/{n}": "Update a pull request",
    "get /pulls/{n}/comments": "List review comments on a pull request",
    "delete /attachments/{n}": "Delete an attachment",
    "get /search/people": "Search people",
    "get /ipAddresses": "",
    "get /orders": "注文の一覧を取得",
}


def api(summaries, **more):
    paths = {}
    for place, summary in summaries.items():
        paths.setdefault(place.split()[1], {})[place.split()[0]] = {"summary": summary, **more}
    include_openapi(
        server := Server("api", "1"), document(paths), "* /*", app=Site(), defer_loading=True
    )
    return server


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("close a pull request", "patch_pulls_by_n"),
        ("show all pull requests", "get_pulls"),
        ("open a new pull request", "post_pulls"),
        ("Comments of PULL requests", "get_pulls_by_n_comments"),
        ("remove what is attached", "delete_attachments_by_n"),
        ("the person Sofia", "get_search_people"),
        ("ip address", "get_ipAddresses"),
        ("注文", "get_orders"),
        ("get_pulls_by_n", "get_pulls_by_n"),
    ],
)
def test_a_search_finds_it(query, first):
    assert found(Client(api(SUMMARIES)), query, limit=1) == [first]


def test_a_search_stays_within_the_budget_and_reads_only_what_it_returns():
    class Counted(list):
        reads = 0

        def __iter__(self):
            Counted.reads += 1
            return super().__iter__()

    many = Counted(
        {"name": f"filter_{n}", "in": "query", "description": "x" * 90} for n in range(90)
    )
    server = api({f"get /things{n}": "List things" for n in range(200)}, parameters=many)
    result = Client(server).call_tool("search_tools", query="things")
    assert len(result.text) <= 50_000 and "did not fit" in result.structured["more"]
    assert Counted.reads == 5
    tools = server.describe_tools()
    assert findings(tools) == []
    listed = [{k: v for k, v in each.items() if k != "defer_loading"} for each in tools]
    assert "defer_loading=True" in findings(listed)[-1]


def test_what_a_client_must_see_in_the_listing_cannot_be_deferred():
    with pytest.raises(ConfigurationError, match="cannot be deferred"):
        Server("a", "1").tool(lambda: 1, name="a", ui="ui://a/b", defer_loading=True)


@pytest.mark.parametrize(
    ("written", "typed"), [("dépense", "depense"), ("depense", "de\u0301pense")]
)
def test_accents_hide_no_tool(written, typed):
    server = api({"post /x": f"Créer une {written}."})
    assert Client(server).call_tool("search_tools", query=typed).structured["tools"]


def test_a_search_that_matches_nothing_names_the_topics_that_the_caller_has(server):
    server.tool(lambda: 1, name="list_invoices", defer_loading=True)
    server.tool(lambda: 1, name="list_salaries", defer_loading=True, scopes=["payroll"])
    found = Client(server).call_tool("search_tools", query="what can this server do").structured
    assert found["more"].endswith("There are tools for: invoices.")


def test_threads_that_search_at_once_build_one_index(server, monkeypatch):
    def slowly(tools):
        built.append(threading.Event().wait(0.05))
        return Index(tools)

    built = []
    monkeypatch.setattr("mcp_wsgi.features.search.tools.Index", slowly)
    server.tool(lambda: 1, name="list_invoices", defer_loading=True)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: Client(server).call_tool("search_tools", query="list"), range(4)))
    assert len(built) == 1
