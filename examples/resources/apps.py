"""A sales chart in the chat. Clicking a bar calls a tool for that month's orders."""

from dataclasses import dataclass
from pathlib import Path

from mcp_wsgi import Server, ToolError, WSGIApp

server = Server("sales", "1.0.0")

ORDERS = {
    "Jul": {"Teapots": 480, "Mugs": 270},
    "Aug": {"Teapots": 360, "Mugs": 540},
    "Sep": {"Teapots": 720, "Green tea": 390},
    "Oct": {"Teapots": 600, "Mugs": 450, "Green tea": 260},
    "Nov": {"Teapots": 960, "Mugs": 630, "Green tea": 195},
}


@dataclass
class Sales:
    euros: dict[str, int]


@server.ui("ui://sales/chart", prefers_border=True)
def chart() -> str:
    return Path(__file__).with_name("chart.html").read_text("utf-8")


@server.tool(ui="ui://sales/chart", read_only=True)
def sales_by_month() -> Sales:
    """Sales for each of the last months."""
    return Sales({month: sum(orders.values()) for month, orders in ORDERS.items()})


@server.tool(ui_only=True, read_only=True)
def sales_in(month: str) -> Sales:
    """One month's sales, by product."""
    if month not in ORDERS:
        raise ToolError(f"The months are {', '.join(ORDERS)}.")
    return Sales(ORDERS[month])


app = WSGIApp(server)
