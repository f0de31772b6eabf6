"""The pages that users open: who counts as signed in, the token form, and what has access."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.contrib.auth.models import AnonymousUser, Permission, User
from django.contrib.auth.views import LoginView
from django.core.management import CommandError
from django.db import connections
from django.urls import path
from django.utils import timezone
from django_otp import DEVICE_ID_SESSION_KEY
from django_otp.plugins.otp_static.models import StaticDevice
from oauth2_provider.models import AccessToken, Application, Grant

from mcp_wsgi import Context
from mcp_wsgi.contrib import django_access
from mcp_wsgi.contrib.django_access.models import OAuthGrant, PersonalToken
from mcp_wsgi.testing import Client
from tests.support.forms import last_form, link
from tests.support.signing_in import BACK, SITE, Assistant, browser_of, issue, told, tools_for


def approval_link(server, endpoint):
    @server.tool
    def pay(ctx: Context) -> str:
        return "paid" if ctx.confirm("Pay?") else "not paid"

    asked = Client(endpoint, token=issue()).call_tool("pay").text
    return re.search(f"{SITE}(/approve/\\w+)", asked)[1]


@pytest.fixture
def pages(server, endpoint, ann):
    consent = Assistant().page(browser_of()).request["QUERY_STRING"]
    return [f"/oauth/authorize/?{consent}", "/connect/", approval_link(server, endpoint)]


@pytest.mark.parametrize("login_url", ["admin:login", "/login/"])
def test_switch_account_leads_to_a_form_and_back(pages, urls, settings, ann, login_url):
    form = LoginView.as_view(redirect_authenticated_user=True, template_name="admin/login.html")
    urls(*settings.ROOT_URLCONF.urlpatterns[1:], path("login/", form))
    settings.LOGIN_URL = login_url
    User.objects.create_user("bo", password="pw", is_staff=True)
    for address in pages:
        browser = browser_of(ann)
        login = browser.get(link(browser.get(address), "Switch account"), follow=True)
        sent = last_form(login).sent_by(username="bo", password="pw")
        page = browser.post(login.redirect_chain[-1][0], sent, follow=True)
        assert page.request["PATH_INFO"] == urlsplit(address).path and "<bdi>bo</bdi>" in page.text


def test_no_other_site_can_sign_a_user_out(endpoint, browser):
    assert "<bdi>ann</bdi>" in browser.get("/connect/?switch_account=1", follow=True).text


def signs_nobody_in(get_response):
    def middleware(request):
        request.user = AnonymousUser()
        return get_response(request)

    return middleware


def test_a_user_whom_middleware_has_removed_is_not_signed_back_in(pages, ann, settings):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"{__name__}.signs_nobody_in"]
    for address in pages:
        assert browser_of(ann).get(address)["Location"].startswith("/admin/login/")


def verified(user, device):
    browser = browser_of(user)
    session = browser.session
    session[DEVICE_ID_SESSION_KEY] = device.persistent_id
    session.save()
    return browser


def test_a_password_alone_opens_no_page_for_a_user_with_a_device(pages, browser, ann):
    forms = [last_form(browser.get(address)) for address in pages]
    device = StaticDevice.objects.create(user=ann)
    for address, form, button in zip(
        pages, forms, ["Allow", "Make a token", "Approve"], strict=True
    ):
        assert link(browser.get(address), "Give it now").startswith("/admin/login/?next=")
        assert browser.post(address, form.sent_by(button, name="a")).status_code == 403
        assert button in last_form(verified(ann, device).get(address)).buttons
    assert not Grant.objects.exists() and PersonalToken.objects.count() == 1


def test_is_verified_answers_later_as_it_did_at_the_sign_in(serve, browser, ann):
    serve(may_connect=lambda user: user.is_verified())
    assert Assistant().page(browser).status_code == 403
    browser = verified(ann, StaticDevice.objects.create(user=ann))
    assistant = Assistant().sign_in(browser)
    assert tools_for(assistant.refresh()["access_token"])
    page = browser.post("/connect/", {"name": "a", "days": 7, "scopes": ["read"]})
    assert tools_for(re.search(r"mcp1_\w+", page.text)[0]) and tools_for(issue())


def test_a_user_who_is_turned_away_can_tell_the_client(serve, browser):
    serve(may_connect=lambda user: "Ask Bo first.")
    assistant = Assistant()
    pages = [
        assistant.page(browser),
        browser.post("/oauth/authorize/", assistant.asked | {"allow": 1}),
    ]
    for page in pages:
        address, _, query = link(page, "Go back").partition("?")
        assert address == BACK
        assert dict(parse_qsl(query)) == {"error": "access_denied", "state": "s", "iss": SITE}
    pages.append(browser.post("/connect/", {"name": "a", "days": 7, "scopes": ["read"]}))
    assert all(page.status_code == 403 and "Ask Bo first." in page.text for page in pages)
    assert "Go back" not in Assistant(redirect_uri="https://a.example/").page(browser).text
    with pytest.raises(CommandError, match="Ask Bo first"):
        issue()
    assert not PersonalToken.objects.exists()


def token_in(page):
    found = re.search(r"mcp1_\w+", page.text)
    return found and found[0]


def test_a_form_makes_one_token_however_often_it_is_sent(endpoint, browser):
    sent = last_form(browser.get("/connect/")).sent_by(name="Laptop")
    token = token_in(browser.post("/connect/", sent))
    assert tools_for(token) and token_in(browser.post("/connect/", sent)) == token
    PersonalToken.objects.update(created=timezone.now() - timedelta(minutes=2))
    assert not token_in(browser.post("/connect/", sent))
    browser.post("/connect/", {"revoke_token": PersonalToken.objects.get().pk})
    assert "sent before" in browser.post("/connect/", sent).text
    assert not tools_for(token) and not PersonalToken.objects.exists()
    afresh = last_form(browser.get("/connect/")).sent_by(name="Laptop")
    assert token_in(browser.post("/connect/", afresh)) not in (None, token)


def test_both_clicks_of_a_double_click_show_the_one_token(transactional_db, endpoint, browser):
    def click(_):
        try:
            return token_in(browser.post("/connect/", sent))
        finally:
            connections.close_all()

    sent = last_form(browser.get("/connect/")).sent_by(name="Laptop")
    with ThreadPoolExecutor(4) as pool:
        [token] = set(pool.map(click, range(4)))
    assert tools_for(token) and PersonalToken.objects.count() == 1


def test_an_error_stands_at_the_top_of_the_page(endpoint, browser):
    issue("--name", "Laptop")
    page = browser.post("/connect/", {"name": "Laptop", "days": 7, "scopes": ["read"]}).text
    assert page.index("of this name already") < page.index("<h2")


def test_users_reach_only_their_own_tokens_and_grants(assistant):
    issue("--name", "Of Ann")
    other = browser_of(User.objects.create_user("cy"))
    other.post("/connect/", {"revoke_token": PersonalToken.objects.get().pk})
    other.post("/connect/", {"revoke_grant": Application.objects.get().pk})
    assert "Revoke" not in other.get("/connect/").text
    assert PersonalToken.objects.exists() and tools_for(assistant.token)


def test_a_personal_token_is_a_digest_with_no_more_than_its_users_rights(endpoint, ann):
    check = django_access.authenticator()
    ann.user_permissions.add(Permission.objects.get(codename="view_user"))
    whole, narrow = issue("--scope", "*"), issue("--scope", "read,auth.delete_user")
    assert (check(whole).scopes, check(narrow).scopes) == ({"auth.view_user"}, {"read"})
    assert whole[5:] not in str(list(PersonalToken.objects.values())) and check(whole + "0") is None
    assert check(issue()).scopes == {"read", "write", "profile", "auth.view_user"}
    PersonalToken.objects.filter(scopes="*").update(expires=timezone.now())
    assert check(whole) is None and check(narrow)
    with pytest.raises(CommandError, match=r"did you mean .profile"):
        issue("--scope", "profil")
    User.objects.update(is_active=False)
    with pytest.raises(CommandError, match="no active user"):
        issue()


def test_two_clients_of_one_name_can_be_told_apart(assistant, browser):
    second = Assistant(redirect_uri="http://127.0.0.1:77/back")
    page = second.page(browser)
    Application.objects.update(name="Your bank")  # While the page is open, and afterwards.
    second.exchange(
        told(browser.post("/oauth/authorize/", last_form(page).sent_by("Allow")))["code"]
    )
    tools_for(assistant.token)
    newer, older = re.findall(r"(?s)<strong>.*?</span>", browser.get("/connect/").text)
    assert "Not used yet" in newer and "127.0.0.1:77/" in newer and "Connected on" in newer
    assert "Last used on" in older and BACK in older
    assert "&lt;b&gt;" in newer and "&lt;b&gt;" in older and "bank" not in newer + older


def test_a_grant_is_listed_only_while_it_can_be_refreshed(assistant, browser):
    for days, is_listed in (29, True), (31, False):
        AccessToken.objects.update(expires=timezone.now() - timedelta(days=days))
        assert ("Revoke" in browser.get("/connect/").text) == is_listed


def test_a_grant_of_the_last_release_is_listed_and_goes_on(assistant, browser):
    OAuthGrant.objects.all().delete()
    assert BACK in browser.get("/connect/").text
    OAuthGrant.objects.all().delete()
    assert tools_for(assistant.token) and tools_for(assistant.refresh()["access_token"])
