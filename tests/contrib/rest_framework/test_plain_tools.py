"""Django's own types and errors in a tool that is written by hand."""

from datetime import date

import pytest
from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest
from rest_framework import exceptions

from mcp_wsgi import ConfigurationError, Context, Server
from mcp_wsgi.contrib.django import identity_for
from mcp_wsgi.testing import Client
from tests.contrib.desk.api import TicketSerializer
from tests.contrib.desk.models import Ticket


class TicketForm(forms.ModelForm):
    class Meta:
        model, fields = Ticket, ["title", "priority", "is_public", "due", "queue", "watchers"]


class Contact(forms.Form):
    email = forms.EmailField(help_text="Where we answer.")
    extra = forms.JSONField(required=False)
    topic = forms.ChoiceField(choices=lambda: [("a", "A")], required=False)
    scan = forms.FileField(required=False)

    def clean(self):
        if self.cleaned_data.get("extra") == "both":
            raise forms.ValidationError("Not like that.")


def test_a_model_form_arrives_validated_and_keeps_the_models_defaults(server, ann):
    @server.tool
    def add(ticket: TicketForm, ctx: Context[HttpRequest]) -> None:
        ticket.instance.owner = ctx.identity.user
        ticket.save()

    client = Client(server, identity_for(ann))
    schema = client.list_tools()[0]["inputSchema"]["properties"]["ticket"]
    assert (schema["required"], schema["properties"]["priority"]["enum"]) == (["title"], [1, 2])
    assert (
        "- ticket.queue: Select a valid"
        in client.call_tool("add", ticket={"title": "a", "queue": 9}).text
    )
    client.call_tool("add", ticket={"title": "a", "due": "2027-01-04", "watchers": [ann.pk]})
    assert Ticket.objects.values_list("priority", "is_public", "due", "watchers").get() == (
        1,
        True,
        date(2027, 1, 4),
        ann.pk,
    )


def test_a_plain_form(server, db):
    @server.tool
    def write(contacts: list[Contact]) -> list:
        return [each.cleaned_data["extra"] for each in contacts]

    def told(**fields):
        return Client(server).call_tool("write", contacts=[{"email": "a@b.example"} | fields]).text

    assert told(extra="text") == '["text"]' and "contacts[0]: Not like that." in told(extra="both")
    assert "contacts[0].email: Enter a valid" in told(email="x") and "unknown key" in told(
        scanned=""
    )


def test_a_serializer_arrives_validated_and_knows_the_caller(server, ann):
    @server.tool
    def add(ticket: TicketSerializer) -> str:
        return ticket.save().owner.username

    client = Client(server, identity_for(ann))
    assert client.call_tool("add", ticket={"title": "Tea"}).text == "ann"
    assert "- ticket.title: No spam." in client.call_tool("add", ticket={"title": "spam"}).text


class NeedsTwoWidgets(forms.Form):
    when = forms.SplitDateTimeField()


class NeedsAShop(forms.Form):
    def __init__(self, shop):
        pass


@pytest.mark.parametrize(
    ("form", "told"),
    [(NeedsTwoWidgets, "cannot carry"), (NeedsAShop, "no arguments"), (Contact, "install")],
)
def test_a_form_that_cannot_work_is_refused(server, form, told):
    def tool(given: form) -> None: ...

    with pytest.raises(ConfigurationError, match=told):
        (Server("bare", "1") if form is Contact else server).tool(tool)


@pytest.mark.parametrize(
    ("error", "told"),
    [
        (exceptions.ValidationError({"title": ["Too long."]}), "- title: Too long."),
        (exceptions.NotFound("No such ticket."), "No such ticket."),
        (exceptions.Throttled(5), "available in 5 seconds"),
        (exceptions.APIException("A secret."), "incident"),
        (None, "no such page"),
    ],
)
def test_expected_errors_are_no_incidents(server, db, error, told):
    @server.tool
    def fail() -> None:
        raise error or Paginator([1], 1).page(2)

    assert told in Client(server).call_tool("fail").text
