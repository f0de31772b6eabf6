"""Notes in Flask and SQLAlchemy. A call that fails leaves no write behind."""

import hashlib
import os
import secrets
from contextlib import contextmanager

import click
from flask import Flask, abort, current_app, g
from sqlalchemy import create_engine, func, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from mcp_wsgi import Context, Identity, Server, ToolError, WSGIApp, streaming
from mcp_wsgi.contrib.flask import mcp_blueprint

MAX_NOTES = 3


class Base(DeclarativeBase):
    pass


class Note(Base):
    __tablename__ = "notes"
    id: Mapped[int] = mapped_column(primary_key=True)
    owner: Mapped[str]
    text: Mapped[str]


class Token(Base):
    __tablename__ = "tokens"
    digest: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[str]


def database() -> Session:
    if "session" not in g:
        g.session = Session(current_app.extensions["engine"])
    return g.session


server = Server("notes", "1.0.0")


@server.around
@contextmanager
def transaction():
    try:
        yield
        database().commit()
    except BaseException:
        database().rollback()
        raise


@server.tool(scopes=["notes"], destructive=False)
def add_notes(texts: list[str], ctx: Context) -> list[int]:
    """Keep notes, and return their ids. Keeps none of them if that would pass the quota."""
    notes = [Note(owner=ctx.identity.id, text=text) for text in texts]
    database().add_all(notes)
    if database().scalar(select(func.count()).where(Note.owner == ctx.identity.id)) > MAX_NOTES:
        raise ToolError(f"You can keep {MAX_NOTES} notes in all. Send fewer.")
    return [note.id for note in notes]


@server.tool(scopes=["notes"], read_only=True)
def read_note(id: int, ctx: Context) -> str:
    """Read one of your notes, by an id from add_notes."""
    text = database().scalar(select(Note.text).filter_by(id=id, owner=ctx.identity.id))
    return abort(404, f"You have no note {id}.") if text is None else text


def digest(token):
    return hashlib.sha256(token.encode()).hexdigest()


def authenticate(token):
    owner = database().scalar(select(Token.owner).filter_by(digest=digest(token)))
    return None if owner is None else Identity(owner, scopes=["notes"])


endpoint = WSGIApp(server, authenticator=authenticate)


def create_app(url=None):
    app = Flask(__name__)
    engine = create_engine(url or os.environ.get("DATABASE_URL", "sqlite:///notes.sqlite3"))
    app.extensions["engine"] = engine
    app.register_blueprint(mcp_blueprint(endpoint, "/mcp"))
    app.wsgi_app = streaming(app.wsgi_app)

    @app.teardown_appcontext
    def close_session(error):
        if "session" in g:
            g.session.close()

    @app.cli.command("issue-token")
    @click.argument("owner")
    def issue_token(owner):
        """Create the tables if need be, and print a new token."""
        Base.metadata.create_all(engine)
        token = secrets.token_urlsafe(32)
        with database().begin():
            database().add(Token(digest=digest(token), owner=owner))
        click.echo(token)

    return app
