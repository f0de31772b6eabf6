from django.http import HttpRequest

from mcp_wsgi import Context, Server

server = Server("mysite", "1.0.0")


@server.tool(read_only=True)
def who_am_i(ctx: Context[HttpRequest]) -> str:
    """Tell the signed-in user's name."""
    return ctx.request.user.get_username()
