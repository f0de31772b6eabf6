"""Authenticators with fixed secrets. They keep digests only, and compare in constant time."""

import re
from collections.abc import Iterable, Mapping

from ..access import ANONYMOUS, Identity, fingerprint, matches
from ..forwarding import secret_headers
from ..protocol import ConfigurationError
from .authenticator import AccessDenied, Environ, environ_key

MIN_TOKEN_LENGTH = 16
MIN_SHARED_SECRET_LENGTH = 32


def _checked_digest(secret: object, noun: str, shortest: int) -> bytes:
    if not isinstance(secret, str) or len(secret) < shortest or not re.fullmatch("[!-~]+", secret):
        raise ConfigurationError(
            f"Each {noun} needs at least {shortest} ASCII characters and no white space. Make one "
            'with: python -c "import secrets; print(secrets.token_urlsafe(32))"'
        )
    return fingerprint(secret)


class BearerTokens:
    """Fixed tokens, each with its identity. To rotate, list the old and the new for a while."""

    def __init__(self, tokens: Mapping[str, Identity]) -> None:
        is_mapping = isinstance(tokens, Mapping) and len(tokens) > 0
        if not is_mapping or not all(isinstance(value, Identity) for value in tokens.values()):
            raise ConfigurationError("BearerTokens takes {token: Identity(...)}, at least one.")
        self._known = [
            (_checked_digest(t, "token", MIN_TOKEN_LENGTH), i) for t, i in tokens.items()
        ]

    def __call__(self, token: str) -> Identity | None:
        given, found = fingerprint(token), None
        for known, identity in self._known:  # All are compared, so timing tells nothing.
            if matches(known, given):
                found = identity
        return found


class SharedSecret:
    """Admits only requests that carry the secret which your front proxy adds in `header`.

    Any other request gets a 403. Give a list of secrets to rotate. Callers are anonymous unless you
    give an `identity`.
    """

    def __init__(
        self,
        secret: str | Iterable[str],
        *,
        header: str = "X-Mcp-Origin-Secret",
        identity: Identity = ANONYMOUS,
    ) -> None:
        listed = [secret] if isinstance(secret, str) else list(secret) or [""]
        self._known = [_checked_digest(each, "secret", MIN_SHARED_SECRET_LENGTH) for each in listed]
        if not re.fullmatch("[A-Za-z0-9-]+", header):
            raise ConfigurationError("A header's name may hold letters, digits and hyphens.")
        self._key = environ_key(header)
        secret_headers.add(self._key)  # So that no task stores it.
        self._identity = identity

    def authenticate(self, token: str | None, environ: Environ) -> Identity:
        """See `Authenticator.authenticate`."""
        given = fingerprint(environ.get(self._key, ""))
        if not sum(matches(known, given) for known in self._known):
            raise AccessDenied
        return self._identity
