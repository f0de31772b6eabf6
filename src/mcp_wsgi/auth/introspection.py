"""Opaque tokens, checked by asking the issuer (RFC 7662).

Only acceptances are cached, by the token's digest. Caching refusals would let anyone fill the
cache.
"""

import base64
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Iterable
from urllib.parse import quote_plus, urlencode

from ..access import Identity, fingerprint
from ..protocol import ConfigurationError, JSONObject, clone
from .issuer import audiences_of, fetch_json, identity_from, is_access_token
from .protected_resource import secure_url

MAX_CACHED_TOKENS = 1024


class TokenIntrospection:
    """An authenticator that asks the issuer about each token (RFC 7662).

    Args:
        url: The issuer's introspection endpoint.
        audience: Only an active token that was issued for this, or for one of a list, is accepted.
        client_id, client_secret: This server's own credentials at the issuer.
        timeout: How many seconds to wait for the issuer's whole answer.
        cache_ttl: How many seconds an acceptance is remembered. A revocation may take that long.
    """

    def __init__(
        self,
        url: str,
        *,
        audience: str | Iterable[str],
        client_id: str,
        client_secret: str,
        timeout: float = 5,
        cache_ttl: float = 30,
    ) -> None:
        secure_url(url, "The introspection url")
        if not all(isinstance(text, str) and text for text in (client_id, client_secret)):
            raise ConfigurationError("client_id and client_secret must both be given.")
        credentials = f"{quote_plus(client_id)}:{quote_plus(client_secret)}".encode()
        self._headers = {"Authorization": f"Basic {base64.b64encode(credentials).decode()}"}
        self._url, self._audiences = url, audiences_of(audience)
        self._timeout, self._cache_ttl = timeout, cache_ttl
        self._cache: OrderedDict[bytes, tuple[float, JSONObject]] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, token: str) -> Identity | None:
        key = fingerprint(token)
        fresh_until, claims = self._cache.get(key, (-math.inf, {}))
        is_cached = time.monotonic() < fresh_until
        if not is_cached:
            form = urlencode({"token": token, "token_type_hint": "access_token"}).encode()
            claims = fetch_json(self._url, self._timeout, form, self._headers)
            # Some issuers echo the token, which must not travel on with the identity.
            claims = {name: value for name, value in claims.items() if value != token}
        if not self._accepts(claims):
            return None
        if not is_cached:
            self._remember(key, claims)
        return identity_from(clone(claims))

    def _accepts(self, claims: JSONObject) -> bool:
        audience = claims.get("aud")
        audiences = map(str, audience if type(audience) is list else [audience])
        starts, ends = claims.get("nbf", 0), claims.get("exp", math.inf)
        return (
            claims.get("active") is True
            and audience is not None
            and not self._audiences.isdisjoint(audiences)
            and is_access_token(claims)
            and {type(starts), type(ends)} <= {int, float}
            and starts <= time.time() < ends
        )

    def _remember(self, key: bytes, claims: JSONObject) -> None:
        with self._lock:
            self._cache[key] = (time.monotonic() + self._cache_ttl, claims)
            self._cache.move_to_end(key)
            if len(self._cache) > MAX_CACHED_TOKENS:
                self._cache.popitem(last=False)
