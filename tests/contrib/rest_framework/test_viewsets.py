"""A viewset's rules are all still in force when its actions are tools."""

import pytest
from django.contrib.auth.models import User
from django.core.cache import cache
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.permissions import AllowAny

from mcp_wsgi import ConfigurationError, File, Identity, ProtocolError, RateLimit, WSGIApp
from mcp_wsgi.cli.check import findings
from mcp_wsgi.contrib.django import has_perms, identity_for
from mcp_wsgi.contrib.rest_framework import include_viewset
from mcp_wsgi.testing import Client
from tests.contrib.desk import api
from tests.contrib.desk.models import Queue, Ticket

STANDARD = ["list", "retrieve", "create", "update", "partial_update", "destroy"]
EXTRA = ["rename", "invoice", "everything", "who", "export"]


@pytest.fixture
def desk(server, ann):
    cache.clear()
    include_viewset(server, api.TicketViewSet, actions=STANDARD + EXTRA)
    include_viewset(server, api.QueueViewSet, actions=STANDARD)
    return Client(server, identity_for(ann))


@pytest.fixture
def ticket(ann):
    return Ticket.objects.create(owner=ann, title="No coffee")


def inputs(client):
    found = {tool["name"]: tool["inputSchema"] for tool in client.list_tools()}
    for schema in found.values():
        del schema["properties"]["return_fields"]
        schema["properties"].pop("skip_rows", None)
    return found


def test_only_reading_is_exposed_unless_more_is_named(server):
    include_viewset(server, api.QueueViewSet)
    assert [(tool["name"], tool["description"]) for tool in Client(server).list_tools()] == [
        ("queue_list", "List queues. Where tickets wait."),
        ("queue_retrieve", "Get one queue. Where tickets wait."),
    ]


def test_annotations_follow_the_http_method(desk):
    hints = {t["name"].removeprefix("ticket_"): t["annotations"] for t in desk.list_tools()}
    flags = {
        name: [hints[name][f"{k}Hint"] for k in ("readOnly", "destructive", "idempotent")]
        for name in ("list", "create", "update", "everything_get", "everything_delete")
    }
    assert flags == {
        "list": [True, False, True],
        "create": [False, False, False],
        "update": [False, True, True],
        "everything_get": [True, False, True],
        "everything_delete": [False, True, True],
    }


def test_schemas_come_from_the_serializer(desk):
    schemas = inputs(desk)
    create, fields = schemas["ticket_create"], schemas["ticket_create"]["properties"]
    assert (list(fields), create["required"]) == (
        ["queue", "title", "priority", "due", "watchers"],
        ["title"],
    )
    assert fields["title"] == {"type": "string", "maxLength": 20, "description": "In one line."}
    assert fields["priority"].pop("default", 1) == 1  # Only REST framework 3.15.0 tells of it.
    assert fields["priority"] == {
        "type": "integer",
        "enum": [1, 2],
        "description": "1: Low; 2: High",
    }
    assert fields["queue"]["anyOf"] == [{"type": "integer"}, {"type": "null"}]
    assert fields["watchers"]["items"]["type"] == "integer"
    assert schemas["ticket_partial_update"]["required"] == ["id"]
    invoice = schemas["ticket_invoice"]["properties"]
    assert list(invoice) == ["id", "lines", "labels", "notes", "scan"]
    assert (invoice["lines"]["minItems"], invoice["lines"]["items"]["required"]) == (1, ["price"])
    assert [list(schemas[f"ticket_{n}"]["properties"]) for n in ("rename", "who", "export")] == [
        ["id", "title"],
        [],
        ["kind"],
    ]


def test_a_read_only_or_hidden_field_cannot_be_sent(desk):
    told = desk.call_tool("ticket_create", title="a", id=5, owner=1).text
    assert "id: unknown key" in told and "owner: unknown key" in told


def test_writing_goes_through_the_serializer(desk, ann):
    made = desk.call_tool("ticket_create", title="Tea", priority="2", watchers=[ann.pk]).structured
    assert made["url"] == f"https://desk.example/api/tickets/{made['id']}/"
    assert Ticket.objects.get(priority=2, watchers=ann).owner == ann
    assert (
        desk.call_tool("ticket_partial_update", id=made["id"], due="2027-01-04").structured["title"]
        == "Tea"
    )
    told = desk.call_tool("ticket_update", id=made["id"], title="spam", queue=99).text
    assert "- title: No spam." in told and '- queue: Invalid pk "99"' in told
    assert desk.call_tool("ticket_destroy", id=made["id"]).text == "Done."


def test_querysets_permissions_and_throttles_apply(server, desk, ticket):
    bob = Client(server, identity_for(User.objects.create_user("bob")))
    assert bob.call_tool("ticket_retrieve", id=ticket.pk).structured["title"] == "No coffee"
    for refused in (
        bob.call_tool("ticket_destroy", id=ticket.pk),
        desk.call_tool("ticket_everything_get"),
    ):
        assert refused.is_error and "do not have permission" in refused.text
    for nobody in None, Identity("machine"):
        assert "were not provided" in Client(server, nobody).call_tool("ticket_list").text
    calls = [desk.call_tool("ticket_invoice", id=1, lines=[{"price": "1.50"}]) for _ in range(2)]
    assert calls[0].text == "1.5" and "throttled" in calls[1].text
    Ticket.objects.update(is_public=False)
    assert "No Ticket matches" in desk.call_tool("ticket_retrieve", id=ticket.pk).text


def test_permissions_that_the_urlconf_adds_apply_too(server, ann):
    include_viewset(server, api.CursorViewSet, actions=["retrieve"])
    told = Client(server, identity_for(ann)).call_tool("queue_retrieve", slug="a").text
    assert "do not have permission" in told


def test_an_error_that_is_returned_names_the_field_and_leaves_what_rest_would(desk, ticket):
    told = desk.call_tool("ticket_rename", id=ticket.pk, title="Changed")
    assert told.is_error and "- title: Renamed, and then" in told.text
    assert Ticket.objects.get().title == "Changed"
    nested = desk.call_tool("ticket_invoice", id=1, lines=[{"price": 1}, {"price": "x"}])
    assert "- lines[1].price: A valid number is required." in nested.text


@pytest.mark.parametrize(
    ("arguments", "titles"),
    [
        ({"priority": 2}, "b"),
        ({"search": "c"}, "c"),
        ({"ordering": "-title"}, "cb"),
        ({"due_after": "2027-01-03"}, "c"),
        ({"mine": "1", "size": 5}, "abc"),
        ({"page": 2}, "c"),
        ({"id__in": [101, 103]}, "ac"),
    ],
)
def test_filters_search_ordering_and_paging(desk, ann, arguments, titles):
    for n, title in enumerate("abc", 1):
        more = {"priority": 1 + (n == 2), "due": f"2027-01-0{n}"}
        Ticket.objects.create(id=100 + n, owner=ann, title=title, **more)
    rows = desk.call_tool("ticket_list", arguments).structured["results"]
    assert "".join(row["title"] for row in rows) == titles


def test_what_the_api_would_silently_ignore_is_refused(desk):
    for arguments in {"ordering": "password"}, {"prority": 1}:
        assert desk.call_tool("ticket_list", arguments).is_error


@pytest.mark.parametrize("paginator", [api.Pages, api.Cursors])
def test_next_leads_through_the_sites_own_pages(server, db, paginator):
    Queue.objects.bulk_create(Queue(slug=f"q{number}") for number in range(5))
    include_viewset(server, type("Paged", (api.QueueViewSet,), {"pagination_class": paginator}))
    pages = [Client(server).call_tool("queue_list").structured]
    assert len(pages[0]["results"]) == 2 and "call queue_list" in pages[0]["more"]
    while "next" in pages[-1]:
        pages.append(Client(server).call_tool("queue_list", pages[-1]["next"]).structured)
    assert [row["slug"][1] for page in pages for row in page["results"]] == list("01234")


def test_a_viewset_with_no_route_gets_the_keys_that_it_reads(server, db):
    include_viewset(server, api.UnpagedViewSet)
    assert Client(server).call_tool("unpaged_list", shelf="a").structured[59] == "a59"


def test_a_lookup_that_is_also_a_field(desk, ticket):
    ticket.queue = Queue.objects.create(slug="old")
    ticket.save()
    assert desk.call_tool("queue_update", slug="old").structured == {"slug": "old"}
    assert desk.call_tool("queue_update", slug="old", new_slug="new").structured == {"slug": "new"}
    Queue.objects.create(slug="taken")
    assert "- new_slug: " in desk.call_tool("queue_update", slug="new", new_slug="taken").text
    assert "may have been kept" in desk.call_tool("queue_destroy", slug="new").text  # A 500.


def test_an_actions_own_serializer_does_not_describe_the_lookup(server):
    class Queues(viewsets.GenericViewSet):
        serializer_class, lookup_field = api.QueueSerializer, "slug"

        @action(detail=True, methods=["post"], serializer_class=api.TicketSerializer)
        def file(self, request, slug): ...

    include_viewset(server, Queues, actions=["file"])
    fields = server.describe_tools()[0]["inputSchema"]["properties"]
    assert fields["slug"]["description"] == "The slug of one queue." and "title" in fields


def test_a_filter_is_described_as_it_is_sent_here(desk):
    [listing] = [tool for tool in desk.list_tools() if tool["name"] == "ticket_list"]
    fields = listing["inputSchema"]["properties"]
    assert [fields[name]["description"] for name in ("id__gte", "id__in")] == [
        "ID is greater than or equal to.",
        "ID is in.",
    ]


def test_check_knows_that_permissions_guard_an_action(server):
    include_viewset(server, api.TicketViewSet, actions=["create"])
    include_viewset(
        server,
        type("Open", (api.QueueViewSet,), {"permission_classes": [AllowAny]}),
        actions=["create"],
    )
    assert [text[:26] for text in findings(server.describe_tools())] == [
        "queue_create: it may write"
    ]


def test_a_task_links_to_the_host_of_its_request(server, route, ann, ticket, settings):
    settings.ALLOWED_HOSTS = ["other.example", "testserver", "desk.example"]
    include_viewset(server, api.TicketViewSet, actions=["retrieve"], task=True)
    site = route(WSGIApp(server, authenticator=lambda token: identity_for(ann)))
    client = Client(site, token="token", tasks=True, headers={"Host": "desk.example:8001"})
    started = client.request(
        "tools/call", {"name": "ticket_retrieve", "arguments": {"id": ticket.pk}}
    )
    server.run_task(started["taskId"])
    done = client.request("tasks/get", {"taskId": started["taskId"]})
    assert done["result"]["structuredContent"]["url"].startswith("http://desk.example:8001/")


def test_responses_that_are_not_rest_frameworks(desk):
    def export(kind):
        return desk.call_tool("ticket_export", kind=kind)

    assert (export("csv").text, export("json").structured) == ("a,b", {"a": 1})
    assert export("pdf").files == [File("ticket_export.pdf", b"%PDF")]
    refused = {"huge": "more than", "moved": "redirect", "gone": "status 410", "A/": "Nothing was"}
    assert all(
        export(kind).is_error and told in export(kind).text for kind, told in refused.items()
    )


def test_each_action_takes_the_usual_options(server, ann, ticket):
    actions = {
        "list": {"description": "Ours.", "rate_limit": RateLimit(1)},
        "create": {"when": has_perms("desk.add_ticket")},
        "retrieve": {"scopes": ["elsewhere"]},
        "destroy": {"confirm": "Delete ticket {id}?"},
        "update": {"confirm": True},
        "who": {"task": True},
    }
    include_viewset(server, api.TicketViewSet, name="t", actions=actions)
    asked, answers = [], [False, False, True]
    options = {"answer": lambda q: asked.append(q["message"]) or answers.pop(0), "tasks": True}
    desk = Client(server, identity_for(ann), **options)
    assert list(inputs(desk)) == ["t_destroy", "t_list", "t_update", "t_who"]
    assert [desk.call_tool("t_list").is_error for _ in range(2)] == [False, True]
    with pytest.raises(ProtocolError, match="Unknown tool"):
        desk.call_tool("t_create", title="a")
    assert "declined" in desk.call_tool("t_update", id=0, title="a").text
    assert [desk.call_tool("t_destroy", id=ticket.pk).is_error for _ in range(2)] == [True, False]
    assert asked[:2] == ["Replace ticket 0?\nTitle: “a”", f"Delete ticket {ticket.pk}?"]
    assert desk.call_tool("t_who").structured[:3] == ["ann", "NoneType", "/api/tickets/who/"]


class NeedsAUser(serializers.Serializer):
    def get_fields(self):
        return self.context["request"].user.profile


@pytest.mark.parametrize(
    ("viewset", "actions", "told"),
    [
        (api.QueueViewSet, ["lsit"], 'did you mean "list"'),
        (api.QueueViewSet, "list", "a list of actions"),
        (api.QueueViewSet, {"destroy": {"confirm": "{id}?"}}, "'id', which is no argument"),
        (api.QueueViewSet, {"destroy": {"confirm": 1}}, "must be True, a message"),
        (api.QueueViewSet, {"list": {"scope": ["a"]}}, "no option 'scope'"),
        (api.QueueViewSet, {"create": {"serializer": NeedsAUser}}, "without a user"),
        (api.QueueViewSet, {"list": {"query": dict}}, "a serializer's class"),
        (api.CursorViewSet, ["list"], "no route to CursorViewSet.list.*include_api"),
        (type("Bare", (viewsets.ModelViewSet,), {}), ["create"], "a serializer="),
    ],
)
def test_a_mistake_is_told_to_the_author(server, viewset, actions, told):
    with pytest.raises(ConfigurationError, match=told):
        include_viewset(server, viewset, actions=actions)
        server.describe_tools()
