"""Flask applications as sites that we have not built against have them."""

from importlib import metadata

import flask
import flask_login
import pytest
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from mcp_wsgi import ConfigurationError, Integration, Server, WSGIApp, supported
from mcp_wsgi.cli import sites, trial
from mcp_wsgi.contrib.flask import approval_blueprint, mcp_blueprint
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.testing import Client
from tests.support.apis import document
from tests.support.messages import SECRET

PATHS = {"/files/{name}": {"get": {"operationId": "file"}, "delete": {"operationId": "delete"}}}


@pytest.fixture
def app(server):
    app = flask.Flask("site")

    @app.route("/files/<path:name>", methods=["GET", "DELETE"])
    def file(name):
        return {"name": name, "link": flask.url_for("file", name=name)}

    app.register_blueprint(mcp_blueprint(WSGIApp(server)))
    return app


def test_a_path_converter_gets_its_slashes(server, app):
    include_openapi(server, document(PATHS), "* /*")
    assert Client(app).call_tool("file", name="2026/a.txt").structured["name"] == "2026/a.txt"
    assert Client(app).call_tool("file", name="2026/../a.txt").is_error


@pytest.mark.parametrize("servers", [[], [{"url": "/shop"}]])
def test_an_application_under_its_own_prefix_is_reached(server, app, servers):
    def another(environ, start_response):
        methods.append(environ["REQUEST_METHOD"])
        return flask.Response(status=404)(environ, start_response)

    methods = []
    app.wsgi_app = DispatcherMiddleware(another, {"/shop": app.wsgi_app})
    include_openapi(server, document(PATHS, servers=servers), "* /*")
    clients = [Client(app, path="/shop/mcp"), Client(server)]
    for client in clients:
        assert client.call_tool("delete", name="a").structured["link"] == "/shop/files/a"
    assert "DELETE" not in methods
    assert trial.problems(sites.site_of(server)) == []


def test_a_request_class_may_fix_its_own_limit(server, app):
    app.request_class = type(
        "Own", (flask.Request,), {"max_content_length": property(lambda _: None)}
    )
    assert Client(app).request("server/discover")


def test_a_write_that_wsgi_middleware_answers_is_an_error(server, app):
    include_openapi(server, document(PATHS), "* /*")
    app.wsgi_app = flask.Response("Come back later.", mimetype="text/plain")
    assert "view did not run" in Client(server).call_tool("delete", name="a").text


def test_a_login_view_that_is_no_endpoint_does_not_break_the_approval_page():
    app = flask.Flask("site")
    app.secret_key = SECRET
    logins = flask_login.LoginManager(app)
    logins.login_view = "login"  # As Flask-AppBuilder leaves it.
    logins.user_loader(lambda id: type("User", (flask_login.UserMixin,), {"id": id})())
    app.extensions["appbuilder"] = type("Builder", (), {"get_url_for_login": "/login/"})
    app.register_blueprint(
        approval_blueprint(Server("a", "1", secret=SECRET, approval_url="https://a.example/ok/"))
    )
    browser = app.test_client()
    assert browser.get("/ok/x").location.startswith("/login/?next=")
    with browser.session_transaction() as session:
        session["_user_id"] = "7"
    switch = browser.get("/ok/x").text.partition('">Switch account')[0].rpartition('"')[2]
    assert browser.get(switch).location.startswith("/login/?next=")
    assert browser.get("/ok/x").status_code == 302  # Nobody is signed in now.


def test_check_finds_that_no_call_would_work(server, app):
    class Broken(Integration):
        def transaction(self, ctx):
            raise ImportError("cannot import name 'Connection'")

    server.tool(lambda: pytest.fail("A handler has run."), name="never_run")
    assert trial.problems(sites.site_of(server)) == []
    server.integrate(Broken())
    [problem] = trial.problems(sites.site_of(server))
    assert "no tool will work" in problem and "cannot import name" in problem


def test_check_finds_a_document_whose_paths_lead_nowhere(server, app):
    include_openapi(server, document(PATHS, servers=[{"url": "/v2"}]), "* /*")
    [problem] = trial.problems(sites.site_of(server))
    assert "a route for none of 2 tools" in problem


@pytest.mark.parametrize("package", supported.OLDEST)
def test_a_release_that_is_too_old_is_refused_by_name(monkeypatch, package):
    monkeypatch.setattr(metadata, "version", lambda _: "1.0rc1")
    with pytest.raises(ConfigurationError, match=f"{package} {supported.OLDEST[package]} or later"):
        supported.require(package)
