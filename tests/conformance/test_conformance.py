"""The official conformance suite, against `server.py` under gunicorn with two workers."""

import json
import re

import pytest

from tests.support.places import NODE, node
from tests.support.processes import gunicorn, run

BEYOND_THE_REQUIRED = {
    "json-schema-2020-12",
    "server-session-lifecycle",
    "http-header-validation",
    "http-custom-header-server-validation",
}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    data = {"DATA_DIR": tmp_path_factory.mktemp("data")}
    with gunicorn("tests.conformance.server:app", env=data) as url:
        yield url


@pytest.fixture(scope="module")
def scenarios(tmp_path_factory, url):
    folder = tmp_path_factory.mktemp("conformance")

    def scenarios(revision):
        """The suite's exit status, the scenarios that passed a check, and those that failed one."""
        suite = node(), NODE / "node_modules" / ".bin" / "conformance"
        done = run(
            *suite, "server", "--url", url, "--requirements", revision, cwd=folder, check=False
        )
        print(done.stdout[-9000:])
        passed = set(re.findall(r"^✓ (\S+): [1-9]\d* passed, 0 failed", done.stdout, re.M))
        return done.returncode, passed, set(re.findall(r"^✗ (\S+):", done.stdout, re.M))

    return scenarios


def test_2026_07_28(scenarios):
    status, passed, failed = scenarios("2026-07-28")
    tasks = {name for name in passed if name.startswith("tasks-")}
    assert (status, failed) == (0, set())
    assert passed >= BEYOND_THE_REQUIRED - {"server-session-lifecycle"}
    assert (len(passed - tasks - BEYOND_THE_REQUIRED), len(tasks)) == (37, 9)


def test_2025_11_25(scenarios):
    status, passed, failed = scenarios("2025-11-25")
    assert (status, failed) == (0, set())
    assert len(passed - BEYOND_THE_REQUIRED) == 30


@pytest.mark.parametrize(
    ("name", "count"), [("enumeration", 31), ("manifest", 5), ("directory", 6)]
)
def test_skills(url, tmp_path, name, count):
    """A scenario passes when it is skipped, so the checks that succeeded are counted."""
    suite = node(), NODE / "node_modules" / ".bin" / "conformance"
    which = "--scenario", f"sep-2640-skills-{name}", "--spec-version", "2026-07-28", "--force"
    run(*suite, "server", "--url", url, *which, "--output-dir", tmp_path, cwd=tmp_path)
    [report] = tmp_path.rglob("checks.json")
    checks = [e for e in json.loads(report.read_text()) if e["id"].startswith("sep-2640")]
    assert [each["status"] for each in checks] == ["SUCCESS"] * count
