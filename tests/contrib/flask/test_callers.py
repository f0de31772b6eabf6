"""Flask-Login's user is the caller, and Flask-SQLAlchemy commits only what succeeded."""

import contextlib

import flask
import pytest
import sqlalchemy
from flask_login import LoginManager, UserMixin, current_user, login_user
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import create_engine, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import scoped_session, sessionmaker

from mcp_wsgi import Identity, ProtocolError, Server, WSGIApp
from mcp_wsgi.contrib.sqlalchemy import SessionTransactions
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client
from tests.support.frameworks import in_flask
from tests.support.messages import call
from tests.support.postgres import new_database
from tests.support.web import headers_for

DRIVER = "psycopg2" if sqlalchemy.__version__.startswith("1.") else "psycopg"


class User(UserMixin):
    def __init__(self, id):
        self.id = id


@pytest.fixture
def site(tmp_path):
    server = Server("test", "1", tasks=Tasks(SQLiteTaskStore(tmp_path / "db")))
    server.tool(lambda: current_user.get_id() or "nobody", name="who", task=True)
    callers = {"ann": Identity("1", user=User("ann")), "machine": Identity("root")}
    site = in_flask(WSGIApp(server, authenticator=callers.get))
    site.secret_key = "for tests"
    LoginManager(site).user_loader(User)
    site.get("/login")(lambda: str(login_user(User("root"))))
    return site


@pytest.mark.parametrize(("token", "expected"), [("ann", "ann"), ("machine", "nobody")])
def test_current_user_is_the_caller_in_a_request_and_in_a_task(site, token, expected):
    browser = site.test_client()
    browser.get("/login")
    headers = {name: value for name, value in headers_for(call("who"), token).items() if value}
    response = browser.post("/mcp", json=call("who"), headers=headers)
    assert response.json["result"]["content"][0]["text"] == expected
    assert "Set-Cookie" not in response.headers
    assert Client(site, token=token, tasks=True).call_tool("who").text == expected


@pytest.mark.parametrize("is_guarded", [False, True])
def test_a_caught_query_on_postgresql_is_no_success(server, postgres, is_guarded):
    db, name = SQLAlchemy(), new_database(postgres)["NAME"]
    server.integrate(SessionTransactions(db.session))

    @server.tool
    def write() -> None:
        db.session.execute(text("INSERT INTO notes VALUES (1)"))
        guard = db.session.begin_nested() if is_guarded else contextlib.nullcontext()
        with contextlib.suppress(DBAPIError), guard:
            db.session.execute(text("SELECT 1 / 0"))

    def authenticate(token):  # It begins the transaction before the call does.
        return Identity(db.session.scalar(text("SELECT 'ann'")))

    site = in_flask(WSGIApp(server, authenticator=authenticate))
    site.config["SQLALCHEMY_DATABASE_URI"] = (
        f"postgresql+{DRIVER}://postgres@127.0.0.1:{postgres}/{name}"
    )
    db.init_app(site)
    with site.app_context():
        db.session.execute(text("CREATE TABLE notes (id int)"))
        db.session.commit()
    succeeded = not Client(site, token="t").call_tool("write").is_error
    with site.app_context():
        assert succeeded == is_guarded == db.session.scalar(text("SELECT count(*) FROM notes"))
        db.engine.dispose()


def test_a_tool_does_not_run_in_the_team_of_another_users_cookie(site):
    site.before_request(lambda: current_user.get_id() and None)
    (browser := site.test_client()).get("/login")
    headers = {name: value for name, value in headers_for(call("who"), "ann").items() if value}
    assert (
        "cookie" in browser.post("/mcp", json=call("who"), headers=headers).json["error"]["message"]
    )


def test_a_failed_call_rolls_back_where_the_site_commits_after_each_request(server, tmp_path):
    site, db = in_flask(WSGIApp(server)), SQLAlchemy()
    site.config["SQLALCHEMY_DATABASE_URI"] = f"sqlite:///{tmp_path}/db"
    db.init_app(site)
    site.after_request(lambda response: db.session.commit() or response)
    with site.app_context():
        db.session.execute(text("CREATE TABLE notes (id int)"))

    @server.tool
    def write(number: int):
        db.session.execute(text("INSERT INTO notes VALUES (:n)"), {"n": number})
        return ({"error": "No such note"}, 404) if number == 2 else 1 / number

    told = [Client(site).call_tool("write", number=number) for number in range(3)]
    assert [each.is_error for each in told] == [True, False, True] and "No such note" in told[
        2
    ].text
    with site.app_context():
        assert list(db.session.execute(text("SELECT id FROM notes")).scalars()) == [1]


def test_a_coroutine_on_a_plain_scoped_session_is_no_false_success(server, client, tmp_path):
    session = scoped_session(sessionmaker(create_engine(f"sqlite:///{tmp_path}/db")))
    session.execute(text("CREATE TABLE notes (id int)"))
    server.integrate(SessionTransactions(session))

    @server.tool
    async def sell() -> str:
        with contextlib.suppress(Exception):
            session.execute(text("INSERT INTO notes VALUES (1)"))
        return "sold"

    assert client.call_tool("sell").is_error and not session.scalar(
        text("SELECT count(*) FROM notes")
    )


@pytest.mark.parametrize("is_read_early", [False, True])
def test_another_users_session_never_reaches_a_tool(is_read_early):
    server = Server("test", "1")
    server.tool(lambda: str(flask.session.get("team")), name="team")
    site = in_flask(WSGIApp(server, authenticator=lambda token: Identity("bo", user=User("bo"))))
    site.secret_key = "for tests"
    site.get("/login")(lambda: str(flask.session.update(team="ann's")))
    site.before_request(lambda: (is_read_early and flask.session.get("team") and None) or None)
    (browser := site.test_client()).get("/login")
    headers = {name: value for name, value in headers_for(call("team"), "bo").items() if value}
    response = browser.post("/mcp", json=call("team"), headers=headers)
    assert ("Send no cookie" if is_read_early else '"None"') in response.text
    assert "Set-Cookie" not in response.headers


@pytest.mark.parametrize("pair", [(None, 404), ("no", "404 NOT FOUND"), (User("a"), 404, {})])
def test_a_status_is_a_failure_whatever_its_body(server, pair):
    server.tool(lambda: pair, name="it")
    server.resource("it://one", name="one")(lambda: pair)
    client = Client(in_flask(WSGIApp(server)))
    assert client.call_tool("it").text.startswith("404")
    with pytest.raises(ProtocolError, match="not found"):
        client.read_resource("it://one")
