"""`around`, `on_error`, `audit`, and what a crash shows to whom."""

import contextlib
import json
import re
import sqlite3
import threading

import pytest

from mcp_wsgi import (
    ConfigurationError,
    Context,
    Identity,
    ProtocolError,
    RateLimit,
    Server,
    ToolError,
    ToolResult,
)
from mcp_wsgi.testing import Client
from tests.support.messages import answer, call, error

PASSWORD = "hunter" + "2"


def fail(error):
    raise error


ENDINGS = {
    "tool error": lambda: fail(ToolError("No.")),
    "error result": lambda: ToolResult.error("No."),
    "protocol error": lambda: fail(ProtocolError(-32000, "No.")),
    "crash": lambda: 1 / 0,
    "wrong shape": lambda: "seven",
    "cannot be encoded": object,
    "not finite": lambda: float("nan"),
    "generator that fails late": lambda: (1 / n for n in (1, 0)),
}


@pytest.mark.parametrize("ending", [*ENDINGS, "success"])
def test_a_transaction_rolls_back_unless_the_call_succeeds(server, ending):
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE notes (text)")
        server.around(lambda: database)

        @server.tool
        def write() -> int:
            database.execute("INSERT INTO notes VALUES ('a')")
            return ENDINGS.get(ending, int)()

        answer(server, call("write"))
        assert database.execute("SELECT count(*) FROM notes").fetchone() == (ending == "success",)


def test_the_first_around_is_outermost_and_may_take_the_context(server, client):
    steps = []

    @contextlib.contextmanager
    def step(name):
        steps.append(f"enter {name}")
        yield
        steps.append(f"leave {name}")

    server.around(lambda: step("outer"))
    server.around(lambda ctx: step(ctx.name))
    server.around(threading.Lock)
    server.tool(lambda: steps.append("run"), name="work")
    client.call_tool("work")
    client.call_tool("work", stray=1)
    assert steps == ["enter outer", "enter work", "run", "leave work", "leave outer"]


def test_an_around_cannot_turn_a_failure_into_a_success(server, client):
    server.around(lambda: contextlib.suppress(Exception))
    server.tool(ENDINGS["tool error"], name="work")
    assert client.call_tool("work").text == "No."


def test_a_failed_commit_fails_the_call(server, client):
    @server.around
    @contextlib.contextmanager
    def commit():
        yield
        raise OSError(PASSWORD)

    server.tool(lambda: "saved", name="work")
    failed = client.call_tool("work")
    assert failed.is_error and "incident" in failed.text


@pytest.mark.parametrize("log_tracebacks", [True, False])
def test_a_crash_is_redacted_and_logged_under_its_incident(caplog, log_tracebacks):
    server = Server("test", "1", log_tracebacks=log_tracebacks)
    server.tool(lambda: fail(KeyError(PASSWORD)), name="work")
    failed = Client(server).call_tool("work")
    assert failed.is_error and PASSWORD not in str(failed) and "KeyError" not in str(failed)
    incident = re.search(r"incident (\w+)", failed.text)[1]
    assert re.search(rf"'work' raised KeyError at .*test_hooks.py:\d+ .*{incident}", caplog.text)
    assert (PASSWORD in caplog.text) == log_tracebacks


def test_a_handler_may_send_a_protocol_error(server):
    server.tool(lambda: fail(ProtocolError(-32050, "Busy.", {"ids": {2, 1}})), name="work")
    sent = error(server, "tools/call", {"name": "work"})
    assert sent == {"code": -32050, "message": "Busy.", "data": {"ids": [1, 2]}}
    with pytest.raises(TypeError, match="code first"):
        ProtocolError("Busy.", -32050)


def test_on_error_takes_the_nearest_class_that_has_something_to_say(server, client):
    server.on_error(LookupError)(lambda error: f"Nothing at {error.args[0]}.")
    server.on_error(KeyError)(lambda error: ToolError("No a.") if error.args == ("a",) else None)
    server.on_error(ValueError)(lambda error: 1 / 0)

    @server.tool
    def find(key: str) -> None:
        raise KeyError(key) if key else ValueError

    assert client.call_tool("find", key="a").text == "No a."
    assert client.call_tool("find", key="b").text == "Nothing at b."
    assert "incident" in client.call_tool("find", key="").text


@pytest.mark.parametrize("method", ["around", "on_error", "encoder", "resource"])
def test_a_hook_refuses_the_wrong_thing(server, method):
    with pytest.raises(ConfigurationError):
        getattr(server, method)(5)


def test_every_call_is_audited_with_its_outcome(server):
    records, ann = [], Identity("ann")
    server.audit(records.append)

    @server.tool(rate_limit=RateLimit(3))
    def work(how: str, ctx: Context) -> None:
        ENDINGS.get(how, bool)()
        if how == "ask":
            ctx.confirm("Sure?")

    server.tool(lambda: None, name="hidden", scopes=["admin"])
    sent = [("work", {"how": how}) for how in (1, "ask", "well", "tool error", "crash", "again")]
    sent += [("hidden", {}), ("missing", {"a": 1})]
    for name, arguments in sent:
        answer(server, call(name, arguments, capabilities={"elicitation": {}}), ann)
    outcomes = ["invalid", "asked", "ok", "error", "crashed", "limited", "denied", "unknown"]
    assert [record.outcome for record in records] == outcomes
    assert [(record.name, record.arguments) for record in records] == sent
    assert {(record.method, record.identity) for record in records} == {("tools/call", ann)}
    assert records[0].duration > 0


def test_the_audit_sees_arguments_as_they_were_sent(server, client):
    records = []
    server.audit(records.append)

    @server.tool
    def change(items: list[list[int]], anything: dict) -> None:
        items[0].clear()
        anything["a"].clear()

    client.call_tool("change", items=[[1]], anything={"a": [1]})
    assert records[0].arguments == {"items": [[1]], "anything": {"a": [1]}}


@pytest.mark.parametrize("raised", [OSError(PASSWORD), ProtocolError(1, PASSWORD)])
def test_an_auditor_that_raises_is_reported_and_the_others_still_run(server, caplog, raised):
    server.audit(lambda record: fail(raised))
    server.tool(lambda: "done", name="work")
    server.audit((records := []).append)
    assert (Client(server).call_tool("work").text, len(records)) == ("done", 1)
    assert "failed: an auditor" in caplog.text


async def later(value): ...


def test_a_hook_that_would_never_run_is_refused(server):
    for register in server.audit, server.around, server.on_error(KeyError):
        with pytest.raises(ConfigurationError, match="not async"):
            register(later)
    with pytest.raises(ConfigurationError, match="contextmanager"):
        server.around(lambda: (yield))


def test_the_log_names_the_applications_own_line(server, client, caplog):
    server.tool(lambda: json.loads("{"), name="work")
    client.call_tool("work")
    assert "test_hooks.py:" in caplog.messages[0]
