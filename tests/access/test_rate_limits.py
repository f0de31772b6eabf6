import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from mcp_wsgi import (
    ConfigurationError,
    Context,
    Identity,
    MemoryCounters,
    RateLimit,
    Server,
    SharedSecret,
    SQLiteCounters,
    WSGIApp,
)
from mcp_wsgi.contrib.redis import RedisCounters
from mcp_wsgi.tasks import SQLiteTaskStore
from mcp_wsgi.testing import Client
from tests.support.messages import OLDER, call, request
from tests.support.processes import eventually
from tests.support.web import post

PING = request("ping", version=None)


def status(app, token=None, address="192.0.2.1", message=PING, **environ):
    environ = {"REMOTE_ADDR": address, **environ}
    return post(app, message, token=token, version=OLDER[0], environ=environ).status


def named(token):
    return None if token == "wrong" else Identity(token)


def test_each_identity_has_its_own_count(host, server, skip_time):
    site = host(WSGIApp(server, authenticator=named, rate_limit=RateLimit(2, per=60)))
    assert [status(site, "ann", f"192.0.2.{n}") for n in range(3)] == [200, 200, 429]
    assert status(site, "bob") == 200
    skip_time(45)
    assert 0 < int(post(site, PING, token="ann").headers["Retry-After"]) <= 15
    skip_time(15)
    assert status(site, "ann") == 200


def test_the_anonymous_are_counted_by_address_and_cannot_claim_another(server):
    app = WSGIApp(server, public=True, rate_limit=RateLimit(1))
    addresses = ["192.0.2.1", "192.0.2.2", "::ffff:192.0.2.1", "2001:db8::1", "2001:db8::2"]
    assert [status(app, address=address) for address in addresses] == [200, 200, 429, 200, 429]
    assert status(app, HTTP_X_FORWARDED_FOR="192.0.2.9") == 429


def test_failed_sign_ins_are_counted_by_address_and_lock_no_caller_out(server):
    app = WSGIApp(server, authenticator=named, rate_limit=RateLimit(2))
    assert [status(app, token) for token in ("wrong", None, "wrong", "ann")] == [401, 401, 429, 200]
    assert status(app, "wrong", "192.0.2.2") == 401
    proxied = WSGIApp(server, authenticator=SharedSecret("s" * 32), rate_limit=RateLimit(1))
    assert [status(proxied), status(proxied)] == [403, 429]


def test_each_message_of_a_batch_counts(server):
    app = WSGIApp(server, public=True, rate_limit=RateLimit(4))
    assert [status(app, message=[PING] * size) for size in (3, 2)] == [200, 429]


def test_a_tools_own_limit_is_a_tool_error_that_says_when_to_retry():
    counters = MemoryCounters()
    workers = [Server("test", "1", counters=counters) for _ in range(2)]
    for server in workers:
        server.tool(lambda: "sent", name="mail", rate_limit=RateLimit(1, per=3600))
    texts = [Client(server, Identity("ann")).call_tool("mail").text for server in workers]
    assert texts[0] == "sent" and "allows 1 call in 3600 seconds. Retry in 3" in texts[1]
    assert Client(workers[0], Identity("bob")).call_tool("mail").text == "sent"


@pytest.mark.parametrize(("when_down", "expected"), [("refuse", 503), ("allow", 200)])
def test_while_the_store_is_down(server, tmp_path, caplog, when_down, expected):
    limit = RateLimit(1, store=SQLiteCounters(tmp_path / "no folder" / "db"), when_down=when_down)
    assert status(WSGIApp(server, public=True, rate_limit=limit)) == expected
    server.tool(lambda: "sent", name="mail", rate_limit=limit)
    assert Client(server).call_tool("mail").is_error == (when_down == "refuse")
    assert "failed: the counter store" in caplog.text


@pytest.fixture(params=["memory", "sqlite", "redis"])
def store(request, tmp_path):
    if request.param == "redis":
        with redis.from_url(request.getfixturevalue("redis_url")) as connection:
            yield RedisCounters(connection, prefix=uuid.uuid4().hex)
    else:
        yield MemoryCounters() if request.param == "memory" else SQLiteCounters(tmp_path / "db")


def test_a_store_counts_atomically(store):
    with ThreadPoolExecutor(8) as pool:
        counts = pool.map(lambda _: store.add("key", 2, 600)[0], range(200))
    assert sorted(counts) == list(range(2, 401, 2))
    assert store.add("'; DROP TABLE x; --", 1, 600)[0] == 1


def test_a_count_ends_on_time_however_often_it_is_added_to(store):
    store.add("key", 5, 0.2)
    assert eventually(lambda: store.add("key", 1, 600)[0] == 1, 10)
    assert 500 < store.add("key", 1, 1)[1] <= 600


def test_memory_is_bounded_and_keeps_the_busy():
    store = MemoryCounters(max_keys=2)
    assert [store.add(key, 1, 60)[0] for key in "abacab"] == [1, 1, 2, 1, 3, 1]


@pytest.mark.parametrize(
    "make",
    [
        lambda: RateLimit(0),
        lambda: RateLimit(1, per=0),
        lambda: RateLimit(1, when_down="ignore"),
        lambda: SQLiteCounters(":memory:"),
    ],
)
def test_a_bad_setting_is_refused(make):
    with pytest.raises(ConfigurationError):
        make()


def test_a_tools_limit_is_not_spent_on_a_question_or_a_typing_error(store):
    server = Server("test", "1", secret="s" * 32, counters=store)

    @server.tool(rate_limit=RateLimit(1, per=3600))
    def mail(ctx: Context) -> bool:
        return ctx.confirm("Send?")

    client = Client(server, answer=bool)
    assert client.call_tool("mail", stray=1).is_error and client.call_tool("mail").structured
    assert "Rate limit" in client.call_tool("mail").text


def test_a_late_refund_is_no_credit_in_the_next_window(server, skip_time):
    @server.tool(rate_limit=RateLimit(1, per=60))
    def mail(ctx: Context, slowly: bool = False) -> None:
        if slowly:
            skip_time(61)
            ctx.confirm("Send?")

    client = Client(server, answer=bool)
    client.request("tools/call", {"name": "mail", "arguments": {"slowly": True}})
    assert [client.call_tool("mail").is_error for _ in range(2)] == [False, True]


@pytest.mark.parametrize("where", ["tool", "endpoint"])
def test_servers_that_were_given_one_store_share_their_counts(where, tmp_path):
    store = SQLiteTaskStore(tmp_path / "db")

    def is_served():
        server = Server("shop", "1", store=store)
        limits = {"tool": None, "endpoint": None, where: RateLimit(1)}
        server.tool(lambda: 1, name="one", rate_limit=limits["tool"])
        app = WSGIApp(server, rate_limit=limits["endpoint"])
        reply = post(app, call("one"), environ={"wsgi.multiprocess": False})
        return reply.status == 200 and not reply.result.get("isError")

    assert [is_served() for _ in range(3)] == [True, False, False]
