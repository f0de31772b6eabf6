import uuid

import pytest
import redis

from mcp_wsgi.contrib.redis import RedisTaskStore
from mcp_wsgi.tasks import SQLiteTaskStore


@pytest.fixture(params=["sqlite", "redis"])
def store(request, tmp_path):
    """Every test in this folder that takes a store is part of the contract of both."""
    if request.param == "sqlite":
        yield SQLiteTaskStore(tmp_path / "tasks.sqlite3")
    else:
        with redis.from_url(request.getfixturevalue("redis_url")) as connection:
            yield RedisTaskStore(connection, prefix=uuid.uuid4().hex)
