import base64
import hmac
import json
import time

import jwt
import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from mcp_wsgi import ConfigurationError, Context, IssuerUnavailable, WSGIApp
from mcp_wsgi.contrib.jwt import JWTVerifier
from mcp_wsgi.testing import Client, HTTPError
from tests.support.issuer import private_key

AUDIENCE = "https://shop.example/mcp"


@pytest.fixture
def verify(issuer):
    keys = f"{issuer.url}/jwks"
    return JWTVerifier(issuer=issuer.url, audience=AUDIENCE, algorithms=["RS256"], jwks_url=keys)


def test_claims_reach_the_handler(server, issuer, verify):
    @server.tool(scopes=["read"])
    def me(ctx: Context) -> str:
        return f"{ctx.identity.id} {ctx.identity.claims['email']}"

    token = issuer.token([AUDIENCE, "other"], scope="read", email="ann@shop.example")
    found = Client(WSGIApp(server, authenticator=verify), token=token).call_tool("me")
    assert found.text == "ann ann@shop.example"


@pytest.mark.parametrize("claims", [{"scope": "read *"}, {"scp": ["read", "*", 1]}])
def test_a_star_in_a_token_is_not_the_wildcard(issuer, verify, claims):
    assert verify(issuer.token(AUDIENCE, **claims)).scopes == {"read"}


@pytest.mark.parametrize(
    "claims",
    [
        {"exp": 1},
        {"exp": None},
        {"nbf": 2**40},
        {"aud": "https://other.example/mcp"},
        {"aud": None},
        {"iss": "https://other.example"},
        {"iss": "http://127.0.0.1"},
        {"iss": None},
        {"sub": None},
    ],
    ids=str,
)
def test_a_token_with_a_wrong_claim(issuer, verify, claims):
    assert verify(issuer.token(AUDIENCE, **claims)) is None


def test_a_token_that_the_issuer_did_not_sign(issuer, verify):
    def part(data):
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    def unsigned(algorithm):
        return f"{part(json.dumps({'alg': algorithm, 'kid': 'first'}).encode())}.{payload}"

    header, payload, _ = issuer.token(AUDIENCE).split(".")
    pem = (
        private_key("first")
        .public_key()
        .public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    )
    swapped = f"{unsigned('HS256')}.{part(hmac.digest(pem, unsigned('HS256').encode(), 'sha256'))}"
    foreign = f"{header}.{payload}.{issuer.token(AUDIENCE, 'second').split('.')[2]}"
    fixed = JWTVerifier(issuer=issuer.url, audience=AUDIENCE, algorithms=["RS256"], key=pem)
    for check in verify, fixed:
        assert check(issuer.token(AUDIENCE)).id == "ann"
        for token in f"{unsigned('none')}.", f"{unsigned(['RS256'])}.", swapped, foreign, "opaque":
            assert check(token) is None


def test_keys_are_cached_and_rotate(issuer, verify, skip_time):
    assert verify(issuer.token(AUDIENCE)) and verify(issuer.token(AUDIENCE))
    assert issuer.requests == ["/jwks"]
    issuer.key_ids = ["first", "second"]
    skip_time(11)
    assert verify(issuer.token(AUDIENCE, "second"))
    issuer.key_ids = ["second"]
    skip_time(601)
    assert verify(issuer.token(AUDIENCE)) is None


def test_unknown_key_ids_cannot_cause_a_fetch_each(issuer, verify):
    for number in range(30):
        assert verify(jwt.encode({}, private_key("second"), "RS256", {"kid": str(number)})) is None
    assert issuer.requests == ["/jwks"]


@pytest.mark.parametrize("answer", [("", 500), {"keys": None}, [], "<html>"])
def test_an_issuer_that_is_down_gives_503(server, issuer, verify, answer):
    issuer.override = lambda: answer or "[]"
    client = Client(WSGIApp(server, authenticator=verify), token=issuer.token(AUDIENCE))
    for _ in range(2):
        with pytest.raises(HTTPError) as refusal:
            client.request("server/discover")
        assert (refusal.value.status, refusal.value.headers["Retry-After"]) == (503, "5")
    assert issuer.requests == ["/jwks"]


def test_known_keys_outlast_an_outage_for_an_hour(issuer, verify, skip_time):
    token = issuer.token(AUDIENCE, exp=time.time() + 86400)
    assert verify(token)
    issuer.override = lambda: ("", 500)
    skip_time(4100)
    assert verify(token)
    skip_time(200)
    with pytest.raises(IssuerUnavailable):
        verify(token)


@pytest.mark.parametrize(
    "change",
    [
        {"issuer": ""},
        {"audience": None},
        *({"algorithms": names} for names in ([], "RS256", ["none"], ["HS256"])),
        {"jwks_url": None},
        {"jwks_url": "http://login.example/jwks"},
        {"jwks_url": None, "key": "k" * 32, "algorithms": ["HS256", "RS256"]},
    ],
)
def test_an_unsafe_setting_is_refused(change):
    usual = {
        "issuer": "i",
        "audience": "a",
        "algorithms": ["RS256"],
        "jwks_url": "https://i.example",
    }
    with pytest.raises(ConfigurationError):
        JWTVerifier(**usual | change)
