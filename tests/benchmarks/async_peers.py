"""The official SDK and fastmcp at their fastest: stateless, JSON replies, coroutine tools."""

import functools

from .workloads import tools


def as_coroutine(function):
    @functools.wraps(function)
    async def coroutine(**arguments):
        return function(**arguments)

    return coroutine


def sdk_app():
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("benchmark", log_level="ERROR")
    for name, function in tools().items():
        server.tool(name=name)(as_coroutine(function))
    return server.streamable_http_app(json_response=True, stateless_http=True)


def fastmcp_app():
    from fastmcp import FastMCP

    server = FastMCP("benchmark")
    for name, function in tools().items():
        server.tool(name=name)(as_coroutine(function))
    return server.http_app(path="/mcp", json_response=True, stateless_http=True)
