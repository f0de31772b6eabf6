"""`Once`, under each store: one claim wins, and its outcome outlasts a store that fails."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from mcp_wsgi.stores.once import Once, Patience
from mcp_wsgi.stores.records import Table
from tests.support.processes import eventually


@dataclass
class Job:
    state: str = "ready"


def take(job):
    if job.state != "ready":
        return False
    job.state = "running"
    return True


def ending_as(state):
    return lambda job: setattr(job, "state", state)


@pytest.fixture
def jobs(store):
    jobs = Table(store, "job", Job, lambda job: 60)
    jobs.put("key", Job())
    return jobs


def test_of_many_workers_one_runs_it_and_the_rest_replay(jobs):
    runs = []

    def work(job):
        runs.append(job.state)
        return ending_as("done")

    with ThreadPoolExecutor(8) as pool:
        seen = list(pool.map(lambda _: Once(jobs, "key").run(take, work).state, range(32)))
    assert runs == ["ready"] and "done" in seen and set(seen) <= {"running", "done"}
    assert Once(jobs, "key").run(take, work).state == "done"
    assert Once(jobs, "another").run(take, work) is None


def test_an_outcome_is_told_at_once_and_stored_when_the_store_is_back(jobs, store, monkeypatch):
    def work(job):
        monkeypatch.setattr(store, "put", lambda *_: 1 / 0)
        return ending_as("done")

    assert Once(jobs, "key", Patience(in_the_background=10)).run(take, work).state == "done"
    assert jobs.read("key").state == "running"
    monkeypatch.undo()
    eventually(lambda: jobs.read("key").state == "done")


def test_work_that_is_interrupted_is_recorded_as_such(jobs):
    def work(job):
        raise SystemExit

    with pytest.raises(SystemExit):
        Once(jobs, "key").run(take, work, if_interrupted=ending_as("unknown"))
    assert jobs.read("key").state == "unknown"
