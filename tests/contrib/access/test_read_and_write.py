"""A token does only what its user has ticked."""

import io
import re

import pytest
from django.contrib.auth.models import Permission
from django.core import checks
from django.core.management import call_command
from django.urls import path
from oauth2_provider.contrib.rest_framework import IsAuthenticatedOrTokenHasScope
from oauth2_provider.models import AccessToken, Grant
from rest_framework.response import Response
from rest_framework.views import APIView

from mcp_wsgi import BearerTokens, Identity, Server
from mcp_wsgi.contrib.django_access import assistant_urls
from mcp_wsgi.contrib.django_access.models import PersonalToken
from mcp_wsgi.contrib.oauth_toolkit import provider_settings
from mcp_wsgi.contrib.rest_framework import include_api
from mcp_wsgi.testing import Client
from tests.support.forms import last_form
from tests.support.signing_in import SITE, Assistant, issue, told, tools_for


def token_from_the_page(browser, **changes):
    sent = last_form(browser.get("/connect/")).sent_by("Make a token", name="Mine", **changes)
    return re.search(r"mcp1_\w+", browser.post("/connect/", sent).text)[0]


@pytest.mark.parametrize(
    ("ticked", "tools"),
    [
        (["profile"], {"who"}),
        (["read"], {"look"}),
        (["write"], {"look", "change"}),
        (["read", "profile"], {"look", "who"}),
    ],
)
def test_both_kinds_of_token_reach_what_was_ticked(endpoint, browser, ticked, tools):
    assert tools_for(Assistant().sign_in(browser, ticked=ticked).token) == tools
    assert tools_for(token_from_the_page(browser, scopes=ticked)) == tools


def test_the_wildcard_opens_the_tools_with_no_scopes_and_adds_none(endpoint, browser):
    assert tools_for(token_from_the_page(browser, scopes=["*"])) == {"look", "change"}


def test_what_was_asked_for_is_ticked_and_a_standard_scope_can_be_added(endpoint, browser):
    form = last_form(Assistant(scope="read").page(browser))
    assert (form.boxes, form.sent_by()["ticked"]) == (["read", "write"], ["read"])
    assert Assistant(scope="read").sign_in(browser, ticked=["write"]).tokens["scope"] == "write"


def test_with_no_box_ticked_nothing_is_given(endpoint, browser):
    page = Assistant().consent(browser, ticked=[])
    assert "Nothing has been allowed" in page.text and not Grant.objects.exists()
    again = last_form(page).sent_by("Allow", ticked=["read"])
    assert "code" in told(browser.post("/oauth/authorize/", again))
    assert "Tick what" in browser.post("/connect/", {"name": "a", "days": 7}).text
    assert not PersonalToken.objects.exists()


def test_a_standard_scope_that_no_tool_needs_is_not_offered(urls, browser):
    reader = Server("reader", "1")
    reader.tool(lambda: 1, name="look", read_only=True)
    urls(*assistant_urls(reader, SITE))
    assert Assistant(scope="read write").sign_in(browser).tokens["scope"] == "read"
    assert last_form(browser.get("/connect/")).boxes == ["read", "profile", "*"]


@pytest.mark.parametrize("kept_back", ["payroll", "write"])
def test_a_scope_that_the_site_has_not_listed_is_never_offered(server, serve, browser, kept_back):
    server.tool(lambda: 1, name="pay", scopes=[kept_back])
    serve()
    assistant = Assistant(scope=f"read {kept_back}")
    assert kept_back not in last_form(assistant.page(browser)).boxes
    assert assistant.sign_in(browser, ticked=["read", kept_back]).tokens["scope"] == "read"
    assert assistant.sign_in(browser, allow="true", scope=kept_back).tokens["scope"] != kept_back
    assert "pay" not in tools_for(assistant.token)
    assert "pay" not in tools_for(Assistant().sign_in(browser).token)
    page = browser.post("/connect/", {"name": "a", "days": 7, "scopes": [kept_back]})
    assert "valid choice" in page.text
    warned = "which users are not offered" in str(checks.run_checks())
    assert warned == (kept_back == "write")


def test_a_scope_that_implies_one_that_is_kept_back_is_not_offered_either(urls, browser):
    server = Server("a", "1", implied_scopes={"write": ["payroll"]})
    server.tool(lambda: 1, name="pay", scopes=["payroll"])
    server.tool(lambda: 1, name="change")
    urls(*assistant_urls(server, SITE))
    assert "write" not in last_form(Assistant().page(browser)).boxes


def test_the_sites_own_write_is_offered_in_its_own_words(server, serve, browser, settings):
    settings.OAUTH2_PROVIDER = provider_settings({"write": "Edit notes"})
    server.tool(lambda: 1, name="edit", scopes=["write"])
    serve()
    assert "Edit notes" in Assistant().page(browser).text
    assert tools_for(Assistant().sign_in(browser).token) == {"look", "change", "edit"}


def test_a_user_cannot_consent_to_a_permission_that_they_lack(serve, browser, ann, settings):
    settings.OAUTH2_PROVIDER = provider_settings({"auth.view_user": "", "auth.add_user": ""})
    ann.user_permissions.add(Permission.objects.get(codename="view_user"))
    caller = serve().authenticator.authenticate(Assistant().sign_in(browser).token, {})
    assert caller.scopes == {"read", "write", "auth.view_user"}


def test_a_sites_own_consent_page_gives_what_was_asked(endpoint, browser, own_template):
    own_template(
        "mcp_wsgi/consent.html",
        "<form>{% for name, words in scopes %}{{ words }}{% endfor %}"
        "{% for field in hidden_fields %}{{ field }}{% endfor %}"
        '<button name="allow" value="true">Allow</button></form>',
    )
    assert Assistant(scope="read profile").sign_in(browser).tokens["scope"] == "read profile"


@pytest.mark.parametrize(
    ("boxes", "tools"),
    [("", {"look", "change"}), ('<input name="scopes" value="read">', {"look"})],
)
def test_a_sites_own_token_page_gets_its_token(endpoint, browser, own_template, boxes, tools):
    own_template("mcp_wsgi/connect.html", f"{{{{ token }}}}<form>{boxes}</form>")
    assert tools_for(token_from_the_page(browser, days=7)) == tools


def test_a_personal_token_of_the_last_release_means_what_its_form_said(endpoint, ann):
    token = issue("--scope", "profile")
    PersonalToken.objects.update(format=1, password_mark="")
    assert tools_for(token) == {"look", "change", "who"}


def test_a_grant_with_neither_scope_is_bound_only_where_one_is_offered(assistant, settings):
    AccessToken.objects.filter(user__isnull=False).update(scope="profile")
    assert tools_for(assistant.token) == {"who"}
    settings.OAUTH2_PROVIDER = settings.OAUTH2_PROVIDER | {"SCOPES": {"profile": ""}}
    assert tools_for(assistant.token) == {"look", "change", "who"}


def test_where_tokens_are_not_bound_the_consent_page_says_so(endpoint, browser, settings):
    assert "every assistant" not in Assistant().page(browser).text
    settings.OAUTH2_PROVIDER = settings.OAUTH2_PROVIDER | {"SCOPES": {"profile": ""}}
    assert "every assistant" in Assistant().page(browser).text


def test_another_authenticators_caller_is_not_bound(serve, ann):
    serve(authenticator=BearerTokens({"x" * 32: Identity("robot")}))
    assert tools_for("x" * 32) == {"look", "change"}


def test_the_commands_user_with_a_scope_stands_for_such_a_token(endpoint, ann):
    call_command(
        "mcp", "list", "--user", "ann", "--scope", "read", stdout=(listed := io.StringIO())
    )
    assert "look" in listed.getvalue() and "change" not in listed.getvalue()


class Tickets(APIView):
    """Tickets."""

    permission_classes = [IsAuthenticatedOrTokenHasScope]
    required_scopes = ["profile"]

    def delete(self, request):
        return Response("deleted")


@pytest.mark.parametrize(("scope", "may"), [("write", False), ("write,profile", True), ("*", True)])
def test_a_views_own_scopes_apply_to_a_personal_token(server, serve, ann, scope, may):
    include_api(server, "DELETE /tickets/", name="delete")
    endpoint = serve(path("tickets/", Tickets.as_view()))
    result = Client(endpoint, token=issue("--scope", scope)).call_tool("delete")
    assert result.is_error != may


def test_check_asks_for_no_scope_where_write_guards(server, serve, db):
    include_api(server, "* /tickets/*", defer_loading=True)
    serve(path("tickets/", Tickets.as_view()))
    call_command("mcp", "check", stdout=(printed := io.StringIO()))
    assert "0 problems" in printed.getvalue()
