"""Counters and tasks in Redis, for many hosts. Each operation is one atomic script.

redis-py sends a command again if its reply was lost, although it may have run. So each write has a
random *receipt*, a second key under which it leaves its outcome. A repeat finds that, and answers
with it.
"""

import math
import os

import redis

from ..supported import require

__all__ = ["RedisCounters", "RedisTaskStore"]

require("redis")

# A receipt lasts for two minutes, which is longer than any client goes on retrying.
_ADD = """
local count = redis.call('GET', KEYS[2])
if not count then
    count = redis.call('INCRBY', KEYS[1], ARGV[1])
    if redis.call('PTTL', KEYS[1]) < 0 then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
    redis.call('SET', KEYS[2], count, 'EX', 120)
end
return {tonumber(count), math.max(0, redis.call('PTTL', KEYS[1]))}
"""
_PUT = """
if redis.call('EXISTS', KEYS[2]) == 1 then return 1 end
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[2] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[3])
redis.call('SET', KEYS[2], 1, 'EX', 120)
return 1
"""


def _with_receipt(prefix: str, name: str) -> list[str]:
    """The braces put both keys on one node of a cluster, unless the prefix has its own."""
    key = prefix + name
    return [key, f"{prefix}receipt:1:{{{key}}}:{os.urandom(12).hex()}"]


def _milliseconds(seconds: float) -> int:
    return max(1, math.ceil(seconds * 1000))


class RedisCounters:
    """A `CounterStore` in Redis, whose keys start with `prefix`.

    So that an outage fails quickly, give the client `socket_timeout=1` and
    `retry=Retry(NoBackoff(), 1)`. By default it tries ten more times.
    """

    def __init__(self, client: redis.Redis, *, prefix: str = "mcp-wsgi:") -> None:
        self._add = client.register_script(_ADD)
        self._prefix = prefix

    def add(self, key: str, amount: int, ttl: float) -> tuple[int, float]:
        """See `CounterStore.add`."""
        count, remaining = self._add(
            _with_receipt(self._prefix, f"counter:1:{key}"), [amount, _milliseconds(ttl)]
        )
        return count, remaining / 1000


class RedisTaskStore:
    """A `TaskStore` in Redis, whose keys start with `prefix`.

    It is only as durable as the Redis server is set up to be.
    """

    def __init__(self, client: redis.Redis, *, prefix: str = "mcp-wsgi:") -> None:
        self._client = client
        self._put = client.register_script(_PUT)
        self._prefix = prefix

    def get(self, task_id: str) -> str | None:
        """See `TaskStore.get`."""
        record = self._client.get(f"{self._prefix}task:{task_id}")
        return record.decode() if isinstance(record, bytes) else record

    def put(self, task_id: str, record: str, previous: str | None, ttl: float) -> bool:
        """See `TaskStore.put`."""
        values = record, previous or "", _milliseconds(ttl)
        return bool(self._put(_with_receipt(self._prefix, f"task:{task_id}"), values))
