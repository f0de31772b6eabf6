"""What an admin sees and does: tokens, grants, the call log, and deleting a user."""

import re
from datetime import timedelta

import pytest
from django.contrib.admin.models import DELETION, LogEntry
from django.contrib.auth.models import Group, Permission, User
from django.core import checks
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from oauth2_provider.models import AccessToken, RefreshToken

from mcp_wsgi import Context, ProtocolError
from mcp_wsgi.contrib import django_access
from mcp_wsgi.contrib.django_access import call_log
from mcp_wsgi.contrib.django_access.models import Call, OAuthGrant, PersonalToken
from mcp_wsgi.testing import Client
from tests.support.forms import last_form, link
from tests.support.signing_in import Assistant, browser_of, issue, tools_for

ADD_TOKEN = "/admin/mcp_access/personaltoken/add/"
GRANTS = "/admin/mcp_access/oauthgrant/"
CALLS = "/admin/mcp_access/call/"


def staff(*permissions):
    user = User.objects.create_user("clerk", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
    return browser_of(user)


def rows(page):
    return list(page.context["cl"].result_list)


@pytest.mark.parametrize("in_bulk", [False, True])
def test_a_user_goes_with_their_tokens_and_the_log_keeps_their_calls(
    assistant, endpoint, ann, in_bulk
):
    assistant.consent(browser_of(ann))  # It leaves a code.
    Client(endpoint, token=issue()).call_tool("look")
    assistant.refresh()
    clerk = staff("delete_user", "view_user")
    own_page = f"/admin/oauth2_provider/refreshtoken/{RefreshToken.objects.last().pk}/delete/"
    assert clerk.post(own_page, {"post": "yes"}).status_code == 403
    if in_bulk:
        chosen = {"action": "delete_selected", "_selected_action": ann.pk, "post": "yes"}
        clerk.post("/admin/auth/user/", chosen)
    else:
        clerk.post(f"/admin/auth/user/{ann.pk}/delete/", {"post": "yes"})
    assert not User.objects.filter(pk=ann.pk).exists() and not RefreshToken.objects.exists()
    assert Call.objects.get().caller == "ann"


def test_the_admins_form_makes_one_token(endpoint, admin_browser, ann):
    sent = last_form(admin_browser.get(ADD_TOKEN)).sent_by(user=ann.pk, name="Script")
    first, second = (re.search(r"mcp1_\w+", admin_browser.post(ADD_TOKEN, sent).text) for _ in "12")
    assert first[0] == second[0] and tools_for(first[0]) == {"look", "change", "who"}
    assert PersonalToken.objects.count() == LogEntry.objects.count() == 1
    PersonalToken.objects.all().delete()
    assert "sent before" in admin_browser.post(ADD_TOKEN, sent).text
    assert not PersonalToken.objects.exists()


@pytest.mark.parametrize(
    ("wrong", "text"),
    [
        ({"expires_0": "2020-01-01"}, "has passed"),
        ({"scopes": "profil"}, "did you mean"),
        ({"scopes": ""}, "at least one scope"),
        ({"scopes": 'a"b'}, "ASCII names"),
    ],
)
def test_the_admins_form_makes_no_dead_token(endpoint, admin_browser, ann, wrong, text):
    sent = last_form(admin_browser.get(ADD_TOKEN)).sent_by(user=ann.pk, name="Script", **wrong)
    assert text in admin_browser.post(ADD_TOKEN, sent).text and not PersonalToken.objects.exists()


def test_staff_cannot_make_a_token_for_somebody_above_them(endpoint, admin_browser):
    clerk = staff("add_personaltoken")
    form = last_form(clerk.get(ADD_TOKEN))
    away = User.objects.create_user("away", is_active=False)
    for user, text in (User.objects.get(username="root"), "do not have"), (away, "not active"):
        assert text in clerk.post(ADD_TOKEN, form.sent_by(user=user.pk, name="a")).text


def test_grants_are_an_ordinary_list_with_an_action_and_a_history(
    assistant, browser, admin_browser
):
    others = [Assistant().sign_in(browser, shown_name="Other " * 40) for _ in range(2)]
    found = admin_browser.get(GRANTS, {"q": "other"})
    assert len(rows(found)) == 2 and f">{('Other ' * 7)[:39]}…</a>" in found.text
    chosen = {"action": "revoke", "_selected_action": [each.pk for each in rows(found)]}
    staff("view_oauthgrant").post(GRANTS, chosen)
    assert tools_for(others[0].token)
    admin_browser.post(GRANTS, chosen)
    assert not any(tools_for(each.token) for each in others) and tools_for(assistant.token)
    [last] = rows(admin_browser.get(GRANTS))
    assert "read write" in admin_browser.get(f"{GRANTS}{last.pk}/change/").text
    admin_browser.post(f"{GRANTS}{last.pk}/delete/", {"post": "yes"})
    assert not tools_for(assistant.token)
    assert (
        LogEntry.objects.filter(action_flag=DELETION, object_repr__endswith="as ann").count() == 3
    )


def test_the_list_of_grants_has_those_of_the_last_release(assistant, admin_browser):
    OAuthGrant.objects.all().delete()
    [grant] = rows(admin_browser.get(GRANTS))
    assert grant.connected == AccessToken.objects.get(user=grant.user).created


def test_an_admin_chooses_a_day_a_client_and_a_user(assistant, endpoint, browser, admin_browser):
    twin = Assistant().sign_in(browser)
    Client(endpoint, token=assistant.token).call_tool("look")
    Call.objects.update(time=timezone.now() - timedelta(days=1))
    User.objects.filter(username="ann").update(username="anne")
    Client(endpoint, token=twin.token).call_tool("change")
    Client(endpoint, token=issue(user="root")).call_tool("who")
    page = admin_browser.get(CALLS)

    def names(address):
        return [each.name for each in rows(admin_browser.get(address))]

    assert names(CALLS + link(page, "Yesterday")) == ["look"]
    assert names(CALLS + link(page, "anne")) == ["change", "look"]
    assert names(link(admin_browser.get(GRANTS), "Its calls")) == ["change"]
    assert names(f"{CALLS}?outcome=ok&name=who&server=notes") == ["who"]
    assert "no valid token is not here" in page.text
    for wrong in "day=x", "user=x":
        assert admin_browser.get(f"{CALLS}?{wrong}").status_code == 302


def test_no_query_of_the_logs_page_reads_the_whole_log(endpoint, admin_browser):
    Call.objects.bulk_create(Call(server="notes", milliseconds=0) for _ in range(101))
    with CaptureQueriesContext(connection) as queries:
        admin_browser.get(CALLS, {"_facets": "True"})
    ours = [each["sql"] for each in queries if "mcp_access_call" in each["sql"]]
    assert ours and all("LIMIT" in each for each in ours)


def test_the_log_survives_a_rollback_and_holds_no_argument(transactional_db, server, endpoint, ann):
    @server.tool
    def fail(word: str, ctx: Context) -> None:
        Group.objects.create(name=word)
        raise KeyError

    server.resource("notes://of/{word}", name="note")(lambda word: "")
    server.resource("pay://of/{word}", name="pay", scopes=["payroll"])(lambda word: "")
    client = Client(endpoint, token=issue("--name", "Mine"))
    text = client.call_tool("fail", word="hidden").text
    client.read_resource("notes://of/hidden")
    for uri in "pay://of/hidden", "other://hidden", "hidden":
        with pytest.raises(ProtocolError):
            client.read_resource(uri)
    with pytest.raises(ProtocolError):
        client.call_tool("a\0" * 200)
    crash, *reads, unknown = Call.objects.order_by("pk")
    assert [each.name for each in reads] == ["notes://of/{word}", "pay://of/{word}", "other:", ""]
    assert (unknown.outcome, crash.outcome) == ("unknown", "crashed")
    assert (crash.caller, crash.client, crash.signed_in_with) == (
        "ann",
        "mcp_wsgi.testing",
        "Token: Mine",
    )
    assert crash.incident in text and "hidden" not in str(list(Call.objects.values()))
    assert not Group.objects.exists()


def test_old_lines_go_now_and_then_and_a_few_at_a_time(
    server, endpoint, ann, monkeypatch, skip_time
):
    monkeypatch.setattr(call_log, "_MOST_PRUNED_AT_ONCE", 2)
    django_access.record_calls(server, days=1)
    old = {"milliseconds": 0, "time": timezone.now() - timedelta(days=2), "name": "old"}
    Call.objects.bulk_create(Call(server=name, **old) for name in ["notes"] * 3 + ["other"])
    client, left = Client(endpoint, token=issue()), []
    for seconds in 0, 0, 10:
        skip_time(seconds)
        client.call_tool("look")
        left.append(Call.objects.filter(name="old").count())
    assert left == [2, 2, 1] and Call.objects.filter(name="look").count() == 3


def test_a_check_names_the_mode_that_sqlite_needs(endpoint, settings, monkeypatch):
    def warnings(**options):
        return [each.hint for each in checks.run_checks(**options) if each.id == "mcp_wsgi.W006"]

    database = settings.DATABASES["default"]
    is_sqlite = connection.vendor == "sqlite"
    assert not warnings() and len(warnings(include_deployment_checks=True)) == is_sqlite
    monkeypatch.setitem(database, "ATOMIC_REQUESTS", True)
    assert ("IMMEDIATE" in str(warnings())) == is_sqlite
    monkeypatch.setitem(database["OPTIONS"], "transaction_mode", "IMMEDIATE")
    assert not warnings(include_deployment_checks=True)
