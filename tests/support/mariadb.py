"""A throwaway MariaDB server."""

import contextlib
import os
import shutil
import tempfile

import pymysql

from .places import missing
from .processes import eventually, free_port, run, running

PORT_VARIABLE = "MCP_WSGI_TEST_MARIADB_PORT"


@contextlib.contextmanager
def mariadb_server():
    """Yields its port. Anyone on the loopback address may do anything."""
    folders = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    server = shutil.which("mariadbd", path=folders) or missing("MariaDB is not installed")
    with tempfile.TemporaryDirectory() as folder:
        port = free_port()
        usual = ["--no-defaults", f"--datadir={folder}/data", "--innodb-flush-log-at-trx-commit=0"]
        if os.geteuid() == 0:
            usual.append("--user=root")
        run("mariadb-install-db", *usual, "--skip-test-db", cwd=folder)
        place = f"--port={port}", "--bind-address=127.0.0.1", f"--socket={folder}/socket"
        with running(server, *usual, *place, "--skip-grant-tables", port=port, cwd=folder):
            eventually(lambda: _is_ready(port))
            yield port


def connect(port, **options):
    return pymysql.connect(host="127.0.0.1", port=int(port), user="root", **options)


def _is_ready(port):
    with contextlib.suppress(pymysql.OperationalError), connect(port):
        return True
    return False


def new_database(port):
    """Its settings, as Django wants them."""
    pymysql.install_as_MySQLdb()  # Django's usual driver would need a compiler.
    name = f"test_{os.urandom(6).hex()}"
    with connect(port) as connection:
        connection.cursor().execute(f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
    place = {"HOST": "127.0.0.1", "PORT": port, "USER": "root", "NAME": name}
    return {"ENGINE": "django.db.backends.mysql", **place, "TEST": {"CHARSET": "utf8mb4"}}
