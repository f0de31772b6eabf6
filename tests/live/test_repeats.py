"""Repeated writes under gunicorn, with the default store."""

import json
import urllib.request

import pytest

from tests.support.messages import call
from tests.support.places import ROOT
from tests.support.processes import eventually, gunicorn
from tests.support.web import headers_for, post, send


@pytest.fixture
def url(tmp_path):
    options = {"cwd": tmp_path, "env": {"PYTHONPATH": ROOT}}
    with gunicorn("tests.live.slow_site:app", more="--timeout 5", **options) as url:
        post(url, call("none"), token="ann")  # It waits for a worker.
        yield url


def give_up(url, message, seconds):
    request = urllib.request.Request(url, json.dumps(message).encode(), headers_for(message, "ann"))
    with pytest.raises(TimeoutError):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=seconds)


def told(url, message):
    return post(url, message, token="ann").result["content"][0]["text"]


def test_a_client_that_gives_up_and_tries_again_gets_the_first_result(url, tmp_path):
    give_up(url, message := call("give", {"seconds": 4}), 3)
    outcome = eventually(lambda: "still running" not in (text := told(url, message)) and text)
    assert "succeeded" in outcome and outcome.endswith("Given.")
    assert (tmp_path / "doses").read_text() == "dose\n"


def test_a_worker_that_is_killed_at_its_timeout_is_not_followed_by_a_second(url, tmp_path):
    message = call("give", {"seconds": 60})
    assert (
        send(url, "POST", json.dumps(message).encode(), headers_for(message, "ann")).status == 500
    )
    assert all("has not reported its end" in told(url, message) for _ in range(3))
    assert (tmp_path / "doses").read_text() == "dose\n"
