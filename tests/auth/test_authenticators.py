import io
import pickle

import pytest

from mcp_wsgi import (
    ANONYMOUS,
    BearerTokens,
    ConfigurationError,
    Context,
    Identity,
    IssuerUnavailable,
    RequireAll,
    RequireAny,
    SharedSecret,
    WSGIApp,
)
from tests.support.messages import call, request
from tests.support.web import post

OLD, NEW, PROXY = "old-token-0123456789", "new-token-0123456789", "proxy-secret-" * 3
TOKENS = BearerTokens({OLD: Identity("ann"), NEW: Identity("ann")})
FROM_PROXY = {"X-Mcp-Origin-Secret": PROXY}


@pytest.fixture
def admit(host, server):
    """Who the handler takes the caller for, or the status of the refusal."""

    @server.tool
    def who(ctx: Context) -> str:
        return ctx.identity.id if ctx.identity else "nobody"

    def admit(authenticator, token=None, headers=None):
        site = host(WSGIApp(server, authenticator=authenticator))
        reply = post(site, call("who"), headers, token=token)
        return reply.result["content"][0]["text"] if reply.status == 200 else reply.status

    return admit


def down(token):
    raise IssuerUnavailable


def test_tokens_rotate(admit):
    assert [admit(TOKENS, t) for t in (OLD, NEW, OLD[:-1], OLD + "0")] == ["ann", "ann", 401, 401]


def test_the_schemes_case_and_spacing_do_not_matter(admit):
    assert admit(TOKENS, headers={"Authorization": f" bEARER  {OLD} "}) == "ann"


@pytest.mark.parametrize(
    ("authorization", "rest"),
    [
        (None, ""),
        ("Bearer", ""),
        (f"Basic {OLD}", ""),
        ("Bearer wrong", ', error="invalid_token"'),
        ("bearer é", ', error="invalid_token"'),
    ],
)
def test_the_challenge_blames_a_token_only_if_one_was_sent(host, server, authorization, rest):
    site = host(WSGIApp(server, authenticator=TOKENS, realm="shop"))
    reply = post(site, request("server/discover"), {"Authorization": authorization})
    assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, f'Bearer realm="shop"{rest}')


def test_a_token_in_the_query_does_not_count(host, server):
    site, query = host(WSGIApp(server, authenticator=TOKENS)), f"access_token={OLD}"
    assert post(site, request("server/discover"), environ={"QUERY_STRING": query}).status == 401


def test_the_body_is_not_read_before_admission(host, server):
    body = io.BytesIO(b"{}")
    reply = post(host(WSGIApp(server, authenticator=TOKENS)), b"{}", environ={"wsgi.input": body})
    assert (reply.status, body.tell()) == (401, 0)


def test_an_authenticator_makes_listings_private_even_for_the_anonymous(server):
    app = WSGIApp(server, authenticator=SharedSecret(PROXY))
    assert post(app, request("server/discover"), FROM_PROXY).result["cacheScope"] == "private"


@pytest.mark.parametrize("authenticator", [lambda token: {}[token], lambda token: True])
def test_a_broken_authenticator_admits_nobody_and_logs_no_token(admit, caplog, authenticator):
    assert admit(authenticator, OLD) == admit(RequireAll(authenticator, TOKENS), OLD) == 500
    assert "failed: the authenticator" in caplog.text and OLD not in caplog.text


def test_an_authenticator_may_read_the_request_and_admit_the_anonymous(admit):
    class ByHeader:
        def authenticate(self, token, environ):
            return Identity(environ["HTTP_X_USER"]) if "HTTP_X_USER" in environ else ANONYMOUS

    assert (admit(ByHeader(), headers={"X-User": "bob"}), admit(ByHeader())) == ("bob", "nobody")


def test_a_shared_secret(admit):
    secret = SharedSecret(["x" * 32, PROXY])
    assert admit(secret, headers=FROM_PROXY) == "nobody"
    assert admit(secret) == admit(secret, headers={"X-Mcp-Origin-Secret": "é"}) == 403
    named = SharedSecret(PROXY, header="X-Edge", identity=Identity("edge"))
    assert admit(named, headers={"X-Edge": PROXY}) == "edge"


def test_require_all(admit):
    for both in RequireAll(SharedSecret(PROXY), TOKENS), RequireAll(TOKENS, SharedSecret(PROXY)):
        outcomes = admit(both, OLD, FROM_PROXY), admit(both, OLD), admit(both, None, FROM_PROXY)
        assert outcomes == ("ann", 403, 401)


def test_require_any(admit):
    either = RequireAny(SharedSecret(PROXY), down, TOKENS)
    assert (admit(either, None, FROM_PROXY), admit(either, OLD)) == ("nobody", "ann")
    assert (admit(either), admit(either, "unknown")) == (401, 503)
    assert admit(RequireAny(SharedSecret(PROXY))) == 403


def test_only_digests_are_kept():
    for authenticator, secret in (TOKENS, OLD), (SharedSecret(PROXY), PROXY):
        assert secret not in repr(authenticator)
        assert secret.encode() not in pickle.dumps(authenticator)


@pytest.mark.parametrize(
    "make",
    [
        lambda: BearerTokens({}),
        lambda: BearerTokens([OLD]),
        lambda: BearerTokens({OLD: "ann"}),
        lambda: BearerTokens({OLD[:15]: Identity("ann")}),
        lambda: BearerTokens({OLD + "\n": Identity("ann")}),
        lambda: SharedSecret(OLD),
        lambda: SharedSecret([]),
        lambda: SharedSecret(PROXY, header="X_Secret"),
        RequireAll,
    ],
)
def test_a_weak_setting_is_refused_without_being_quoted(make):
    with pytest.raises(ConfigurationError) as refusal:
        make()
    assert OLD[:15] not in str(refusal.value)
