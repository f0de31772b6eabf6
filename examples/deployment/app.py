"""An endpoint at /mcp, in front of another WSGI application."""

import os

from mcp_wsgi import BearerTokens, Context, Identity, Server, WSGIApp, mount

server = Server("site", "1.0.0")


@server.tool(read_only=True)
def whoami(ctx: Context) -> str:
    """Name the caller."""
    return ctx.identity.id


def site(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/plain")])
    return [b"The rest of the site\n"]


endpoint = WSGIApp(server, authenticator=BearerTokens({os.environ["MCP_TOKEN"]: Identity("ci")}))
app = mount(endpoint, "/mcp", site)
