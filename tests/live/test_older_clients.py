"""The official 1.x clients, and the official tasks client, against real servers."""

import json
import sys

import pytest

from tests.support.places import NODE, ROOT, missing, node
from tests.support.processes import gunicorn, run

PYTHON_1 = ROOT / ".venv-mcp1" / "bin" / "python"


@pytest.fixture(params=["python", "typescript"])
def confirm_all(request, tmp_path):
    if request.param == "typescript":
        client = node(), NODE / "older_client.js"
    elif PYTHON_1.exists():
        client = PYTHON_1, "-P", ROOT / "tests" / "live" / "older_client.py"
    else:
        missing("make the virtual environment .venv-mcp1, with mcp 1.x in it")

    def confirm_all(target, count):
        written, gathered = json.loads(
            run(*client, target, count, env={"DATA_DIR": tmp_path}).stdout
        )
        assert (written, gathered) == ([f"wrote {n}" for n in range(count)], "sampled file:///root")
        assert sorted(map(int, (tmp_path / "written").read_text().split())) == list(range(count))

    return confirm_all


@pytest.mark.parametrize("site", ["app", "django_site()", "flask_site()"])
def test_questions_on_one_sync_worker(confirm_all, site, tmp_path):
    with gunicorn(f"tests.live.site:{site}", 1, env={"DATA_DIR": tmp_path}) as url:
        confirm_all(url, 3)


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_20_confirmations_on_four_workers_each_write_once(confirm_all, store, tmp_path, request):
    env = {"REDIS_URL": request.getfixturevalue("redis_url")} if store == "redis" else {}
    with gunicorn("tests.live.site:app", 4, env=env | {"DATA_DIR": tmp_path}) as url:
        confirm_all(url, 20)


def test_questions_over_stdio(confirm_all):
    confirm_all(f"{sys.executable} -m mcp_wsgi stdio tests.live.site:app", 3)


def test_the_official_tasks_client(tmp_path):
    (tmp_path / "go").touch()
    with gunicorn("tests.live.site:app", env={"DATA_DIR": tmp_path}) as url:
        seen = json.loads(run(node(), NODE / "tasks_client.js", url).stdout)
    assert (seen["kind"], seen["result"]["structuredContent"]) == ("task", 7)
