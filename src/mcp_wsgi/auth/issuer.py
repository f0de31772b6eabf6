"""What JWTs and introspection share: asking an issuer, and reading its claims."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..access import NAMED_BY, WILDCARD, Identity
from ..logs import logger
from ..protocol import ConfigurationError, JSONObject, ProtocolError, decode
from .authenticator import IssuerUnavailable

_BARE_ORIGIN = re.compile(r"https?://[^/?#]+/?")
_ACCESS_TYPES = {"access", "access_token", "accesstoken", "at+jwt", "bearer", "jose", "jws", "jwt"}
# A key that the token is bound to, a mark of an ID token, and a mark of a logout token.
_NOT_FOR_BEARERS = ("cnf", "at_hash", "events")
# The claims that name a user for good, the best first, and those that only show that there is one.
_USER_IDS = ("sub", "user_id", "uid", "username", "user_name")
_SIGNS_OF_A_USER = ("preferred_username", "email", "upn", "oid")


def fetch_json(
    url: str, timeout: float, form: bytes | None = None, headers: Mapping[str, str] | None = None
) -> JSONObject:
    """`timeout` is for the whole of it, from looking up the host to the last byte."""
    from .fetching import NoAnswer, fetch

    # Some issuers' firewalls turn away urllib's own User-Agent.
    sent = {"Accept": "application/json", "User-Agent": "mcp-wsgi", **(headers or {})}
    try:
        document = decode(fetch(url, form, sent, timeout))
    except NoAnswer as error:
        raise unavailable(str(error)) from None
    except ProtocolError:
        document = None
    if type(document) is not dict:
        raise unavailable("its answer is not a JSON object")
    return document


def unavailable(cause: str) -> IssuerUnavailable:
    logger.error("failed: the token issuer is unavailable: %s", cause)
    return IssuerUnavailable(cause)


def audiences_of(given: str | Iterable[str]) -> frozenset[str]:
    """Every spelling of the configured audiences. Issuers differ on the slash after an origin."""
    listed = [given] if isinstance(given, str) else list(given or ())
    if not listed or not all(isinstance(each, str) and each for each in listed):
        raise ConfigurationError(
            "audience must be given: the endpoint's URL, or a list of several."
        )
    origins = [each.rstrip("/") for each in listed if _BARE_ORIGIN.fullmatch(each)]
    return frozenset([*listed, *origins, *(f"{origin}/" for origin in origins)])


def is_access_token(claims: JSONObject, header_type: Any = None) -> bool:
    """Whether it is a plain bearer access token, as far as the token says.

    An issuer signs ID, refresh and logout tokens with the same keys. And a token with `cnf` may be
    used only with proof of a key, which we cannot check.
    """
    kinds = [header_type, *map(claims.get, ("typ", "token_use", "token_type"))]
    named = {str(kind).lower().removeprefix("application/") for kind in kinds if kind is not None}
    return named <= _ACCESS_TYPES and all(claims.get(name) is None for name in _NOT_FOR_BEARERS)


def identity_from(claims: JSONObject) -> Identity | None:
    name = next((name for name in _USER_IDS if claims.get(name) not in (None, "")), None)
    if name is None and any(map(claims.get, _SIGNS_OF_A_USER)):
        return None  # All such users would be taken for their client, and so for each other.
    subject = claims.get(name or "client_id")
    if type(subject) not in (str, int) or subject == "":
        return None
    granted: Any = claims.get("scope") or claims.get("scp")
    names = granted.split() if type(granted) is str else granted if type(granted) is list else ()
    # An issuer may let any client ask for a scope named "*".
    scopes = [each for each in names if type(each) is str and each != WILDCARD]
    named_by = {} if name in (None, "sub") else {NAMED_BY: name}
    return Identity(str(subject), scopes=scopes, claims=claims | named_by)
