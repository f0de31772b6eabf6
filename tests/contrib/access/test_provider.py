"""The provider's rules: grants, addresses, resources, scopes, and the checks of its set-up."""

import re

import pytest
from django.core import checks
from django.core.management import call_command
from django.urls import include, path, set_script_prefix
from oauth2_provider.models import AccessToken, Application

from mcp_wsgi import ConfigurationError, ProtectedResource, Server, WSGIApp
from mcp_wsgi.contrib import oauth_toolkit
from mcp_wsgi.contrib.django import mcp_urls
from mcp_wsgi.contrib.django_access import assistant_urls
from tests.support.forms import last_form
from tests.support.signing_in import (
    BACK,
    SITE,
    URL,
    Assistant,
    browser_of,
    register,
    told,
    tools_for,
)

METADATA = "/.well-known/oauth-authorization-server"
OAUTH = ProtectedResource(URL, [SITE])


@pytest.mark.parametrize(
    "grant", ["client_credentials", "password", "urn:ietf:params:oauth:grant-type:device_code"]
)
def test_no_other_grant_is_served(endpoint, db, grant):
    assert register(grant_types=[grant]).status_code == 400
    made = register().json()
    owner = browser_of(headers={"Authorization": f"Bearer {made['registration_access_token']}"})
    changed = owner.put(
        made["registration_client_uri"], {"grant_types": [grant]}, "application/json"
    )
    secret = {"client_id": "a", "client_secret": "b"}
    kind = {"client_type": "confidential", "authorization_grant_type": "client-credentials"}
    Application.objects.create(**secret, **kind)
    reply = browser_of().post("/oauth/token/", {"grant_type": grant, **secret})
    assert (changed.status_code, reply.json()["error"]) == (400, "unsupported_grant_type")


@pytest.mark.parametrize(
    "wrong",
    [
        {"response_type": "token"},
        {"code_challenge_method": "plain"},
        {"code_challenge": ""},
        {"code_challenge": "a" * 129},
        {"nonce": "a" * 256},
        {"redirect_uri": "https://a.example/"},
        {"client_id": "none"},
    ],
)
def test_no_code_is_given_without_pkce_or_to_another_address(endpoint, browser, wrong):
    for send in browser.get, browser.post:
        reply = send("/oauth/authorize/", Assistant().asked | {"allow": "true"} | wrong)
        assert reply.status_code == 400 or re.match(f"{BACK}.error=", reply.headers["Location"])


def test_plain_http_is_only_for_the_users_own_computer(endpoint, browser):
    elsewhere = "http://a.example/back"
    assert register(redirect_uris=[f"{BACK} {elsewhere}"]).status_code == 400
    asked = Assistant(redirect_uri=elsewhere).asked | {"allow": "true"}
    Application.objects.update(redirect_uris=elsewhere)  # As an admin could write.
    assert browser.post("/oauth/authorize/", asked).status_code == 400
    del asked["redirect_uri"]
    assert browser.get("/oauth/authorize/", asked).status_code == 400


def test_the_consent_page_cannot_be_skipped_or_forged(assistant, browser, ann):
    page = browser.get("/oauth/authorize/", assistant.asked | {"approval_prompt": "auto"})
    assert all(each in page.text for each in ("&lt;b&gt;", BACK, "See your name"))
    denied = browser.post("/oauth/authorize/", last_form(page).sent_by("Deny"))
    assert told(denied) == {"error": "access_denied", "state": "s", "iss": SITE}
    forger = browser_of(ann, enforce_csrf_checks=True)
    for address in "/oauth/authorize/", "/connect/":
        assert forger.post(address, assistant.asked).status_code == 403


def test_a_browser_is_sent_back_in_a_way_that_no_policy_for_forms_can_stop(endpoint, browser):
    sent = Assistant().asked | {"allow": "true"}
    response = browser.post("/oauth/authorize/", sent, headers={"Sec-Fetch-Mode": "navigate"})
    assert response.status_code == 200 and response["Refresh"].startswith(f"0; url={BACK}?code=")


@pytest.mark.parametrize(
    "resource", [None, "", SITE, f"{SITE}/", f"{URL}/", "https://TestServer:443/mcp", f"{URL}?a=b"]
)
def test_a_resource_that_can_only_mean_the_endpoint_gets_a_token_for_it(
    endpoint, browser, resource
):
    assistant = Assistant(resource=resource).sign_in(browser)
    assert tools_for(assistant.token)
    assert AccessToken.objects.get(user__isnull=False).resource == [URL]


@pytest.mark.parametrize(
    "resource", [f"{SITE}/api/", f"{SITE}/m", f"{URL}/x", "https://a.example/mcp", "x", "http://["]
)
def test_any_other_resource_is_refused_before_consent(endpoint, browser, resource):
    asked = Assistant(resource=resource).asked
    for send in browser.get, browser.post:
        answer = told(send("/oauth/authorize/", asked | {"allow": "true"}))
        assert (answer["error"], answer["state"]) == ("invalid_target", "s")
        assert URL in answer["error_description"]


def test_with_two_endpoints_a_client_must_name_one(serve, browser):
    other = Server("other", "1")
    other.tool(lambda: 1, name="other")
    serve(*assistant_urls(other, SITE, path="other"))
    for vague in None, SITE:
        assert told(Assistant(resource=vague).page(browser))["error"] == "invalid_target"
    assistant = Assistant(resource=f"{SITE}/other").sign_in(browser)
    assert tools_for(assistant.token, "/other") == {"other"} and not tools_for(assistant.token)
    assert assistant.refresh(resource=URL)["error"] == "invalid_target"
    assert checks.run_checks() == []


def test_an_endpoint_that_is_mounted_beside_django_gets_tokens_too(server, urls, browser):
    endpoint = WSGIApp(server, authenticator=oauth_toolkit.authenticator(resource=URL), oauth=OAUTH)
    urls(*oauth_toolkit.provider_urls())
    token = Assistant().sign_in(browser).token
    assert endpoint.authenticator.authenticate(token, {}).label == "ann"


@pytest.mark.parametrize(
    ("asked", "given"),
    [
        ("openid email profile", "profile"),
        ("read offline_access", "read"),
        ("offline_access", "read write profile"),
        ("", "read write profile"),
        (None, "read write profile"),
    ],
)
def test_scopes_that_the_site_lacks_are_ignored(endpoint, browser, asked, given):
    assistant = Assistant(scope=asked).sign_in(browser)
    assert assistant.tokens["scope"] == assistant.refresh(scope=asked)["scope"] == given


def test_a_web_page_may_call_all_but_the_consent_page(assistant, browser):
    page = browser_of(headers={"Origin": "http://localhost:6274"})
    for address in METADATA, "/oauth/register/", "/oauth/token/", "/oauth/revoke_token/":
        for response in page.get(address), page.post(address), page.options(address):
            assert response["Access-Control-Allow-Origin"] == "*"
            assert "Access-Control-Allow-Credentials" not in response
        assert "MCP-Protocol-Version" in response["Access-Control-Allow-Headers"]
    assert "Access-Control-Allow-Origin" not in assistant.page(browser)


def test_a_pop_up_keeps_its_opener(assistant, browser):
    replies = [assistant.page(browser_of()), assistant.page(browser), assistant.consent(browser)]
    replies.append(browser.get("/oauth/authorize/"))
    assert {each["Cross-Origin-Opener-Policy"] for each in replies} == {"unsafe-none"}


def test_every_address_follows_the_advertised_issuer(assistant, browser):
    """The test client's requests arrive as http, as they do behind a proxy."""
    metadata = browser.get(METADATA).json()
    addresses = [value for name, value in metadata.items() if name.endswith("_endpoint")]
    addresses.append(register().json()["registration_client_uri"])
    assert len(addresses) == 5 and all(each.startswith(f"{SITE}/oauth/") for each in addresses)
    assert metadata["issuer"] == told(assistant.consent(browser))["iss"] == SITE


def test_a_site_under_a_prefix_serves_its_metadata_where_clients_look(
    serve, browser, settings, request
):
    settings.FORCE_SCRIPT_NAME = "/desk"
    set_script_prefix("/desk")  # As Django's handler does, and its test client does not.
    request.addfinalizer(lambda: set_script_prefix("/"))
    serve(site=f"{SITE}/desk")
    metadata = browser.get(f"{METADATA}/desk").json()
    assert metadata["issuer"] == f"{SITE}/desk"
    assert metadata["token_endpoint"] == f"{SITE}/desk/oauth/token/"
    assert browser.get(f"{METADATA}/other").status_code == 404
    assert browser.get("/.well-known/oauth-protected-resource/desk/mcp").status_code == 200
    assert "not known" in browser.get(f"/approve/{'0' * 40}").text
    assert checks.run_checks() == []


@pytest.mark.parametrize(
    ("oauth", "prefix", "text"),
    [
        (OAUTH, None, None),
        (ProtectedResource(URL, [SITE], ["write"]), None, None),
        (OAUTH, "o/", f"Clients look for the toolkit at {METADATA}"),
        (OAUTH, "", "serve every grant"),
        (None, None, "not told where to sign in"),
        (ProtectedResource(f"{SITE}/other", [SITE]), None, f"only {URL} is accepted"),
        (ProtectedResource(URL, [f"{SITE}/"]), None, "spells its own address"),
        (ProtectedResource(URL, [SITE], ["other"]), None, "the scope 'other'"),
        (ProtectedResource(URL, [SITE], ["read"]), None, "'write', and clients will not ask"),
    ],
)
def test_the_checks_find_what_would_keep_a_client_out(server, urls, oauth, prefix, text):
    toolkit = oauth_toolkit.provider_urls()
    if prefix is not None:
        toolkit = [path(prefix, include("oauth2_provider.urls"))]
    app = WSGIApp(server, authenticator=oauth_toolkit.authenticator(resource=URL), oauth=oauth)
    urls(*mcp_urls(app), *toolkit)
    found = " ".join(each.msg for each in checks.run_checks() if each.id == "mcp_wsgi.W005")
    assert text in found if text else not found


def test_the_toolkits_own_checks_only_warn_of_loopback(endpoint):
    found = checks.run_checks(include_deployment_checks=True)
    assert [each.id for each in found if each.id.startswith("oauth2")] == ["oauth2_provider.W008"]


def test_the_migrations_are_whole(db, capsys):
    call_command("makemigrations", "mcp_access", "mcp_wsgi", check=True, dry_run=True)
    assert "No changes detected" in capsys.readouterr().out


def test_a_wrong_rule_or_scope_is_refused_at_set_up():
    with pytest.raises(ConfigurationError, match="may_connect"):
        oauth_toolkit.provider_urls(True)
    with pytest.raises(ConfigurationError, match="takes a dict"):
        oauth_toolkit.provider_settings({"*": "All"})


@pytest.mark.parametrize(("address", "is_served"), [("/admin/login", True), ("/login/", False)])
def test_the_login_page_may_rely_on_its_slash_being_added(endpoint, settings, address, is_served):
    settings.LOGIN_URL = address
    assert any("Set LOGIN_URL" in each.msg for each in checks.run_checks()) != is_served
