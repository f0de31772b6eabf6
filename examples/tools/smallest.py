from mcp_wsgi import Server, WSGIApp

server = Server("calculator", "1.0.0")


@server.tool(read_only=True)
def add(a: int, b: int) -> int:
    """Add two integers."""
    return a + b


app = WSGIApp(server)
