"""The server against which each client is tried: a tool, a confirmation, a task and a file."""

import os
import time

from flask import Flask, request

from mcp_wsgi import BearerTokens, Context, File, Identity, Server, WSGIApp
from mcp_wsgi.contrib.flask import approval_blueprint, mcp_blueprint
from mcp_wsgi.tasks import Tasks

server = Server(
    "shop",
    "1.0.0",
    secret=os.environ["MCP_SECRET"],
    approval_url=f"{os.environ['SITE_URL']}/approve",
    tasks=Tasks(poll_tools=True),
)


@server.tool(read_only=True)
def add(a: int, b: int) -> str:
    """Add two integers."""
    return f"The sum is {a + b}."


@server.tool(scopes=["orders"])
def delete_order(id: int, ctx: Context) -> str:
    """Delete an order, once the user has agreed."""
    return f"Deleted order {id}." if ctx.confirm(f"Delete order {id}?") else "Kept it."


@server.tool(task=True, read_only=True)
def export(seconds: float) -> str:
    """Export a report. It takes a while."""
    time.sleep(seconds)
    return "The report is ready."


@server.tool(read_only=True)
def shout(letter: File) -> File:
    """Return a text file in capitals."""
    return File(f"loud-{letter.name}", letter.data.upper())


def browser_user() -> Identity | None:
    """Stands for your own sign-in. Here the token is also a password."""
    return tokens(request.authorization.password or "") if request.authorization else None


tokens = BearerTokens({os.environ["MCP_TOKEN"]: Identity("ann", scopes=["orders"])})
app = Flask(__name__)
app.register_blueprint(mcp_blueprint(WSGIApp(server, authenticator=tokens)))
app.register_blueprint(approval_blueprint(server, identify=browser_user))
