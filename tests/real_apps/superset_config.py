"""Superset's own settings, with a database in this folder."""

from pathlib import Path

SECRET_KEY = "for this comparison only, " * 2
SQLALCHEMY_DATABASE_URI = f"sqlite:///{Path.cwd()}/superset.db"
PREVENT_UNSAFE_DB_CONNECTIONS = False  # Its one source of data is a SQLite file too.
RATELIMIT_ENABLED = False  # Each job is sent four times at once.
