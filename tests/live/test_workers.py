"""Async tools under each kind of worker, and what a restart does to tasks."""

import os
import shutil
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from mcp_wsgi.features.tasks.task import Task
from mcp_wsgi.tasks import SQLiteTaskStore
from tests.support.frameworks import HOSTS
from tests.support.messages import WITH_TASKS, call
from tests.support.places import ROOT, missing, program
from tests.support.processes import eventually, free_port, gunicorn, running
from tests.support.web import post, serving

APACHE = """
ServerName localhost
Listen 127.0.0.1:{port}
PidFile {folder}/pid
ErrorLog /dev/stderr
LoadModule mpm_event_module {modules}/mod_mpm_event.so
LoadModule authz_core_module {modules}/mod_authz_core.so
LoadModule wsgi_module {modules}/mod_wsgi.so
User nobody
Group nogroup
WSGISocketPrefix {folder}/wsgi
WSGIDaemonProcess live python-path={folder}
WSGIScriptAlias / {folder}/live.py process-group=live application-group=%{{GLOBAL}}
"""


class KeepsAlive(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.wfile.write(b"HTTP/1.1 204 No Content\r\n\r\n")


@pytest.fixture(scope="module")
def upstream():
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), KeepsAlive)) as origin:
        yield origin


@pytest.mark.parametrize("worker", ["sync --preload", "gthread --threads 4", "gevent"])
@pytest.mark.parametrize("site", HOSTS)
def test_20_calls_through_one_shared_async_client(upstream, site, worker):
    target = f"tests.live.async_site:site('{site}')"
    with (
        gunicorn(target, 1, f"-k {worker}", env={"UPSTREAM": upstream}) as url,
        ThreadPoolExecutor(4) as pool,
    ):
        told = pool.map(lambda _: post(url, call("fetch")).result["content"][0]["text"], range(20))
        assert list(told) == ["204"] * 20


def command_for(name, port, folder):
    """Each serves a copy of the site and the library, which Apache's user must be able to read."""
    address, python = f"127.0.0.1:{port}", [sys.executable, "-m"]
    if name == "uwsgi":
        flags = "--plugin python3 --master --die-on-term --threads 2 --module live"
        return [program("uwsgi"), "--http-socket", address, *flags.split()]
    if name == "mod_wsgi":
        modules = Path("/usr/lib/apache2/modules")
        if not (modules / "mod_wsgi.so").exists():
            missing("mod_wsgi is not installed")
        (folder / "httpd.conf").write_text(APACHE.format(port=port, folder=folder, modules=modules))
        return [program("apache2"), "-d", folder, "-f", "httpd.conf", "-DFOREGROUND"]
    if name == "waitress":
        return [*python, "waitress", "--listen", address, "live:app"]
    more = ["--max-requests", "6"] if name == "max_requests" else []
    return [*python, "gunicorn", "--bind", address, "--no-control-socket", *more, "live:app"]


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        shutil.copytree(ROOT / "src" / "mcp_wsgi", f"{name}/mcp_wsgi")
        shutil.copy(ROOT / "tests" / "live" / "site.py", f"{name}/live.py")
        yield Path(name)


@pytest.mark.parametrize(
    ("name", "stop"),
    [
        ("gunicorn", signal.SIGHUP),
        ("max_requests", None),
        ("waitress", signal.SIGINT),
        ("uwsgi", signal.SIGHUP),
        ("mod_wsgi", signal.SIGTERM),
    ],
)
def test_a_worker_that_is_told_to_stop_settles_its_tasks_and_exits(name, stop, folder):
    def start(tool, **arguments):
        return post(url, call(tool, arguments, capabilities=WITH_TASKS)).result["taskId"]

    def states():
        tasks = [Task.parse(SQLiteTaskStore(folder / "tasks.sqlite3").get(each)) for each in ids]
        return [(task.state, task.state == "queued" and task.deadline == 0) for task in tasks]

    port = free_port()
    url, env = f"http://127.0.0.1:{port}/mcp", {"DATA_DIR": folder, "LEASE": 600}
    env["COVERAGE_PROCESS_CONFIG"] = ""  # This is a copy of the source.
    with running(*command_for(name, port, folder), port=port, env=env, cwd=folder) as process:
        ids = [start("stuck"), *(start("job", number=number) for number in range(4))]
        eventually(lambda: (folder / "stuck").exists() and (folder / "started").exists())
        eventually(lambda: len((folder / "started").read_text().splitlines()) == 3)
        worker = Path("/proc", (folder / "started").read_text().split()[1])
        process.send_signal(stop) if stop else post(url, call("write", {}))
        eventually(lambda: states()[-1] == ("queued", True), 20)
        (folder / "go").touch()
        eventually(lambda: process.poll() is not None or not worker.exists(), 20)
        assert [state for state, _ in states()] == ["failed", *["completed"] * 3, "queued"]
