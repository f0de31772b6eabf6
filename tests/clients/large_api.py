"""A deferred API of a thousand operations, beside the example's own tools."""

import json

from mcp_wsgi.openapi import include_openapi

NUMBER = [{"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}]
NOUNS = ["invoice", *(f"part{number}" for number in range(499))]
PATHS = {
    f"/{noun}s/{{id}}": {
        "parameters": NUMBER,
        "get": {"operationId": f"get_{noun}", "summary": f"Get one {noun}"},
        "delete": {"operationId": f"void_{noun}", "summary": f"Void one {noun}"},
    }
    for noun in NOUNS
}


def site(environ, start_response):
    start_response("200 OK", [("Content-Type", "application/json")])
    state = "payable" if environ["REQUEST_METHOD"] == "GET" else "voided"
    return [json.dumps({"state": f"{state} at {environ['PATH_INFO']}"}).encode()]


def add_to(server):
    document = {"openapi": "3.1.0", "paths": PATHS}
    include_openapi(server, document, "GET /*", app=site, defer_loading=True)
    include_openapi(server, document, "DELETE /*", app=site, defer_loading=True, confirm=True)
