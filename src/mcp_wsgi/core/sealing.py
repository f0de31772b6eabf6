"""State that travels through the client and comes back unchanged, on any worker.

Format 1 is `1.<payload>.<signature>`: base64url of JSON, then HMAC-SHA256 in hex over the binding
and all that stands before it. It is signed, not encrypted.
"""

import base64
import json
import time
from collections.abc import Iterable
from typing import Any

from ..protocol.errors import INVALID_PARAMS, ConfigurationError, ProtocolError
from ..protocol.wire import JSONObject, encode, to_bytes
from .digests import digest, matches, signed

FORMAT = "1"
MIN_SECRET_LENGTH = 32

Secrets = str | bytes | Iterable[str | bytes]


class Sealer:
    """Seals with the first secret and opens with any, so that secrets can rotate."""

    def __init__(self, secrets: Secrets, ttl: float, server_name: str) -> None:
        listed = [secrets] if isinstance(secrets, (str, bytes)) else list(secrets)
        if not listed or any(len(secret) < MIN_SECRET_LENGTH for secret in listed):
            raise ConfigurationError(
                f"Each secret needs at least {MIN_SECRET_LENGTH} characters. Make one with: "
                'python -c "import secrets; print(secrets.token_urlsafe(32))"'
            )
        # A key for this purpose and server alone, so that an application may reuse its own secret.
        self._keys = [
            signed(s.encode() if isinstance(s, str) else s, f"mcp-wsgi state {server_name}")
            for s in listed
        ]
        self._ttl = ttl

    def seal(self, state: JSONObject, binding: Any) -> str:
        payload = to_bytes(encode({**state, "expires": time.time() + self._ttl}))
        body = f"{FORMAT}.{base64.urlsafe_b64encode(payload).decode()}"
        return f"{body}.{_signature(self._keys[0], digest(binding), body)}"

    def open(self, sealed: Any, binding: Any) -> JSONObject:
        if type(sealed) is not str or not sealed.isascii() or not sealed.startswith(f"{FORMAT}."):
            raise _refusal("is not in a format that this server knows")
        body, _, signature = sealed.rpartition(".")
        bound, given = digest(binding), signature.encode()
        if not any(matches(_signature(key, bound, body).encode(), given) for key in self._keys):
            raise _refusal("was altered, or belongs to another request")
        state: JSONObject = json.loads(base64.urlsafe_b64decode(body.partition(".")[2]))
        if state["expires"] <= time.time():
            raise _refusal("has expired")
        return state


def _signature(key: bytes, bound: str, body: str) -> str:
    return signed(key, f"{bound}.{body}").hex()


def _refusal(reason: str) -> ProtocolError:
    return ProtocolError(INVALID_PARAMS, f"The requestState {reason}. Start the call again.")
