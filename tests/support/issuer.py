"""A small OAuth authorization server that approves everyone, on the loopback address."""

import base64
import contextlib
import functools
import hashlib
import secrets
import time
from urllib.parse import urlencode

import flask
import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from .web import in_a_thread


@functools.cache
def private_key(name):
    return rsa.generate_private_key(65537, 2048)


class Issuer:
    def __init__(self):
        self.url = ""
        self.key_ids = ["first"]
        self.opaque_tokens = {}
        self.requests = []
        self.granted = []
        # A function that answers every request in the issuer's place.
        self.override = None
        self._codes = {}
        self.app = app = flask.Flask("issuer")
        app.before_request(self._observe)
        app.get("/.well-known/oauth-authorization-server")(self._metadata)
        app.get("/jwks")(self._jwks)
        app.get("/authorize")(self._authorize)
        app.post("/register")(self._register)
        app.post("/token")(self._token)
        app.post("/introspect")(self._introspect)

    def token(self, audience, key_id="first", **claims):
        usual = {"iss": self.url, "aud": audience, "sub": "ann", "exp": time.time() + 300}
        claims = {name: value for name, value in (usual | claims).items() if value is not None}
        return jwt.encode(claims, private_key(key_id), "RS256", {"kid": key_id})

    def _observe(self):
        self.requests.append(flask.request.path)
        return self.override and self.override()

    def _metadata(self):
        endpoints = {"authorization": "authorize", "token": "token", "registration": "register"}
        return {
            "issuer": self.url,
            **{f"{name}_endpoint": f"{self.url}/{path}" for name, path in endpoints.items()},
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none"],
        }

    def _jwks(self):
        as_jwk = functools.partial(jwt.algorithms.RSAAlgorithm.to_jwk, as_dict=True)
        keys = [as_jwk(private_key(name).public_key()) | {"kid": name} for name in self.key_ids]
        return {"keys": [{"kid": "first", "kty": "unknown"}, *keys]}

    def _register(self):
        return flask.request.json | {"client_id": "registered"}, 201

    def _authorize(self):
        asked, code = flask.request.args, secrets.token_hex()
        self._codes[code] = asked
        query = urlencode({"code": code, "state": asked["state"], "iss": self.url})
        return flask.redirect(f"{asked['redirect_uri']}?{query}")

    def _token(self):
        form = flask.request.form
        asked = self._codes.pop(form["code"])
        challenge = base64.urlsafe_b64encode(
            hashlib.sha256(form["code_verifier"].encode()).digest()
        )
        assert challenge.decode().rstrip("=") == asked["code_challenge"]
        self.granted.append(set(asked["scope"].split()))
        token = self.token(asked["resource"], scope=asked["scope"])
        return {"access_token": token, "token_type": "Bearer", "scope": asked["scope"]}

    def _introspect(self):
        given = flask.request.authorization
        if (given.username, given.password) != ("shop", "p%3Aw"):
            return {}, 401
        return self.opaque_tokens.get(flask.request.form["token"], {"active": False})


@contextlib.contextmanager
def running_issuer():
    issuer = Issuer()
    with in_a_thread(issuer.app) as issuer.url:
        yield issuer
