"""A slow write that is sent twice runs once."""

import threading

import pytest

from mcp_wsgi import Context, Identity, Server, ToolError
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.stores.records import MemoryRecords
from mcp_wsgi.tasks import Tasks
from mcp_wsgi.testing import Client
from tests.support.apis import Site, document
from tests.support.messages import SECRET
from tests.support.processes import eventually

ANN = Identity("ann")


@pytest.fixture
def server():
    tasks = Tasks(runner=lambda id: server.run_task(id))
    server = Server("clinic", "1", secret=SECRET, store=MemoryRecords(), tasks=tasks)
    return server


@pytest.fixture
def doses(server, skip_time):
    doses = []

    @server.tool(deduplicate=True)
    def give(ml: int, ctx: Context, seconds: int = 3, ending: str = "", note: str | None = None):
        if ending == "ask" and not ctx.confirm("Give it?"):
            return "declined"
        doses.append(ml)
        skip_time(seconds)
        if ending in ("refusal", "crash", "exit"):
            raise {"refusal": ToolError, "crash": KeyError, "exit": SystemExit}[ending]("No.")
        return f"Dose {len(doses)}"

    return doses


@pytest.fixture
def ann(server, doses):
    return Client(server, ANN, answer=lambda _: True)


def test_a_repeat_is_told_the_outcome_once_and_then_runs(ann, doses):
    assert ann.call_tool("give", ml=5).text == "Dose 1"
    told = ann.call_tool("give", ml="5", seconds=3, note=None)
    assert told.is_error and "succeeded" in told.text and "Dose 1" in told.text and doses == [5]
    assert ann.call_tool("give", ml=5).text == "Dose 2"


def test_only_the_same_callers_same_slow_call_is_a_repeat(server, ann, doses, skip_time):
    for client in ann, Client(server, Identity("bo")), Client(server), Client(server):
        client.call_tool("give", ml=5)
    ann.call_tool("give", ml=6)
    for _ in range(2):
        ann.call_tool("give", ml=5, seconds=1)
    skip_time(600)
    ann.call_tool("give", ml=5)
    assert len(doses) == 8


def test_a_refusal_leaves_no_note_and_a_crash_is_unknown(ann, doses):
    assert [ann.call_tool("give", ml=1, ending="refusal").text for _ in range(2)] == ["No."] * 2
    told = [ann.call_tool("give", ml=2, ending="crash").text for _ in range(3)]
    assert "outcome is unknown" in told[1] and doses == [1, 1, 2, 2]


def test_a_call_with_no_end_is_refused_for_ten_minutes(ann, doses, skip_time):
    with pytest.raises(SystemExit):
        ann.call_tool("give", ml=5, ending="exit")
    for _ in range(3):
        assert "has not reported its end" in ann.call_tool("give", ml=5, ending="exit").text
        skip_time(190)
    skip_time(60)
    with pytest.raises(SystemExit):
        ann.call_tool("give", ml=5, ending="exit")


def test_the_user_is_not_asked_about_a_repeat(server, ann, doses):
    ann.call_tool("give", ml=5, ending="ask")
    never = Client(server, ANN, answer=lambda _: pytest.fail("It was asked."))
    assert "Dose 1" in never.call_tool("give", ml=5, ending="ask").text


def test_a_call_that_is_still_running_is_noticed(server, monkeypatch):
    monkeypatch.setattr("mcp_wsgi.features.repeats.notes.SLOW_SECONDS", 0.01)
    may_end, puts, put = threading.Event(), [], server.store.put
    server.store.put = lambda *given: put(*given) and not puts.append(given)
    server.tool(lambda: may_end.wait(30) and "Done", name="slow", deduplicate=True)
    first = threading.Thread(target=Client(server, ANN).call_tool, args=["slow"])
    first.start()
    eventually(lambda: puts)
    assert "still running" in Client(server, ANN).call_tool("slow").text
    may_end.set()
    first.join()
    assert "succeeded" in Client(server, ANN).call_tool("slow").text


def test_a_quick_call_makes_no_file_and_a_slow_one_does(tmp_path, monkeypatch, skip_time):
    monkeypatch.chdir(tmp_path)
    server, seconds = Server("clinic", "1"), iter([0, 3])
    server.tool(lambda: skip_time(next(seconds)), name="give", deduplicate=True)
    Client(server, ANN).call_tool("give")
    assert not list(tmp_path.iterdir())
    assert [Client(server, ANN).call_tool("give").is_error for _ in "ab"] == [
        False,
        True,
    ]


def test_a_store_that_fails_stops_no_call_and_is_left_alone(server, ann, doses, skip_time):
    tries = []
    server.store.get = lambda key: tries.append(key) / 0
    assert not any(ann.call_tool("give", ml=5).is_error for _ in range(3))
    assert len(tries) == 1
    skip_time(30)
    assert not ann.call_tool("give", ml=5).is_error and len(tries) == 2


@pytest.mark.parametrize(
    ("method", "options", "status", "told"),
    [
        ("post", {}, 201, "succeeded"),
        ("post", {}, 502, "unknown"),
        ("post", {}, 409, None),
        ("patch", {}, 200, None),
        ("patch", {"deduplicate": True}, 200, "succeeded"),
        ("get", {"deduplicate": True}, 200, None),
        *(("post", {name: True}, 200, None) for name in ("read_only", "idempotent", "task")),
        ("post", {"deduplicate": False}, 200, None),
    ],
)
def test_which_of_an_apis_calls_are_guarded(server, skip_time, method, options, status, told):
    sent = []
    site = Site(lambda _: sent.append(skip_time(3)) or {"id": 1}, status)
    include_openapi(server, document({"/x": {method: {}}}), "* /*", app=site, name="it", **options)
    client = Client(server, ANN, tasks=True)
    client.call_tool("it")
    again = client.call_tool("it", return_fields=["id"])
    assert len(sent) == (1 if told else 2) and (told or "") in again.text
