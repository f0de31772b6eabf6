"""The app's tables, and the two stores that live in them."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import Group
from django.core.management import call_command
from django.db import connection, connections, transaction

from mcp_wsgi import Context, Identity, RateLimit, Server, ToolError, WSGIApp
from mcp_wsgi.contrib.django import DatabaseCounters, DatabaseTaskStore, identity_for, install
from mcp_wsgi.contrib.django.models import Counter, Record
from mcp_wsgi.contrib.rest_framework import include_viewset
from mcp_wsgi.pages import approval_page
from mcp_wsgi.tasks import Tasks
from mcp_wsgi.testing import Client
from tests.contrib.desk.api import QueueViewSet
from tests.release import test_stored_documents as stored
from tests.support.messages import OLDER, SECRET


def in_threads(function, count):
    def run(number):
        try:
            return function(number)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(run, range(count)))


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", "mcp_wsgi", "--check", "--dry-run")
    assert "mcp_wsgi_record" in connection.introspection.table_names()


def test_rows_of_the_first_migration_open(db, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: stored.KEPT["time"] + 1)
    key = connection.ops.quote_name("key")
    tables = {
        f"record ({key}, text": "mcp-wsgi:task:",
        f"counter ({key}, count": "mcp-wsgi:counter:1:",
    }
    with connection.cursor() as cursor:
        for table, prefix in tables.items():
            rows = [(*row, time.time() + 60) for row in stored.kept_under(prefix).items()]
            cursor.executemany(f"INSERT INTO mcp_wsgi_{table}, expires) VALUES (%s, %s, %s)", rows)
    stored.check_everything_opens(stored.make(DatabaseTaskStore(), DatabaseCounters()))


def test_the_stores_are_atomic_and_forget_what_has_expired(transactional_db, skip_time):
    counters, records = DatabaseCounters(), DatabaseTaskStore()
    assert sorted(in_threads(lambda _: counters.add("k", 1, 60)[0], 24)) == list(range(1, 25))
    assert sum(in_threads(lambda n: records.put("k", "first", None, 60), 8)) == 1
    assert sum(in_threads(lambda n: records.put("k", str(n), "first", 60), 8)) == 1
    skip_time(61)
    assert (records.get("k"), counters.add("other", 1, 60)[0]) == (None, 1)
    assert records.put("other", "", None, 60)
    assert [model.objects.get().key for model in (Counter, Record)] == ["other"] * 2


@pytest.mark.parametrize("is_async", [False, True])
def test_counts_and_audit_rows_survive_a_rollback(transactional_db, server, route, is_async):
    def fail(ctx: Context) -> None:
        ctx.confirm("Sure?")
        raise ToolError("Failed.")

    async def fail_later(ctx: Context) -> None:
        fail(ctx)

    server.tool(fail_later if is_async else fail, name="fail", rate_limit=RateLimit(5))
    server.audit(lambda record: Group.objects.create(name=record.outcome))
    assert Client(route(WSGIApp(server)), answer=bool).call_tool("fail").text == "Failed."
    calls, uses = (Counter.objects.exclude, Counter.objects.filter)
    assert (
        calls(key__startswith="once:").get().count == 1 <= uses(key__startswith="once:").get().count
    )
    assert sorted(Group.objects.values_list("name", flat=True)) == ["asked", "error"]


def test_answers_survive_a_rollback_on_the_calls_own_connection(db, ann):
    """That is so in a test's transaction, as it is on SQLite."""
    options = {"counters": DatabaseCounters(), "tasks": Tasks(DatabaseTaskStore())}
    server = Server("desk", "1", secret=SECRET, approval_url="https://desk.example/ok", **options)
    install(server)

    @server.tool
    def fail(ctx: Context) -> None:
        raise ToolError(f"{ctx.confirm('Sure?')}")

    assert Client(server, Identity("ann"), answer=bool).call_tool("fail").text == "True"
    assert Counter.objects.get().key.startswith("once:")
    client = Client(server, identity_for(ann))
    key = re.search(r"/ok/(\w+)", client.call_tool("fail").text)[1]
    token = approval_page.show(server, key, ann, None).context["token"]
    approval_page.show(server, key, ann, {"token": token, "decision": "decline"})
    assert client.call_tool("fail").text == "False" and key in client.call_tool("fail").text


def test_a_tasks_progress_is_seen_while_its_transaction_is_open(transactional_db, server):
    @server.tool(task=True)
    def work(ctx: Context) -> str:
        ctx.progress(1, 2, "Half-way")
        [seen] = in_threads(lambda _: client.request("tasks/get", task)["statusMessage"], 1)
        return seen

    client = Client(server, tasks=True)
    task = {"taskId": client.request("tools/call", {"name": "work"})["taskId"]}
    server.run_task(task["taskId"])
    assert client.request("tasks/get", task)["result"]["content"][0]["text"] == "Half-way"


def test_an_older_clients_question_is_kept_in_the_database(server, route, db):
    include_viewset(server, QueueViewSet, actions={"create": {"confirm": True}})
    client = Client(route(WSGIApp(server)), protocol_version=OLDER[0], answer=bool)
    assert client.call_tool("queue_create", slug="a").structured == {"slug": "a"}
    assert Record.objects.exists()


def test_what_a_test_stores_rolls_back_with_it(db):
    store = DatabaseTaskStore()
    with transaction.atomic():
        assert store.put("key", "record", None, 60) and store.get("key") == "record"
        transaction.set_rollback(True)
    assert store.get("key") is None


@pytest.mark.parametrize("almost", ["CAFÉ", "cafe", "café "])
def test_a_record_is_replaced_only_if_it_is_the_very_same(transactional_db, almost):
    store = DatabaseTaskStore()
    assert store.put("key", "café", None, 60)
    assert not store.put("key", "new", almost, 60)
    assert store.put("key", "new", "café", 60) and store.get("key") == "new"
