"""The official conformance suite, against `server.py` under gunicorn with two workers."""

import re

import pytest

from tests.support.places import NODE, node
from tests.support.processes import gunicorn, run

BEYOND_THE_REQUIRED = {
    "json-schema-2020-12",
    "http-header-validation",
    "http-custom-header-server-validation",
}
# These need a session, or the logging that 2026-07-28 deprecates.
EXPECTED_FAILURES = {
    "logging-set-level",
    "tools-call-with-logging",
    "tools-call-sampling",
    "tools-call-elicitation",
    "elicitation-sep1034-defaults",
    "elicitation-sep1330-enums",
    "resources-subscribe",
    "resources-unsubscribe",
}


@pytest.fixture
def scenarios(tmp_path):
    def scenarios(revision):
        """The suite's exit status, and the scenarios that ran and passed, and that failed."""
        suite = node(), NODE / "node_modules" / ".bin" / "conformance"
        with gunicorn("tests.conformance.server:app", env={"DATA_DIR": tmp_path}) as url:
            done = run(
                *suite,
                "server",
                "--url",
                url,
                "--requirements",
                revision,
                cwd=tmp_path,
                check=False,
            )
        print(done.stdout[-9000:])
        passed = set(re.findall(r"^✓ (\S+): [1-9]\d* passed, 0 failed", done.stdout, re.M))
        return done.returncode, passed, set(re.findall(r"^✗ (\S+):", done.stdout, re.M))

    return scenarios


def test_2026_07_28(scenarios):
    status, passed, failed = scenarios("2026-07-28")
    tasks = {name for name in passed if name.startswith("tasks-")}
    assert (status, failed) == (0, set())
    assert passed >= BEYOND_THE_REQUIRED
    assert (len(passed - tasks - BEYOND_THE_REQUIRED), len(tasks)) == (37, 9)


def test_2025_11_25(scenarios):
    _, passed, failed = scenarios("2025-11-25")
    assert (len(passed), failed) == (22, EXPECTED_FAILURES)
