from django.conf import settings

from mcp_wsgi import Server, WSGIApp
from mcp_wsgi.contrib.django import DatabaseCounters, DatabaseTaskStore
from mcp_wsgi.contrib.rest_framework import authenticator, include_api, include_viewset

from .api import TicketViewSet

server = Server(
    "helpdesk",
    "1.0.0",
    secret=settings.SECRET_KEY,
    approval_url=f"{settings.SITE_URL}/approve",
    counters=DatabaseCounters(),
    store=DatabaseTaskStore(),
)
include_api(server, "GET /api/*", "POST /api/tickets/*")
include_viewset(server, TicketViewSet, actions={"destroy": {"confirm": "Delete ticket {id}?"}})
endpoint = WSGIApp(server, authenticator=authenticator())
