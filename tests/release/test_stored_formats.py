"""What format 1 wrote must open in every later release. Never change `format_1.*`; add to them."""

import contextlib
import json
import sqlite3
import time
from pathlib import Path

import pytest

from mcp_wsgi import Context, Identity, RateLimit, Server, SQLiteCounters
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from tests.support.messages import SECRET, WITH_TASKS, result

ANN = Identity("ann", scopes=["write"], claims={"team": "blue"})
CAN_ASK = {"elicitation": {}}
KEPT = json.loads(Path(__file__).with_name("format_1.json").read_text())


def make(path):
    tasks = Tasks(SQLiteTaskStore(path), lambda task_id: None)
    server = Server("shop", "1", secret=SECRET, counters=SQLiteCounters(path), tasks=tasks)

    @server.tool(task=True, scopes=["write"], rate_limit=RateLimit(3))
    def export(pages: int, ctx: Context) -> str:
        first, second = ctx.confirm("First?"), ctx.confirm("Second?")
        return f"{ctx.identity.claims['team']} {pages} {first} {second}"

    return server


@pytest.fixture
def shop(tmp_path, monkeypatch):
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as database:
        database.executescript(Path(__file__).with_name("format_1.sql").read_text())
    monkeypatch.setattr(time, "time", lambda: KEPT["time"] + 1)
    return make(tmp_path / "db")


def said(shop, method, params, capabilities=WITH_TASKS | CAN_ASK):
    return result(shop, method, params, identity=ANN, capabilities=capabilities)


def test_tasks(shop):
    asking = {"taskId": KEPT["asking"]}
    [key] = said(shop, "tasks/get", asking)["inputRequests"]
    said(shop, "tasks/update", asking | {"inputResponses": {key: {"action": "accept"}}})
    shop.run_task(KEPT["asking"])
    for name in "asking", "completed":
        found = said(shop, "tasks/get", {"taskId": KEPT[name]})
        assert found["result"]["content"][0]["text"] == "blue 2 True True"


def test_sealed_state_and_counters(shop):
    last, over = (said(shop, "tools/call", KEPT["retry"], CAN_ASK) for _ in range(2))
    assert last["content"][0]["text"] == "blue 2 True True"
    assert "Rate limit" in over["content"][0]["text"]
