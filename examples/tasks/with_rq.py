"""Any other queue only has to call `server.run_task` with the task's id."""

import os

import redis
import reports
from rq import Queue

from mcp_wsgi import Server, WSGIApp
from mcp_wsgi.contrib.redis import RedisTaskStore
from mcp_wsgi.tasks import Tasks

connection = redis.from_url(os.environ["REDIS_URL"], socket_timeout=5)


def run(task_id: str) -> None:
    server.run_task(task_id)


def enqueue(task_id: str) -> None:
    # By default RQ kills a job after 180 seconds.
    Queue(connection=connection).enqueue(run, task_id, job_timeout=-1, result_ttl=0)


server = Server("reports", "1.0.0", store=RedisTaskStore(connection), tasks=Tasks(runner=enqueue))
server.include(reports)
app = WSGIApp(server)
