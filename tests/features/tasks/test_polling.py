"""`Tasks(poll_tools=True)`: long work for clients that have no Tasks extension."""

import re

import pytest

from mcp_wsgi import Context, Identity, Server, ToolError
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client
from tests.support.messages import OLDEST, SECRET, VERSIONS

ANN = Identity("ann", scopes=["export"])


@pytest.fixture
def server(tmp_path):
    tasks = Tasks(SQLiteTaskStore(tmp_path / "db"), lambda task_id: None, poll_tools=True)
    server = Server("reports", "1", secret=SECRET, tasks=tasks)

    @server.tool(task=True, scopes=["export"])
    def export(pages: int, ctx: Context) -> list[int]:
        if pages > 2 and not ctx.confirm("So many?"):
            raise ToolError("Not exported.")
        return list(range(pages))

    return server


def start(client, pages=2):
    told = client.call_tool("export", pages=pages).text
    return re.search(r'Wait 1 second, then call task_result with task_id "(\w+)"', told)[1]


@pytest.mark.parametrize("version", [*VERSIONS, OLDEST])
def test_a_long_tool_answers_at_once_and_its_result_is_fetched_later(server, version):
    ann = Client(server, ANN, protocol_version=version)
    task_id = start(ann)
    assert "still running" in ann.call_tool("task_result", task_id=task_id).text
    server.run_task(task_id)
    assert ann.call_tool("task_result", task_id=task_id).text == "[0,1]"
    assert "already ended" in ann.call_tool("task_cancel", task_id=task_id).text
    assert [tool for tool in ann.list_tools() if "outputSchema" in tool] == []


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(("agrees", "told"), [(True, "[0,1,2]"), (False, "Not exported.")])
def test_a_tasks_question_is_put_while_polling(server, version, agrees, told):
    ann = Client(server, ANN, protocol_version=version, answer=lambda _: agrees)
    task_id = start(ann, 3)
    for _ in range(2):
        server.run_task(task_id)
        last = ann.call_tool("task_result", task_id=task_id)
    assert (last.text, last.is_error) == (told, not agrees)


def test_cancelling(server):
    ann = Client(server, ANN)
    task_id = start(ann)
    ann.call_tool("task_cancel", task_id=task_id)
    server.run_task(task_id)
    assert ann.call_tool("task_result", task_id=task_id).text == "The task was cancelled."


@pytest.mark.parametrize("other", [Identity("bob", scopes=["export"]), Identity("ann"), None])
@pytest.mark.parametrize("tool", ["task_result", "task_cancel"])
def test_the_polling_tools_keep_the_owner_and_scope_checks(server, other, tool):
    task_id, client = start(Client(server, ANN)), Client(server, other)
    assert client.call_tool(tool, task_id=task_id) == client.call_tool(tool, task_id="0" * 40)
    assert client.call_tool(tool, task_id=task_id).is_error


def test_a_client_with_the_extension_still_gets_a_task(server):
    params = {"name": "export", "arguments": {"pages": 1}}
    ann = Client(server, ANN, tasks=True)
    task_id = ann.request("tools/call", params)["taskId"]
    server.run_task(task_id)
    assert ann.request("tasks/get", {"taskId": task_id})["result"]["resultType"] == "complete"
