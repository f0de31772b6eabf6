"""A small OpenAPI document, and an application that answers as it is told to."""

import json

from mcp_wsgi import Server
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.testing import Client


class Site:
    """Keeps the last request. `reply` is a JSON value, or a function from the environ to one."""

    def __init__(self, reply=None, status=200, headers=()):
        self.reply, self.status, self.environ = reply, status, None
        self.headers = {"Content-Type": "application/json", **dict(headers)}

    def __call__(self, environ, start_response):
        self.environ, self.body = environ, environ["wsgi.input"].read()
        self.url = "?".join(filter(None, [environ["PATH_INFO"], environ["QUERY_STRING"]]))
        start_response(f"{self.status} Status", list(self.headers.items()))
        reply = self.reply(environ) if callable(self.reply) else self.reply
        return [reply if type(reply) is bytes else json.dumps(reply).encode()]


def document(paths, version="3.0.3", **more):
    return {"swagger" if version == "2.0" else "openapi": version, "paths": paths, **more}


def json_body(schema):
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def one_tool(operation, site, method="get", path="/x", **more):
    """A client whose server has this one operation, as the tool `it`."""
    server = Server("api", "1")
    include_openapi(
        server, document({path: {method: operation}}, **more), "* /*", app=site, name="it"
    )
    return Client(server)
