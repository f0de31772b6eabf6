"""Who a token stands for, which tokens count, and what `when` and a tenant change."""

import importlib.util
import time

import jwt
import pytest

from mcp_wsgi import (
    ANONYMOUS,
    ConfigurationError,
    Context,
    Identity,
    ProtocolError,
    RateLimit,
    Server,
    TokenIntrospection,
    WSGIApp,
)
from mcp_wsgi.contrib.jwt import JWTVerifier
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client, HTTPError
from tests.support.issuer import private_key
from tests.support.manual import EXAMPLES
from tests.support.messages import call, error, request, result

URL = "https://shop.example/mcp"


def signed(issuer, header=None, **claims):
    claims = {"iss": issuer.url, "aud": URL, "sub": "ann", "exp": time.time() + 60} | claims
    return jwt.encode(claims, private_key("first"), "RS256", {"kid": "first", **(header or {})})


@pytest.fixture(params=["jwt", "introspection"])
def identify(request, issuer):
    """From claims to the identity, through either kind of authenticator."""

    def identify(audience=URL, **claims):
        if request.param == "jwt":
            options = {"algorithms": ["RS256"], "jwks_url": f"{issuer.url}/jwks"}
            return JWTVerifier(issuer=issuer.url, audience=audience, **options)(
                signed(issuer, **claims)
            )
        issuer.opaque_tokens["t"] = {"active": True, "aud": URL, "sub": "ann"} | claims
        credentials = {"client_id": "shop", "client_secret": "p:w"}
        return TokenIntrospection(f"{issuer.url}/introspect", audience=audience, **credentials)("t")

    return identify


@pytest.mark.parametrize(
    ("claims", "caller"),
    [
        ({"sub": 42}, "42"),
        ({"sub": 0, "client_id": "app"}, "0"),
        ({"sub": None, "username": "bob", "client_id": "app"}, "bob"),
        ({"sub": None, "username": None, "client_id": "app"}, "app"),
        ({"sub": None, "email": "bob@shop.example", "client_id": "app"}, None),
        ({"sub": {"id": 1}, "client_id": "app"}, None),
        ({"typ": "Bearer", "token_use": "access"}, "ann"),
        ({"typ": "ID"}, None),
        ({"typ": "Refresh"}, None),
        ({"token_use": "id"}, None),
        ({"token_type": "DPoP"}, None),
        ({"cnf": {"jkt": "a key"}}, None),
        ({"at_hash": "of an access token"}, None),
    ],
    ids=str,
)
def test_who_a_token_stands_for(identify, claims, caller):
    assert getattr(identify(**claims), "id", None) == caller


def test_a_user_who_is_named_like_a_client_is_another_caller(identify, server):
    server.tool(lambda: None, name="scarce", rate_limit=RateLimit(1))
    callers = identify(sub=None, client_id="app"), identify(sub=None, client_id="x", username="app")
    assert [Client(server, each).call_tool("scarce").is_error for each in callers] == [False, False]


def test_a_null_scope(identify):
    assert identify(scope=None, scp=["read"]).scopes == {"read"}


@pytest.mark.parametrize(
    ("ours", "theirs", "is_accepted"),
    [
        ("https://shop.example", "https://shop.example/", True),
        ("https://shop.example/", "https://shop.example", True),
        ("https://shop.example", URL, False),
        (URL, "https://shop.example/", False),
        (["api://shop", URL], "api://shop", True),
        (["api://shop", URL], ["other", URL], True),
        (["api://shop", URL], "other", False),
    ],
)
def test_audiences(identify, ours, theirs, is_accepted):
    assert bool(identify(ours, aud=theirs)) == is_accepted


@pytest.mark.parametrize(
    ("kind", "is_accepted"),
    [("at+jwt", True), ("application/AT+JWT", True), ("logout+jwt", False), ("dpop+jwt", False)],
)
def test_the_type_in_a_jwts_header(issuer, kind, is_accepted):
    key = private_key("first").public_key()
    verify = JWTVerifier(issuer=issuer.url, audience=URL, algorithms=["RS256"], key=key)
    assert bool(verify(signed(issuer, {"typ": kind}))) == is_accepted


@pytest.fixture
def recipes(issuer):
    spec = importlib.util.spec_from_file_location(
        "providers", EXAMPLES / "authentication/providers.py"
    )
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    issuer.app.before_request(lambda: issuer.app.view_functions["_jwks"]())  # At any path.
    return module


def test_the_keycloak_recipe(recipes, issuer):
    verify = recipes.keycloak(issuer.url, URL)
    usual = {"aud": [URL, "account"], "scope": "read", "realm_access": {"roles": ["staff"]}}
    ann = verify(signed(issuer, typ="Bearer", **usual))
    assert ann.scopes == {"read"} and recipes.has_realm_role("staff")(ann)
    assert issuer.requests == ["/protocol/openid-connect/certs"]
    assert [verify(signed(issuer, typ=t, **usual)) for t in ("ID", "Offline")] == [None, None]


@pytest.mark.parametrize("kind", ["JWT", "at+jwt"])
def test_the_auth0_recipe(recipes, issuer, kind):
    claims = {"iss": f"{issuer.url}/", "sub": "auth0|1", "aud": [URL, f"{issuer.url}/userinfo"]}
    ann = recipes.auth0(issuer.url, URL)(signed(issuer, {"typ": kind}, scope="read", **claims))
    assert (ann.id, ann.scopes, issuer.requests) == (
        "auth0|1",
        {"read"},
        ["/.well-known/jwks.json"],
    )


def test_the_entra_recipe(recipes, issuer):
    verify = recipes.entra(f"{issuer.url}/tid", "client-guid", URL)
    usual = {"iss": f"{issuer.url}/tid/v2.0", "aud": "client-guid", "roles": ["Admin"]}
    ann, daemon = (
        verify(signed(issuer, scp="read", **usual)),
        verify(signed(issuer, idtyp="app", **usual)),
    )
    assert (ann.scopes, daemon.scopes) == ({f"{URL}/read"}, {f"{URL}/Admin"})
    assert recipes.has_app_role("Admin")(ann) and issuer.requests == ["/tid/discovery/v2.0/keys"]
    assert verify(signed(issuer, **usual)) is None  # An ID token has the same audience and roles.


def test_the_cognito_recipe(recipes, issuer):
    verify = recipes.cognito(issuer.url, URL)
    ann = verify(signed(issuer, token_use="access", client_id="app", scope=f"{URL}/read"))
    assert (ann.id, ann.scopes) == ("ann", {f"{URL}/read"})
    assert verify(signed(issuer, token_use="id")) is None
    assert verify(signed(issuer, token_use="access", client_id="app", aud=None)) is None


def test_anonymous_is_nobody_everywhere(server):
    @server.tool
    def who(ctx: Context) -> bool:
        return ctx.identity is None

    assert server.handle(call("who"), ANONYMOUS)["result"]["structuredContent"] is True


def test_missing_scopes_covers_completions(server):
    server.prompt(lambda to: to, name="mail", scopes=["mail"], complete={"to": lambda typed: []})
    params = {
        "ref": {"type": "ref/prompt", "name": "mail"},
        "argument": {"name": "to", "value": ""},
    }
    assert server.missing_scopes(request("completion/complete", params), None) == ["mail"]


STAFF, GUEST = Identity("ann", claims={"staff": True}), Identity("bob", scopes=["*"])


def is_staff(identity):
    return identity.claims.get("staff", False)


@pytest.mark.parametrize("step_up", [False, True])
@pytest.mark.parametrize("outsider", [GUEST, None, ANONYMOUS])
def test_when_makes_a_target_not_exist(step_up, outsider):
    guarded, empty = (Server("t", "1", step_up=step_up, cache_scope="public") for _ in range(2))
    for server, suffix, options in (
        (guarded, "", {"when": is_staff}),
        (empty, "2", {"scopes": ["x"], "private": True, "when": is_staff}),
    ):
        server.tool(lambda: 1, name=f"a{suffix}", **options)
        server.prompt(
            lambda to: to, name=f"a{suffix}", complete={"to": lambda typed: []}, **options
        )
        server.resource(f"x://a{suffix}", **options)(lambda: "a")
    completion = {
        "ref": {"type": "ref/prompt", "name": "a"},
        "argument": {"name": "to", "value": ""},
    }
    for method, params in {
        "tools/call": {"name": "a"},
        "prompts/get": {"name": "a", "arguments": {"to": "x"}},
        "resources/read": {"uri": "x://a"},
        "completion/complete": completion,
    }.items():
        assert result(guarded, method, params, identity=STAFF).get("cacheScope") != "public"
        assert error(guarded, method, params, identity=outsider) == error(empty, method, params)
        assert guarded.missing_scopes(request(method, params), outsider) == []
    for member in "tools", "prompts", "resources":
        pages = [result(guarded, f"{member}/list", identity=each) for each in (STAFF, outsider)]
        assert [(len(page[member]), page["cacheScope"]) for page in pages] == [
            (1, "private"),
            (0, "private"),
        ]


@pytest.mark.parametrize("when", [lambda identity: identity.has, lambda identity: 1 / 0])
def test_a_broken_predicate_admits_nobody(server, when):
    server.tool(lambda: 1, name="a", when=when)
    assert error(server, "tools/call", {"name": "a"}, identity=STAFF)["code"] == -32603


def test_two_tenants_share_no_limit_and_no_task(tmp_path):
    server = Server("t", "1", tasks=Tasks(SQLiteTaskStore(tmp_path / "db"), lambda _: None))

    @server.tool(task=True)
    def where(ctx: Context) -> str:
        return ctx.identity.tenant

    app = WSGIApp(server, authenticator=lambda t: Identity("1", tenant=t), rate_limit=RateLimit(2))
    acme, globex = (Client(app, token=tenant, tasks=True) for tenant in ("acme", "globex"))
    task = {"taskId": acme.request("tools/call", {"name": "where"})["taskId"]}
    server.run_task(task["taskId"])
    assert acme.request("tasks/get", task)["result"]["content"][0]["text"] == "acme"
    with pytest.raises(HTTPError, match="429"):
        acme.list_tools()
    with pytest.raises(ProtocolError, match="no such task"):
        globex.request("tasks/get", task)


@pytest.mark.parametrize(
    ("make", "remedy"),
    [
        (lambda s: s.tool(len, rate_limit=10), r"RateLimit\(10, per=60\)"),
        (lambda s: WSGIApp(s, rate_limit=10), r"RateLimit\(10, per=60\)"),
        (lambda s: s.tool(len, when=True), "a function"),
        (lambda s: s.tool(len, read_only="no"), "True or False"),
        (lambda s: s.tool(len, scopes=5), "a list"),
        (lambda s: s.tool(len, annotations={}), "read_only="),
        (lambda s: s.prompt(len, complete=len), "argument"),
        (lambda s: s.resource("a://b", cache_ttl="1h"), "seconds"),
        (lambda s: WSGIApp(s, oauth="https://id.example"), "ProtectedResource"),
        (lambda s: WSGIApp(s, max_body_bytes="1MB"), "at least 1"),
        (lambda s: Server("a", "1", tasks=True), "Tasks"),
        (lambda s: Server("a", "1", counters="redis://"), "SQLiteCounters"),
        (lambda s: Server("a", "1", cache_ttl=None), "at least 0"),
        (lambda s: RateLimit(1, per="hour"), "seconds"),
        (lambda s: Identity(None), "needs an id"),
    ],
)
def test_a_wrong_option_says_what_to_write(server, make, remedy):
    with pytest.raises(ConfigurationError, match=remedy):
        make(server)
