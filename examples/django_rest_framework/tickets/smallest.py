"""The least that exposes an API. The site itself serves `tools.py`, which does more."""

from mcp_wsgi import Server, WSGIApp
from mcp_wsgi.contrib.rest_framework import authenticator, include_api

server = Server("helpdesk", "1.0.0")
include_api(server, "GET /api/*")
endpoint = WSGIApp(server, authenticator=authenticator())
