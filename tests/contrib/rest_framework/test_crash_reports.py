"""Where a tool's crash is reported on a Django site."""

import json
import re
import secrets

import pytest
import sentry_sdk
from rest_framework.authentication import TokenAuthentication
from rest_framework.authtoken.models import Token

from mcp_wsgi import WSGIApp
from mcp_wsgi.contrib.rest_framework import authenticator, include_viewset
from mcp_wsgi.testing import Client
from tests.contrib.desk.api import TicketViewSet


class Kept(sentry_sdk.transport.Transport):
    events = []

    def capture_envelope(self, envelope):
        self.events += filter(None, [envelope.get_event()])


@pytest.mark.parametrize("tool", ["crash", "ticket_export"])
def test_a_crash_reaches_sentry_and_the_admins_without_the_token(
    server, route, ann, mailoutbox, tool
):
    server.tool(lambda kind="": {}[kind], name="crash")
    include_viewset(server, TicketViewSet, actions=["export"])
    records, token = [], Token.objects.create(user=ann, key=secrets.token_hex(20)).key
    server.audit(records.append)
    sentry_sdk.init("http://key@127.0.0.1/1", transport=Kept)
    try:
        site = route(WSGIApp(server, authenticator=authenticator(TokenAuthentication)))
        told = Client(site, token=token).call_tool(tool, kind="unknown").text
    finally:
        sentry_sdk.get_global_scope().set_client(None)
    incident = re.search(r"incident (\w+)", told)[1]
    [event], [mail] = [Kept.events.pop() for _ in list(Kept.events)], mailoutbox
    for report in json.dumps(event, default=str), mail.subject + mail.body:
        assert "KeyError" in report and token not in report
        assert tool != "crash" or (
            incident in report and "/mcp" in report
        )  # Django tells a view's.
    assert incident in mail.body
    assert (records[0].incident, records[0].address) == (incident, "127.0.0.1")
