import flask
import pytest
from flask_wtf import CSRFProtect

from mcp_wsgi import Context, ProtocolError, Server, WSGIApp, streaming
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client
from tests.support.frameworks import in_flask
from tests.support.messages import call
from tests.support.web import post, send


@pytest.mark.parametrize("wrap", [lambda site: site, streaming], ids=["plain", "streaming"])
def test_a_handler_lives_in_the_requests_context(server, wrap):
    site, steps = in_flask(WSGIApp(server)), []
    site.before_request(lambda: setattr(flask.g, "tenant", "ours"))
    site.teardown_request(lambda error: steps.append("teardown"))

    @server.tool
    def look(ctx: Context) -> list[str]:
        ctx.progress(1)
        steps.append("handler")
        return [flask.g.tenant, flask.current_app.name, ctx.request.path]

    assert Client(wrap(site)).call_tool("look").structured == ["ours", "site", "/mcp"]
    assert steps == ["handler", "teardown"]


def test_csrf_protection_exempts_the_endpoint_alone(server):
    site = in_flask(WSGIApp(server))
    site.secret_key = "for tests only"
    site.post("/form")(lambda: "sent")
    CSRFProtect(site)
    assert Client(site).request("server/discover")["resultType"] == "complete"
    assert send(site, "POST", path="/form", validate=False).status == 400


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ((404,), "Not Found."),
        ((403, "Staff only."), "Forbidden: Staff only."),
        ((500, "x"), "incident"),
    ],
)
def test_abort_becomes_a_tool_error(server, arguments, told):
    server.tool(lambda: flask.abort(*arguments), name="work")
    failed = Client(in_flask(WSGIApp(server))).call_tool("work")
    assert failed.is_error and told in failed.text


def test_abort_404_in_a_resource_is_not_found(server):
    server.resource("shop://gone", name="gone")(lambda: flask.abort(404))
    with pytest.raises(ProtocolError, match="Resource not found"):
        Client(in_flask(WSGIApp(server))).read_resource("shop://gone")


@pytest.mark.parametrize("read_early", [False, True])
def test_the_body_is_ours_to_limit_and_stays_readable(server, read_early):
    can_be_lifted = flask.Request.max_content_length.fset is not None  # Since Flask 3.1.
    server.tool(
        lambda: flask.request.json["method"] if can_be_lifted else "tools/call", name="work"
    )
    site = in_flask(WSGIApp(server))
    if read_early:
        site.before_request(lambda: flask.request.get_data() and None)
    else:
        site.config["MAX_CONTENT_LENGTH"] = 10
    assert post(site, call("work")).result["content"][0]["text"] == "tools/call"


def test_a_task_has_an_application_context(tmp_path):
    server = Server("test", "1", tasks=Tasks(SQLiteTaskStore(tmp_path / "db")))
    server.tool(
        lambda: [flask.current_app.name, flask.has_request_context()], name="work", task=True
    )
    assert Client(in_flask(WSGIApp(server)), tasks=True).call_tool("work").structured == [
        "site",
        False,
    ]


def test_a_task_never_runs_in_another_application_than_its_callers(tmp_path, caplog):
    server = Server("test", "1", tasks=Tasks(SQLiteTaskStore(tmp_path / "db")))
    server.tool(lambda: None, name="work", task=True)
    sites = [in_flask(WSGIApp(server)) for _ in range(2)]
    assert [Client(site, tasks=True).call_tool("work").is_error for site in sites] == [True, False]
    assert "its own Server" in caplog.text
