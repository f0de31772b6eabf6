"""JSON-RPC itself, and the promises of `handle`."""

import copy

import pytest

from mcp_wsgi import ConfigurationError, Context, Identity, Server
from tests.support import places
from tests.support.messages import OLDER, VERSIONS, answer, call, error, request, result


@pytest.fixture
def calls(server):
    calls = []

    @server.tool
    def note(words: list[str] | None = None) -> None:
        calls.append(copy.copy(words))
        (words or []).append("changed")

    return calls


def test_replies_are_held_to_the_official_schemas():
    assert {path.stem for path in places.data("mcp-schema").glob("*.json")} >= set(VERSIONS)


@pytest.mark.parametrize("id", [0, "", -1, 'é"\n', 2**70, 1.0])
def test_an_id_is_echoed_unchanged(server, id):
    echoed = answer(server, request("server/discover", id=id))["id"]
    assert (echoed, type(echoed)) == (id, type(id))


@pytest.mark.parametrize("id", [None, True, 1.5, [], {}, 10**700])
def test_an_unusable_id_is_refused_and_left_out(server, id):
    reply = answer(server, request("server/discover", id=id))
    assert reply["error"]["code"] == -32600
    assert "id" not in reply


@pytest.mark.parametrize(
    ("change", "named"),
    [({"jsonrpc": "1.0"}, "jsonrpc"), ({"method": 1}, "method"), ({"params": []}, "params")],
)
def test_a_malformed_request_is_told_its_fault(server, change, named):
    reply = answer(server, request("server/discover", id=7) | change)
    assert (reply["id"], reply["error"]["code"]) == (7, -32600)
    assert named in reply["error"]["message"]


@pytest.mark.parametrize("message", [None, 1, "text", [], [request("ping")]])
def test_a_message_is_an_object(server, message):
    assert answer(server, message)["error"]["code"] == -32600


@pytest.mark.parametrize("value", [float("nan"), object(), b"bytes"])
def test_what_is_not_json_is_a_parse_error(server, value):
    assert answer(server, call("note", {"words": value}))["error"]["code"] == -32700


@pytest.mark.parametrize("method", ["notifications/initialized", "no/such", "tools/call"])
def test_a_notification_gets_no_reply_and_runs_nothing(server, calls, method):
    message = call("note") | {"method": method}
    del message["id"]
    assert server.handle(message) is None
    assert calls == []


@pytest.mark.parametrize("version", VERSIONS)
def test_an_unknown_method(server, version):
    assert error(server, "no/such", version=version)["code"] == -32601


@pytest.mark.parametrize("params", [{"name": "note"}, {"name": "note", "arguments": None}])
def test_absent_arguments_are_empty(server, calls, params):
    assert result(server, "tools/call", params)["isError"] is False
    assert calls == [None]


def test_null_params_are_empty(server, calls):
    reply = answer(server, request("tools/list") | {"params": None}, version=OLDER[0])
    assert len(reply["result"]["tools"]) == 1


@pytest.mark.parametrize("params", [{}, {"name": 1}, {"name": "note", "arguments": []}])
def test_malformed_params(server, calls, params):
    assert error(server, "tools/call", params)["code"] == -32602


def test_neither_message_nor_reply_is_shared(server, calls):
    message = call("note", {"words": ["a"]})
    answer(server, message)
    assert message == call("note", {"words": ["a"]})
    first = result(server, "tools/list")
    expected = copy.deepcopy(first)
    first["tools"][0]["inputSchema"].clear()
    first["_meta"].clear()
    assert result(server, "tools/list") == expected


def test_the_context_describes_the_call(server):
    seen = []

    @server.tool
    def look(anything: Context) -> None:
        seen.append(anything)

    claimed = {"name": "inspector", "version": "2"}
    meta = {"io.modelcontextprotocol/clientInfo": claimed, "trace": "t"}
    answer(server, call("look", meta=meta), Identity("ann"), request="native")
    answer(server, call("look", version=OLDER[1]), version=OLDER[1])
    new, old = seen
    assert (new.identity.id, new.client, new.request) == ("ann", claimed, "native")
    assert (new.method, new.name, new.handler, new.meta["trace"]) == (
        "tools/call",
        "look",
        look,
        "t",
    )
    assert (old.identity, old.client, old.meta, old.protocol_version) == (None, None, {}, OLDER[1])


@pytest.mark.parametrize(
    "options",
    [
        {"name": ""},
        {"version": 1},
        {"versions": []},
        {"versions": ["2024-11-05"]},
        {"page_size": 0},
        {"cache_ttl": -1},
        {"cache_scope": "shared"},
        {"ignore_arguments": "sessionId"},
        {"icons": ["logo.png"]},
        {"secret": "short"},
        {"implied_scopes": {"admin": "read"}},
    ],
)
def test_a_bad_setting_is_refused_at_once(options):
    with pytest.raises(ConfigurationError):
        Server(**{"name": "test", "version": "1"} | options)
