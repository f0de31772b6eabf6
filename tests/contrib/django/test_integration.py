import asyncio
import functools
import json
import threading

import httpx2
import pytest
from django.conf import settings
from django.core import exceptions
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.wsgi import WSGIHandler
from django.db import IntegrityError, connection, connections, transaction
from django.http import Http404, HttpRequest
from django.test import Client as Browser
from django.test import override_settings
from django.urls import reverse
from django.utils.translation import gettext_lazy

from mcp_wsgi import (
    ConfigurationError,
    Context,
    Server,
    ToolError,
    ToolResult,
    WSGIApp,
    streaming,
)
from mcp_wsgi.contrib.django import identity_for, install, non_atomic
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client
from tests.support.frameworks import MIDDLEWARE, in_django, set_up_django
from tests.support.messages import WITH_TASKS, call
from tests.support.web import headers_for, post

set_up_django()

from django.contrib.auth.models import AnonymousUser, Group, Permission, User  # noqa: E402

pytestmark = pytest.mark.usefixtures("empty_database")


@pytest.fixture(params=[False, True], ids=["autocommit", "ATOMIC_REQUESTS"])
def atomic_requests(request, monkeypatch):
    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", request.param)


def fail(error):
    raise error


def swallow_a_database_error():
    with pytest.raises(IntegrityError):
        Group.objects.create(name="written")
    return 1


ENDINGS = {
    "success": lambda: 1,
    "crash": lambda: 1 / 0,
    "tool error": lambda: fail(ToolError("No.")),
    "error result": lambda: ToolResult.error("No."),
    "wrong shape": lambda: "one",
    "translated error": lambda: fail(Http404),
    "broken transaction": swallow_a_database_error,
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_only_a_success_leaves_a_write_or_fires_on_commit(server, atomic_requests, ending):
    fired = []

    @server.tool
    def write() -> int:
        for alias in settings.DATABASES:
            Group.objects.using(alias).create(name="written")
        transaction.on_commit(lambda: fired.append(True))
        return ENDINGS[ending]()

    succeeded = not Client(in_django(WSGIApp(server))).call_tool("write").is_error
    written = [Group.objects.using(alias).exists() for alias in settings.DATABASES]
    assert [succeeded, bool(fired), *written] == [ending == "success"] * 4


def test_a_tool_can_opt_out(server, atomic_requests):
    @server.tool
    @non_atomic
    def write() -> None:
        Group.objects.create(name="kept")
        raise ToolError("No.")

    assert Client(in_django(WSGIApp(server))).call_tool("write").is_error
    assert Group.objects.exists()


@pytest.mark.parametrize("databases", [[], ["other"]])
def test_the_transaction_can_cover_fewer_databases(server, client, databases):
    server.tool(lambda: [c.alias for c in connections.all() if c.in_atomic_block], name="covered")
    with pytest.raises(ConfigurationError, match="some of"):
        install(server, databases=["missing"])
    install(server, databases=databases)
    assert Client(in_django(WSGIApp(server))).call_tool("covered").structured == databases
    with pytest.raises(ConfigurationError, match="once"):
        install(server, databases=databases)


def test_a_coroutine_shares_the_transaction(server):
    @server.tool
    async def write() -> None:
        await Group.objects.acreate(name="written")
        raise ToolError(f"{await Group.objects.acount()} so far.")

    assert Client(in_django(WSGIApp(server))).call_tool("write").text == "1 so far."
    assert not Group.objects.exists()


def test_an_auditors_own_write_survives_the_rollback(server, atomic_requests):
    server.audit(lambda record: Group.objects.create(name=record.outcome))
    server.tool(ENDINGS["crash"], name="work")
    Client(in_django(WSGIApp(server))).call_tool("work")
    assert Group.objects.get().name == "crashed"


@pytest.mark.parametrize(
    ("action", "told"),
    [
        (lambda: Group.objects.get(name="private"), "No such Group was found."),
        (lambda: fail(Http404("private")), "Nothing was found for these arguments."),
        (
            lambda: fail(exceptions.PermissionDenied("private")),
            "You do not have permission to do this.",
        ),
        (lambda: fail(exceptions.ValidationError(["One.", "Two."])), "One. Two."),
        (lambda: Group(name="").full_clean(), "name: This field cannot be blank."),
        (lambda: fail(ToolError(gettext_lazy("Lazy."))), "Lazy."),
    ],
)
def test_djangos_errors_become_tool_errors(server, client, action, told):
    install(server)
    server.tool(action, name="work")
    failed = client.call_tool("work")
    assert (failed.is_error, failed.text) == (True, told)


def test_lazy_strings_and_querysets_encode(server, client):
    install(server)
    Group.objects.create(name="staff")
    server.tool(lambda: gettext_lazy("Yes"), name="text", description=gettext_lazy("Agree."))
    server.tool(lambda: [gettext_lazy("No"), Group.objects.values("name")], name="data")
    assert client.call_tool("text")["content"] == [{"type": "text", "text": "Yes"}]
    assert client.call_tool("data").structured == ["No", [{"name": "staff"}]]


def test_the_context_holds_the_request_and_a_cookie_never_authenticates(server):
    @server.tool
    def who(ctx: Context) -> list:
        return [isinstance(ctx.request, HttpRequest), ctx.request.user.username, ctx.identity]

    def from_a_browser(app):
        in_django(app)
        return browser.post("/mcp", call("who"), "application/json", headers=headers)

    browser = Browser(enforce_csrf_checks=True)
    browser.force_login(User.objects.create_superuser("ann"))
    headers = {name: value for name, value in headers_for(call("who")).items() if value}
    assert from_a_browser(WSGIApp(server)).json()["result"]["structuredContent"] == [
        True,
        "",
        None,
    ]
    assert from_a_browser(WSGIApp(server, authenticator=lambda token: None)).status_code == 401


def test_an_identity_from_a_user():
    ann, root = User.objects.create_user("ann"), User.objects.create_superuser("root")
    ann.user_permissions.set(Permission.objects.filter(codename__in=["view_group", "add_group"]))
    found = identity_for(ann)
    assert (found.id, found.label, found.user) == (str(ann.pk), "ann", ann)
    assert found.scopes == identity_for(ann, ["*"]).scopes == {"auth.view_group", "auth.add_group"}
    assert identity_for(ann, ["auth.view_group", "auth.delete_group"]).scopes == {"auth.view_group"}
    assert (identity_for(root).scopes, identity_for(root, ["a.b"]).scopes) == ({"*"}, {"a.b"})
    ann.is_active = False
    assert [identity_for(user) for user in (ann, AnonymousUser(), None)] == [None] * 3


def reading_middleware(get_response):
    return lambda request: get_response(request) if request.body is not None else None


@pytest.fixture
def measuring(server):
    @server.tool
    def measure(text: str) -> int:
        return len(text)

    return server


def test_a_body_that_middleware_has_read(measuring):
    message = call("measure", {"text": "abc"})
    in_django(WSGIApp(measuring))
    with override_settings(MIDDLEWARE=[f"{__name__}.reading_middleware", *MIDDLEWARE]):
        site = WSGIHandler()
    assert post(site, message).result["structuredContent"] == 3
    chunked = {"CONTENT_LENGTH": None, "wsgi.input_terminated": True}
    assert post(site, message, environ=chunked).result["structuredContent"] == 3


def test_our_size_limit_is_the_one_that_counts(measuring):
    site = in_django(WSGIApp(measuring, max_body_bytes=2000))
    with override_settings(DATA_UPLOAD_MAX_MEMORY_SIZE=100):
        assert post(site, call("measure", {"text": "x" * 1000})).result["structuredContent"] == 1000
        assert post(site, call("measure", {"text": "x" * 2000})).fault == (413, -32600)


@pytest.mark.parametrize("chunked", [False, True])
def test_a_project_on_asgi(server, chunked):
    @server.tool
    def write(ctx: Context) -> None:
        Group.objects.create(name="written")
        raise ToolError(ctx.identity.label)

    async def chunks():
        yield body

    async def send():
        headers = {k: v for k, v in headers_for(call("write"), "ann").items() if v}
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(ASGIHandler())) as http:
            return await http.post(
                "http://site/mcp", content=chunks() if chunked else body, headers=headers
            )

    body = json.dumps(call("write")).encode()
    User.objects.create_user("ann")
    in_django(
        WSGIApp(server, authenticator=lambda name: identity_for(User.objects.get(username=name)))
    )
    assert asyncio.run(send()).json()["result"]["content"][0]["text"] == "ann"
    assert not Group.objects.exists()


def test_a_streamed_result_is_sent_after_the_commit(server, atomic_requests):
    steps = []

    @server.tool
    def write(ctx: Context) -> None:
        transaction.on_commit(lambda: steps.append("commit"))
        ctx.progress(1)

    def write_chunk(chunk):
        steps.append("result" if b'"result"' in chunk else "progress")

    site, message = streaming(in_django(WSGIApp(server))), call("write", meta={"progressToken": 1})
    post(site, json.dumps(message).encode(), headers_for(message), write=write_chunk)
    assert steps == ["progress", "commit", "result"]


@pytest.fixture
def queue():
    return []


@pytest.fixture
def with_tasks(tmp_path, queue):
    server = Server(
        "test",
        "1",
        tasks=Tasks(SQLiteTaskStore(tmp_path / "db"), queue.append),
        implied_scopes={"auth.change_group": ["auth.view_group"]},
    )
    install(server)

    @server.tool(task=True, scopes=["auth.view_group"])
    def report(ctx: Context) -> str:
        return ctx.identity.user.username

    return server


def test_a_task_is_enqueued_after_the_commit(with_tasks, queue):
    root = identity_for(User.objects.create_superuser("root"))
    with transaction.atomic():
        with_tasks.handle(call("report", capabilities=WITH_TASKS), root)
        assert queue == []
    assert len(queue) == 1


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({}, "root"),
        ({"is_active": False}, "no longer active"),
        ({"is_superuser": False}, "needs the scopes"),
    ],
)
def test_a_task_reads_its_user_again_and_closes_its_connection(with_tasks, queue, change, told):
    client = Client(with_tasks, identity_for(User.objects.create_superuser("root")), tasks=True)
    task_id = client.request("tools/call", {"name": "report"})["taskId"]
    User.objects.update(email="", **change)
    left_open = []

    def work():
        with_tasks.run_task(queue.pop())
        left_open.extend(each for each in connections.all() if each.connection is not None)

    (worker := threading.Thread(target=work)).start()
    worker.join()
    assert told in str(client.request("tasks/get", {"taskId": task_id})) and left_open == []


def test_a_failing_on_commit_callback_does_not_disown_the_write(server, client, caplog):
    install(server)

    @server.tool
    def write() -> None:
        Group.objects.create(name="written")
        transaction.on_commit(lambda: 1 / 0)

    assert not client.call_tool("write").is_error and Group.objects.exists()
    assert "an on_commit callback raised ZeroDivisionError" in caplog.text


def test_a_partial_of_a_non_atomic_handler_is_non_atomic(server, client):
    install(server)
    server.tool(functools.partial(non_atomic(lambda: connection.in_atomic_block)), name="inside")
    assert client.call_tool("inside").structured is False


def test_a_cancelled_coroutine_is_a_crash(server, client):
    install(server)

    @server.tool
    async def stop() -> None:
        raise asyncio.CancelledError

    assert "incident" in client.call_tool("stop").text


def test_the_test_client_runs_a_task_inside_a_tests_transaction_with_implied_scopes(with_tasks):
    with transaction.atomic():
        ann = User.objects.create_user("ann")
        ann.user_permissions.set(Permission.objects.filter(codename="change_group"))
        assert Client(with_tasks, identity_for(ann), tasks=True).call_tool("report").text == "ann"


def test_the_route_has_a_name_and_mistakes_are_named(server):
    in_django(WSGIApp(server), "/api/mcp/")
    assert reverse("mcp") == "/api/mcp"
    with pytest.raises(ConfigurationError, match=r"WSGIApp\(server\)"):
        in_django(server)
    with pytest.raises(ConfigurationError, match="identity_for"):
        Client(server, User())
