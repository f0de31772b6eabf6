"""Flask's three ways to an OpenAPI document, unchanged, and what Flask's door keeps apart."""

import apiflask
import flask
import flask_login
import flask_restx
import flask_smorest
import flask_sqlalchemy
import flask_wtf
import pytest
from marshmallow import Schema, fields
from sqlalchemy.pool import QueuePool

from mcp_wsgi import Identity, Server, WSGIApp
from mcp_wsgi.contrib.flask import mcp_blueprint
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.testing import Client
from tests.support.apis import document


class Book(Schema):
    id = fields.Integer(dump_only=True)
    title = fields.String(required=True)


def with_smorest():
    app = flask.Flask(__name__)
    app.config.update(API_TITLE="a", API_VERSION="1", OPENAPI_VERSION="3.0.3")
    api, books = flask_smorest.Api(app), flask_smorest.Blueprint("books", "books")

    @books.put("/books/<int:id>")
    @books.arguments(Book)
    @books.response(200, Book)
    def put(given, id):
        return given | {"id": id}

    @books.get("/books")
    @books.response(200, Book(many=True))
    @books.paginate(flask_smorest.Page)
    def every():
        return [{"id": number} for number in range(25)]

    api.register_blueprint(books)
    return app, api.spec.to_dict


def with_apiflask():
    app = apiflask.APIFlask(__name__)

    @app.put("/books/<int:id>")
    @app.input(Book)
    @app.output(Book)
    def put(id, json_data):
        return json_data | {"id": id}

    return app, lambda: app.spec


def with_restx():
    app, version = flask.Flask(__name__), flask.Blueprint("v1", __name__, url_prefix="/v1")
    api = flask_restx.Api(version)

    @api.route("/books/<int:id>")
    class One(flask_restx.Resource):
        @api.expect(
            api.model("Book", {"title": flask_restx.fields.String(required=True)}), validate=True
        )
        def put(self, id):
            return api.payload | {"id": id}

    app.register_blueprint(version)
    return app, lambda: api.__schema__


@pytest.mark.parametrize("make", [with_smorest, with_apiflask, with_restx])
@pytest.mark.parametrize("is_mounted", [True, False])
def test_a_tool_does_what_rest_does(make, is_mounted):
    (app, described), server = make(), Server("books", "1")
    include_openapi(
        server, described, "PUT /books/{id}", name="put", app=None if is_mounted else app
    )
    app.register_blueprint(mcp_blueprint(WSGIApp(server if is_mounted else Server("other", "1"))))
    client = Client(app if is_mounted else server)
    assert client.call_tool("put", id=3, title="Salt").structured == {"id": 3, "title": "Salt"}
    assert "title: required" in client.call_tool("put", id=3).text


def test_smorests_pages():
    (app, described), server = with_smorest(), Server("books", "1")
    include_openapi(server, described, "GET /*", app=app)
    told = Client(server).call_tool("get_books", page=2).text
    assert '"total": 25' in told and 'call get_books with {"page":3}' in told


@pytest.mark.parametrize("tasks", [False, True])
def test_the_view_has_the_caller_its_own_context_and_no_csrf_check(tmp_path, tasks):
    app, server = flask.Flask(__name__), Server("notes", "1")
    app.config.update(SECRET_KEY="k", TRUSTED_HOSTS=["testserver"])
    app.config["SQLALCHEMY_DATABASE_URI"] = f"sqlite:///{tmp_path}/db"
    app.config["SQLALCHEMY_ENGINE_OPTIONS"] = {"pool_size": 1, "max_overflow": 0, "pool_timeout": 3}
    app.config["SQLALCHEMY_ENGINE_OPTIONS"]["poolclass"] = QueuePool
    app.config["SQLALCHEMY_ENGINE_OPTIONS"]["connect_args"] = {"check_same_thread": False}
    db = flask_sqlalchemy.SQLAlchemy(app)
    flask_wtf.CSRFProtect(app)

    class User(db.Model, flask_login.UserMixin):
        id = db.Column(db.Integer, primary_key=True)
        notes = db.relationship("Note", backref="owner")

    class Note(db.Model):
        id = db.Column(db.Integer, primary_key=True)
        owner_id = db.Column(db.ForeignKey("user.id"))

    flask_login.LoginManager(app).user_loader(lambda id: db.session.get(User, int(id)))

    @app.post("/notes/<name>")
    @flask_login.login_required
    def add(name):
        db.session.add(Note(owner=flask_login.current_user._get_current_object()))
        db.session.commit()
        flask.g.inner = True
        return [len(flask_login.current_user.notes), "outer" in flask.g]

    app.post("/notes/all")(lambda: 1 / 0)

    def check(token):
        flask.g.outer = True
        return Identity("1", user=db.session.get(User, 1))

    leaked = []
    server.audit(lambda record: leaked.append("inner" in flask.g))
    include_openapi(
        server, document({"/notes/{name}": {"post": {}}}), "* /*", name="add", task=True
    )
    app.register_blueprint(mcp_blueprint(WSGIApp(server, authenticator=check)))
    with app.app_context():
        db.create_all()
        db.session.add(User(id=1))
        db.session.commit()
    client = Client(app, token="t", tasks=tasks)
    assert client.call_tool("add", name="a").structured == [1, False] and not any(leaked)
    assert "cannot have that name" in client.call_tool("add", name="all").text
    assert app.test_client().post("/notes/a", base_url="http://testserver").status_code == 400
