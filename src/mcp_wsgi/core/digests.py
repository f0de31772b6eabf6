"""Hashes and signatures. They load OpenSSL's 4 MB on first use, which many servers never make."""

import json
from typing import Any


def fingerprint(text: str) -> bytes:
    import hashlib

    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).digest()


def digest(value: Any) -> str:
    """Equal for equal JSON values, whatever the order of their keys."""
    return fingerprint(json.dumps(value, sort_keys=True)).hex()


def signed(key: bytes, message: str) -> bytes:
    import hmac

    return hmac.digest(key, message.encode(), "sha256")


def matches(known: bytes, given: bytes) -> bool:
    """In constant time."""
    import hmac

    return hmac.compare_digest(known, given)
