"""JWT access tokens, verified by PyJWT."""

import math
import threading
import time
from collections.abc import Iterable
from typing import Any

import jwt

from ..access import Identity
from ..auth.authenticator import IssuerUnavailable
from ..auth.issuer import audiences_of, fetch_json, identity_from, is_access_token, unavailable
from ..auth.protected_resource import secure_url
from ..protocol import ConfigurationError
from ..supported import require

__all__ = ["JWTVerifier"]

require("PyJWT")

# While the issuer is down, keys that have been fetched serve this much longer.
_GRACE_SECONDS = 3600


class JWTVerifier:
    """An authenticator for JWT access tokens. It refuses ID tokens, and tokens bound to a key.

    Args:
        issuer: The token's `iss` must be exactly this.
        audience: Its `aud` must hold this, or one of a list.
        algorithms: Those that the issuer signs with, such as `["RS256"]`.
        jwks_url: Where the issuer publishes its keys. Or else give one fixed `key`.
        leeway: Seconds by which clocks may differ.
        cache_ttl: Seconds for which fetched keys are used.
        refetch_interval: The least seconds between two fetches, whatever key ids arrive.
        timeout: Seconds for one fetch.
    """

    def __init__(
        self,
        *,
        issuer: str,
        audience: str | Iterable[str],
        algorithms: Iterable[str],
        jwks_url: str | None = None,
        key: Any = None,
        leeway: float = 0,
        cache_ttl: float = 600,
        refetch_interval: float = 10,
        timeout: float = 5,
    ) -> None:
        if not (isinstance(issuer, str) and issuer):
            raise ConfigurationError("JWTVerifier needs an issuer.")
        if (jwks_url is None) == (key is None):
            raise ConfigurationError("JWTVerifier needs either jwks_url or key.")
        self._algorithms = _checked_algorithms(algorithms, keys_are_public=key is None)
        self._issuer, self._leeway, self._key = issuer, leeway, key
        self._audiences = audiences_of(audience)
        self._keys = (
            None if jwks_url is None else _KeySet(jwks_url, cache_ttl, refetch_interval, timeout)
        )

    def __call__(self, token: str) -> Identity | None:
        try:
            header = jwt.get_unverified_header(token)
        except (jwt.PyJWTError, RecursionError):
            return None
        algorithm = header.get("alg")
        if algorithm not in self._algorithms:
            return None
        keys = [self._key] if self._keys is None else self._keys.find(header.get("kid"), algorithm)
        for key in keys:
            try:
                claims = jwt.decode(
                    token,
                    key,
                    algorithms=[algorithm],
                    issuer=[self._issuer],
                    audience=self._audiences,
                    leeway=self._leeway,
                    options={
                        "require": ["exp", "iss", "aud"],
                        "verify_iat": False,
                        "verify_sub": False,
                    },
                )
            except (jwt.PyJWTError, TypeError):  # A TypeError is a key of another kind.
                continue
            return identity_from(claims) if is_access_token(claims, header.get("typ")) else None
        return None


def _checked_algorithms(algorithms: Iterable[str], keys_are_public: bool) -> list[str]:
    """With both kinds allowed, a forger could use the public key as an HMAC secret."""
    names = list(algorithms)
    if not names or not set(names) <= jwt.algorithms.get_default_algorithms().keys() - {"none"}:
        raise ConfigurationError(
            'algorithms must be a list such as ["RS256"]. Most need: pip install "pyjwt[crypto]"'
        )
    shared = [name.startswith("HS") for name in names]
    if any(shared) and (keys_are_public or not all(shared)):
        raise ConfigurationError("HS algorithms need key=, and cannot be mixed with others.")
    return names


class _KeySet:
    """An issuer's public keys, fetched when first needed and again when they are old.

    An unknown key id may mean that the issuer has rotated its keys, so it causes a fetch. Anyone
    can send one, so fetches are at least `interval` apart.
    """

    def __init__(self, url: str, ttl: float, interval: float, timeout: float) -> None:
        secure_url(url, "jwks_url")
        self._url, self._ttl, self._interval, self._timeout = url, ttl, interval, timeout
        self._keys: list[dict[str, Any]] = []
        self._fetched = self._tried = -math.inf
        self._is_down = False
        self._lock = threading.Lock()

    def find(self, key_id: Any, algorithm: str) -> list[jwt.PyJWK]:
        found = self._matching(key_id, algorithm)
        arrived = time.monotonic()
        age = arrived - self._fetched
        is_usable = bool(found) and age < self._ttl + _GRACE_SECONDS
        # A caller whose key is at hand does not queue behind another's fetch.
        if (not found or age >= self._ttl) and self._lock.acquire(blocking=not is_usable):
            try:
                if self._tried <= arrived:  # Or else it has waited for one fetch already.
                    self._refresh()
            finally:
                self._lock.release()
            if self._is_down and not is_usable:
                raise IssuerUnavailable
            found = self._matching(key_id, algorithm)
        return found

    def _matching(self, key_id: Any, algorithm: str) -> list[jwt.PyJWK]:
        found = []
        for key in self._keys:
            is_for_this = key.get("use", "sig") == "sig" and key.get("alg", algorithm) == algorithm
            if is_for_this and key_id in (None, key.get("kid")):
                try:
                    found.append(jwt.PyJWK(key, algorithm))
                except (jwt.PyJWTError, ValueError, TypeError):
                    continue
        return found

    def _refresh(self) -> None:
        if time.monotonic() - self._tried < self._interval:
            return
        try:
            keys = fetch_json(self._url, self._timeout).get("keys")
            if type(keys) is not list:
                raise unavailable("its key set has no keys")
            self._keys = [key for key in keys if type(key) is dict]
            self._fetched, self._is_down = time.monotonic(), False
        except IssuerUnavailable:
            self._is_down = True
        self._tried = time.monotonic()
