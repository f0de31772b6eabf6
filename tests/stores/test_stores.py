import contextlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcp_wsgi import ConfigurationError
from mcp_wsgi.tasks import SQLiteTaskStore
from tests.support.processes import eventually


def test_a_record_is_replaced_only_by_one_who_has_seen_it(store):
    assert store.get("a") is None and not store.put("a", "x", "unseen", 60)
    assert store.put("a", "é'1", None, 60) and not store.put("a", "x", None, 60)
    assert not store.put("a", "x", "stale", 60) and store.get("a") == "é'1"
    assert store.put("a", "2", "é'1", 60) and store.get("a") == "2"


def test_one_of_many_racers_wins(store):
    store.put("a", "start", None, 60)
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda number: store.put("a", str(number), "start", 60), range(40)))
    assert (sum(won), store.get("a")) == (1, str(won.index(True)))


def test_a_record_expires(store):
    store.put("a", "1", None, 60)
    store.put("a", "2", "1", 0.05)
    eventually(lambda: store.get("a") is None, 10)
    assert not store.put("a", "3", "2", 60) and store.put("a", "4", None, 60)


def query(path, statement):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def test_sqlite_makes_a_private_file_late_and_purges_it(tmp_path, skip_time):
    store = SQLiteTaskStore(path := tmp_path / "db")
    assert not path.exists()
    store.put("old", "1", None, 60)
    skip_time(61)
    store.put("new", "1", None, 60)
    assert query(path, "SELECT id FROM mcp_wsgi_tasks") == [("new",)]
    assert path.stat().st_mode & 0o077 == 0


def test_a_file_from_a_newer_release_is_refused(tmp_path):
    SQLiteTaskStore(tmp_path / "db").get("a")
    query(tmp_path / "db", "UPDATE mcp_wsgi_formats SET version = 2")
    with pytest.raises(ConfigurationError, match=r"format 2.*Upgrade"):
        SQLiteTaskStore(tmp_path / "db").get("a")
