"""Stores and issuers that lose replies, stay locked or answer a byte at a time."""

import contextlib
import socket
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from mcp_wsgi import (
    ConfigurationError,
    Context,
    IssuerUnavailable,
    RateLimit,
    Server,
    SQLiteCounters,
    TokenIntrospection,
    WSGIApp,
)
from mcp_wsgi.contrib.redis import RedisCounters, RedisTaskStore
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client
from tests.support.messages import OLDER, SECRET, call, request
from tests.support.processes import eventually
from tests.support.web import post


@contextlib.contextmanager
def peer(serve):
    """Yields the port of a server that gives each connection to `serve`, one at a time."""

    def accept():
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as connection, contextlib.suppress(OSError):
                    serve(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


def test_a_redis_command_that_is_repeated_after_a_lost_reply_counts_once(redis_url):
    dropped = set()

    def drop_each_first_reply(client):
        with socket.create_connection(("127.0.0.1", urlsplit(redis_url).port)) as upstream:
            while command := client.recv(65536):
                upstream.sendall(command)
                reply = upstream.recv(65536)
                if b"EVALSHA" in command and reply[:1] != b"-" and command not in dropped:
                    dropped.add(command)
                    return
                client.sendall(reply)

    again = {"retry": Retry(NoBackoff(), 3), "retry_on_error": [redis.ConnectionError]}
    with peer(drop_each_first_reply) as port, redis.Redis("127.0.0.1", port, **again) as connection:
        counters, records = (
            RedisCounters(connection, prefix="lost:"),
            RedisTaskStore(connection, prefix="lost:"),
        )
        assert [counters.add("k", 1, 60)[0] for _ in range(3)] == [1, 2, 3]
        puts = ("a", None), ("b", "a"), ("b", "a")
        assert [records.put("k", new, old, 60) for new, old in puts] == [True, True, False]
    assert len(dropped) == 6


def test_an_issuer_that_trickles_its_headers_is_hung_up_on():
    hung_up = []

    def trickle(connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        with contextlib.suppress(OSError):
            for _ in range(1000):
                connection.sendall(b"x")
                time.sleep(0.02)
            return
        hung_up.append(True)

    with peer(trickle) as port:
        options = {"audience": "a", "client_id": "b", "client_secret": "c", "timeout": 0.3}
        with pytest.raises(IssuerUnavailable, match="too slow"):
            TokenIntrospection(f"http://127.0.0.1:{port}/", **options)("token")
        eventually(lambda: hung_up, 10)


def test_threads_behind_a_locked_sqlite_file_share_one_deadline(tmp_path, skip_time):
    counters = SQLiteCounters(tmp_path / "db")
    counters.add("k", 1, 60)
    with (
        contextlib.closing(sqlite3.connect(tmp_path / "db")) as other,
        ThreadPoolExecutor(8) as pool,
    ):
        other.execute("BEGIN EXCLUSIVE")
        waiting = [pool.submit(counters.add, "k", 1, 60) for _ in range(8)]
        eventually(lambda: all(each.running() for each in waiting))
        time.sleep(0.1)
        skip_time(5)
        assert {str(each.exception(4)) for each in waiting} == {"database is locked"}
    assert counters.add("k", 1, 60)[0] == 2


def test_an_old_sqlite_is_refused_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(ConfigurationError, match=r"SQLite 3\.35 or later"):
        SQLiteTaskStore(tmp_path / "db")


def test_looking_for_a_cancellation_in_a_tight_loop_seldom_reads_the_store(tmp_path, monkeypatch):
    store, reads = SQLiteTaskStore(tmp_path / "db"), []
    server, get = Server("s", "1", tasks=Tasks(store, bool)), store.get

    @server.tool(task=True)
    def work(ctx: Context) -> None:
        for _ in range(5000):
            ctx.check_cancelled()
        client.request("tasks/cancel", task)

    client = Client(server, tasks=True)
    task = {"taskId": client.request("tools/call", {"name": "work"})["taskId"]}
    monkeypatch.setattr(store, "get", lambda key: reads.append(key) or get(key))
    server.run_task(task["taskId"])
    assert len(reads) < 200 and client.request("tasks/get", task)["status"] == "cancelled"


def test_a_refused_batch_uses_up_nothing(server):
    app, ping = WSGIApp(server, rate_limit=RateLimit(10, per=3600)), request("ping", version=None)
    statuses = [post(app, [ping] * size, version=OLDER[0]).status for size in (12, 10, 1)]
    assert statuses == [429, 200, 429]


def test_a_call_that_is_refused_during_a_question_does_not_block_the_confirmed_one():
    server, refused = Server("s", "1", secret=SECRET), []

    @server.tool(rate_limit=RateLimit(1, per=3600))
    def send(ctx: Context) -> bool:
        refused.append(server.handle(call("send"))["result"]["isError"])
        return ctx.confirm("Send?")

    assert Client(server, answer=bool).call_tool("send").structured is True
    assert refused == [True, True]


def test_a_url_question_in_ask_all_cannot_be_answered_unprompted(server):
    @server.tool
    def pay(ctx: Context) -> dict:
        params = {"mode": "url", "message": "Pay.", "url": "https://pay.example"}
        return ctx.ask_all({"pay": {"method": "elicitation/create", "params": params}})

    forged = {"name": "pay", "inputResponses": {"pay": {"action": "accept"}}}
    assert (
        Client(server, answer=bool).request("tools/call", forged)["resultType"] == "input_required"
    )


def test_every_redis_key_starts_with_the_whole_prefix(redis_url):
    with redis.from_url(redis_url) as admin:
        admin.execute_command("ACL SETUSER shop on >word ~shop:mcp:* +@all")
    with redis.from_url(redis_url, username="shop", password="word") as limited:
        assert RedisCounters(limited, prefix="shop:mcp:").add("k", 1, 60)[0] == 1
        assert RedisTaskStore(limited, prefix="shop:mcp:").put("k", "a", None, 60)
        slots = {redis.crc.key_slot(key) for key in limited.keys("shop:mcp:*k*")}
    assert len(slots) <= 2  # A key and its receipt are in one slot of a cluster.
