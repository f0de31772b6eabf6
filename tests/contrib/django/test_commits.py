"""A success means that the work was committed."""

import asyncio
import contextlib
import threading
from inspect import ismethod

import pytest
from django.db import (
    DatabaseError,
    IntegrityError,
    OperationalError,
    connection,
    connections,
    transaction,
)

from mcp_wsgi import ToolError
from mcp_wsgi.contrib.django import install, non_atomic
from tests.support.frameworks import set_up_django

set_up_django()

from django.contrib.auth.models import Group, Permission  # noqa: E402

pytestmark = pytest.mark.usefixtures("empty_database")


@pytest.fixture(autouse=True)
def installed(server):
    install(server)


def written():
    return [Group.objects.using(alias).exists() for alias in ("default", "other")]


def break_the_transaction():
    with contextlib.suppress(DatabaseError), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT 1 / 0")
        else:
            cursor.execute("INSERT OR ROLLBACK INTO auth_group (name) VALUES ('written')")


def break_a_deferred_constraint(alias="default"):
    Group.permissions.through.objects.using(alias).create(group_id=10**6, permission_id=10**6)


@pytest.mark.parametrize("spoil", [break_the_transaction, lambda: connection.close()])
def test_a_transaction_that_the_database_gave_up_is_no_success(server, client, spoil, caplog):
    fired = []
    server.on_error(Exception)(lambda error: "Hidden.")

    @server.tool
    def write() -> None:
        for alias in "default", "other":
            Group.objects.using(alias).create(name="written")
        transaction.on_commit(lambda: fired.append(True))
        spoil()

    assert "incident" in client.call_tool("write").text
    assert (fired, written()) == ([], [False, False])
    assert "put it in transaction.atomic()" in caplog.text


def test_a_failed_query_in_its_own_atomic_block_may_be_caught(server, client):
    @server.tool
    def write() -> None:
        Group.objects.create(name="written")
        with contextlib.suppress(IntegrityError), transaction.atomic():
            Group.objects.create(name="written")

    assert not client.call_tool("write").is_error and written() == [True, False]


@pytest.mark.parametrize("broken", ["default", "other"])
def test_of_two_databases_neither_commits_or_the_model_is_told(server, client, broken):
    @server.tool
    def write() -> None:
        for alias in "default", "other":
            Group.objects.using(alias).create(name="written")
        break_a_deferred_constraint(broken)

    result = client.call_tool("write")
    is_partial = connection.vendor == "sqlite" and broken == "other"
    assert (result.is_error, written()) == (True, [is_partial, False])
    assert ("part of its work may have been kept" in result.text) == is_partial


def test_a_hook_sees_a_commit_that_is_bound_to_fail(server, client):
    seen = []

    @server.around
    @contextlib.contextmanager
    def watch():
        try:
            yield
        except Exception as error:
            seen.append(type(error).__name__)
            raise

    @server.tool
    def write() -> None:
        Group.objects.create(name="written")
        break_the_transaction()

    server.tool(lambda: break_a_deferred_constraint(), name="defer")
    assert client.call_tool("write").is_error and client.call_tool("defer").is_error
    assert seen == ["ConfigurationError"] + ["IntegrityError"] * (connection.vendor != "sqlite")


@pytest.mark.parametrize("succeeds", [True, False])
def test_queries_on_helper_threads_join_the_transaction(server, client, succeeds):
    @server.tool
    async def write() -> None:
        create = Group.objects.get_or_create
        await asyncio.gather(*(asyncio.to_thread(create, name=f"g{n % 5}") for n in range(20)))
        if not succeeds:
            raise ToolError(f"{await Group.objects.acount()} so far.")

    assert client.call_tool("write").text == ("" if succeeds else "5 so far.")
    assert Group.objects.count() == 5 * succeeds and not any(
        map(ismethod, connection.execute_wrappers)
    )


def test_a_helper_thread_that_outlives_its_call_cannot_write(server, client):
    started, go, ended, errors = threading.Event(), threading.Event(), threading.Event(), []

    def late():
        started.set()
        go.wait(10)
        try:
            Group.objects.create(name="late")
        except DatabaseError as error:
            errors.append(str(error))
        ended.set()

    @server.tool
    async def leave() -> None:
        asyncio.get_running_loop().run_in_executor(None, late)
        await asyncio.to_thread(started.wait, 10)

    client.call_tool("leave")
    go.set()
    assert ended.wait(10) and errors == ["The call that started this has ended."]
    assert written() == [False, False] and not connections["default"].in_atomic_block


def test_reading_an_empty_relation_is_a_bug_and_not_a_missing_row(server, client, caplog):
    server.tool(lambda: Permission().content_type, name="read")
    assert "incident" in client.call_tool("read").text
    assert "RelatedObjectDoesNotExist" in caplog.text


def test_a_commit_whose_connection_is_lost_is_not_called_undone(server, client, monkeypatch):
    def lose_the_reply():
        monkeypatch.undo()
        connection.commit()
        raise OperationalError("server closed the connection unexpectedly")

    @server.tool
    def write() -> None:
        Group.objects.create(name="written")
        monkeypatch.setattr(connection, "commit", lose_the_reply)

    assert "may have been kept" in client.call_tool("write").text and Group.objects.exists()


@pytest.mark.parametrize("error", [KeyError, ToolError, Group.DoesNotExist])
def test_a_callback_that_fails_outside_our_transaction_says_that_the_work_may_stand(
    server, client, error
):
    def fail():
        raise error("late")

    @server.tool
    @non_atomic
    def write() -> None:
        with transaction.atomic():
            Group.objects.create(name="kept")
            transaction.on_commit(fail)

    assert "may have been kept" in client.call_tool("write").text and Group.objects.exists()
