import bottle
import falcon
import pytest
from pyramid.config import Configurator

from mcp_wsgi import ConfigurationError, Identity, WSGIApp, mount
from mcp_wsgi.testing import Client, HTTPError
from tests.support.web import send


def bottle_site():
    site = bottle.Bottle()
    site.route("/api/mcpx")(lambda: "theirs")
    return site


def falcon_site():
    site = falcon.App()
    site.add_sink(lambda request, response: setattr(response, "text", "theirs"), "/api/mcpx")
    return site


def pyramid_site():
    with Configurator() as config:
        config.add_route("theirs", "/api/mcpx")
        config.add_view(lambda request: "theirs", route_name="theirs", renderer="string")
        return config.make_wsgi_app()


@pytest.mark.parametrize("other", [bottle_site, falcon_site, pyramid_site])
def test_in_front_of_another_application(server, other):
    server.tool(lambda: "ours", name="whose")
    site = mount(WSGIApp(server), "/api/mcp", other())
    for path in "/api/mcp", "/api/mcp/":
        assert Client(site, path=path).call_tool("whose").text == "ours"
    assert send(site, "GET", path="/api/mcpx").body == b"theirs"
    with pytest.raises(HTTPError, match="HTTP 404"):
        Client(site).call_tool("whose")


def test_the_test_client_refuses_a_caller_that_would_be_ignored(server):
    with pytest.raises(ConfigurationError, match="token= with an application"):
        Client(WSGIApp(server), Identity("ann"))
    with pytest.raises(ConfigurationError, match="identity= with a Server"):
        Client(server, token="token")
