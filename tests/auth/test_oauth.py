"""Protected-resource metadata, and the challenges that lead to it."""

import pytest

from mcp_wsgi import ANONYMOUS, ConfigurationError, Identity, ProtectedResource, Server, WSGIApp
from tests.support.messages import OLDER, call, request
from tests.support.web import post, send

RESOURCE, ISSUER = "https://shop.example/api/mcp", "https://login.example"
PATH = "/.well-known/oauth-protected-resource/api/mcp"
METADATA = f'resource_metadata="https://shop.example{PATH}"'
OAUTH = ProtectedResource(RESOURCE, [ISSUER], ["read"], name="Shop")


def by_scopes(token):
    return ANONYMOUS if token == "guest" else Identity("ann", scopes=token.split(","))


@pytest.fixture
def ran():
    return []


@pytest.fixture
def site(host, ran):
    server = Server("test", "1", step_up=True, implied_scopes={"admin": ["read", "write"]})
    server.tool(lambda: ran.append("look"), name="look", scopes=["read"])
    server.tool(lambda: ran.append("change"), name="change", scopes=["read", "write"])
    server.tool(lambda: None, name="wipe", scopes=["root"], private=True)
    server.audit(lambda record: record.outcome == "denied" and ran.append(f"not {record.name}"))
    server.prompt(lambda: "", name="draft", scopes=["write"])
    server.resource("shop://log", name="log", scopes=["write"])(lambda: "")
    app = host(WSGIApp(server, authenticator=by_scopes, oauth=OAUTH), "api/mcp")
    return lambda environ, start: app(environ | {"HTTP_HOST": "internal.example"}, start)


def ask(site, message, token, **options):
    return post(site, message, token=token, path="/api/mcp", **options)


def test_metadata_needs_no_token_and_comes_from_configuration(site):
    assert send(site, "GET", path=PATH).json == {
        "resource": RESOURCE,
        "authorization_servers": [ISSUER],
        "scopes_supported": ["read"],
        "bearer_methods_supported": ["header"],
        "resource_name": "Shop",
    }
    assert send(site, "POST", path=PATH).headers["Allow"] == "GET"


def test_a_401_leads_to_the_metadata(site):
    challenge = ask(site, call("look"), None).headers["WWW-Authenticate"]
    assert challenge == f'Bearer realm="mcp", {METADATA}, scope="read"'


def test_a_resource_at_the_root(server):
    oauth = ProtectedResource("https://shop.example/", [ISSUER])
    app = WSGIApp(server, authenticator=by_scopes, oauth=oauth)
    assert send(app, "GET", path="/.well-known/oauth-protected-resource").status == 200


def test_metadata_hosted_elsewhere_is_named_and_not_served(server):
    oauth = ProtectedResource(metadata_url="https://cdn.example/mcp.json")
    app = WSGIApp(server, authenticator=by_scopes, oauth=oauth)
    assert post(app, call("a")).headers["WWW-Authenticate"].endswith('cdn.example/mcp.json"')
    assert send(app, "GET", path=PATH).status == 404


def test_step_up_names_all_that_the_call_needs(site, ran):
    listed = ask(site, request("tools/list"), "read").result["tools"]
    assert [tool["name"] for tool in listed] == ["change", "look"]
    reply = ask(site, call("change", {"invalid": 1}), "read")
    expected = f'Bearer realm="mcp", error="insufficient_scope", {METADATA}, scope="read write"'
    assert (reply.status, reply.headers["WWW-Authenticate"], ran) == (403, expected, ["not change"])
    assert (ask(site, call("change"), "admin").status, ran) == (200, ["not change", "change"])


def test_step_up_covers_prompts_and_resources(site):
    assert ask(site, request("prompts/get", {"name": "draft"}), "read").status == 403
    assert ask(site, request("resources/read", {"uri": "shop://log"}), "read").status == 403


def test_an_anonymous_caller_is_sent_to_sign_in(site):
    reply = ask(site, call("look"), "guest")
    assert (reply.status, "error=" in reply.headers["WWW-Authenticate"]) == (401, False)


def test_a_private_tool_stays_hidden(site):
    hidden, missing = ask(site, call("wipe"), "read"), ask(site, call("swap"), "read")
    assert (hidden.status, hidden.body.replace(b"wipe", b"swap")) == (200, missing.body)
    assert hidden.headers.items() == missing.headers.items()


def test_a_batch_steps_up_before_any_of_it_runs(site, ran):
    batch = [call(name, None, None) for name in ("look", "change", "wipe")]
    reply = ask(site, batch, "read", version=OLDER[0])
    assert (reply.status, ran) == (403, ["not change"])
    assert reply.headers["WWW-Authenticate"].endswith('scope="read write"')
    assert len(ask(site, batch, "admin", version=OLDER[0]).json) == 3


@pytest.mark.parametrize(
    "options",
    [
        *({"resource": url} for url in (None, "http://shop.example", "https://a:b@shop.example")),
        *({"resource": url} for url in (f"{RESOURCE}#a", f'{RESOURCE}"', "https://[", "/mcp")),
        *({"authorization_servers": servers} for servers in ([], ISSUER, ["login.example"])),
        {"scopes": "read"},
        {"scopes": ["read\r\nSet-Cookie: a"]},
    ],
)
def test_a_bad_description_is_refused(options):
    with pytest.raises(ConfigurationError):
        ProtectedResource(**{"resource": RESOURCE, "authorization_servers": [ISSUER]} | options)


def test_a_description_alone_guards_nothing(server):
    with pytest.raises(ConfigurationError, match="authenticator="):
        WSGIApp(server, oauth=OAUTH)
