"""`manage.py check` and `manage.py mcp`, on a site that has the app."""

import io
import json

import pytest
from django.core import checks
from django.core.management import CommandError, call_command

from mcp_wsgi import Identity, ProtectedResource, RateLimit, Server, WSGIApp
from mcp_wsgi.contrib.rest_framework import include_viewset
from mcp_wsgi.testing import Client, HTTPError
from tests.contrib.desk.api import QueueViewSet, TicketViewSet
from tests.support.messages import SECRET

OAUTH = ProtectedResource("https://desk.example/mcp", ["https://desk.example"])


def problems():
    return {m.id: m.msg for m in checks.run_checks() if m.id.startswith("mcp_wsgi")}


def test_system_checks_catch_the_usual_mistakes(server, route):
    route(WSGIApp(server, authenticator=Identity, oauth=OAUTH, rate_limit=RateLimit(9)))
    assert problems() == {}
    careless = Server("careless", "1")
    include_viewset(careless, QueueViewSet, actions={"destroy": {"confirm": True}})
    unrouted = Server("unrouted", "1", secret=SECRET, approval_url="https://desk.example/approve")
    route(WSGIApp(careless, rate_limit=RateLimit(9)), WSGIApp(unrouted, authenticator=Identity))
    assert sorted(problems()) == [f"mcp_wsgi.W00{number}" for number in (1, 4)]


def test_the_toolkits_well_known_route_is_found_to_shadow_ours(server, route, caplog):
    site = route(WSGIApp(server, authenticator=Identity, oauth=OAUTH), last=True)
    assert "django-oauth-toolkit answers /.well-known/" in problems()["mcp_wsgi.E001"]
    with pytest.raises(HTTPError):
        Client(site).list_tools()
    assert "Move mcp_urls(...) above" in caplog.text


def manage(*arguments):
    call_command("mcp", *arguments, stdout=(printed := io.StringIO()))
    return printed.getvalue()


def test_the_command_finds_the_server_and_acts_as_a_user(server, route, ann):
    with pytest.raises(CommandError, match="no mcp_urls"):
        manage("list")
    include_viewset(server, TicketViewSet, actions=["who"])
    route(WSGIApp(server), WSGIApp(Server("other", "1")))
    assert manage("list", "--server", "desk").startswith("ticket_who (read-only)")
    assert manage("check", "--server", "desk").endswith("\n1 tool, 0 problems.\n")
    assert json.loads(manage("call", "ticket_who", "--server=desk", "--user=ann"))[0] == "ann"
    with pytest.raises(SystemExit):
        manage("call", "ticket_who", "--server=desk")
    for arguments, told in (
        ([], "one of: desk, other"),
        (["--server=desk", "--user=x"], "no active"),
    ):
        with pytest.raises(CommandError, match=told):
            manage("list", *arguments)
