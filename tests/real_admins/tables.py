"""Reads the whole database, and puts it back."""

import random
import re
import sqlite3

from django.conf import settings
from django.core import mail
from django.db import connection

_IGNORED = ("django_session", "sqlite_sequence")
# What is random however a job is done: an id, a password's salt, the end of a file's name.
_RANDOM = re.compile(
    r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|(?<=^md5\$).*|^!\w{40}$|(?<=photo)_\w{7}(?=\.png)"
)


class Tables:
    def __init__(self):
        self._database = sqlite3.connect(settings.DATABASES["default"]["NAME"])
        self._database.execute("PRAGMA synchronous=OFF")
        self._start = sqlite3.connect(":memory:")
        self._database.backup(self._start)
        self._names = [e for e in connection.introspection.table_names() if e not in _IGNORED]
        self._before = self._rows()

    def _rows(self):
        read = self._database.execute
        return {(name, *row) for name in self._names for row in read(f'SELECT * FROM "{name}"')}

    def changes_by(self, work):
        """Returns its outcome, and the rows and mails that it removed or made."""
        mail.outbox = []
        random.seed(1)  # Some of Django's test models draw their keys.
        outcome = work()
        now = self._rows()
        changes = [f"- {_steady(row)}" for row in self._before - now]
        changes += [f"+ {_steady(row)}" for row in now - self._before]
        changes += [f"mail {each.subject}" for each in mail.outbox]
        self._start.backup(self._database)
        return outcome, sorted(changes)


def _steady(row):
    return [_RANDOM.sub("", each) if isinstance(each, str) else each for each in row]
