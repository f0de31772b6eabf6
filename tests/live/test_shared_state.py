"""Rate limits and tasks across real processes."""

import collections
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.manual import ACTIVATED, copy_of, shell_lines
from tests.support.messages import WITH_TASKS, call, request
from tests.support.processes import as_written, eventually, gunicorn, redis_server, running
from tests.support.web import post

CAPABLE = WITH_TASKS | {"elicitation": {}}


def statuses(urls):
    with ThreadPoolExecutor(8) as pool:
        return collections.Counter(
            pool.map(lambda url: post(url, request("tools/list")).status, urls)
        )


def test_four_workers_on_sqlite_admit_exactly_the_limit(tmp_path):
    folder = copy_of("authentication", tmp_path)
    with gunicorn("rate_limits:app", 4, "--max-requests 25", cwd=folder) as url:
        assert statuses([url] * 150) == {200: 60, 429: 90}


def test_two_servers_on_redis_admit_exactly_the_limit_and_refuse_without_it(tmp_path):
    with redis_server() as redis:
        options = {"cwd": copy_of("authentication", tmp_path), "env": {"REDIS_URL": redis.url}}
        with (
            gunicorn("rate_limits:app", **options) as first,
            gunicorn("rate_limits:app", **options) as second,
        ):
            assert statuses([first, second] * 75) == {200: 60, 429: 90}
            redis.terminate()
            redis.wait()
            assert statuses([first]) == {503: 1}


def task(url, method, task_id, **params):
    return post(
        url, request(f"tasks/{method}", {"taskId": task_id, **params}, capabilities=CAPABLE)
    ).result


def settled(url, task_id):
    return eventually(lambda: (found := task(url, "get", task_id))["status"] != "working" and found)


@pytest.mark.parametrize("queue", ["celery", "rq"])
def test_a_task_starts_on_one_server_and_ends_on_another(queue, tmp_path):
    web, worker = [line for line in shell_lines("tasks") if queue in line]
    with redis_server() as redis:
        options = {"cwd": copy_of("tasks", tmp_path), "env": ACTIVATED | {"REDIS_URL": redis.url}}
        with (
            running("bash", "-c", f"exec {worker}", **options),
            as_written(web, **options) as first,
            as_written(web, **options) as second,
        ):
            task_id = post(first, call("export", {"pages": 20}, capabilities=CAPABLE)).result[
                "taskId"
            ]
            [(key, question)] = settled(second, task_id)["inputRequests"].items()
            assert question["params"]["message"] == "Export all 20 pages?"
            task(second, "update", task_id, inputResponses={key: {"action": "accept"}})
            assert settled(second, task_id)["result"]["content"][0]["text"] == "Exported 20 pages."


def test_killing_a_worker_amid_20_tasks_loses_none_and_repeats_none(tmp_path):
    def started():
        return [
            tuple(map(int, line.split()))
            for line in (tmp_path / "started").read_text().splitlines()
        ]

    (tmp_path / "started").touch()
    with gunicorn("tests.live.site:app", 2, "--preload", env={"DATA_DIR": tmp_path}) as url:
        calls = [call("job", {"number": number}, capabilities=CAPABLE) for number in range(20)]
        task_ids = [post(url, message).result["taskId"] for message in calls]
        [(victim, _)] = collections.Counter(pid for _, pid in eventually(started)).most_common(1)
        os.kill(victim, signal.SIGKILL)  # A worker of the gunicorn that was started above.
        (tmp_path / "go").touch()
        ends = [settled(url, task_id) for task_id in task_ids]
    failed = {number for number, end in enumerate(ends) if end["status"] == "failed"}
    assert failed == {number for number, pid in started() if pid == victim} != set()
    assert all("worker stopped" in ends[number]["error"]["message"] for number in failed)
    assert all(ends[n]["result"]["structuredContent"] == n for n in set(range(20)) - failed)
    assert sorted(number for number, _ in started()) == list(range(20))
