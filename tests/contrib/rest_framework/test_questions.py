"""`confirm=True`, as the person who is asked reads it."""

import pytest
from django.contrib.auth.models import User
from django.urls import include, path
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from mcp_wsgi.contrib.django import identity_for
from mcp_wsgi.contrib.rest_framework import include_api, include_viewset
from mcp_wsgi.testing import Client
from tests.contrib.desk.models import Ticket


class TicketSerializer(serializers.ModelSerializer):
    owner = serializers.PrimaryKeyRelatedField(label="Assigned to", queryset=User.objects.all())

    class Meta:
        model, fields = Ticket, ["id", "title", "priority", "owner", "watchers", "due"]


class Tickets(viewsets.ModelViewSet):
    queryset, serializer_class = Ticket.objects.all(), TicketSerializer

    @action(detail=True, methods=["post"], url_path="mark-as-spam")
    def spam(self, request, pk):
        return Response(request.data["reason"])


class UserSerializer(serializers.ModelSerializer):
    class Meta:
        model, fields = User, ["id", "username"]


class Users(viewsets.ReadOnlyModelViewSet):
    queryset, serializer_class = User.objects.all(), UserSerializer


@pytest.fixture
def ticket(urls, ann):
    router = SimpleRouter()
    router.register("tickets", Tickets)
    router.register("users", Users)
    urls(path("api/", include(router.urls)))
    return Ticket.objects.create(id=2, title="No coffee", priority=2, owner=ann, due="2027-01-02")


@pytest.fixture
def asked(server, ann):
    def asked(tool, /, **arguments):
        heard = []
        client = Client(server, identity_for(ann), answer=lambda q: heard.append(q["message"]))
        result = client.call_tool(tool, arguments)
        assert heard, result.text
        return heard[0]

    return asked


def test_each_kind_of_write_can_be_judged(server, ticket, asked):
    include_api(server, "* /api/tickets/*", confirm=True)
    bob = User.objects.create(username="bob").pk
    change = {"title": "No coffee", "priority": 1, "owner": bob, "watchers": [bob], "due": None}
    assert asked("ticket_partial_update", id=2, **change).splitlines() == [
        "Change ticket 2, “No coffee”?",
        "Priority: High → Low",
        "Assigned to: “ann” → “bob”",
        "Watchers: (nobody) → “bob”",
        "Due: “2027-01-02” → (none)",
    ]
    assert asked("ticket_destroy", id=2) == "Delete ticket 2, “No coffee”?"
    assert asked("ticket_spam", id=2, reason="Ads") == (
        "Allow “Mark as spam” on ticket 2, “No coffee”?\nReason: “Ads”"
    )
    assert asked("ticket_create", title="Tea", owner=bob) == (
        "Add a new ticket?\nTitle: “Tea”\nAssigned to: “bob”"
    )
    assert asked("ticket_update", id=2, title="Tea", owner=ticket.owner_id).splitlines() == [
        "Replace ticket 2, “No coffee”?",
        "Title: “No coffee” → “Tea”",
        "Priority: High → (left out, which may reset it)",
        "Due: “2027-01-02” → (left out, which may reset it)",
    ]


@pytest.mark.parametrize("keep_back", ["exclude", "scopes", "when"])
def test_a_question_shows_nothing_that_its_token_could_not_read(server, ticket, asked, keep_back):
    include_api(server, "PATCH /api/tickets/*", confirm=True)
    if keep_back == "exclude":
        include_api(server, "GET /api/*", exclude=["GET /api/tickets/{id}/", "GET /api/users/*"])
    else:
        rule = {"scopes": ["hr"]} if keep_back == "scopes" else {"when": lambda caller: False}
        include_viewset(server, Tickets, **rule)
        include_api(server, "GET /api/users/*", **rule)
    question = asked("ticket_partial_update", id=2, owner=ticket.owner_id, priority=1)
    assert question == f"Change ticket 2?\nAssigned to: {ticket.owner_id}\nPriority: Low"


def test_a_get_that_is_excluded_only_to_get_other_options_is_read(server, ticket, asked):
    include_api(server, "* /api/tickets/*", exclude=["GET /api/tickets/{id}/"], confirm=True)
    include_api(server, "GET /api/tickets/{id}/", hidden_fields=["title"])
    assert asked("ticket_destroy", id=2).startswith("Delete ticket 2?\nIt has: Priority 2; ")


@pytest.mark.parametrize("is_routed", [True, False])
def test_a_viewsets_deferred_tool_names_its_record(server, ticket, asked, urls, is_routed):
    if not is_routed:
        urls()
    include_viewset(server, Tickets, actions=["destroy"], confirm=True, defer_loading=True)
    question = asked("call_write_tool", name="ticket_destroy", arguments={"id": 2})
    assert question == "Delete ticket 2, “No coffee”?"


def test_a_slow_create_is_done_once_with_the_database_as_the_store(
    server, ticket, ann, monkeypatch
):
    monkeypatch.setattr("mcp_wsgi.features.repeats.notes.SLOW_SECONDS", 0)
    include_api(server, "POST /api/tickets/")
    client = Client(server, identity_for(ann))
    first, second = (client.call_tool("ticket_create", title="a", owner=ann.pk) for _ in range(2))
    assert second.is_error and first.text in second.text and Ticket.objects.count() == 2


def test_a_quick_create_leaves_no_note_in_the_database(server, ticket, ann):
    include_api(server, "POST /api/tickets/")
    for _ in range(3):
        Client(server, identity_for(ann)).call_tool("ticket_create", title="a", owner=ann.pk)
    assert Ticket.objects.count() == 4
