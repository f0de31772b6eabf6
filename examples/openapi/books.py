"""The API that the site already has, made with flask-smorest. Nothing here knows of MCP."""

# mypy: allow-untyped-decorators

import hmac
import os
from typing import Any

from flask import Flask, request
from flask_smorest import Api, Blueprint, abort  # type: ignore[import-untyped]
from marshmallow import Schema, fields

BOOKS = {1: {"id": 1, "title": "Emma", "author": "Jane Austen"}}
books = Blueprint("books", "books", url_prefix="/books")


class Book(Schema):
    id = fields.Integer(dump_only=True)
    title = fields.String(required=True)
    author = fields.String()


def user_with(token: str) -> str | None:
    return "ann" if hmac.compare_digest(token.encode(), os.environ["API_TOKEN"].encode()) else None


@books.before_request
def require_a_token() -> None:
    if user_with(request.headers.get("Authorization", "").removeprefix("Bearer ")) is None:
        abort(401)


@books.get("")
@books.doc(operationId="list_books")
@books.response(200, Book(many=True))
def list_books() -> list[dict[str, Any]]:
    """List the books."""
    return list(BOOKS.values())


@books.post("")
@books.doc(operationId="add_book")
@books.arguments(Book)
@books.response(201, Book)
def add_book(given: dict[str, Any]) -> dict[str, Any]:
    """Add a book."""
    id = max(BOOKS) + 1
    return BOOKS.setdefault(id, {"id": id, **given})


app = Flask(__name__)
app.config.update(API_TITLE="Books", API_VERSION="1", OPENAPI_VERSION="3.0.3")
api: Any = Api(app, spec_kwargs={"security": [{"token": []}]})
api.spec.components.security_scheme("token", {"type": "http", "scheme": "bearer"})
api.register_blueprint(books)
