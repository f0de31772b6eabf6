import signal
import time
import uuid

import pytest
import redis

from mcp_wsgi import Server
from mcp_wsgi.contrib.redis import RedisTaskStore
from mcp_wsgi.tasks import SQLiteTaskStore
from mcp_wsgi.testing import Client
from tests.support import processes, sites
from tests.support.frameworks import HOSTS
from tests.support.issuer import running_issuer
from tests.support.messages import SECRET
from tests.support.postgres import postgres_server

# Whatever starts a real server, a browser or another Python.
SLOW = ("tests/live/", "tests/conformance/", "test_a_transcript", "test_installation.py")
SLOW += ("test_quick_starts.py", "test_helpdesk.py", "test_a_known_hard_case")


def pytest_configure():
    # A background job ignores SIGINT, and its children would too. Some tests stop a server with it.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_pycollect_makemodule(module_path, parent):
    if sites.is_only_elsewhere(module_path):
        return sites.SiteFile.from_parent(parent, path=module_path)
    return None


def pytest_collect_file(file_path, parent):
    if sites.sites_of(file_path) and not sites.is_only_elsewhere(file_path):
        return sites.SiteFile.from_parent(parent, path=file_path)
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if any(part in item.nodeid for part in SLOW):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def server():
    return Server("test", "1.0", secret=SECRET)


@pytest.fixture
def client(server):
    return Client(server)


@pytest.fixture(params=HOSTS)
def host(request):
    """Makes a WSGI application of a `WSGIApp`: itself, a Django project or a Flask application."""
    return HOSTS[request.param]


@pytest.fixture
def issuer():
    with running_issuer() as issuer:
        yield issuer


@pytest.fixture
def skip_time(monkeypatch):
    """Moves both of Python's clocks forward by so many seconds."""

    def skip(seconds):
        for name in "time", "monotonic":
            clock = getattr(time, name)
            monkeypatch.setattr(time, name, lambda clock=clock: clock() + seconds)

    return skip


@pytest.fixture(scope="session")
def redis_url():
    with processes.redis_server() as process:
        yield process.url


@pytest.fixture(scope="session")
def postgres():
    """The port of a PostgreSQL server."""
    with postgres_server() as port:
        yield port


@pytest.fixture(params=["sqlite", "redis"])
def store(request, tmp_path):
    """Every test that takes a store is part of the contract of both."""
    if request.param == "sqlite":
        yield SQLiteTaskStore(tmp_path / "tasks.sqlite3")
    else:
        with redis.from_url(request.getfixturevalue("redis_url")) as connection:
            yield RedisTaskStore(connection, prefix=uuid.uuid4().hex)
