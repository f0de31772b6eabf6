"""Tools that are found by a search, and a skill that says how to use them."""

import os
from pathlib import Path

from mcp_wsgi import Context, NotFound, Server, WSGIApp

ORDERS = {1042: "A teapot", 1043: "Two mugs"}

server = Server("shop", "1.0.0", secret=os.environ["MCP_SECRET"])
server.skills(Path(__file__).with_name("skills"))


@server.tool(read_only=True, defer_loading=True)
def list_orders() -> dict[int, str]:
    """List the orders, by their ids."""
    return ORDERS


@server.tool(scopes=["refunds"], defer_loading=True)
def refund_order(id: int, ctx: Context) -> str:
    """Refund an order, once the user has agreed."""
    if id not in ORDERS:
        raise NotFound(f"There is no order {id}.")
    return "Refunded." if ctx.confirm(f"Refund order {id}?") else "The user declined."


app = WSGIApp(server)
