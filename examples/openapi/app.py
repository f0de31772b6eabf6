from books import api, app, user_with

from mcp_wsgi import Identity, Server, WSGIApp
from mcp_wsgi.contrib.flask import mcp_blueprint
from mcp_wsgi.openapi import include_openapi


def find_caller(token: str) -> Identity | None:
    name = user_with(token)
    return None if name is None else Identity(name)


server = Server("books", "1.0.0")
include_openapi(server, api.spec.to_dict, "* /books*")
endpoint = WSGIApp(server, authenticator=find_caller)

app.register_blueprint(mcp_blueprint(endpoint, "/mcp"))
