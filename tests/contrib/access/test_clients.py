"""What well-known clients send. Each case names the public report from which it is replayed."""

import base64
import json
from datetime import timedelta

import pytest
from django.contrib.auth.hashers import check_password
from django.core.management import call_command
from django.utils import timezone
from oauth2_provider.models import Application

from tests.support.signing_in import BACK, SITE, Assistant, browser_of, register, told, tools_for

EVERYTHING = {"look", "change", "who"}
GRANTS = ["authorization_code", "refresh_token"]
DEVICE = "urn:ietf:params:oauth:grant-type:device_code"
VS_CODE = [
    "https://insiders.vscode.dev/redirect",
    "https://vscode.dev/redirect",
    "http://127.0.0.1/",
    "http://127.0.0.1:33418/",
]
CURSOR = [
    "cursor://anysphere.cursor-mcp/oauth/callback",
    "https://www.cursor.com/agents/mcp/oauth/callback",
    "http://localhost:8787/callback",
]
# Each has its document, and what it asks for.
DOCUMENTS = {
    # github.com/anthropics/claude-ai-mcp/issues/487. Claude Desktop uses the same.
    "claude.ai": (
        {
            "client_id": "https://claude.ai/oauth/mcp-oauth-client-metadata",
            "redirect_uris": ["https://claude.ai/api/mcp/auth_callback"],
            "grant_types": [*GRANTS, "urn:ietf:params:oauth:grant-type:jwt-bearer"],
            "token_endpoint_auth_method": "none",
        },
        {},
    ),
    # github.com/django-oauth/django-oauth-toolkit/issues/1845 and 1857
    "ChatGPT": (
        {
            "client_id": "https://chatgpt.com/oauth/client.json",
            "redirect_uris": ["https://chatgpt.com/connector_platform_oauth_redirect"],
            "grant_types": GRANTS,
            "token_endpoint_auth_method": "private_key_jwt",
            "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"],
            "jwks_uri": "https://chatgpt.com/oauth/jwks.json",
        },
        {"resource": f"{SITE}/"},
    ),
    # github.com/microsoft/vscode/issues/278512 and github.com/PrefectHQ/fastmcp/issues/1868
    "VS Code": (
        {
            "client_id": "https://vscode.dev/oauth/client-metadata.json",
            "redirect_uris": VS_CODE,
            "grant_types": [*GRANTS, DEVICE],
            "application_type": "native",
        },
        {"redirect_uri": "http://127.0.0.1:59656/"},
    ),
    # github.com/anthropics/claude-code/issues/60940. Its addresses have no port.
    "Claude Code": (
        {
            "client_id": "https://claude.ai/oauth/claude-code-client-metadata",
            "redirect_uris": ["http://localhost/callback", "http://127.0.0.1/callback"],
        },
        {"redirect_uri": "http://localhost:3118/callback"},
    ),
}
REGISTRATIONS = {
    # github.com/erp-mafia/accounted/pull/2225
    "Cursor": ({"redirect_uris": CURSOR}, {"redirect_uri": CURSOR[2]}),
    "Cursor's agents": ({"redirect_uris": CURSOR}, {"redirect_uri": CURSOR[1]}),
    "VS Code": (
        {"redirect_uris": VS_CODE, "grant_types": [*GRANTS, DEVICE], "client_uri": None},
        {"redirect_uri": VS_CODE[1]},
    ),
    # github.com/elmohq/elmo/pull/684
    "OpenCode": (
        {"redirect_uris": ["http://127.0.0.1:19876/mcp/oauth/callback"]},
        {"redirect_uri": "http://127.0.0.1:19876/mcp/oauth/callback"},
    ),
}


def stays_signed_in(assistant, browser):
    assistant.sign_in(browser)
    # Codex names no resource at a refresh: github.com/openai/codex/issues/33403
    later = assistant.refresh()["access_token"]
    return tools_for(later) == EVERYTHING


@pytest.mark.parametrize("client", DOCUMENTS)
def test_a_client_with_a_document_signs_in(endpoint, browser, documents, client):
    document, asked = DOCUMENTS[client]
    documents[document["client_id"]] = document
    asked = {"redirect_uri": document["redirect_uris"][0]} | asked
    assert stays_signed_in(Assistant(document["client_id"], **asked), browser)


@pytest.mark.parametrize("client", REGISTRATIONS)
def test_a_client_that_registers_signs_in(endpoint, browser, client):
    described, asked = REGISTRATIONS[client]
    registered = register(**described).json()
    assert registered["grant_types"] == GRANTS and CURSOR[0] not in registered["redirect_uris"]
    assert stays_signed_in(Assistant(registered["client_id"], **asked), browser)


def test_a_client_that_must_sign_its_requests_is_refused(endpoint, browser, documents, caplog):
    document = DOCUMENTS["ChatGPT"][0] | {"token_endpoint_auth_methods_supported": ["tls"]}
    documents[document["client_id"]] = document
    page = Assistant(document["client_id"], redirect_uri=document["redirect_uris"][0]).page(browser)
    assert page.status_code == 400 and "token_endpoint_auth_method" in caplog.text


def test_a_document_that_cannot_be_fetched_is_told_of(endpoint, browser, documents, caplog):
    page = Assistant("https://a.example/client.json").page(browser)
    assert "could not be fetched" in page.text and "HTTP 403" in caplog.text


def test_a_scheme_of_its_own_is_refused_unless_the_site_allows_it(endpoint, browser, settings):
    refused = register(redirect_uris=CURSOR[:1]).json()
    assert "ALLOWED_REDIRECT_URI_SCHEMES" in refused["error_description"]
    schemes = {"ALLOWED_REDIRECT_URI_SCHEMES": ["https", "http", "cursor"]}
    settings.OAUTH2_PROVIDER = settings.OAUTH2_PROVIDER | schemes
    client_id = register(redirect_uris=CURSOR[:1]).json()["client_id"]
    assistant = Assistant(client_id, redirect_uri=CURSOR[0])
    assert "A program on this computer" in assistant.page(browser).text
    assert stays_signed_in(assistant, browser)


@pytest.mark.parametrize("method", ["client_secret_post", "client_secret_basic", None])
def test_a_client_that_gets_a_secret_is_told_that_it_lasts(endpoint, browser, settings, method):
    settings.PASSWORD_HASHERS = [
        "django.contrib.auth.hashers.PBKDF2PasswordHasher",
        *settings.PASSWORD_HASHERS,
    ]
    registered = register(token_endpoint_auth_method=method).json()
    assert registered["client_secret_expires_at"] == 0
    assert registered["token_endpoint_auth_method"] == (method or "client_secret_basic")
    stored = Application.objects.get().client_secret
    assert stored.startswith("pbkdf2_sha256$1$") and check_password(
        registered["client_secret"], stored
    )
    assistant = Assistant(registered["client_id"])
    code = told(assistant.consent(browser))["code"]
    assert assistant.exchange(code)["error"] == "invalid_client"
    assert "access_token" in assistant.exchange(code, client_secret=registered["client_secret"])


def test_a_public_client_may_name_itself_as_gos_library_does(endpoint, browser):
    """github.com/stacklok/mecatl/issues/1355"""
    assistant = Assistant()
    basic = {
        "Authorization": "Basic " + base64.b64encode(f"{assistant.client_id}:".encode()).decode()
    }
    code = told(assistant.consent(browser))["code"]
    assert "access_token" in assistant.exchange(code, headers=basic, client_id=None)


def test_no_secret_is_hashed_for_a_public_client(endpoint, db, monkeypatch):
    monkeypatch.setattr("oauth2_provider.models.make_password", None)
    assert register().status_code == 201


@pytest.mark.parametrize(
    "body",
    [
        json.dumps({"redirect_uris": [f"{BACK}/{n}" for n in range(60_000)]}),
        json.dumps({"redirect_uris": [BACK], "logo": "x" * 16_384}),
        "[" * 5000 + "]" * 5000,
        json.dumps({"redirect_uris": [BACK], "client_name": "a\ud800"}),
        json.dumps({"redirect_uris": [BACK], "client_name": "a\0"}),
        json.dumps({"redirect_uris": [BACK], "client_name": "a" * 256}),
        json.dumps({"redirect_uris": [BACK + "\0", BACK + "\ud800", "http://[", 1]}),
        json.dumps({"redirect_uris": [BACK], "grant_types": [[]]}),
        json.dumps({"redirect_uris": [BACK], "token_endpoint_auth_method": {}}),
        json.dumps({"redirect_uris": BACK}),
        "[]",
        b"\xff",
    ],
    ids=range(12),
)
def test_a_bad_registration_is_a_400_and_stores_nothing(endpoint, db, body):
    response = browser_of().post("/oauth/register/", body, "application/json")
    assert response.status_code == 400 and response.json()["error_description"]
    assert not Application.objects.exists()


@pytest.mark.parametrize("name", ["client_id", "state", "code", "refresh_token", "scope"])
def test_a_nul_in_a_parameter_is_a_400(assistant, browser, name):
    assert browser.get("/oauth/authorize/", assistant.asked | {name: "\0"}).status_code == 400
    assert assistant.refresh(**{name: "\0"})["error"] == "invalid_request"


def test_only_clients_that_nobody_let_in_are_deleted(assistant, browser):
    browser.post("/connect/", {"revoke_grant": Application.objects.get().pk})
    register()
    Application.objects.create(client_id="by an admin")
    Application.objects.update(created=timezone.now() - timedelta(days=400))
    recent = register().json()["client_id"]
    newest = Assistant().sign_in(browser).client_id
    call_command("cleartokens")
    kept = set(Application.objects.values_list("client_id", flat=True))
    assert kept == {assistant.client_id, "by an admin", recent, newest}
