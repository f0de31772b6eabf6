"""This library, with its defaults."""

import mcp_wsgi

from .workloads import TOOL_COUNT, tools


def make_app(count=TOOL_COUNT, library=mcp_wsgi, **options):
    server = library.Server("benchmark", "1", **options)
    for name, function in tools(count).items():
        server.tool(function, name=name)
    return library.WSGIApp(server)


app = make_app()
