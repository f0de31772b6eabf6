"""This library, with its defaults."""

from mcp_wsgi import Server, WSGIApp

from .workloads import TOOL_COUNT, tools


def make_app(count=TOOL_COUNT, **options):
    server = Server("benchmark", "1", **options)
    for name, function in tools(count).items():
        server.tool(function, name=name)
    return WSGIApp(server)


app = make_app()
