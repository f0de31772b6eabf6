from pathlib import Path

import pytest
from app import create_app
from flask import Flask

from mcp_wsgi.testing import Client


@pytest.fixture
def site(tmp_path: Path) -> Flask:
    return create_app(f"sqlite:///{tmp_path}/notes.sqlite3")


def client_for(site: Flask, name: str) -> Client:
    token = site.test_cli_runner().invoke(args=["issue-token", name]).output.strip()
    return Client(site, token=token)


def test_a_note_is_its_owners_alone(site: Flask) -> None:
    ann, bob = client_for(site, "ann"), client_for(site, "bob")
    [id] = ann.call_tool("add_notes", texts=["Buy tea"]).structured
    assert ann.call_tool("read_note", id=id).text == "Buy tea"
    assert bob.call_tool("read_note", id=id).text == "Not Found: You have no note 1."


def test_a_failed_call_leaves_no_write_behind(site: Flask) -> None:
    ann = client_for(site, "ann")
    assert ann.call_tool("add_notes", texts=["a", "b", "c", "d"]).is_error
    assert ann.call_tool("add_notes", texts=["a", "b", "c"]).structured == [1, 2, 3]
