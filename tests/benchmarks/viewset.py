"""A viewset's tools beside its REST endpoint, in the helpdesk example with all its middleware.

It runs in a process of its own, because the other parts have other Django settings.
"""

import json
import os
import sys
from contextlib import ExitStack

from anyio.from_thread import start_blocking_portal

from tests.support.manual import EXAMPLES
from tests.support.processes import python

from . import drivers, workloads

ACTIONS = {
    "list, a page of 20": ("GET", "/api/tickets/", "ticket_list", {}),
    "retrieve": ("GET", "/api/tickets/1/", "ticket_retrieve", {"id": 1}),
    "create": ("POST", "/api/tickets/", "ticket_create", {"title": "No coffee"}),
}


def against_rest():
    yield ["", "The REST endpoint", "Our tool", "fastmcp's tool"]
    for name, (rest, *tools) in json.loads(python("-m", __name__).stdout).items():
        yield [name, drivers.microseconds(rest), *(f"{each / rest:.2f}x" for each in tools)]


def helpdesk():
    """The application and a token. Its database is in memory, so that little else is timed."""
    sys.path.insert(0, str(EXAMPLES / "django_rest_framework"))
    os.environ.pop("PGDATABASE", None)
    from project import settings

    settings.DATABASES["default"]["NAME"] = "file:helpdesk?mode=memory&cache=shared"
    from project.wsgi import application

    # isort: split
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from rest_framework.authtoken.models import Token

    call_command("migrate", verbosity=0)
    ann = User.objects.create_user("ann")
    for _ in range(50):
        ann.ticket_set.create(title="No coffee")
    return application, Token.objects.create(user=ann).key


def is_right(result):
    return "No coffee" in str(result) and not result.get("isError")


def fastmcp_in_front(app, token, portal, stack):
    """It is spared the socket, and the second process, that it needs in front of a WSGI site."""
    import fastmcp
    import httpx
    from drf_spectacular.generators import SchemaGenerator
    from drf_spectacular.openapi import AutoSchema
    from tickets.api import TicketViewSet

    TicketViewSet.schema = AutoSchema()
    document = json.loads(json.dumps(SchemaGenerator().get_schema(public=True), default=str))
    headers, site = {"Authorization": f"Token {token}"}, httpx.WSGITransport(app)

    def answer(request):
        response = site.handle_request(request)
        return httpx.Response(
            response.status_code, headers=response.headers, content=response.read()
        )

    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
    client = httpx.AsyncClient(
        transport=httpx.MockTransport(answer), base_url="http://localhost", headers=headers
    )
    server = fastmcp.FastMCP.from_openapi(document, client)
    return drivers.asgi(server.http_app(stateless_http=True, json_response=True), portal, stack)


def seconds(app, token, peer, method, path, tool, arguments):
    send = drivers.wsgi(app, path, method)
    body = json.dumps(arguments).encode() if method == "POST" else b""
    headers = {"Authorization": f"Token {token}", "Accept": "application/json"}
    rest = lambda *given: b'{"result":%b}' % send(*given), workloads.Work(headers, body, is_right)
    call = workloads.request("tools/call", {"name": tool, "arguments": arguments}, is_right)
    call.headers["Authorization"] = f"Bearer {token}"
    named = {"name": tool.replace("ticket_", "api_tickets_"), "arguments": arguments}
    entries = {"REST": rest, "ours": (drivers.wsgi(app), call)}
    entries["fastmcp"] = peer, workloads.request("tools/call", named, is_right)
    return list(drivers.race(entries, 100, turn_seconds=0.1).values())


if __name__ == "__main__":
    site = helpdesk()
    with start_blocking_portal() as portal, ExitStack() as stack:
        peer = fastmcp_in_front(*site, portal, stack)
        print(json.dumps({name: seconds(*site, peer, *job) for name, job in ACTIONS.items()}))
