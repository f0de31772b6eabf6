"""A task's questions have the limits of any other, and its reports stay small."""

import threading

import pytest

from mcp_wsgi import Context, Identity, Server
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from tests.support.messages import SECRET, WITH_TASKS, result

CALLER = {"identity": Identity("ann"), "capabilities": WITH_TASKS | {"elicitation": {}}}


@pytest.fixture
def server(tmp_path):
    tasks = Tasks(SQLiteTaskStore(tmp_path / "db"), lambda task_id: server.run_task(task_id))
    server = Server("shop", "1", secret=SECRET, tasks=tasks, question_ttl=200)

    @server.tool(task=True)
    def pay(ctx: Context, note: str = "") -> bool:
        return ctx.confirm("Pay?")

    return server


def start(server, name="pay", **arguments):
    created = result(server, "tools/call", {"name": name, "arguments": arguments}, **CALLER)
    return poll(server, created)


def poll(server, task):
    return result(server, "tasks/get", {"taskId": task["taskId"]}, **CALLER)


def test_a_late_answer_does_not_count(server, skip_time):
    task = start(server)
    skip_time(201)
    responses = {key: {"action": "accept"} for key in task["inputRequests"]}
    result(
        server, "tasks/update", {"taskId": task["taskId"], "inputResponses": responses}, **CALLER
    )
    assert poll(server, task)["result"]["isError"]


def test_a_large_call_cannot_wait(server):
    assert "262144" in start(server, note="x" * 900_000)["result"]["content"][0]["text"]


def test_only_so_many_wait_for_one_caller(server):
    assert [start(server)["status"] for _ in range(260)].count("input_required") == 256


def test_a_report_does_not_write_the_arguments_again(server, skip_time):
    @server.tool(task=True)
    def count(text: str, ctx: Context) -> int:
        for number in range(20):
            skip_time(1)
            ctx.progress(number, message=str(number))
        return len(text)

    sizes, put = [], server.store.put
    server.store.put = lambda key, record, *rest: (
        sizes.append(len(record)) or put(key, record, *rest)
    )
    assert start(server, "count", text="x" * 900_000)["result"]["structuredContent"] == 900_000
    assert len(sizes) > 20 and sum(sizes) < 2_000_000


def test_a_task_that_an_exiting_worker_could_not_begin_goes_to_another(server, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    server.tool(lambda: "done", name="job", task=True)
    with monkeypatch.context() as exiting:
        exiting.setattr(threading.Thread, "start", refuse)
        task = result(server, "tools/call", {"name": "job"}, **CALLER)
    poll(server, task)
    assert poll(server, task)["result"]["content"][0]["text"] == "done"
