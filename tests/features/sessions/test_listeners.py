"""Listeners hear of changes, only of their own, and never use up the workers."""

import io
import json
import queue
import threading

import pytest

from mcp_wsgi import ConfigurationError, Context, Identity, RateLimit, Server, WSGIApp
from mcp_wsgi.stdio import Connection
from mcp_wsgi.subscriptions import Subscriptions
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client
from tests.support.messages import OLDER, SECRET, error, request, result
from tests.support.older import OlderClient, last_event
from tests.support.processes import eventually
from tests.support.web import headers_for, send

ANNS, BOBS = "orders://ann", "orders://bob"
TAG = {"io.modelcontextprotocol/subscriptionId": 7}


def make(folder, **options):
    tasks, subscriptions = Tasks(SQLiteTaskStore(folder / "db")), Subscriptions(**options)
    server = Server("shop", "1", secret=SECRET, tasks=tasks, subscriptions=subscriptions)
    server.tool(lambda: None, name="tool")
    server.resource("admin://log", name="log", scopes=["admin"])(lambda: "secret")

    @server.resource("orders://{owner}")
    def orders(owner: str, ctx: Context):
        return "mine" if ctx.identity is None or owner == ctx.identity.id else None

    return server


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    monkeypatch.setattr("mcp_wsgi.features.sessions.changes._FRESH_SECONDS", -1)


@pytest.fixture
def server(tmp_path):
    return make(tmp_path)


@pytest.fixture
def announce(tmp_path):
    """As another process would."""
    return make(tmp_path).announce


def listen_to(*uris, **lists):
    wanted = {"resourceSubscriptions": list(uris), **lists}
    return request("subscriptions/listen", {"notifications": wanted}, id=7)


def listen(site, message, token="ann", **options):
    return send(site, "POST", json.dumps(message).encode(), headers_for(message, token), **options)


def visit(site, previous, token="ann"):
    headers = headers_for({}, token) | {"Last-Event-ID": last_event(previous).id}
    return send(site, "GET", b"", headers)


def heard(reply):
    lines = [line[6:] for line in reply.body.splitlines() if line.startswith(b"data: {")]
    return [(each["method"].partition("/")[2], each["params"]) for each in map(json.loads, lines)]


def test_they_are_off_unless_asked_for():
    server = Server("shop", "1")
    assert error(server, "subscriptions/listen")["code"] == -32601
    with pytest.raises(ConfigurationError, match="Subscriptions"):
        server.announce("tools")
    with pytest.raises(ConfigurationError, match="secret"):
        Server("shop", "1", subscriptions=Subscriptions())


def test_a_listener_hears_once_of_what_it_asked_for_and_may_read(host, server, announce):
    assert result(server, "server/discover")["capabilities"]["tools"] == {"listChanged": True}
    site = host(WSGIApp(server, authenticator=Identity))
    announce(ANNS)
    flags = {"toolsListChanged": True, "promptsListChanged": True}
    first = listen(site, listen_to(ANNS, BOBS, "admin://log", "no://such", **flags))
    agreed = {"toolsListChanged": True, "resourceSubscriptions": [ANNS, BOBS]}
    assert heard(first) == [("subscriptions/acknowledged", {"notifications": agreed, "_meta": TAG})]
    assert b"retry: 2000" in first.body and heard(visit(site, first)) == []
    announce(ANNS, BOBS, "admin://log", "tools", "resources")
    second = visit(site, first)
    assert heard(second) == [
        ("tools/list_changed", {"_meta": TAG}),
        ("resources/updated", {"uri": ANNS, "_meta": TAG}),
    ]
    assert heard(visit(site, second)) == [] and visit(site, first, "bob").status == 404


def test_an_older_client_subscribes_and_hears_on_its_get_stream(host, server, announce):
    ann = OlderClient(host(WSGIApp(server, authenticator=Identity)), "ann")
    assert ann.request("resources/subscribe", uri="admin://log").fault == (200, -32002)
    assert ann.request("resources/subscribe", uri=ANNS).result == {}
    announce(ANNS, "tools")
    first = ann.get()
    assert heard(first) == [("tools/list_changed", {}), ("resources/updated", {"uri": ANNS})]
    assert heard(ann.get()) == []
    ann.request("resources/unsubscribe", uri=ANNS)
    announce(ANNS)
    assert heard(ann.get(last_event(first).id)) == []
    assert ann.request("subscriptions/listen").fault == (200, -32601)
    assert "session" in error(server, "resources/subscribe", {"uri": ANNS}, OLDER[0])["message"]


def test_an_included_server_announces_to_the_listeners_of_the_outer_one(server):
    server.include(inner := Server("inner", "1"))
    site = WSGIApp(server, authenticator=Identity)
    first = listen(site, listen_to(ANNS))
    inner.announce(ANNS)
    assert heard(visit(site, first)) == [("resources/updated", {"uri": ANNS, "_meta": TAG})]


def test_a_tenant_hears_nothing_of_another(server, announce):
    site = WSGIApp(server, authenticator=lambda token: Identity("ann", tenant=token))
    listeners = {name: listen(site, listen_to(ANNS), name) for name in ("acme", "zenith")}
    announce(ANNS, tenant="acme")
    assert [len(heard(visit(site, first, name))) for name, first in listeners.items()] == [1, 0]


def test_a_listener_that_may_have_missed_a_change_is_told(server, announce):
    site = WSGIApp(server, authenticator=Identity)
    first = listen(site, listen_to(ANNS))
    announce(ANNS)
    announce(*(f"other://{number}" for number in range(500)))
    assert len(heard(visit(site, first))) == 1


def test_limits_on_listeners(server, announce, monkeypatch):
    monkeypatch.setattr("mcp_wsgi.features.quota.MAX_ROWS", 1)
    site = WSGIApp(server, authenticator=Identity, rate_limit=RateLimit(4))
    assert listen(site, listen_to(*[ANNS] * 101)).fault == (200, -32602)
    first = listen(site, listen_to(ANNS))
    assert "different subscriptions" in listen(site, listen_to(BOBS)).json["error"]["message"]
    assert {visit(site, first).status for _ in range(5)} == {200}
    announce(ANNS)
    assert [visit(site, first).status for _ in range(2)] == [200, 429]
    with pytest.raises(ConfigurationError, match="takes URIs"):
        announce("tool")


def held(site, environ):
    """Listens on a thread. Returns what has been written so far, and the thread."""
    written = []
    options = {"write": written.append, "environ": environ}
    thread = threading.Thread(target=listen, args=(site, listen_to(ANNS)), kwargs=options)
    thread.start()
    eventually(lambda: written)
    return written, thread


def test_the_site_has_one_place_which_a_newcomer_takes_over(server, announce, skip_time):
    site, workers = WSGIApp(server, authenticator=Identity), {"wsgi.multiprocess": True}
    _, first = held(site, workers)
    written, second = held(site, workers)
    first.join(10)
    announce(ANNS)
    eventually(lambda: b"resources/updated" in b"".join(written))
    assert (first.is_alive(), second.is_alive()) == (False, True)
    skip_time(21)
    second.join(10)
    assert written[-1].startswith(b"id: n1.")


def test_a_threaded_process_keeps_as_many_as_it_was_told(tmp_path, skip_time):
    site = WSGIApp(make(tmp_path, streams=2), authenticator=Identity)
    threads = [held(site, {"wsgi.multithread": True})[1] for _ in range(2)]
    assert b"retry: 2000" in listen(site, listen_to(ANNS), environ={"wsgi.multithread": True}).body
    assert all(thread.is_alive() for thread in threads)
    skip_time(21)
    for thread in threads:
        thread.join(10)


@pytest.mark.parametrize("is_older", [False, True])
def test_over_stdio(server, announce, is_older):
    lines, sink = queue.Queue(), io.BytesIO()
    source = type("Source", (), {"readline": lambda self, size: lines.get()})()
    thread = threading.Thread(target=Connection(server, lambda: None, source, sink).run)
    thread.start()
    hello = request("initialize", {"protocolVersion": OLDER[0]}, None)
    older = [hello, request("resources/subscribe", {"uri": ANNS}, None, id=2)]
    try:
        for message in older if is_older else [listen_to(ANNS)]:
            lines.put(json.dumps(message).encode() + b"\n")
        eventually(lambda: sink.getvalue().count(b"\n") == 1 + is_older, 10)
        announce(ANNS)
        eventually(lambda: b"resources/updated" in sink.getvalue(), 10)
        lines.put(b'{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}')
    finally:
        lines.put(b"")
        thread.join(10)
    assert (b"subscriptionId" in sink.getvalue()) != is_older


@pytest.mark.parametrize("as_task", [False, True])
def test_what_a_tenants_caller_announces_stays_in_the_tenant(server, as_task):
    server.resource("stock://mugs", name="mugs")(lambda: "3")
    server.tool(lambda: server.announce("stock://mugs"), name="sell", task=True)
    app = WSGIApp(server, authenticator=lambda token: Identity("ann", tenant=token))
    first = {tenant: listen(app, listen_to("stock://mugs"), tenant) for tenant in ("one", "two")}
    assert not Client(app, token="one", tasks=as_task).call_tool("sell").is_error
    assert [len(heard(visit(app, first[tenant], tenant))) for tenant in first] == [1, 0]


def test_a_change_is_heard_later_if_its_handler_crashed(server, announce):
    backend = ["up"]
    server.resource("stock://mugs", name="mugs")(lambda: backend[0])
    app = WSGIApp(server, authenticator=Identity)
    first = listen(app, listen_to("stock://mugs"))
    announce("stock://mugs")
    backend.clear()
    assert heard(second := visit(app, first)) == []
    backend.append("up")
    assert len(heard(third := visit(app, second))) == 1 and heard(visit(app, third)) == []


def test_no_empty_event_goes_to_a_client_before_2025_11_25(server):
    ann = OlderClient(WSGIApp(server, authenticator=Identity), "ann", "2025-06-18")
    ann.request("resources/subscribe", uri=ANNS)
    assert b"id: " in (body := ann.get().body) and b"data: \n" not in body


def test_too_short_an_interval_is_told_the_least():
    with pytest.raises(ConfigurationError, match=r"0\.01"):
        Subscriptions(interval=0.001)
