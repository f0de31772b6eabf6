"""Many machines: the store on Redis, and the work on Celery."""

import os

import redis
import reports
from celery import Celery

from mcp_wsgi import Server, WSGIApp
from mcp_wsgi.contrib.celery import CeleryRunner
from mcp_wsgi.contrib.redis import RedisTaskStore
from mcp_wsgi.tasks import Tasks

celery = Celery(broker=os.environ["REDIS_URL"])
store = RedisTaskStore(redis.from_url(os.environ["REDIS_URL"], socket_timeout=5))
server = Server("reports", "1.0.0", store=store, tasks=Tasks(runner=CeleryRunner(celery)))
server.include(reports)
app = WSGIApp(server)
