"""Hashes and signatures, all from `hashlib` and `hmac`.

Those modules load OpenSSL, which takes 4 MB. Many servers never sign or hash anything, so they are
imported on first use.
"""

import json
from collections.abc import Iterable
from typing import Any

from ..protocol import ConfigurationError, to_bytes

MIN_SECRET_LENGTH = 32

Secrets = str | bytes | Iterable[str | bytes]

_sorted_json = json.JSONEncoder(sort_keys=True).encode


def fingerprint(text: str) -> bytes:
    import hashlib

    return hashlib.sha256(to_bytes(text)).digest()


def digest(value: Any) -> str:
    """Equal for equal JSON values, whatever the order of their keys. Stored keys depend on it."""
    return fingerprint(_sorted_json(value)).hex()


def matches(known: bytes, given: bytes) -> bool:
    """Compares in constant time, so that timing does not reveal how much of a guess was right."""
    import hmac

    return hmac.compare_digest(known, given)


class Signer:
    """Signs with the first secret and verifies with any, so that secrets can be rotated.

    The key is derived from the secret, the server's name and a purpose. So an application may reuse
    its own secret, and what was signed for one purpose is worthless for another.
    """

    def __init__(self, secrets: Secrets, server_name: str) -> None:
        listed = [secrets] if isinstance(secrets, (str, bytes)) else list(secrets)
        if not listed or any(len(secret) < MIN_SECRET_LENGTH for secret in listed):
            raise ConfigurationError(
                f"Each secret needs at least {MIN_SECRET_LENGTH} characters. Make one with: "
                'python -c "import secrets; print(secrets.token_urlsafe(32))"'
            )
        self._secrets = [s.encode() if isinstance(s, str) else s for s in listed]
        self._server_name = server_name

    def sign(self, purpose: str, text: str) -> str:
        return self._signature(self._secrets[0], purpose, text)

    def signatures(self, purpose: str, text: str) -> list[str]:
        """With each secret. Whatever was stored under a signature may be under any of them."""
        return [self._signature(secret, purpose, text) for secret in self._secrets]

    def verifies(self, purpose: str, text: str, signature: str) -> bool:
        known = self.signatures(purpose, text)
        return any(matches(each.encode(), to_bytes(signature)) for each in known)

    def _signature(self, secret: bytes, purpose: str, text: str) -> str:
        import hmac

        key = hmac.digest(secret, f"mcp-wsgi {purpose} {self._server_name}".encode(), "sha256")
        return hmac.digest(key, to_bytes(text), "sha256").hex()
