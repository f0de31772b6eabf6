"""A tool that takes a file and gives one, and a client that uses its links."""

import json

from mcp_wsgi import File
from mcp_wsgi.protocol import UPLOADS_KEY

from .messages import call
from .web import headers_for, send


def add_reverse(server):
    @server.tool
    def reverse(file: File) -> File:
        """Turn a file back to front."""
        return File(file.name, file.data[::-1])


def call_reverse(url, file, token=None, headers=None):
    message = call("reverse", {"file": file})
    sent = headers_for(message, token) | (headers or {})
    return send(url, "POST", json.dumps(message), sent).result


def check_both_links(url, public_url, token=None, headers=None):
    """The links must be under `public_url`. Requests go to `url`."""
    data = b"\xffab" * 2_000_000

    def visit(link, method, body=b""):
        assert link.startswith(f"{public_url}?file=")
        return send(url, method, body, headers, path=f"/mcp?{link.partition('?')[2]}")

    [wanted] = call_reverse(url, {"name": "a.bin"}, token, headers)["_meta"][UPLOADS_KEY]
    assert "form-action" in visit(wanted["link"], "GET").headers["Content-Security-Policy"]
    assert visit(wanted["link"], "PUT", data).status == 201
    blocks = call_reverse(url, {"upload": wanted["link"]}, token, headers)["content"]
    download = visit(blocks[-1]["uri"], "GET")
    assert download.body == data[::-1] and "a.bin" in download.headers["Content-Disposition"]
