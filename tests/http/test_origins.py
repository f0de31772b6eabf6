import pytest

from mcp_wsgi import Identity, WSGIApp
from tests.support.messages import request
from tests.support.web import post, send

PAGE = "https://app.example"
DISCOVER = request("server/discover")


@pytest.fixture
def site(host, server):
    origins = ["HTTPS://App.example:443/", "http://localhost:*"]
    return host(WSGIApp(server, origins=origins, authenticator={"ok": Identity("ann")}.get))


def test_no_page_may_call_by_default_not_even_our_own(host, server):
    headers = {"Origin": "http://shop.example", "Host": "shop.example"}
    assert post(host(WSGIApp(server)), DISCOVER, headers).status == 403


@pytest.mark.parametrize(
    "origin",
    [
        "null",
        "",
        "http://app.example",
        f"{PAGE}:8443",
        f"{PAGE}.evil.example",
        "http://localhost.example",
    ],
)
def test_an_unlisted_origin(site, origin):
    for reply in (
        post(site, DISCOVER, {"Origin": origin}, token="ok"),
        send(site, "OPTIONS", headers={"Origin": origin}),
    ):
        assert reply.status == 403 and "Access-Control-Allow-Origin" not in reply.headers


@pytest.mark.parametrize("origin", [PAGE, "http://localhost:6274", "http://localhost"])
@pytest.mark.parametrize(("token", "status"), [("ok", 200), (None, 401)])
def test_a_listed_origin_can_read_results_and_errors(site, origin, token, status):
    reply = post(site, DISCOVER, {"Origin": origin}, token=token)
    assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (status, origin)
    assert "WWW-Authenticate" in reply.headers["Access-Control-Expose-Headers"]
    assert "Origin" in reply.headers["Vary"]
    assert "Access-Control-Allow-Credentials" not in reply.headers


def test_a_preflight_needs_no_token(site):
    asked = "authorization, Mcp-Param-Region, cookie, mcp-param-a b"
    reply = send(site, "OPTIONS", headers={"Origin": PAGE, "Access-Control-Request-Headers": asked})
    allowed = set(reply.headers["Access-Control-Allow-Headers"].lower().split(", "))
    assert (reply.status, reply.headers["Access-Control-Allow-Methods"]) == (204, "POST")
    assert allowed >= {
        "authorization",
        "mcp-method",
        "mcp-name",
        "mcp-protocol-version",
        "mcp-param-region",
    }
    assert allowed.isdisjoint(["cookie", "mcp-param-a b"])
