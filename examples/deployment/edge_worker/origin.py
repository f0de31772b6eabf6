"""The Python side, which answers only what the Worker has relayed."""

import os

from mcp_wsgi import Identity, Server, SharedSecret, WSGIApp

server = Server("origin", "1.0.0")


@server.tool(scopes=["read"], read_only=True)
def status() -> str:
    """Say whether the shop is open."""
    return "Open."


relayed = SharedSecret(os.environ["ORIGIN_SECRET"], identity=Identity("edge", scopes=["read"]))
app = WSGIApp(server, authenticator=relayed, file_links=os.environ["WORKER_URL"])
