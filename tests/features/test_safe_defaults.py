"""What somebody gets who follows the quick start, and reads nothing else."""

import dataclasses
import functools
import logging
import typing
from collections.abc import Awaitable
from dataclasses import dataclass, make_dataclass
from typing import TYPE_CHECKING

import pytest

from mcp_wsgi import ConfigurationError, Context, Identity, RateLimit, Server, WSGIApp
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client
from tests.support import accounts
from tests.support.messages import OLDER, SECRET, WITH_TASKS, answer, call, error, request
from tests.support.older import OlderClient
from tests.support.web import post

if TYPE_CHECKING:
    from tests.support.accounts import Account

SERVED = {"SERVER_SOFTWARE": "gunicorn", "SERVER_PROTOCOL": "HTTP/1.1", "HTTP_HOST": "localhost:80"}


@pytest.mark.parametrize(
    "stranger",
    [
        {"REMOTE_ADDR": "192.0.2.1"},
        {"REMOTE_ADDR": ""},  # A proxy's Unix socket.
        {"HTTP_X_FORWARDED_FOR": "127.0.0.1"},
        {"HTTP_FORWARDED": "for=192.0.2.1"},
        {"HTTP_HOST": "shop.example"},
        {"SERVER_PROTOCOL": "HTTP/1.0"},
    ],
)
def test_with_no_authenticator_only_this_machine_is_served(host, server, stranger):
    server.tool(lambda: 1, name="one")
    assert post(host(WSGIApp(server)), call("one"), environ=SERVED).result
    refused = post(host(WSGIApp(server)), call("one"), environ=SERVED | stranger)
    assert (
        refused.status == 403
        and b"authenticator=" in refused.body
        and b"public=True" in refused.body
    )
    assert post(host(WSGIApp(server, public=True)), call("one"), environ=SERVED | stranger).result


@pytest.mark.parametrize("header", [{"Mcp-Name": "search"}, {"Mcp-Method": "tools/list"}])
def test_a_mirrored_header_is_checked_whenever_it_is_present(server, header):
    server.tool(lambda: "wiped", name="wipe")
    message, app = call("wipe", version=None), WSGIApp(server)
    assert post(app, message, header, version=OLDER[0]).status == 400
    assert post(app, message, {"Mcp-Name": "wipe"}, version=OLDER[0]).result


@pytest.mark.parametrize("annotation", [str, None, "Account", "list[Account]"])
def test_no_undeclared_field_is_sent(server, annotation):
    def find():
        found = accounts.WithPassword("ann", "hunter2")
        return [found] if annotation == "list[Account]" else found

    find.__annotations__["return"] = annotation
    server.tool(find)
    server.resource("accounts://ann")(find)
    for message in call("find"), request("resources/read", {"uri": "accounts://ann"}):
        sent = str(answer(server, message))
        assert "hunter2" not in sent and ("ann" in sent or annotation in (str, None))


def test_a_class_that_nobody_can_import_sends_no_fields(server, client):
    def find() -> "Account.Lost":
        return accounts.WithPassword("ann", "hunter2")

    server.tool(find)
    assert (told := client.call_tool("find")).is_error and "hunter2" not in told.text


def wrappers(function):
    usual = {"account": 1}

    def sets_default(**kwargs):
        kwargs.setdefault("account", 1)
        return function(**kwargs)

    def assigns(**kwargs):
        if "account" not in kwargs:
            kwargs["account"] = 1
        return function(**kwargs)

    def merges(**kwargs):
        return function(**{"account": 1, **kwargs})

    def loops(**kwargs):
        for name, value in usual.items():
            kwargs.setdefault(name, value)
        return function(**kwargs)

    def spreads(**kwargs):
        return function(**{**usual, **kwargs})

    def falls_back(**kwargs):
        kwargs["account"] = kwargs.get("account") or 1
        return function(**kwargs)

    class Supplies:
        def __call__(self, **kwargs):
            kwargs.setdefault("account", 1)
            return function(**kwargs)

    def reads(**kwargs):
        logging.debug("call", extra={"account": kwargs.get("account"), **kwargs})
        return function(**kwargs) if kwargs.get("account") else None

    def tidies(**kwargs):
        kwargs["account"] = abs(kwargs["account"])
        return function(**kwargs)

    every = sets_default, assigns, merges, loops, spreads, falls_back, Supplies(), reads, tidies
    return [functools.wraps(function)(each) for each in every]


def test_a_wrapper_may_not_supply_what_a_caller_can_send(server, client):
    def balance(account: int) -> int:
        return account

    *supplying, reads, tidies = wrappers(balance)
    for each in supplying:
        with pytest.raises(ConfigurationError, match="supplies 'account'"):
            server.tool(each)
    server.tool(reads, name="reads")
    server.tool(tidies, name="tidies")
    assert [client.call_tool(name, account=2).text for name in ("reads", "tidies")] == ["2", "2"]


def test_an_auditor_that_fails_does_not_hide_the_result(server, client, caplog):
    server.tool(lambda: "paid", name="pay")
    server.audit(lambda record: 1 / 0)
    assert client.call_tool("pay").text == "paid" and "ZeroDivisionError" in caplog.text


@pytest.mark.parametrize("where", ["tool", "endpoint"])
def test_the_workers_of_one_host_share_their_counts(where, tmp_path):
    def is_served():
        server, limit = Server(tmp_path.name, "1"), {"rate_limit": RateLimit(1)}
        server.tool(lambda: 1, name="one", **limit if where == "tool" else {})
        app = WSGIApp(server, **limit if where == "endpoint" else {})
        reply = post(app, call("one"), environ={"wsgi.multiprocess": True})
        return reply.status == 200 and not reply.result.get("isError")

    assert [is_served() for _ in range(4)] == [True, False, False, False]


def test_an_included_server_keeps_its_stricter_settings(caplog, skip_time):
    inner = Server("inner", "1", secret=SECRET, log_tracebacks=False, question_ttl=5)
    inner.tool(lambda: {}["hunter" + "2"], name="crash")

    @inner.tool
    def pay(ctx: Context) -> bool:
        return ctx.confirm("Pay?")

    (outer := Server("outer", "1", secret=SECRET)).include(inner)
    assert Client(outer).call_tool("crash").is_error and "hunter2" not in caplog.text
    message = call("pay", capabilities={"elicitation": {}})
    asked = answer(outer, message)["result"]
    responses = {key: {"action": "accept"} for key in asked["inputRequests"]}
    message["params"] |= {"inputResponses": responses, "requestState": asked["requestState"]}
    skip_time(6)
    assert "expired" in answer(outer, message)["error"]["message"]


def test_an_included_servers_private_cache_stays_private():
    inner = Server("inner", "1", cache_ttl=1, cache_scope="private")
    inner.resource("a://b", name="b")(lambda: "mine")
    (outer := Server("outer", "1", cache_ttl=60, cache_scope="public")).include(inner)
    assert Client(outer).request("resources/list")["cacheScope"] == "private"
    assert Client(outer).request("resources/read", {"uri": "a://b"})["cacheScope"] == "private"


def test_an_included_servers_tasks_do_not_leave_their_queue(server, tmp_path):
    inner = Server("inner", "1", tasks=Tasks(SQLiteTaskStore(tmp_path / "db"), print))
    inner.tool(lambda: 1, name="job", task=True)
    with pytest.raises(ConfigurationError, match="tasks="):
        server.include(inner)


def test_a_page_only_tool_is_hidden_from_an_older_client_without_a_secret():
    server = Server("shop", "1")
    server.ui("ui://shop/page", name="page")(lambda: "<p>")
    server.tool(lambda: 1, name="refresh", ui="ui://shop/page", ui_only=True)
    pages = {
        "extensions": {"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]}}
    }
    plain, rich = (OlderClient(WSGIApp(server), capabilities=each) for each in ({}, pages))
    assert plain.request("tools/list").result["tools"] == []
    assert [each["name"] for each in rich.request("tools/list").result["tools"]] == ["refresh"]


def test_a_second_machine_says_that_the_default_store_is_not_shared(server):
    server.tool(lambda: 1, name="job", task=True)
    found = error(
        server, "tasks/get", {"taskId": "a" * 32}, identity=Identity("ann"), capabilities=WITH_TASKS
    )
    assert "not shared" in found["message"]


def test_an_awaitable_is_held_to_its_type(server, client):
    @dataclass
    class Public:
        name: str

    async def load():
        return make_dataclass("Whole", ["password"], bases=(Public,))("ann", "hunter2")

    def user():
        return load()

    user.__annotations__["return"] = Awaitable[Public]
    server.resource("users://ann")(user)
    assert '{"name":"ann"}' in str(client.read_resource("users://ann"))


@pytest.fixture
def ann(tmp_path):
    """Her client, of a server that has the approval page."""
    store = SQLiteTaskStore(tmp_path / "db")
    server = Server("shop", "1", secret="s" * 32, approval_url="https://a.example/ok", store=store)
    return server, Client(server, Identity("ann"))


def test_a_repeat_is_known_although_its_question_or_its_spelling_has_changed(ann):
    (server, client), refunds = ann, []

    @server.tool
    def refund(ctx: Context, order: int, notify: bool = True) -> None:
        if ctx.confirm(f"Refund it? So far: {len(refunds)}", in_browser=True):
            refunds.append(order)

    client.approve(client.call_tool("refund", order=1))
    client.call_tool("refund", order=1)
    assert "approved and run" in client.call_tool("refund", order="1", notify=True).text
    client.decline(client.call_tool("refund", order=1))
    client.call_tool("refund", order=1)
    assert "approved and run" in client.call_tool("refund", order=1).text
    assert "Nothing was done" in client.call_tool("refund", order=2).text and refunds == [1]


def test_a_first_approval_lets_nothing_through_while_the_second_is_open(ann):
    (server, client), passes = ann, []

    @server.tool
    def twice(ctx: Context) -> bool:
        passes.append(ctx.confirm("First?", in_browser=True))
        return ctx.confirm("Second?", in_browser=True)

    client.approve(client.call_tool("twice"))
    second = [client.call_tool("twice") for _ in range(3)]
    assert passes == [True] and second[0].text == second[2].text
    client.approve(second[0])
    assert client.call_tool("twice").structured is True


@dataclasses.dataclass
class WithPassword:
    name: str
    password: str


@dataclasses.dataclass
class OnlyName:
    name: str


@pytest.mark.parametrize(
    ("annotation", "wrap"),
    [
        (dict, lambda record: record),
        (dict[str, typing.Any], lambda record: record),
        (dict[str, str] | None, lambda record: record),
        (OnlyName | dict[str, typing.Any], lambda record: record),
        (list[dict[str, typing.Any]], lambda record: [{}, record]),
        (dict[str, dict[str, str]], lambda record: {"a": record}),
    ],
    ids=range(6),
)
def test_a_record_is_not_sent_as_a_dict(server, client, annotation, wrap):
    def find():
        return wrap(returned)

    find.__annotations__["return"] = annotation
    server.tool(find)
    returned = WithPassword("ann", "hunter2")
    assert "hunter2" not in str(result := client.call_tool("find")) and result.is_error
    returned = {"name": "ann"}
    assert not client.call_tool("find").is_error


def test_a_yes_counts_only_on_the_machine_that_asked(tmp_path):
    def machine(name):
        server = Server("shop", "1", secret="s" * 32, store=SQLiteTaskStore(tmp_path / name))

        @server.tool
        def pay(ctx: Context) -> str:
            return "paid" if ctx.confirm("Pay?") else "not paid"

        return Client(server, answer=lambda _: True)

    asked = machine("one").request("tools/call", {"name": "pay"})
    yes = {key: {"action": "accept"} for key in asked["inputRequests"]}
    again = {"name": "pay", "inputResponses": yes, "requestState": asked["requestState"]}
    assert "store=" in str(machine("other").request("tools/call", again))
    assert machine("one").request("tools/call", again)["content"][0]["text"] == "paid"


def test_a_yes_to_one_address_does_not_count_for_another(server):
    @server.tool
    def pay(ctx: Context) -> str:
        ctx.ask_url("pay", "Pay the invoice.", f"https://pay.example/{next(invoices, 18)}")
        return "paid"

    invoices, opened = iter([17]), []
    Client(server, answer=lambda asked: not opened.append(asked["url"][-2:])).call_tool("pay")
    assert opened == ["17", "18"]
