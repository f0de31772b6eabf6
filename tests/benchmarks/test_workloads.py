"""Nothing is timed here. This keeps our side of the benchmark right between its runs."""

import json

import pytest

from tests.benchmarks import drivers, floor, ours
from tests.benchmarks.workloads import WORKS


@pytest.mark.parametrize("name", WORKS)
@pytest.mark.parametrize("app", [floor.app, ours.app])
def test_the_reply_is_right(app, name):
    assert WORKS[name].is_right(json.loads(drivers.wsgi(app)(WORKS[name], 1))["result"])
