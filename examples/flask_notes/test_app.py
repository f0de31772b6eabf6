import pytest
from app import create_app

from mcp_wsgi.testing import Client


@pytest.fixture
def client_for(tmp_path):
    app = create_app(f"sqlite:///{tmp_path}/notes.sqlite3")

    def client_for(owner):
        token = app.test_cli_runner().invoke(args=["issue-token", owner]).output.strip()
        return Client(app, token=token)

    yield client_for
    app.extensions["engine"].dispose()


def test_a_note_is_its_owners_alone(client_for):
    [id] = client_for("ann").call_tool("add_notes", texts=["Buy tea"]).structured
    assert client_for("ann").call_tool("read_note", id=id).text == "Buy tea"
    assert client_for("bob").call_tool("read_note", id=id).text == "Not Found: You have no note 1."


def test_a_failed_call_leaves_no_write_behind(client_for):
    ann = client_for("ann")
    assert ann.call_tool("add_notes", texts=["a", "b", "c", "d"]).is_error
    assert ann.call_tool("add_notes", texts=["a", "b", "c"]).structured == [1, 2, 3]
