"""An API's own credentials do not reach the assistant."""

import json

import pytest

from mcp_wsgi import (
    BearerTokens,
    ConfigurationError,
    Identity,
    RequireAll,
    Server,
    SharedSecret,
    WSGIApp,
    forwarding,
)
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.stores.records import MemoryRecords
from mcp_wsgi.tasks import Tasks
from mcp_wsgi.testing import Client
from tests.support.apis import Site, document, json_body

SECRETS = [
    "password", "new_password1", "passphrase", "clientSecret", "access_token", "authtoken", "JWT",
    "auth_psk", "credentials", "password_hash", "api_key", "API-Key", "apikey", "privateKey",
    "session_key", "master_key",
]  # fmt: skip
HARMLESS = [
    "token_type", "password_changed", "secretary", "key", "public_key", "sort_key", "hash",
    "nextPageToken", "next_token", "continuation_token", "syncToken",
]  # fmt: skip
TOKEN, ORIGIN_SECRET = "t" * 20, "a.b" * 11


def reply_to(reply, headers=(), **options):
    server = Server("api", "1")
    site = Site(reply, headers=headers)
    include_openapi(server, document({"/x": {"get": {}}}), "GET /*", app=site, name="it", **options)
    return Client(server).call_tool("it")


def test_a_reply_withholds_what_is_named_like_a_credential():
    row = dict.fromkeys([*SECRETS, *HARMLESS], "value")
    shown = reply_to({"rows": [{"inner": row}] * 2}).structured["rows"][1]["inner"]
    assert [name for name, value in shown.items() if value == "(hidden)"] == SECRETS


def test_only_text_and_lists_of_text_are_withheld():
    plain = {"token": "", "max_tokens": 5.10, "has_password": True, "secret": None, "jwt": [{}]}
    shown = reply_to([plain, {"recovery_codes": ["a", "b"], "token": "x"}]).structured
    assert shown == [plain, {"recovery_codes": "(hidden)", "token": "(hidden)"}]


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (b'{"mean": NaN, "api_key": "SECRET"}', "application/json"),
        (b'{"n": 1' + b"0" * 5000 + b', "api_key": "SECRET"}', "application/json"),
        (b"[" * 100 + b'{"api_key": "SECRET"}' + b"]" * 100, "application/json"),
        (b'\xef\xbb\xbf{"api\\u005fkey": "SECRET"}', "application/hal+json"),
        ('{"é": 1, "api_key": "SECRET"}'.encode("latin-1"), "application/json; charset=latin-1"),
        (b' {"api_key": "SECRET"}', "text/html"),
    ],
    ids=range(6),
)
def test_odd_json_is_no_way_around(body, kind):
    result = reply_to(body, {"Content-Type": kind})
    assert "(hidden)" in result.text and "SECRET" not in json.dumps(result)


def test_a_site_adds_names_and_lets_some_through():
    reply = {"owner": {"iban": 12, "api_key": "k"}, "share_token": "s"}
    shown = reply_to(reply, hidden_fields=iter(["iban"]), shown_fields=["share_token"]).structured
    assert shown == {"owner": {"iban": "(hidden)", "api_key": "(hidden)"}, "share_token": "s"}
    with pytest.raises(ConfigurationError, match="list of names"):
        reply_to(reply, hidden_fields="iban")


@pytest.mark.parametrize("given", [{"count": "(hidden)"}, {"more": [{"key": "(hidden)"}]}])
def test_the_mark_is_never_written_back(given):
    server, site = Server("api", "1"), Site({})
    body = json_body({"properties": {"count": {"type": "integer"}, "more": {}}})
    include_openapi(server, document({"/x": {"put": body}}), "PUT /x", app=site, name="it")
    assert "was withheld" in Client(server).call_tool("it", given).text and site.environ is None


ISSUING = [
    "POST /api/token/", "GET /users/{id}/api-keys", "POST /api-token-auth/",
    "POST /auth/jwt/create",
    "GET /apps/{id}/client_secret", "POST /security/login", "POST /users/set_password/",
    "GET /me/totp", "POST /oauth2/authorize",
]  # fmt: skip
OTHERS = [
    "DELETE /tokens/{id}", "POST /auth/token/logout/", "POST /token/revoke", "GET /login",
    "POST /authors/", "GET /invites/{token}", "GET /password-rules", "POST /auth/users/",
]  # fmt: skip


def served(*patterns, **options):
    paths = {}
    for method, path in map(str.split, ISSUING + OTHERS):
        paths[path] = {method.lower(): {}}
    server = Server("api", "1")
    site = Site({"token": "T"})
    for pattern in patterns:
        include_openapi(server, document(paths), pattern, app=site, **options)
    return server, {each["description"].strip("()") for each in server.describe_tools()}


def test_a_wildcard_passes_over_what_issues_credentials():
    assert served("* /*")[1] == served("* /*", exclude=["POST /api/token/"])[1] == set(OTHERS)
    with pytest.raises(ConfigurationError, match="seems to issue credentials"):
        served("POST /api/token/*")


def test_a_full_pattern_exposes_one_and_shows_its_reply_whole():
    server, tools = served("* /*", "POST /api/token/")
    assert tools == {*OTHERS, "POST /api/token/"}
    assert Client(server).call_tool("post_api_token").structured == {"token": "T"}
    assert Client(server).call_tool("get_login").structured == {"token": "(hidden)"}


def start_task(security, headers=None):
    """The API's sign-in is optional. Returns its site, what is stored, and a way to finish."""
    store = MemoryRecords()
    server = Server("api", "1", store=store, tasks=Tasks(runner=lambda _: None))
    site = Site(lambda environ: "Ann's" if TOKEN in environ["HTTP_AUTHORIZATION"] else "public")
    described = document({"/x": {"get": {}}}, security=security)
    include_openapi(server, described, "GET /x", app=site, name="it", task=True)
    proxy = SharedSecret(ORIGIN_SECRET, header="X-Site-Gate")
    app = WSGIApp(server, authenticator=RequireAll(proxy, BearerTokens({TOKEN: Identity("ann")})))
    headers = {"X-Site-Gate": ORIGIN_SECRET, **(headers or {})}
    client = Client(app, token=TOKEN, tasks=True, headers=headers)
    task = {"taskId": client.request("tools/call", {"name": "it"})["taskId"]}

    def finish():
        server.run_task(task["taskId"])
        return client.request("tasks/get", task)["result"]

    return site, store.get(task["taskId"]), finish


@pytest.mark.parametrize("security", [[], [{"bearer": []}], [{"bearer": []}, {}]])
def test_a_task_runs_as_its_caller_and_stores_no_token(security):
    _, stored, finish = start_task(security)
    assert finish()["content"][0]["text"] == "Ann's" and TOKEN not in stored


def test_in_another_process_a_task_does_not_run_as_a_stranger(monkeypatch):
    site, _, finish = start_task([{"bearer": []}, {}])
    monkeypatch.setattr(forwarding, "_held", {})
    assert "as it does a stranger" in str(finish()) and site.environ is None


def test_a_task_stores_the_headers_that_choose_a_tenant_and_none_that_vouch():
    harmless = {"X-Shop": "north", "X-Tenant-Id": "123e4567-e89b-12d3-a456-426614174000"}
    vouching = {
        "X-Origin-Verify": "short one",
        "X-Forwarded-Email": "ann@a.example",
        "X-Amzn-Oidc-Data": "a.b.c",
        "X-Ms-Client-Principal": "e30=",
        "X-Gate": "Zm9yIHRlc3RzIG9ubHkgMTIzNDU2",
    }
    _, stored, _ = start_task([], harmless | vouching)
    assert all(value in stored for value in harmless.values())
    assert not any(value in stored for value in [ORIGIN_SECRET, *vouching.values()])
