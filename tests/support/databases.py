"""`DATABASES` for a test site: the server that the first process has started, or else SQLite."""

import os
import tempfile

from . import mariadb, postgres

_folder = tempfile.TemporaryDirectory()


def databases():
    for server in postgres, mariadb:
        if server.PORT_VARIABLE in os.environ:
            return {"default": server.new_database(os.environ[server.PORT_VARIABLE])}
    # A file, since threads that share a database in memory do not wait for each other.
    sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{_folder.name}/unused"}
    sqlite["TEST"] = {"NAME": f"{_folder.name}/db"}
    sqlite["OPTIONS"] = {"init_command": "PRAGMA synchronous=OFF"}
    return {"default": sqlite}
