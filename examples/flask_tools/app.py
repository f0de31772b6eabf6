"""Notes with Flask-SQLAlchemy and Flask-Login. A call that fails leaves no write behind."""

import hashlib
import os
import secrets

import click
from flask import Flask, abort
from flask_login import LoginManager, current_user  # type: ignore[import-untyped]
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import ForeignKey, func, select
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from mcp_wsgi import Identity, Server, ToolError, WSGIApp
from mcp_wsgi.contrib.flask import mcp_blueprint

MAX_NOTES = 3


class Base(DeclarativeBase):
    pass


class User(Base):
    __tablename__ = "users"
    name: Mapped[str] = mapped_column(primary_key=True)
    token_digest: Mapped[str] = mapped_column(unique=True)
    is_active = is_authenticated = True

    def get_id(self) -> str:
        return self.name


class Note(Base):
    __tablename__ = "notes"
    id: Mapped[int] = mapped_column(primary_key=True)
    owner: Mapped[str] = mapped_column(ForeignKey("users.name"))
    text: Mapped[str]


db = SQLAlchemy(model_class=Base)
logins = LoginManager()
logins.user_loader(lambda name: db.session.get(User, name))

server = Server("notes", "1.0.0")


@server.tool(scopes=["notes"], destructive=False)
def add_notes(texts: list[str]) -> list[int]:
    """Keep notes, and return their ids. Keeps none of them if that would pass the quota."""
    notes = [Note(owner=current_user.name, text=text) for text in texts]
    db.session.add_all(notes)
    count = select(func.count()).where(Note.owner == current_user.name)
    if db.session.execute(count).scalar_one() > MAX_NOTES:
        raise ToolError(f"You can keep {MAX_NOTES} notes in all. Send fewer.")
    return [note.id for note in notes]


@server.tool(scopes=["notes"], read_only=True)
def read_note(id: int) -> str:
    """Read one of your notes, by an id from add_notes."""
    text = db.session.scalar(select(Note.text).filter_by(id=id, owner=current_user.name))
    return abort(404, f"You have no note {id}.") if text is None else text


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def authenticate(token: str) -> Identity | None:
    user = db.session.scalar(select(User).filter_by(token_digest=digest(token)))
    return None if user is None else Identity(user.name, scopes=["notes"], user=user)


endpoint = WSGIApp(server, authenticator=authenticate)


@click.argument("name")
def issue_token(name: str) -> None:
    """Create the tables and the user if need be, and print a new token."""
    db.create_all()
    token = secrets.token_urlsafe(32)
    db.session.merge(User(name=name, token_digest=digest(token)))
    db.session.commit()
    click.echo(token)


def create_app(url: str | None = None) -> Flask:
    app = Flask(__name__)
    url = url or os.environ.get("DATABASE_URL", "sqlite:///notes.sqlite3")
    app.config["SQLALCHEMY_DATABASE_URI"] = url
    db.init_app(app)
    logins.init_app(app)
    app.register_blueprint(mcp_blueprint(endpoint, "/mcp", stream=True))
    app.cli.command("issue-token")(issue_token)
    return app
