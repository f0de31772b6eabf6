"""The public ways in: `exchange`, `integrate` and `method`."""

import contextlib
import json

import pytest

from mcp_wsgi import (
    Channel,
    ConfigurationError,
    Context,
    Fault,
    Identity,
    Integration,
    ProtocolError,
    Server,
    ToolError,
    WSGIApp,
)
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client
from tests.support.messages import (
    CAPABILITIES_KEY,
    MODERN,
    OLDER,
    SERVER_KEY,
    call,
    error,
    request,
    result,
)
from tests.support.web import post

ANN = Identity("ann", scopes=["admin"])


@pytest.mark.parametrize(
    ("message", "fault", "method", "version"),
    [
        (request("server/discover"), None, "server/discover", MODERN),
        (request("no/such"), Fault.UNKNOWN_METHOD, None, MODERN),
        (
            request("ping", meta={CAPABILITIES_KEY: 1}),
            Fault.MISSING_META,
            "ping",
            None,
        ),
        ([request("ping")], Fault.MALFORMED_REQUEST, None, None),
    ],
)
def test_a_reply_names_its_fault(server, message, fault, method, version):
    reply = server.exchange(message, Channel())
    assert (reply.fault, reply.method, reply.protocol_version) == (fault, method, version)
    assert json.loads(reply.body) == server.handle(message)


def test_a_custom_method_has_typed_arguments_and_merges_its_meta(server):
    @server.method("com.example/double")
    def double(n: int, ctx: Context):
        if n < 0:
            raise ToolError("Too small.")
        return {"n": 2 * n, "_meta": {"com.example/by": ctx.name}}

    found = result(server, "com.example/double", {"n": 2})
    assert (found["n"], found["_meta"].keys()) == (4, {SERVER_KEY, "com.example/by"})
    assert result(server, "com.example/double", {"n": 2}, OLDER[0])["n"] == 4
    assert "n: expected an integer" in error(server, "com.example/double", {"n": "x"})["message"]
    assert error(server, "com.example/double", {"n": -1})["message"] == "Too small."


@pytest.mark.parametrize("value", [[1], "text", {"resultType": "task"}, {"_meta": 1}])
def test_a_method_that_returns_no_result_is_a_crash(server, value):
    server.method("com.example/odd")(lambda: value)
    assert "incident" in error(server, "com.example/odd")["message"]


def test_a_hidden_method_is_a_missing_one_and_step_up_names_its_scopes(server):
    message, stepping = request("com.example/wipe"), Server("test", "1.0", step_up=True)
    missing = post(WSGIApp(server), message)
    for each in server, stepping:
        each.method("com.example/wipe", scopes=["admin"])(lambda: None)
    assert post(WSGIApp(server), message)[::2] == missing[::2]
    assert post(WSGIApp(stepping), message).status == 403
    assert stepping.missing_scopes(message, None) == ["admin"]
    assert result(server, "com.example/wipe", identity=ANN)["resultType"] == "complete"


def test_extensions_are_advertised_side_by_side(tmp_path):
    server = Server("test", "1", tasks=Tasks(SQLiteTaskStore(tmp_path / "db")))
    server.method("com.example/a", extension="com.example/x")(lambda: None)
    server.tool(lambda: None, name="slow", task=True)
    extensions = result(server, "server/discover")["capabilities"]["extensions"]
    assert extensions.keys() == {"com.example/x", "io.modelcontextprotocol/tasks"}


def test_a_method_of_an_official_extension_can_be_added(server, client):
    server.method("events/list")(lambda: {"events": []})
    assert client.call_method("events/list")["events"] == []
    assert "events/list" not in str(client.request("server/discover", {}))


@pytest.mark.parametrize("name", ["tools/call", "tasks/own", "reindex", "com.example/taken", len])
def test_a_methods_name_must_be_its_own(server, name):
    server.method("com.example/taken")(lambda: None)
    with pytest.raises(ConfigurationError):
        server.method(name)(lambda: None)


def test_integrations_enclose_the_hooks_and_serve_tasks(tmp_path):
    events = []

    @contextlib.contextmanager
    def noting(name):
        events.append(name)
        yield

    class First(Integration):
        errors = {KeyError: lambda _: "From the framework.", OSError: lambda _: "Kept."}

        def transaction(self, ctx):
            return noting(f"first {ctx.name}")

        def outside_request(self):
            return noting("outside")

        def in_transaction(self):
            return True

    class Second(Integration):
        def transaction(self, ctx):
            return noting("second")

    server = Server("test", "1", tasks=Tasks(SQLiteTaskStore(tmp_path / "db"), lambda _: None))
    server.around(lambda: noting("hook"))
    server.on_error(KeyError)(lambda _: "From the application.")
    for integration in First(), (second := Second()), second:
        server.integrate(integration)
    server.tool(lambda: {}["missing"], name="fail", task=True)
    server.tool(lambda: open(tmp_path / "missing").close(), name="read")
    assert Client(server, tasks=True).call_tool("fail").text == "From the application."
    # The thread that renews the task's lease is outside a request too, at a moment of its own.
    assert events[0] == "outside" and events.count("outside") == 2
    assert [each for each in events if each != "outside"] == ["first fail", "second", "hook"]
    assert server.handle(call("read"))["result"]["content"][0]["text"] == "Kept."
    with pytest.raises(ConfigurationError, match="instance"):
        server.integrate(First)


def test_describing_tools_shows_hidden_ones_and_gives_a_copy(server):
    wipe = server.tool(lambda: None, name="wipe", scopes=["admin"], private=True)
    server.describe_tools()[0]["inputSchema"].clear()
    [described] = server.describe_tools()
    assert described == Client(server, ANN).list_tools()[0] | {
        "scopes": ["admin"],
        "function": wipe,
    }
    with pytest.raises(ProtocolError):
        Client(server).call_tool("wipe")
