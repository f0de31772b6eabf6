"""What a failure in the application's own code comes to."""

import pytest

from mcp_wsgi import Context, Identity, ProtocolError
from mcp_wsgi.testing import Client
from tests.support.messages import call


def test_a_predicate_that_raises_hides_only_its_own_tool_and_is_audited(server):
    server.tool(lambda: 1, name="broken", when=lambda identity: 1 / 0)
    server.tool(lambda: 1, name="sound")
    server.audit((records := []).append)
    client = Client(server, Identity("ann"))
    assert [tool["name"] for tool in client.list_tools()] == ["sound"]
    with pytest.raises(ProtocolError, match="incident"):
        client.call_tool("broken")
    assert [(r.name, r.outcome, bool(r.incident)) for r in records] == [("broken", "crashed", True)]


def test_only_what_the_application_raises_is_translated(server, client):
    server.on_error(ValueError)(lambda _: "Translated.")
    server.tool(lambda: float("nan"), name="ours")
    server.tool(lambda: (int(text) for text in "x"), name="theirs")
    assert "incident" in client.call_tool("ours").text
    assert client.call_tool("theirs").text == "Translated."


def test_a_translator_sees_only_the_applications_errors(server, client, caplog):
    outcomes = []
    server.audit(lambda record: outcomes.append(record.outcome))
    server.on_error(Exception)(lambda error: "Translated.")
    server.tool(lambda: float("nan"), name="nan")
    server.tool(lambda: object(), name="unknown")
    server.tool(lambda: "one", name="shape", output_schema={"type": "integer"})
    server.tool(lambda: int("x"), name="raises")
    server.tool(lambda: (int(text) for text in "x"), name="lazily")
    told = [client.call_tool(name).text for name in ("nan", "unknown", "shape", "raises", "lazily")]
    assert ["incident" in text for text in told] == [True, True, True, False, False]
    assert outcomes == ["crashed"] * 3 + ["error"] * 2 and "nan cannot be sent" in caplog.text


@pytest.mark.parametrize(
    ("error", "outcome"), [(KeyError, "crashed"), (BrokenPipeError, "cancelled")]
)
def test_a_bug_in_notify_is_no_cancellation(server, error, outcome):
    def notify(notification):
        raise error

    @server.tool
    def work(ctx: Context) -> None:
        ctx.progress(1)

    outcomes = []
    server.audit(lambda record: outcomes.append(record.outcome))
    server.on_error(KeyError)(lambda error: "Translated.")
    server.handle(call("work", meta={"progressToken": 1}), notify=notify)
    assert outcomes == [outcome]
