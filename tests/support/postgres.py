"""A throwaway PostgreSQL server."""

import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path

import psycopg

from .places import missing
from .processes import eventually, free_port, run, running

PORT_VARIABLE = "MCP_WSGI_TEST_POSTGRES_PORT"
POOL_VARIABLE = "MCP_WSGI_TEST_POOL"


@contextlib.contextmanager
def postgres_server():
    """Yields its port. Anyone on the loopback address is the superuser `postgres`."""
    with postgres_files() as start, start() as port:
        yield port


@contextlib.contextmanager
def postgres_files():
    """Yields a context manager that runs the server, always on the same files and port."""
    folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    initdb = shutil.which("initdb", path=os.pathsep.join(folders))
    programs = Path(initdb or missing("PostgreSQL is not installed")).parent

    @contextlib.contextmanager
    def start():
        settings = "-p", port, "-h", "127.0.0.1", "-k", "", "-F"
        command = *as_user, programs / "postgres", "-D", folder, *settings
        with running(*command, port=port, cwd=folder) as process:
            eventually(lambda: _is_ready(port))
            try:
                yield port
            finally:
                process.send_signal(signal.SIGINT)  # This one does not wait for clients to leave.

    with tempfile.TemporaryDirectory() as folder:
        as_user, port = [], free_port()
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            as_user = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
            shutil.chown(folder, "postgres")
        options = "--username=postgres", "--auth=trust", "--no-sync", "--encoding=UTF8"
        run(*as_user, programs / "initdb", *options, folder, cwd=folder)
        yield start


def _connect(port):
    return psycopg.connect(host="127.0.0.1", port=port, user="postgres", autocommit=True)


def _is_ready(port):
    with contextlib.suppress(psycopg.OperationalError), _connect(port):
        return True
    return False


def new_database(port):
    """Its settings, as Django wants them."""
    name = f"test_{os.urandom(6).hex()}"
    with _connect(port) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    place = {"HOST": "127.0.0.1", "PORT": port, "USER": "postgres", "NAME": name}
    pool = {"OPTIONS": {"pool": True}} if os.environ.get(POOL_VARIABLE) else {}
    return {"ENGINE": "django.db.backends.postgresql", **place, **pool}
