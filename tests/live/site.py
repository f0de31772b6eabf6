"""What the tests in this folder serve with real servers. It keeps its files in `DATA_DIR`."""

import os
import time
from contextlib import contextmanager
from pathlib import Path

from mcp_wsgi import Context, Server, WSGIApp, streaming
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks

DATA = Path(os.environ["DATA_DIR"])

tasks = Tasks(SQLiteTaskStore(DATA / "tasks.sqlite3"), lease=4)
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


app = WSGIApp(server)


def django_site():
    from tests.support.frameworks import in_django

    return streaming(in_django(app))


def flask_site():
    from tests.support.frameworks import in_flask

    return streaming(in_flask(app))
