"""Admission on headers alone: who is calling, how often, and the challenge if they may not.

A failed sign-in is counted only after it has failed, and apart from other requests. So guessing is
slowed down, and yet nobody can lock out a caller who has a valid token.
"""

import re
from collections.abc import Iterable

from ..access import CountersUnavailable, Identity, Limiter, in_tenant
from ..auth.authenticator import (
    AccessDenied,
    AnyAuthenticator,
    IssuerUnavailable,
    as_check,
)
from ..auth.protected_resource import ProtectedResource
from ..engine import Integration
from ..logs import log_failure
from ..protocol import ConfigurationError, Fault, Reply, without_none
from .channel import HTTPChannel
from .responses import RETRY_SOON, Refusal, refusal

MAX_TOKEN_LENGTH = 16_384


class Gate:
    """One endpoint's authenticator and rate limit."""

    def __init__(
        self,
        authenticator: AnyAuthenticator | None,
        oauth: ProtectedResource | None,
        limiter: Limiter | None,
        realm: str,
        integration: Integration,
    ) -> None:
        if oauth is not None and authenticator is None:
            raise ConfigurationError("oauth= only says where to sign in; give authenticator= too.")
        if not re.fullmatch(r"[ !#-\[\]-~]+", realm):
            raise ConfigurationError("realm must be ASCII text with no quote or backslash.")
        self._check = None if authenticator is None else as_check(authenticator)
        self._oauth, self._limiter, self._realm = oauth, limiter, realm
        self._integration = integration
        self.has_rules = authenticator is not None or limiter is not None

    def admit(self, channel: HTTPChannel, is_counted: bool = True) -> None:
        """Set the channel's identity, or raise a `Refusal`."""
        if self._check is not None:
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
        if is_counted:
            self.count(channel)

    def count(self, channel: HTTPChannel, calls: int = 1, purpose: str = "") -> None:
        """Count requests against the endpoint's limit, and raise a `Refusal` if it is passed."""
        if self._limiter is None:
            return
        caller = channel.counted_as
        try:
            wait = self._limiter.seconds_until_allowed(caller, calls, purpose)
        except CountersUnavailable:
            message = "The server cannot count requests just now."
            raise refusal(503, "counters unavailable", message, RETRY_SOON) from None
        if wait:
            message = f"Too many requests. Retry in {wait} seconds."
            raise refusal(429, "rate limit", message, ("Retry-After", str(wait)))

    def refund(self, channel: HTTPChannel) -> None:
        if self._limiter is not None:
            self._limiter.refund(channel.counted_as)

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
