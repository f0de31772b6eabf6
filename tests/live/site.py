"""What the tests in this folder serve with real servers. It keeps its files in `DATA_DIR`."""

import asyncio
import os
import time
from contextlib import contextmanager
from pathlib import Path

from mcp_wsgi import Context, Server, WSGIApp, streaming
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks

DATA = Path(os.environ["DATA_DIR"])

store = SQLiteTaskStore(DATA / "tasks.sqlite3")
if "REDIS_URL" in os.environ:
    import redis

    from mcp_wsgi.contrib.redis import RedisTaskStore

    store = RedisTaskStore(redis.from_url(os.environ["REDIS_URL"]), prefix=DATA.name)
tasks = Tasks(store, lease=float(os.environ.get("LEASE", 4)))
server = Server("live", "1", secret="a secret that every worker shares!", tasks=tasks)


@server.around
@contextmanager
def transaction():
    try:
        yield
    except Exception:
        (DATA / "rolled back").touch()
        raise


@server.tool
def wait_for(name: str, ctx: Context, chatter: bool = False) -> str:
    """Cannot end before the test has made this file."""
    for tick in range(3000):
        ctx.progress(tick if chatter else 0)
        if (DATA / name).exists():
            return "released"
        time.sleep(0.01)
    return "gave up"


@server.tool
def confirm(number: int, ctx: Context) -> tuple[bool, int]:
    return [ctx.confirm(f"Approve {number}?"), os.getpid()]


@server.tool(task=True)
def job(number: int) -> int:
    with (DATA / "started").open("a") as log:
        log.write(f"{number} {os.getpid()}\n")
    while not (DATA / "go").exists():
        time.sleep(0.01)
    return number


@server.tool
def write(number: int, ctx: Context) -> str:
    if ctx.confirm(f"Write {number}?"):
        with (DATA / "written").open("a") as log:
            log.write(f"{number}\n")
    return f"wrote {number}"


@server.tool
def gather(ctx: Context) -> str:
    sample = {"method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 9}}
    found = ctx.ask_all({"sample": sample, "roots": {"method": "roots/list"}})
    return f"{found['sample']['content']['text']} {found['roots']['roots'][0]['uri']}"


@server.tool(task=True)
async def stuck() -> None:
    """Occupies every kind of thread that the library starts."""
    (DATA / "stuck").touch()
    await asyncio.to_thread(time.sleep, 600)


app = application = WSGIApp(server, public=True)


def django_site():
    from tests.support.frameworks import in_django

    return streaming(in_django(app))


def flask_site():
    from tests.support.frameworks import in_flask

    return streaming(in_flask(app))
