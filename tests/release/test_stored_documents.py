"""What workers share besides plain tasks must open in every later release, from each store.

`documents_1.json` holds all that a release stored, by its Redis keys, and what its clients were
holding then. The other stores keep the same texts. Never change that file; add another.
"""

import json
import time
from pathlib import Path

import pytest
import redis

from mcp_wsgi import Context, Identity, Integration, RateLimit, ResourceLink, Server, WSGIApp
from mcp_wsgi.contrib.redis import RedisCounters, RedisTaskStore
from mcp_wsgi.pages import approval_page
from mcp_wsgi.subscriptions import Subscriptions
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client
from tests.support.messages import SECRET, WITH_TASKS, result
from tests.support.older import Event, OlderClient, last_event
from tests.support.web import headers_for, send

ANN = Identity("ann", tenant="acme")
KEPT = json.loads(Path(__file__).with_name("documents_1.json").read_text())


class Region(Integration):
    def carry(self, identity):
        return "north"

    def restore(self, identity, carried):
        return identity if carried == "north" else None


def make(store, counters=None):
    server = Server(
        "shop",
        "1",
        secret=SECRET,
        page_size=1,
        counters=counters,
        tasks=Tasks(store, lambda task_id: None),
        subscriptions=Subscriptions(),
        approval_url="https://shop.example/approve",
    )
    server.integrate(Region())
    rows = [ResourceLink(f"shop://{id}", f"row {id}") for id in (1, 2)]

    @server.tool
    def ask(ctx: Context) -> str:
        ctx.log("info", "Asking")
        return f"{ctx.confirm('Sure?')}"

    @server.tool(task=True, rate_limit=RateLimit(1))
    def export(ctx: Context) -> str:
        return ctx.identity.tenant

    server.resource("shop://{id}", name="row", list=lambda: rows)(lambda id: id)
    return server


def kept_under(prefix):
    found = KEPT["redis"].items()
    return {key.removeprefix(prefix): text for key, text in found if key.startswith(prefix)}


def in_redis(url):
    client = redis.from_url(url, db=7)
    client.flushdb()
    client.mset(KEPT["redis"])
    return RedisTaskStore(client), RedisCounters(client)


def in_sqlite(path):
    store = SQLiteTaskStore(path)
    for key, text in kept_under("mcp-wsgi:task:").items():
        store.put(key, text, None, 600)
    return store, None


def check_everything_opens(server):
    """Also called with the stores of the Django app."""
    site, held = WSGIApp(server, authenticator=lambda token: ANN), KEPT["held"]

    server.run_task(held["task"])
    task = result(
        server, "tasks/get", {"taskId": held["task"]}, identity=ANN, capabilities=WITH_TASKS
    )
    assert task["result"]["content"][0]["text"] == "acme"
    if server.counters is not None:
        assert "Rate limit" in Client(server, ANN).call_tool("export").text

    older = OlderClient(site, "token")
    older.headers["Mcp-Session-Id"] = held["session"]
    question = Event(*held["question"])
    assert older.answer(question).status == 202 and older.resume(question).text == "True"
    assert b"Asking" in older.call("ask").body  # The session's log level.

    form = {"decision": "approve", "token": held["form token"]}
    assert approval_page.show(server, held["approval"], ANN, form).status == 303
    assert Client(server, ANN).call_tool("ask").text == "True"

    visit = send(site, "GET", b"", headers_for({}, "token") | {"Last-Event-ID": held["listener"]})
    assert b'"uri":"shop://1"' in visit.body and last_event(visit).id != held["listener"]

    for member, name in ("tools", "export"), ("resources", "row 2"):
        page = result(server, f"{member}/list", {"cursor": held[f"{member} cursor"]})
        assert page[member][0]["name"] == name


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_everything_opens(store, tmp_path, request, monkeypatch):
    url = store == "redis" and request.getfixturevalue("redis_url")
    monkeypatch.setattr(time, "time", lambda: KEPT["time"] + 1)
    check_everything_opens(make(*(in_redis(url) if url else in_sqlite(tmp_path / "db"))))
