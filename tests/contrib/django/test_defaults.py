"""Under Django, the defaults neither lose the caller nor keep a failed call's writes."""

import logging

import pytest
from django import forms
from django.conf import settings
from django.conf.urls.i18n import i18n_patterns
from django.db import connections, transaction
from django.http import HttpResponse
from django.test import modify_settings
from django.urls import re_path
from django.utils import timezone, translation
from django.utils.log import AdminEmailHandler

from mcp_wsgi import ToolError, WSGIApp
from mcp_wsgi.contrib.django import identity_for, install
from mcp_wsgi.testing import Client
from tests.support.frameworks import in_django, set_up_django
from tests.support.messages import request
from tests.support.web import post

set_up_django()

from django.contrib.auth.models import Group, User  # noqa: E402

pytestmark = pytest.mark.usefixtures("empty_database")
LOCALE = "django.middleware.locale.LocaleMiddleware"


class Waiver(forms.Form):
    fee = forms.IntegerField()

    def clean(self):
        if self.cleaned_data["fee"] == 0 and self.user and not self.user.is_staff:
            raise forms.ValidationError("Only a manager may waive this.")


class ByName(Waiver):
    def __init__(self, *args, user=None, **kwargs):
        self.user = user
        super().__init__(*args, **kwargs)


class FromKwargs(Waiver):
    def __init__(self, *args, **kwargs):
        self.user = getattr(kwargs.pop("request", None), "user", None)
        super().__init__(*args, **kwargs)


@pytest.mark.parametrize("as_task", [False, True])
@pytest.mark.parametrize("kind", [ByName, FromKwargs])
def test_a_form_gets_the_caller(server, kind, as_task):
    install(server)

    @server.tool(task=True)
    def waive(form: kind) -> str:
        return "waived"

    def told(**user):
        caller = identity_for(User.objects.create(**user))
        return Client(server, caller, tasks=as_task).call_tool("waive", form={"fee": 0}).text

    assert (
        "Only a manager" in told(username="ann") and told(username="bo", is_staff=True) == "waived"
    )


class Meeting(forms.Form):
    at = forms.DateTimeField(required=False)
    daily = forms.TimeField(required=False)


def in_tokyo(get_response):
    return timezone.override("Asia/Tokyo")(get_response)


@pytest.mark.parametrize("as_task", [False, True])
def test_a_task_has_its_requests_time_zone_and_language(server, as_task):
    install(server)

    @server.tool(task=True)
    def meet(form: Meeting) -> list[str]:
        return [*map(str, form.cleaned_data.values()), translation.get_language()]

    with (
        modify_settings(MIDDLEWARE={"append": [LOCALE, f"{__name__}.in_tokyo"]}),
        translation.override(None),
    ):
        client = Client(
            in_django(WSGIApp(server)), tasks=as_task, headers={"Accept-Language": "ja"}
        )
        told = client.call_tool("meet", form={"at": "2027-01-01T09:00:00", "daily": "10:00:00Z"})
    assert told.structured == ["2027-01-01 09:00:00+09:00", "10:00:00", "ja"]


def test_a_404_is_not_redirected_to_a_language(server):
    with modify_settings(MIDDLEWARE={"append": LOCALE}), translation.override(None):
        site = in_django(WSGIApp(server))
        settings.ROOT_URLCONF.urlpatterns += i18n_patterns(re_path("", lambda _: HttpResponse()))
        assert post(site, request("no/such")).status == 404


def test_a_write_without_install_is_refused_with_the_line_to_add(server, client, caplog):
    @server.tool
    def write() -> None:
        Group.objects.create(name="left behind")
        raise ToolError("No.")

    server.tool(lambda: Group.objects.count(), name="count")
    assert client.call_tool("write").is_error and "install(server)" in caplog.text
    assert client.call_tool("count").text == "0"


def test_every_on_commit_callback_runs(server, client, caplog):
    install(server)
    ran = []

    @server.tool
    def write() -> str:
        transaction.on_commit(lambda: 1 / 0)
        transaction.on_commit(lambda: ran.append("second"))
        return "written"

    assert client.call_tool("write").text == "written"
    assert ran == ["second"] and "ZeroDivisionError" in caplog.text


def test_a_database_that_a_call_does_not_use_cannot_fail_it(server, client, monkeypatch):
    install(server)
    server.tool(lambda: Group.objects.create(name="new").name, name="write")
    connections["other"].close()
    monkeypatch.setattr(connections["other"], "connect", lambda: 1 / 0)
    assert client.call_tool("write").text == "new"


def test_a_failure_to_report_a_crash_is_only_logged(server, monkeypatch, caplog):
    class MailIsDown(AdminEmailHandler):
        def emit(self, record):
            raise ConnectionRefusedError

    outcomes = []
    server.tool(lambda: 1 / 0, name="crash")
    server.audit(lambda record: outcomes.append(record.outcome))
    monkeypatch.setattr(logging.getLogger("django"), "handlers", [MailIsDown()])
    assert "ncident" in Client(in_django(WSGIApp(server))).call_tool("crash").text
    assert outcomes == ["crashed"]
    assert "the reporting of a crash raised ConnectionRefusedError" in caplog.text
