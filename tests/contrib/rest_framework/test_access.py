"""The rules of the OAuth provider and of the access app."""

import base64
import hashlib
import io
import re
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from django.contrib.admin import AdminSite
from django.contrib.auth.models import Group, Permission, User
from django.core import checks
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError, call_command
from django.test import Client as Browser
from django.urls import include, path
from django.utils import timezone
from oauth2_provider.models import Application

from mcp_wsgi import Context, ProtectedResource, ProtocolError, RequireAny, WSGIApp
from mcp_wsgi.contrib import django_access, oauth_toolkit
from mcp_wsgi.contrib.django import mcp_urls
from mcp_wsgi.contrib.django_access.models import Call, OAuthGrant, PersonalToken
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.testing import Client

ADMIN = "django.contrib.admin.apps.SimpleAdminConfig"
SITE = "https://testserver"
URL, BACK, VERIFIER = f"{SITE}/mcp", "http://127.0.0.1:1/back", "v" * 50
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode()[:-1]
SCOPES = {"read": "Read things", "desk.view_ticket": "See tickets"}
OAUTH, CONNECT = ProtectedResource(URL, [SITE], ["read"]), "mcp_wsgi.contrib.django_access.urls"


def staff_only(user):
    return user.username != "bo" or "Ask Ann first."


@pytest.fixture
def endpoint(server, urls, settings):
    settings.OAUTH2_PROVIDER, settings.LOGIN_URL = (
        oauth_toolkit.provider_settings(SCOPES),
        "/connect/",
    )
    both = RequireAny(django_access.authenticator(), oauth_toolkit.authenticator(resource=URL))
    endpoint = WSGIApp(server, authenticator=both, oauth=OAUTH)
    urls(
        *mcp_urls(endpoint),
        *oauth_toolkit.provider_urls(staff_only),
        path("connect/", include(CONNECT)),
    )
    return endpoint


@pytest.fixture
def browser(endpoint, ann):
    (browser := Browser()).force_login(ann)
    return browser


def register(**given):
    about = {"redirect_uris": [BACK], "token_endpoint_auth_method": "none", "client_name": "<b>"}
    return Browser().post("/oauth/register/", about | given, "application/json")


def asking(**given):
    usual = {"client_id": register().json()["client_id"], "response_type": "code", "resource": URL}
    usual |= {"code_challenge": CHALLENGE, "code_challenge_method": "S256", "redirect_uri": BACK}
    return usual | {"scope": " ".join(SCOPES)} | given


def tokens_for(browser, asked):
    back = browser.post("/oauth/authorize/", asked | {"allow": "true"}).headers["Location"]
    code = {"code": parse_qs(urlsplit(back).query)["code"], "code_verifier": VERIFIER}
    return (
        Browser().post("/oauth/token/", asked | code | {"grant_type": "authorization_code"}).json()
    )


def test_a_user_cannot_consent_to_a_permission_that_it_lacks(endpoint, browser):
    token = tokens_for(browser, asking())["access_token"]
    assert endpoint.authenticator.authenticate(token, {}).scopes == {"read"}


@pytest.mark.parametrize(
    "grant", ["client_credentials", "password", "urn:ietf:params:oauth:grant-type:device_code"]
)
def test_no_other_grant_is_served(browser, grant):
    assert register(grant_types=[grant]).status_code == 400
    made = register().json()
    changed = Browser(headers={"Authorization": f"Bearer {made['registration_access_token']}"}).put(
        made["registration_client_uri"], {"grant_types": [grant]}, "application/json"
    )
    Application.objects.create(
        client_id="a",
        client_secret="b",
        client_type="confidential",
        authorization_grant_type="client-credentials",
    )
    told = Browser().post(
        "/oauth/token/", {"grant_type": grant, "client_id": "a", "client_secret": "b"}
    )
    assert (changed.status_code, told.json()["error"]) == (400, "unsupported_grant_type")


@pytest.mark.parametrize(
    "wrong",
    [
        {"response_type": "token"},
        {"code_challenge_method": "plain"},
        {"code_challenge": ""},
        {"redirect_uri": "https://a.example/"},
        {"client_id": "none"},
    ],
)
def test_no_code_is_given_without_pkce_or_to_another_address(browser, wrong):
    for send in browser.get, browser.post:
        told = send("/oauth/authorize/", asking(allow="true", **wrong))
        assert told.status_code == 400 or re.match(f"{BACK}.error=", told.headers["Location"])


def test_plain_http_is_only_for_the_users_own_computer(browser):
    elsewhere = "http://a.example/back"
    assert register(redirect_uris=[f"{BACK} {elsewhere}"]).status_code == 400
    asked = asking(redirect_uri=elsewhere, allow="true")
    Application.objects.update(redirect_uris=elsewhere)  # As a client's own document could say.
    assert browser.post("/oauth/authorize/", asked).status_code == 400


def test_the_consent_page_cannot_be_skipped_or_forged(browser, ann):
    tokens_for(browser, asked := asking())
    page = browser.get("/oauth/authorize/", asked | {"approval_prompt": "auto"}).text
    assert all(each in page for each in ("&lt;b&gt;", BACK, "Read things"))
    assert (
        "error=access_denied&iss=" in browser.post("/oauth/authorize/", asked).headers["Location"]
    )
    (forger := Browser(enforce_csrf_checks=True)).force_login(ann)
    assert [forger.post(e, asked).status_code for e in ("/oauth/authorize/", "/connect/")] == [
        403
    ] * 2


def test_may_connect_turns_a_user_away_from_both_doors(browser):
    browser.force_login(User.objects.create_user("bo"))
    pages = [
        send("/oauth/authorize/", asking(allow="true")) for send in (browser.get, browser.post)
    ]
    pages.append(browser.post("/connect/", {"name": "a", "days": 7}))
    assert all(page.status_code == 403 and "Ask Ann first." in page.text for page in pages)
    assert not PersonalToken.objects.exists()


def test_a_revoked_grant_cannot_be_refreshed(browser):
    given = tokens_for(browser, asked := asking())
    refresh = {"grant_type": "refresh_token", "client_id": asked["client_id"]}
    given = (
        Browser().post("/oauth/token/", refresh | {"refresh_token": given["refresh_token"]}).json()
    )
    browser.post("/connect/", {"revoke_grant": Application.objects.get().pk})
    assert (
        Browser()
        .post("/oauth/token/", refresh | {"refresh_token": given["refresh_token"]})
        .status_code
        == 400
    )


def issue(*flags, user="ann"):
    call_command("mcp", "token", "--user", user, *flags, stdout=(printed := io.StringIO()))
    return printed.getvalue().split()[-1]


def test_a_personal_token_is_a_digest_with_no_more_than_its_users_rights(ann):
    check = django_access.authenticator()
    ann.user_permissions.add(Permission.objects.get(codename="view_ticket"))
    whole, narrow = issue("--scope", "*"), issue("--scope", "read,desk.delete_ticket")
    assert (check(whole).scopes, check(narrow).scopes) == ({"desk.view_ticket"}, {"read"})
    assert whole[5:] not in str(list(PersonalToken.objects.values())) and check(whole + "0") is None
    PersonalToken.objects.filter(scopes="*").update(expires=timezone.now())
    assert check(whole) is None and check(narrow)
    User.objects.update(is_active=False)
    assert check(narrow) is None
    with pytest.raises(CommandError, match="no active user"):
        issue()


def test_users_reach_only_their_own_tokens_and_no_scope_of_their_own_making(browser):
    User.objects.create_user("cy")
    issue("--name", "Of Cy", user="cy")
    browser.post("/connect/", {"revoke_token": PersonalToken.objects.get().pk})
    page = browser.post("/connect/", {"name": "a", "days": 7, "scopes": ["admin"]}).text
    assert "valid choice" in page and "Of Cy" not in page and PersonalToken.objects.count() == 1


def test_staff_cannot_make_a_token_for_somebody_above_them(rf, ann, settings):
    settings.INSTALLED_APPS = [*settings.INSTALLED_APPS, ADMIN]
    from mcp_wsgi.contrib.django_access.admin import TokenAdmin

    (request := rf.get("/")).user = ann
    given = {"user": User.objects.create_superuser("root").pk, "name": "a", "scopes": 'a"b'}
    errors = TokenAdmin(PersonalToken, AdminSite()).get_form(request)(given).errors
    assert "permissions which you do not have" in errors["user"][0] and "scopes" in errors
    given["user"] = User.objects.create_user("away", is_active=False).pk
    assert "user" in TokenAdmin(PersonalToken, AdminSite()).get_form(request)(given).errors


def test_a_token_has_by_default_all_that_its_user_could_give_it(endpoint, ann):
    assert django_access.authenticator()(issue()).scopes == {"read"}


def test_what_real_clients_add_or_leave_out_does_not_stop_them(browser):
    grants = ["authorization_code", "refresh_token"]
    device = "urn:ietf:params:oauth:grant-type:device_code"
    assert register(grant_types=[*grants, device], client_name=None).json()["grant_types"] == grants
    assert register(client_name="a\ud800").status_code == 400
    asked = {k: v for k, v in asking(scope="read offline_access").items() if k != "resource"}
    page = browser.get("/oauth/authorize/", asked)
    assert page.status_code == 200 and f'name="resource" value="{URL}"' in page.text


def test_a_browser_is_sent_back_in_a_way_that_no_policy_for_forms_can_stop(browser):
    headers = {"Sec-Fetch-Mode": "navigate"}
    response = browser.post("/oauth/authorize/", asking(allow="true"), headers=headers)
    assert response.status_code == 200 and response["Refresh"].startswith(f"0; url={BACK}?code=")


def test_a_task_does_not_run_after_its_token_was_revoked(server, endpoint, ann):
    server.tool(lambda: "ran", name="later", task=True)
    client = Client(endpoint, token=issue(), tasks=True)
    assert client.call_tool("later").text == "ran"
    task = {"taskId": client.request("tools/call", {"name": "later"})["taskId"]}
    PersonalToken.objects.all().delete()
    server.run_task(task["taskId"])
    assert "can no longer be checked" in str(
        Client(endpoint, token=issue(), tasks=True).request("tasks/get", task)
    )


def test_the_log_survives_a_rollback_holds_no_argument_and_forgets(
    transactional_db, server, endpoint, ann
):
    @server.tool
    def fail(word: str, ctx: Context) -> None:
        Group.objects.create(name=word)
        raise KeyError

    server.resource("notes://of/{word}", name="note")(lambda word: "")
    django_access.record_calls(server, days=1)
    Call.objects.create(server="desk", milliseconds=0, time=timezone.now() - timedelta(days=2))
    client = Client(endpoint, token=issue("--name", "Mine"))
    told = client.call_tool("fail", word="hidden").text
    client.read_resource("notes://of/hidden")
    with pytest.raises(ProtocolError):
        client.call_tool("a\0" * 200)
    unknown, read, crash = Call.objects.all()
    assert (unknown.outcome, read.name, crash.outcome) == (
        "unknown",
        "notes://of/{word}",
        "crashed",
    )
    assert (crash.caller, crash.client, crash.signed_in_with) == (
        "ann",
        "mcp_wsgi.testing",
        "Token: Mine",
    )
    assert crash.incident in told and "hidden" not in str(list(Call.objects.values()))
    assert not Group.objects.exists()


@pytest.mark.parametrize(
    ("oauth", "prefix", "told"),
    [
        (OAUTH, None, None),
        (OAUTH, "o/", "Clients look for the toolkit at /.well-known/oauth-authorization-server"),
        (OAUTH, "", "serve every grant"),
        (None, None, "not told where to sign in"),
        (
            ProtectedResource(f"{SITE}/other", [SITE]),
            None,
            "only https://testserver/mcp is accepted",
        ),
        (ProtectedResource(URL, [f"{SITE}/"]), None, "spells its own address"),
        (ProtectedResource(URL, [SITE], ["write"]), None, "the scope 'write'"),
    ],
)
def test_the_checks_find_what_would_keep_a_client_out(server, endpoint, urls, oauth, prefix, told):
    toolkit = (
        oauth_toolkit.provider_urls()
        if prefix is None
        else [path(prefix, include("oauth2_provider.urls"))]
    )
    app = WSGIApp(server, authenticator=endpoint.authenticator, oauth=oauth)
    urls(*mcp_urls(app), *toolkit, path("connect/", include(CONNECT)))
    found = " ".join(each.msg for each in checks.run_checks() if each.id == "mcp_wsgi.W005")
    assert told in found if told else not found


def test_a_tool_that_needs_no_scope_is_told_of(server, endpoint, urls, browser):
    def consent():
        return browser.get("/oauth/authorize/", asking()).text

    assert "every assistant" not in consent()
    described = {"openapi": "3.0", "security": [{"a": []}], "paths": {"/x": {"post": {}}}}
    described["paths"]["/y"] = {"post": {"parameters": [{"$ref": "#/nowhere"}]}}
    include_openapi(server, described, "* /*")
    assert "every assistant" in consent() and "every assistant" in browser.get("/connect/").text
    with pytest.raises(SystemExit):
        call_command("mcp", "check", stdout=(printed := io.StringIO()))
    assert "post_x: it may write" in printed.getvalue()
    assert "1 tool, 1 skipped, 1 problem." in printed.getvalue()


def test_a_user_makes_and_revokes_a_token_on_the_page(browser):
    given = {"name": "Laptop", "days": 7, "scopes": ["read"]}
    token = re.search(r"mcp1_\w+", browser.post("/connect/", given).text)[0]
    assert django_access.authenticator()(token).scopes == {"read"}
    assert "of this name already" in browser.post("/connect/", given).text
    browser.post("/connect/", {"revoke_token": PersonalToken.objects.get().pk})
    assert django_access.authenticator()(token) is None


def test_only_staff_who_may_can_revoke_a_grant(rf, endpoint, browser, settings):
    settings.INSTALLED_APPS = [*settings.INSTALLED_APPS, ADMIN]
    from mcp_wsgi.contrib.django_access.admin import GrantAdmin

    token, root = tokens_for(browser, asking())["access_token"], User(is_superuser=True)
    page = GrantAdmin(OAuthGrant, AdminSite())
    page.message_user = lambda request, text: None
    ann = User.objects.get(username="ann")
    request = rf.post("/", {"revoke": f"{ann.pk} {Application.objects.get().pk}"})
    request.user = ann
    with pytest.raises(PermissionDenied):
        page.changelist_view(request)
    assert endpoint.authenticator.authenticate(token, {}) is not None
    request.user = root
    page.changelist_view(request)
    assert endpoint.authenticator.authenticate(token, {}) is None
