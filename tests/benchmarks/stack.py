"""What a site really pays: an API's tool with a token and the call log, beside the REST request."""

import datetime
import json
import sys
import tempfile

from tests.support.postgres import PORT_VARIABLE, postgres_server
from tests.support.processes import python

from . import drivers, workloads

ROUNDS, TURN_SECONDS = 100, 0.05
LINES, GRANTS = 1_000_000, 20_000


def rows_from(module, *arguments):
    with postgres_server() as port:
        return json.loads(python("-m", module, *arguments, env={PORT_VARIABLE: port}).stdout)


def against_rest():
    return rows_from(__name__, "reads")


def repeats():
    return rows_from(__name__, "creates")


def is_right(result):
    return "No coffee" in str(result) and not result.get("isError")


def call(token, tool, **arguments):
    work = workloads.request("tools/call", {"name": tool, "arguments": arguments}, is_right)
    work.headers["Authorization"] = f"Bearer {token}"
    return work


def as_a_result(send):
    """Wraps a page's text as the race expects a reply."""
    return lambda *given: json.dumps({"result": {"text": send(*given).decode()}})


def start():
    """Returns the site's module, and a user who has a ticket."""
    from . import whole_site

    # isort: split
    from django.contrib.auth.models import User
    from django.urls import include, path
    from rest_framework.routers import SimpleRouter
    from tickets.api import TicketViewSet

    whole_site.migrate()
    router = SimpleRouter()
    router.register("tickets", TicketViewSet, basename="ticket")
    whole_site.urlpatterns.append(path("api/", include(router.urls)))
    ann = User.objects.create_user("ann")
    ann.ticket_set.create(title="No coffee")
    return whole_site, ann


def by_hand_in_mcpz(ann):
    import msgspec
    from django_mcpz.bearer_tokens.auth import token_auth
    from django_mcpz.bearer_tokens.models import Token
    from django_mcpz.server import MCPServer
    from tickets.api import TicketSerializer

    class Which(msgspec.Struct):
        id: int

    peer = MCPServer(name="peer", version="1", auth=token_auth)

    @peer.tool(description="Get a ticket.")
    def ticket_retrieve(request, params: Which):
        return dict(TicketSerializer(request.user.ticket_set.get(id=params.id)).data)

    return peer, Token.create(name="benchmark", user=ann)[1]


def oauth_tokens(site, ann, count, start=0):
    """Each is of another client, and so another grant. Returns the last one's text."""
    from django.utils import timezone
    from oauth2_provider.models import AccessToken, Application

    from mcp_wsgi.contrib.django_access import grants

    numbers = range(start, start + count)
    clients = Application.objects.bulk_create(
        Application(
            name="An assistant", client_id=str(n), client_secret="", hash_client_secret=False
        )
        for n in numbers
    )
    usual = {"user": ann, "scope": "read write", "resource": [f"{site.ADDRESS}/mcp"]}
    usual["expires"] = timezone.now() + datetime.timedelta(days=1)
    AccessToken.objects.bulk_create(
        AccessToken(token=f"token{each.client_id}", application=each, **usual) for each in clients
    )
    grants.add_missing_rows()
    return f"token{numbers[-1]}"


def fill_the_log():
    from django.db import connection

    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO mcp_access_call (time, server, caller, client, signed_in_with, method, "
            "name, outcome, milliseconds, address, incident, arguments, user_key, credential) "
            "SELECT now() - n * interval '5 seconds', 'helpdesk', 'ann', '', '', 'tools/call', "
            "'ticket_retrieve', 'ok', 3, '', '', '', n %% 500, n %% 20000 "
            "FROM generate_series(1, %s) n",
            [LINES],
        )
        cursor.execute("ANALYZE")


def contenders():
    site, ann = start()

    from django.urls import path
    from rest_framework.authtoken.models import Token

    from mcp_wsgi import Server
    from mcp_wsgi.contrib.django_access import assistant_urls
    from mcp_wsgi.contrib.rest_framework import include_api

    server = Server("helpdesk", "1")
    include_api(server, "GET /api/*")
    peer, peers_token = by_hand_in_mcpz(ann)
    site.urlpatterns += [*assistant_urls(server, site.ADDRESS), path("peer", peer)]
    app = site.application()
    headers = {"Authorization": f"Token {Token.objects.create(user=ann).key}"}
    rest = workloads.Work(headers | {"Accept": "application/json"}, b"", is_right)
    tokens = {"a personal token": site.personal_token(ann), "OAuth": oauth_tokens(site, ann, 1)}
    entries = {
        "The REST endpoint": (as_a_result(drivers.wsgi(app, "/api/tickets/1/", "GET")), rest)
    }
    for name, token in tokens.items():
        entries[f"Our tool, with {name}"] = drivers.wsgi(app), call(token, "ticket_retrieve", id=1)
    by_hand = drivers.wsgi(app, "/peer"), call(peers_token, "ticket_retrieve", id=1)
    return site, ann, entries | {"A django-mcpz tool, written by hand": by_hand}


def reads():
    site, ann, entries = contenders()
    small = drivers.race(entries, ROUNDS, TURN_SECONDS)
    fill_the_log()
    oauth_tokens(site, ann, GRANTS, start=1)
    large = drivers.race(entries, ROUNDS, TURN_SECONDS)
    yield ["", "Queries", "CPU", f"With {LINES:,} log lines and {GRANTS:,} grants"]
    for name, entry in entries.items():
        times = [drivers.against_the_first(each, name) for each in (small, large)]
        yield [name, str(site.queries_of(*entry)), *times]


def creates():
    site, ann = start()

    from mcp_wsgi import Server
    from mcp_wsgi.contrib.django import DatabaseTaskStore
    from mcp_wsgi.contrib.django_access import assistant_urls
    from mcp_wsgi.contrib.rest_framework import include_api
    from mcp_wsgi.tasks import SQLiteTaskStore

    folder = tempfile.TemporaryDirectory()
    stores = {"The SQLite file": SQLiteTaskStore(f"{folder.name}/store")}
    stores["The database"] = DatabaseTaskStore()
    yield ["The store", "With deduplicate=False", "By default"]
    for number, (name, store) in enumerate(stores.items()):
        store.put("earlier", "So that the file exists.", None, 600)
        entries = {}
        for is_on in False, True:
            server, where = Server("helpdesk", "1", store=store), f"mcp{number}{is_on}"
            include_api(server, "POST /api/tickets/", deduplicate=is_on)
            site.urlpatterns[:0] = assistant_urls(server, site.ADDRESS, path=where)[:1]
            work = call(site.personal_token(ann), "ticket_create", title="No coffee")
            entries[is_on] = drivers.wsgi(site.application(), f"/{where}"), work
        times = drivers.race(entries, ROUNDS, TURN_SECONDS)
        yield [name, *(drivers.against_the_first(times, each) for each in entries)]


if __name__ == "__main__":
    print(json.dumps(list({"reads": reads, "creates": creates}[sys.argv[1]]())))
