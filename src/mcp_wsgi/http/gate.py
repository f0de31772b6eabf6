"""Admission on headers alone: who is calling, how often, and the challenge if they may not.

A failed sign-in is counted only after it has failed, and apart from other requests. So guessing is
slowed down, and yet nobody can lock out a caller who has a valid token.
"""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..access import CountersUnavailable, Identity, Limiter, in_tenant
from ..auth.authenticator import (
    AccessDenied,
    AnyAuthenticator,
    Environ,
    IssuerUnavailable,
    as_check,
)
from ..engine import Integration
from ..logs import log_failure
from ..protocol import ConfigurationError, Fault, Reply, without_none
from .channel import HTTPChannel
from .responses import RETRY_SOON, Refusal, refusal

if TYPE_CHECKING:
    from ..auth.protected_resource import ProtectedResource

MAX_TOKEN_LENGTH = 16_384
# The command's user may act as any caller. It puts a function that returns one under this key of
# the environ, which no HTTP header can set.
CHOSEN_CALLER = "mcp_wsgi.chosen_caller"

_LOCAL_ONLY = (
    "This endpoint has no authenticator, so it serves only its own machine, and no request that a "
    "proxy has forwarded. Give WSGIApp(server, authenticator=...), or WSGIApp(server, public=True) "
    "to let anyone call."
)
_LOOPBACK = re.compile(r"(::ffff:)?127(\.[0-9]{1,3}){3}|::1")
_LOCAL_HOST = re.compile(
    r"(([\w-]+\.)*localhost|127(\.[0-9]{1,3}){3}|\[::1?\]|0\.0\.0\.0)(:[0-9]*)?"
)
_ADDED_BY_PROXIES = frozenset({
    "HTTP_FORWARDED", "HTTP_VIA", "HTTP_X_FORWARDED_FOR", "HTTP_X_FORWARDED_HOST",
    "HTTP_X_FORWARDED_PROTO", "HTTP_X_REAL_IP", "HTTP_CF_CONNECTING_IP", "HTTP_TRUE_CLIENT_IP",
    "HTTP_X_FORWARDED_PORT", "HTTP_X_FORWARDED_SERVER", "HTTP_X_CLIENT_IP",
})  # fmt: skip


class Gate:
    """One endpoint's authenticator and rate limit."""

    def __init__(
        self,
        authenticator: AnyAuthenticator | None,
        oauth: "ProtectedResource | None",
        limiter: Limiter | None,
        realm: str,
        integration: Integration,
        public: bool,
    ) -> None:
        if oauth is not None and authenticator is None:
            raise ConfigurationError("oauth= only says where to sign in; give authenticator= too.")
        if not re.fullmatch(r"[ !#-\[\]-~]+", realm):
            raise ConfigurationError("realm must be ASCII text with no quote or backslash.")
        self._check = None if authenticator is None else as_check(authenticator)
        self._oauth, self._limiter, self._realm = oauth, limiter, realm
        self._integration = integration
        self._is_local_only = authenticator is None and not public

    def admit(self, channel: HTTPChannel, is_counted: bool = True) -> None:
        """Set the channel's identity, or raise a `Refusal`."""
        if CHOSEN_CALLER in channel.environ:
            chosen = channel.environ[CHOSEN_CALLER]()
            channel.identity = chosen and in_tenant(chosen, self._integration.current_tenant())
        elif self._is_local_only:
            if not _is_from_this_machine(channel.environ):
                raise _not_from_this_machine()
        elif self._check is not None:
            channel.has_authenticator = True
            scheme, _, token = channel.environ.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
            token = token.strip() if scheme.lower() == "bearer" else ""
            is_usable = (
                0 < len(token) <= MAX_TOKEN_LENGTH and token.isascii() and token.isprintable()
            )
            try:
                identity = self._check(token if is_usable else None, channel.environ)
                if identity is not None and not isinstance(identity, Identity):
                    raise ConfigurationError("An authenticator must return an Identity or None.")
            except Exception as error:
                raise self._failed(channel, error) from None
            if identity is None:
                self.count(channel, purpose="sign-in")
                raise self._unauthorized(bool(token))
            channel.identity = in_tenant(identity, self._integration.current_tenant())
        if is_counted and self._limiter is not None:
            self.count(channel)

    def refuse_other_machines(self, channel: HTTPChannel) -> None:
        """If the endpoint serves only its own."""
        if self._is_local_only and not _is_from_this_machine(channel.environ):
            raise _not_from_this_machine()

    def count(self, channel: HTTPChannel, calls: int = 1, purpose: str = "") -> None:
        """Count requests against the endpoint's limit, and raise a `Refusal` if it is passed."""
        if self._limiter is None:
            return
        try:
            wait = self._limiter.seconds_until_allowed(channel, calls, purpose)
        except CountersUnavailable:
            message = "The server cannot count requests just now."
            raise refusal(503, "counters unavailable", message, RETRY_SOON) from None
        if wait:
            message = f"Too many requests. Retry in {wait} seconds."
            raise refusal(429, "rate limit", message, ("Retry-After", str(wait)))

    def refund(self, channel: HTTPChannel) -> None:
        if self._limiter is not None:
            self._limiter.refund(channel)

    def ask_for_scopes(self, channel: HTTPChannel, reply: Reply) -> Refusal:
        """The challenge for a reply whose fault is `INSUFFICIENT_SCOPE`."""
        reason = Fault.INSUFFICIENT_SCOPE.reason
        scopes = reply.error.data["requiredScopes"] if reply.error else ()
        if channel.identity is None and self._oauth is not None:  # A client signs in on a 401.
            return Refusal(401, reason, reply.body, [self._challenge(None, scopes)])
        return Refusal(403, reason, reply.body, [self._challenge("insufficient_scope", scopes)])

    def _failed(self, channel: HTTPChannel, error: Exception) -> Refusal:
        if isinstance(error, AccessDenied):
            self.count(channel, purpose="sign-in")
            return refusal(403, "access denied", "Access denied.")
        if isinstance(error, IssuerUnavailable):
            message = "The token cannot be checked just now."
            return refusal(503, "issuer unavailable", message, RETRY_SOON)
        # Any other exception's text may quote the token.
        log_failure("the authenticator", error, isinstance(error, ConfigurationError))
        return refusal(500, Fault.INTERNAL.reason, "Internal error.")

    def _unauthorized(self, token_was_sent: bool) -> Refusal:
        scopes = self._oauth.scopes if self._oauth else ()
        if token_was_sent:
            challenge = self._challenge("invalid_token", scopes)
            return refusal(401, "invalid token", "The bearer token is not valid.", challenge)
        return refusal(401, "no token", "A bearer token is needed.", self._challenge(None, scopes))

    def _challenge(self, error: str | None, scopes: Iterable[str]) -> tuple[str, str]:
        parameters = without_none(
            realm=self._realm,
            error=error,
            resource_metadata=self._oauth and self._oauth.metadata_url,
            scope=" ".join(scopes) or None,
        )
        listed = ", ".join(f'{name}="{value}"' for name, value in parameters.items())
        return "WWW-Authenticate", f"Bearer {listed}"


def _not_from_this_machine() -> Refusal:
    return refusal(403, "not from this machine", _LOCAL_ONLY)


def _is_from_this_machine(environ: Environ) -> bool:
    """A proxy on the same machine connects from the loopback address too, so look for its traces.

    Most add a header. One that adds none passes on the public `Host`, or speaks HTTP/1.0 as nginx
    does. A request that no server has received, such as a test's, has passed no proxy.
    """
    address = environ.get("REMOTE_ADDR")
    if not _ADDED_BY_PROXIES.isdisjoint(environ):
        return False
    is_served = "SERVER_SOFTWARE" in environ or "uwsgi.version" in environ
    if not is_served and "wsgi.input" in environ:
        return address in (None, "127.0.0.1") or bool(_LOOPBACK.fullmatch(str(address)))
    if environ.get("SERVER_PROTOCOL") == "HTTP/1.0" or not _LOOPBACK.fullmatch(address or ""):
        return False
    host = environ.get("HTTP_HOST", "").lower()
    # Under ASGI no server leaves its name, so only this host tells Django's `AsyncClient` apart.
    if host == "testserver" and not is_served:
        return True
    return _LOCAL_HOST.fullmatch(host) is not None
