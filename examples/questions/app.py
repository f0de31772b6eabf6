import os
from dataclasses import dataclass
from datetime import date

from mcp_wsgi import Context, Server, WSGIApp
from mcp_wsgi.testing import Client

server = Server("orders", "1.0.0", secret=os.environ["MCP_SECRET"])


@server.tool
def delete_orders(ids: list[int], ctx: Context) -> str:
    """Delete orders, once the user has agreed."""
    if ctx.confirm(f"Delete {len(ids)} orders?"):
        return f"Deleted {len(ids)}."
    return "The user declined. Nothing was deleted."


@dataclass
class Delivery:
    day: date
    leave_at_door: bool = False


@server.tool
def book_delivery(ctx: Context) -> str:
    """Book a delivery on a day that the user chooses."""
    if not ctx.can_ask():
        return "Send the user to https://shop.example/delivery."
    delivery = ctx.ask("delivery", "When shall we come?", Delivery)
    return "Not booked." if delivery is None else f"Booked for {delivery.day:%A}."


app = WSGIApp(server)

if __name__ == "__main__":
    print(Client(app, answer=lambda _: True).call_tool("delete_orders", ids=[1, 2, 3]).text)
    print(Client(app, answer=lambda _: {"day": "2027-01-04"}).call_tool("book_delivery").text)
    print(Client(app).call_tool("book_delivery").text)
