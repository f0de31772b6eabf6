"""Stock levels that a client can watch."""

import os
from pathlib import Path

from mcp_wsgi import Server, WSGIApp
from mcp_wsgi.subscriptions import Subscriptions

server = Server("stock", "1.0.0", secret=os.environ["MCP_SECRET"], subscriptions=Subscriptions())
STOCK = Path("stock.txt")


@server.resource("stock://mugs")
def mugs() -> str:
    """How many mugs there are."""
    return STOCK.read_text() if STOCK.exists() else "0"


@server.tool
def set_mugs(count: int) -> None:
    """Record how many mugs there are."""
    STOCK.write_text(str(count))
    server.announce("stock://mugs")


app = WSGIApp(server)
