"""`access_1.json` holds the rows that release 0.2.0 wrote, on the site of its own manual."""

import json
from datetime import UTC, datetime

import pytest
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from mcp_wsgi.contrib.django_access.models import Call
from tests.support.places import ROOT
from tests.support.signing_in import Assistant, browser_of, tools_for

KEPT = json.loads((ROOT / "tests/release/access_1.json").read_text())


@pytest.fixture
def upgraded(transactional_db, monkeypatch, endpoint):
    monkeypatch.setattr(timezone, "now", lambda: datetime.fromtimestamp(KEPT["time"] + 60, UTC))
    call_command("migrate", "mcp_access", "0001", verbosity=0)
    with connection.cursor() as cursor:
        for table, rows in KEPT["tables"].items():
            for row in rows:
                values = [_as_typed(name, value) for name, value in row.items()]
                places = ", ".join(["%s"] * len(row))
                cursor.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({places})", values)
        if connection.vendor == "postgresql":
            for table in KEPT["tables"]:
                cursor.execute(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), 1000)")
    call_command("migrate", verbosity=0)


def _as_typed(name, value):
    """SQLite, from which the rows were read, has no booleans."""
    is_a_flag = name.startswith("is_") or name in ("skip_authorization", "hash_client_secret")
    return bool(value) if is_a_flag else value


def test_what_the_last_release_stored_opens_as_the_changelog_says(upgraded, django_user_model):
    assert tools_for(KEPT["personal"]) == {"look", "change", "who"}
    assert tools_for(KEPT["tokens"]["access_token"]) == {"who"}
    assistant = Assistant(KEPT["client_id"])
    assert tools_for(assistant.refresh(KEPT["tokens"])["access_token"]) == {"who"}
    assert [call.name for call in Call.objects.filter(pk__lt=3)] == ["who_am_i"] * 2
    browser = browser_of(django_user_model.objects.get())
    assert browser.get("/connect/").text.count(">Revoke<") == 2
    assert tools_for(assistant.sign_in(browser).token) == {"look", "change", "who"}
