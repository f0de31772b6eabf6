"""Pools, outages and real servers: the library never takes down the site that it is in."""

import contextlib
import json
import re
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psycopg
import pytest

from tests.support.messages import WITH_TASKS, call, request
from tests.support.older import OlderClient
from tests.support.postgres import new_database
from tests.support.processes import eventually, python, served
from tests.support.web import headers_for, opened, post, send

pytestmark = pytest.mark.xdist_group("production")

GUNICORN = "gunicorn --no-control-socket -b 127.0.0.1:{port} tests.live.production.wsgi "
UVICORN = "uvicorn --port {port} --factory django.core.asgi:get_asgi_application"
POOL = {"OPTIONS": {"pool": {"timeout": 3}}}  # Django's four connections, with less patience.
CAN_ASK = {"elicitation": {}}


class Site:
    def __init__(self, url, folder, database):
        self.url, self.folder, self.database = url, folder, database
        cookies = send(url, "GET", path="/sign-in").headers.get_all("Set-Cookie")
        self.cookie = {"Cookie": "; ".join(each.partition(";")[0] for each in cookies)}

    def send(self, message, token="write"):
        return post(self.url, message, token=token).result

    def start(self, tool, **arguments):
        return self.send(call(tool, arguments, capabilities=WITH_TASKS))

    def outcome(self, task):
        message = request("tasks/get", {"taskId": task["taskId"]}, capabilities=WITH_TASKS)
        return text(eventually(lambda: self.send(message).get("result"), 30))

    def confirmed(self, tool, **arguments):
        message = call(tool, arguments, capabilities=CAN_ASK)
        asked = self.send(message)
        responses = {key: {"action": "accept"} for key in asked["inputRequests"]}
        message["params"] |= {"inputResponses": responses, "requestState": asked["requestState"]}
        return message

    def notes(self):
        page = send(self.url, "GET", path="/notes")
        assert page.status == 200
        return json.loads(page.body)

    def arrived(self, name):
        return len(list(self.folder.glob(f"{name}.*")))

    def on_connections(self, select):
        place = {"host": "127.0.0.1", "port": self.database["PORT"], "user": "postgres"}
        with psycopg.connect(**place, autocommit=True) as admin:
            query = f"SELECT {select} FROM pg_stat_activity WHERE datname = %s"
            return admin.execute(query, [self.database["NAME"]]).fetchall()


@contextlib.contextmanager
def site_on(command, database, folder, **env):
    env |= {"DJANGO_SETTINGS_MODULE": "tests.live.production.settings", "DATA_DIR": folder}
    env |= {"DATABASE": json.dumps(database)}
    python("-m", "django", "migrate", "--run-syncdb", "--skip-checks", "-v0", env=env)
    with served(command, env=env) as url:
        yield Site(url, folder, database)


@pytest.fixture(scope="module")
def pooled(postgres, tmp_path_factory):
    database, folder = new_database(postgres) | POOL, tmp_path_factory.mktemp("pooled")
    with site_on(GUNICORN + "--threads 16", database, folder, STREAMS=8) as site:
        yield site


@pytest.fixture(scope="module")
def plain(postgres, tmp_path_factory):
    repeatable_read = {"OPTIONS": {"isolation_level": psycopg.IsolationLevel.REPEATABLE_READ}}
    database, folder = new_database(postgres) | repeatable_read, tmp_path_factory.mktemp("plain")
    with site_on(GUNICORN + "--threads 4", database, folder) as site:
        yield site


@pytest.fixture
def name():
    return uuid.uuid4().hex


def text(result):
    return result["content"][0]["text"]


def at_once(count, work):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def test_calls_that_fill_the_pool_can_still_use_the_stores(pooled, name):
    retries = at_once(4, lambda _: pooled.confirmed("pay", name=name, together=4))
    for each in pooled.folder.glob(f"{name}.*"):
        each.unlink()
    assert at_once(4, lambda n: text(pooled.send(retries[n]))) == ["true"] * 4
    older = [OlderClient(pooled.url, "write") for _ in range(4)]
    asked = at_once(4, lambda n: older[n].ask("pay", name=f"older-{name}", together=4))
    assert {each.message["method"] for each in asked} == {"elicitation/create"}


@pytest.mark.parametrize("tool", ["job", "idle"])
def test_running_tasks_leave_the_site_its_pool(pooled, name, tool):
    tasks = [pooled.start(tool, name=name) for _ in range(4)]
    eventually(lambda: pooled.arrived(name) == 4)
    assert name not in pooled.notes()
    (pooled.folder / name).touch()
    assert [pooled.outcome(each) for each in tasks] == ["done"] * 4


def approval_path(site, name):
    told = text(site.send(call("mail", {"name": name, "in_browser": True})))
    return re.search(r"/approve/\w+", told)[0]


def test_eight_people_open_an_approval_page_at_once(pooled, name):
    path = approval_path(pooled, name)
    pages = at_once(8, lambda _: send(pooled.url, "GET", b"", pooled.cookie, path=path))
    assert [page.status for page in pages] == [200] * 8


def listening(site):
    message = request("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
    return opened(site.url, "POST", json.dumps(message), headers_for(message, "write"))


def test_a_listener_that_waits_holds_no_connection(pooled, name):
    with contextlib.ExitStack() as stack:
        for _ in range(6):
            assert stack.enter_context(listening(pooled)).readline()
        assert name not in pooled.notes()


def test_a_task_has_the_very_token_that_started_it(pooled):
    assert pooled.outcome(pooled.start("scope")) == "write"


def test_four_tasks_hold_one_connection_each_and_the_process_a_few(plain, name):
    tasks = [plain.start("job", name=name) for _ in range(4)]
    eventually(lambda: plain.arrived(name) == 4)
    eventually(lambda: len(plain.on_connections("1")) <= 5, 5)
    (plain.folder / name).touch()
    assert [plain.outcome(each) for each in tasks] == ["done"] * 4


def test_a_task_outlives_the_loss_of_every_connection(plain, name):
    task = plain.start("idle", name=name)
    eventually(lambda: plain.arrived(name))
    assert eventually(lambda: plain.on_connections("pg_terminate_backend(pid)"))
    (plain.folder / name).touch()
    assert plain.outcome(task) == "done"


def test_counting_works_at_repeatable_read(plain):
    told = at_once(4, lambda _: {text(plain.send(call("counted"))) for _ in range(15)})
    assert told == [{"1"}] * 4


def test_on_sqlite_an_approval_is_not_given_back_by_a_rollback(tmp_path, name):
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(tmp_path / "db")}
    database["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 30}
    with site_on(GUNICORN + "--workers 3", database, tmp_path) as site:
        retry = site.confirmed("mail", name=name)
        at_once(6, lambda _: site.send(retry))
        assert site.arrived(name) == 1
        page = send(site.url, "GET", b"", site.cookie, path=(path := approval_path(site, name)))
        token = re.search(rb'name="token" value="(\w+)"', page.body)[1]
        headers = site.cookie | {"Content-Type": "application/x-www-form-urlencoded"}
        send(site.url, "POST", b"decision=approve&token=" + token, headers, path=path)
        at_once(6, lambda _: site.send(call("mail", {"name": name, "in_browser": True})))
        assert site.arrived(name) == 2 and site.notes() == []


def test_a_listener_does_not_take_the_only_thread(postgres, tmp_path):
    with (
        site_on(GUNICORN + "-k gthread", new_database(postgres), tmp_path) as site,
        listening(site) as stream,
    ):
        assert b"still here" not in stream.read()


@pytest.mark.parametrize("command", [UVICORN, GUNICORN + "-k gevent"], ids=["uvicorn", "gevent"])
def test_coroutines_behave_as_under_any_other_server(postgres, tmp_path, command):
    with site_on(command, new_database(postgres), tmp_path) as site:
        assert text(site.send(call("write", {"name": "undone", "fails": True}))) == "Failed."
        assert text(site.send(call("write", {"name": "direct"}))) == "written"
        assert site.outcome(site.start("write", name="task")) == "written"
        assert site.notes() == ["direct", "task"]

        older = OlderClient(site.url, "write")
        older.answer(question := older.ask("slow", name="slow"))
        headers = older.headers | {"Last-Event-ID": question.id}
        lines = "".join(f"{key}: {value}\r\n" for key, value in headers.items())
        with socket.create_connection(("127.0.0.1", urlsplit(site.url).port)) as dropped:
            dropped.sendall(f"GET /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\n{lines}\r\n".encode())
            eventually(lambda: site.arrived("slow"))
        site.notes()  # By now the server has seen the connection go.
        (tmp_path / "slow").touch()
        assert text(eventually(lambda: older.resume(question).message)["result"]) == "finished"
