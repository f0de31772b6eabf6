"""A task from its creation to its end. The test is the queue, so it decides what happens when."""

import contextlib
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcp_wsgi import (
    ConfigurationError,
    Context,
    Identity,
    ProtocolError,
    Server,
    ToolError,
    WSGIApp,
)
from mcp_wsgi.tasks import Tasks, ThreadRunner
from mcp_wsgi.testing import Client
from tests.support.messages import OLDER, SECRET, WITH_TASKS, error, result
from tests.support.processes import eventually, python

ANN = Identity("ann", scopes=["work"], claims={"team": "blue"})
CAPABLE = WITH_TASKS | {"elicitation": {}}


class Site:
    """A server whose tool `work` runs `self.body(ctx)`."""

    def __init__(self, store, runner=None, mode=True, **times):
        self.queue, self.steps, self.store = [], [], store
        tasks = Tasks(store, runner or self.queue.append, **times)
        self.server = server = Server("test", "1", secret=SECRET, tasks=tasks)
        self.body = lambda ctx: f"{ctx.identity.id} {ctx.identity.claims['team']}"
        server.around(self.transaction)
        server.audit(lambda record: self.steps.append(record.outcome))
        server.tool(self.work, task=mode, scopes=["work"])

    def work(self, ctx: Context, size: int = 1):
        return self.body(ctx)

    @contextlib.contextmanager
    def transaction(self):
        try:
            yield
        except Exception:
            self.steps.append("rollback")
            raise

    def start(self, **arguments):
        params = {"name": "work", "arguments": arguments}
        created = result(self.server, "tools/call", params, identity=ANN, capabilities=CAPABLE)
        self.id = created.get("taskId")
        return created

    def send(self, method, **params):
        params |= {"taskId": self.id}
        return result(self.server, f"tasks/{method}", params, identity=ANN, capabilities=CAPABLE)

    def run(self):
        self.server.run_task(self.queue.pop())
        return self.send("get")


@pytest.fixture
def site(store):
    return Site(store)


def text(task):
    return task["result"]["content"][0]["text"]


def fail(error):
    raise error


def test_a_task_is_stored_before_it_is_named_and_any_worker_runs_it(site):
    created = site.start()
    assert (created["resultType"], created["status"]) == ("task", "working")
    assert re.fullmatch("[0-9a-f]{40}", site.id) and site.send("get")["status"] == "working"
    Site(site.store).server.run_task(site.id)
    done = site.send("get")
    assert (done["status"], text(done)) == ("completed", "ann blue")
    assert (
        result(site.server, "server/discover")["capabilities"]["extensions"]
        == WITH_TASKS["extensions"]
    )


def test_arguments_and_scopes_are_checked_first(site):
    assert site.start(size="big")["isError"]
    assert (
        "Unknown tool"
        in error(site.server, "tools/call", {"name": "work"}, capabilities=CAPABLE)["message"]
    )
    assert site.queue == []


def test_another_client_gets_the_plain_call_unless_a_task_is_required(store):
    for client in (
        Client(Site(store).server, ANN),
        Client(Site(store).server, ANN, protocol_version=OLDER[0]),
    ):
        assert client.call_tool("work").text == "ann blue"
    required = Site(store, mode="required").server
    for method, params in ("tools/call", {"name": "work"}), ("tasks/get", {"taskId": "a"}):
        refusal = error(required, method, params, identity=ANN)
        assert (refusal["code"], refusal["data"]) == (-32021, {"requiredCapabilities": WITH_TASKS})


@pytest.mark.parametrize("method", ["tasks/get", "tasks/update", "tasks/cancel"])
def test_to_anyone_else_a_task_does_not_exist(site, method):
    def refusal(task_id, identity):
        return error(
            site.server, method, {"taskId": task_id}, identity=identity, capabilities=CAPABLE
        )

    site.start()
    for other in (
        None,
        Identity("bob", scopes=["*"]),
        Identity("ann"),
        Identity("ann", scopes=["*"], claims={"iss": "elsewhere"}),
    ):
        assert refusal(site.id, other) == refusal("0" * 40, ANN) == refusal("../*", ANN)
    assert site.send("get")["status"] == "working"


def test_the_identity_is_stored_and_never_the_token(site):
    client = Client(
        WSGIApp(site.server, authenticator=lambda token: ANN), token="hunter2", tasks=True
    )
    task_id = client.request("tools/call", {"name": "work"})["taskId"]
    assert "blue" in site.store.get(task_id) and "hunter2" not in site.store.get(task_id)


def test_a_task_delivered_many_times_runs_once(site):
    site.start()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(site.server.run_task, [site.id] * 8 + ["unknown"]))
    assert site.steps == ["queued", "ok"]


@pytest.mark.parametrize(
    ("raised", "status", "told", "outcome"),
    [
        (ToolError("Sold out."), "completed", "Sold out.", "error"),
        (KeyError("hunter2"), "completed", "incident", "crashed"),
        (ProtocolError(-32050, "Busy."), "failed", "Busy.", "error"),
    ],
)
def test_a_failure_is_rolled_back_audited_and_redacted(site, raised, status, told, outcome):
    site.body = lambda ctx: fail(raised)
    site.start()
    done = site.run()
    assert (done["status"], site.steps) == (status, ["queued", "rollback", outcome])
    assert told in str(done) and "hunter2" not in str(done)


def test_a_task_ends_even_if_its_worker_exits_or_lacks_the_tool(site):
    site.body = lambda ctx: fail(SystemExit)
    site.start()
    with pytest.raises(SystemExit):
        site.run()
    assert site.send("get")["statusMessage"] == "The task was interrupted."
    site.start()
    Server("test", "1", tasks=Tasks(site.store)).run_task(site.id)
    assert "no tool named work" in site.send("get")["statusMessage"]


def test_progress_becomes_the_status_message(site):
    def body(ctx):
        for report in (1, 4), (2, 4, "Halfway"):
            ctx.progress(*report)
            yield site.send("get")["statusMessage"]
        for done in range(3, 200):
            ctx.progress(done)
        yield eventually(lambda: site.send("get")["statusMessage"] == "199")

    site.body = body
    site.start()
    assert site.run()["result"]["structuredContent"] == ["1 of 4", "Halfway", True]


def test_a_question_waits_for_its_answer(site):
    site.body = lambda ctx: [ctx.confirm("First?"), ctx.confirm("Second?")]
    site.start()
    [key] = site.run()["inputRequests"]
    site.send("update", inputResponses={"unknown": {"action": "accept"}})
    assert (site.send("get")["status"], site.queue) == ("input_required", [])
    keys = [key]
    for response in "nonsense", {"action": "accept"}:
        site.send("update", inputResponses={keys[-1]: response})
        keys += site.run()["inputRequests"]
    site.send("update", inputResponses={keys[-1]: {"action": "decline"}})
    assert (site.run()["result"]["structuredContent"], len(set(keys))) == ([True, False], 3)


def test_a_deferred_tool_asks_in_the_request_and_then_detaches(store):
    site = Site(store, ThreadRunner(), "deferred")
    site.body = lambda ctx: [
        ctx.confirm("Sure?"),
        ctx.detach(),
        threading.current_thread().name[:8],
    ]
    asked = []
    client = Client(site.server, ANN, tasks=True, answer=lambda params: not asked.append(params))
    assert (client.call_tool("work").structured, len(asked)) == ([True, None, "mcp-wsgi"], 1)


def test_the_test_client_waits_answers_and_raises(store):
    site = Site(store, ThreadRunner())
    client = Client(site.server, ANN, tasks=True, answer=lambda params: True)
    site.body = lambda ctx: ctx.confirm("Sure?")
    assert client.call_tool("work").structured is True
    site.body = lambda ctx: fail(ProtocolError(-32050, "Busy."))
    with pytest.raises(ProtocolError, match="Busy"):
        client.call_tool("work")


def test_cancelling_before_the_start_or_after_the_end(site):
    site.start()
    site.send("cancel")
    assert (site.run()["status"], site.steps) == ("cancelled", ["queued"])
    site.start()
    site.run()
    site.send("cancel")
    assert site.send("get")["status"] == "completed"


@pytest.mark.parametrize("check", [Context.check_cancelled, lambda ctx: ctx.progress(1), bool])
def test_cancellation_is_seen_at_the_next_check_or_at_the_end(site, check):
    site.body = lambda ctx: [site.send("cancel"), check(ctx), site.steps.append("went on")]
    site.start()
    assert site.run()["status"] == "cancelled"
    assert site.steps == ["queued", *["went on"] * (check is bool), "rollback", "cancelled"]


def test_a_silent_worker_loses_its_task_for_good(site, skip_time):
    site.body = lambda ctx: [skip_time(61), site.send("get")]
    site.start()
    lost = site.run()
    assert lost["status"] == "failed" and "worker stopped" in lost["error"]["message"]
    site.server.run_task(site.id)
    assert site.steps == ["queued", "rollback", "cancelled"]


def test_a_live_worker_renews_its_lease(site, skip_time):
    def body(ctx):
        for _ in range(3):
            skip_time(40)
            ctx.check_cancelled()
            yield site.send("get")["status"]

    site.body = body
    site.start()
    assert site.run()["result"]["structuredContent"] == ["working"] * 3


def test_a_task_that_its_queue_lost_is_queued_again_but_not_for_ever(site, skip_time):
    site.start()
    site.queue.clear()
    skip_time(61)
    assert (site.send("get")["status"], site.send("get")["status"]) == ("working", "working")
    assert site.queue == [site.id]
    skip_time(3600)
    assert site.send("get")["statusMessage"] == "No worker took up the task in time."


def test_a_finished_task_forgets_its_input_and_expires(store):
    site = Site(store, ttl=1)
    site.body = lambda ctx: None
    site.start(size=123456789)
    site.server.run_task(site.id)
    assert not re.search("123456789|blue", store.get(site.id) or "")
    eventually(lambda: store.get(site.id) is None, 10)


def test_a_full_queue_is_a_clear_refusal(store):
    site, release = Site(store, ThreadRunner(threads=1, max_queued=1)), threading.Event()
    site.body = lambda ctx: release.wait(30)
    accepted = [site.start()["taskId"] for _ in range(2)]
    refused = site.start()
    release.set()
    assert refused["isError"] and "queue is full" in refused["content"][0]["text"]
    for site.id in accepted:
        eventually(lambda: site.send("get")["status"] == "completed")


def test_a_queue_that_is_down_is_a_clear_refusal(store, caplog):
    refused = Site(store, lambda task_id: fail(OSError("amqp://user:hunter2@broker"))).start()
    assert "nothing was started" in refused["content"][0]["text"]
    assert "the task queue" in caplog.text and "hunter2" not in caplog.text + str(refused)


def test_a_newer_record_is_refused_clearly_and_left_alone(site):
    site.start()
    record = site.store.get(site.id)
    newer = json.dumps(json.loads(record) | {"format": 2})
    site.store.put(site.id, newer, record, 60)
    refusal = error(
        site.server, "tasks/cancel", {"taskId": site.id}, identity=ANN, capabilities=CAPABLE
    )
    assert "needs a newer mcp-wsgi" in refusal["message"] and site.store.get(site.id) == newer


@pytest.mark.parametrize("make", [lambda: Tasks(lease=0), lambda: ThreadRunner(threads=0)])
def test_a_bad_setting_is_refused(make):
    with pytest.raises(ConfigurationError):
        make()


def test_a_server_without_tasks_imports_none_of_this():
    program = "import sys, examples.tools.smallest; print(*sys.modules)"
    modules = python("-S", "-c", program, env={"PYTHONPATH": "src"}).stdout.split()
    assert "mcp_wsgi.server" in modules
    assert [name for name in modules if re.search("tasks|sqlite|concurrent|contrib", name)] == []


def test_a_task_that_waited_too_long_does_not_run_even_if_nobody_polled(store, skip_time):
    site = Site(store, max_wait=5)
    for end in site.run, lambda: site.send("get"):
        site.start()
        skip_time(6)
        assert end()["status"] == "failed"


def test_a_result_outlasts_a_short_outage_of_the_store(site, monkeypatch, caplog):
    failures, get = [OSError(), OSError()], site.store.get

    def flaky(task_id):
        return fail(failures.pop()) if failures else get(task_id)

    site.body = lambda ctx: monkeypatch.setattr(site.store, "get", flaky) or "done"
    site.start()
    assert text(site.run()) == "done" and "the task store" in caplog.text


def test_an_exiting_worker_leaves_its_queue_to_others():
    program = """
import time
from mcp_wsgi.tasks import ThreadRunner
enqueue = ThreadRunner(threads=1).attach("test", lambda name: [print(name), time.sleep(2)])
enqueue("first"), enqueue("second"), time.sleep(0.5)
"""
    assert python("-c", program).stdout == "first\n"
