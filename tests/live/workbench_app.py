"""What the workbench is tried on. The tests serve a copy, and change it."""

import datetime
import pathlib
import time
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Annotated, Literal

import flask

from mcp_wsgi import (
    BearerTokens,
    Context,
    EmbeddedResource,
    File,
    Identity,
    Image,
    Param,
    Server,
    ToolResult,
    WSGIApp,
)
from mcp_wsgi.contrib.flask import mcp_blueprint

server = Server("big erp", "1", secret="s" * 32, implied_scopes={"admin": ["orders"]})
tokens = BearerTokens({"a-token-for-this-test": Identity("ann", scopes=["admin"])})
site = flask.Flask(__name__)
site.register_blueprint(mcp_blueprint(WSGIApp(server, authenticator=tokens), "/api/mcp"))
written = []


@dataclass
class Line:
    item: Annotated[str, "Its name in the catalogue."]
    quantity: Annotated[int, Param(minimum=1)] = 1
    size: Literal["s", "m"] = "s"


@dataclass
class Tree:
    left: "Tree | None" = None
    tags: list[str] = field(default_factory=list)


@dataclass
class Code:
    code: Annotated[str, Param(pattern="^[A-Z]+$")]


@server.tool(scopes=["orders"], destructive=False)
def place_order(lines: list[Line], ctx: Context) -> list[Line]:
    """Order items from the catalogue."""
    return lines if ctx.confirm(f"Order {len(lines)} lines?") else []


@server.tool
def echo(id: int, price: Decimal, note: str, append: str = "-", tree: Tree | None = None) -> str:
    """<img src=x onerror=alert(1)>"""
    written.append(id)
    return f"{len(written)} {flask.request.path} {[id, price, note, append, tree]}"


@server.tool
def purge(ctx: Context) -> str:
    count = pathlib.Path("count").read_text()
    return f"Deleted {count}" if ctx.confirm(f"Delete {count} stale orders?") else "Kept"


def work(ctx: Context) -> str:
    answer = ctx.ask("code", "Which code?", Code)
    ctx.log("info", "Packing")
    for step in range(1200):
        ctx.progress(step, 1200, "Half-way")
        if pathlib.Path("go").exists():
            break
        time.sleep(0.05)
    return answer.code


server.tool(work)
server.tool(work, name="work_later", task=True)
server.tool(lambda: {}["lost"], name="crash")
PICTURE = b'<svg xmlns="http://www.w3.org/2000/svg" width="37" height="21"/>'
FILES = [
    Image(PICTURE, "image/svg+xml"),
    EmbeddedResource("file:///a.pdf", b"%PDF", "application/pdf"),
]
server.tool(lambda: FILES, name="files")
server.tool(lambda: "Found it", name="hidden_gem", defer_loading=True)
ROWS = {"rows": [{"30": 1, "10": 2, "a": 3, "20": 4}]}
server.tool(lambda: ToolResult.structured(ROWS, FILES[0]), name="chart")
for number in range(60):
    server.tool(lambda: None, name=f"pebble_{number}", defer_loading=True)
for number in range(1000):
    server.tool(lambda: None, name=f"zone_{number}")
COLOURS = {"colour": lambda typed: [each for each in ("red", "green") if each.startswith(typed)]}
server.resource("paint://{colour}", name="paint", complete=COLOURS)(lambda colour: colour)


@server.prompt(complete=COLOURS)
def review(colour: str) -> str:
    return f"Review {colour}."


@server.tool
def plan(price: Decimal, day: datetime.date | None = None) -> str:
    return f"{day} {price}"


@server.tool
def reverse(file: File) -> File:
    return File(file.name, file.data[::-1])


@server.resource("tagged://all{?tag*}")
def tagged(tag: list[str] | None = None) -> str:
    return " and ".join(tag or ())
