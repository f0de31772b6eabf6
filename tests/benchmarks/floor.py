"""The floor: a WSGI function that decodes, calls and encodes with `json`, and checks nothing."""

import json

from mcp_wsgi.testing import Client

from . import ours
from .workloads import Line, add, order, rows

HANDLERS = {
    "add": add,
    "order": lambda customer, lines: order(customer, [Line(**line) for line in lines]),
    "rows": rows,
}
LISTING = json.dumps({"tools": Client(ours.app).list_tools()}, separators=(",", ":"))


def app(environ, start_response):
    message = json.loads(environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"])))
    if message["method"] == "tools/list":
        text = f'{{"jsonrpc":"2.0","id":{message["id"]},"result":{LISTING}}}'
    else:
        params = message["params"]
        value = HANDLERS[params["name"]](**params["arguments"])
        result = {
            "content": [{"type": "text", "text": json.dumps(value)}],
            "structuredContent": value,
        }
        text = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result})
    body = text.encode()
    start_response(
        "200 OK", [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
    )
    return [body]
