"""What an authenticator is, the ways in which it says no, and how several combine.

An application may give a function of the token, or an object that also sees the request. `as_check`
turns both into one form, so that the rest of the library needs to know only that.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol, runtime_checkable

from ..access import ANONYMOUS, Identity
from ..protocol import ConfigurationError

Environ = Mapping[str, Any]


class AccessDenied(Exception):
    """Raised by an authenticator when no token would help. The reply is a 403."""


class IssuerUnavailable(Exception):
    """Raised by an authenticator that cannot tell just now. The reply is a 503."""


@runtime_checkable
class Authenticator(Protocol):
    """An authenticator that needs the request. Usually a function of the token is enough."""

    def authenticate(self, token: str | None, environ: Environ) -> Identity | None:
        """The caller, or `None` for a 401. `token` is the bearer token, if one was sent."""


AnyAuthenticator = Authenticator | Callable[[str], Identity | None]
Check = Callable[[str | None, Environ], Identity | None]


def environ_key(header: str) -> str:
    return "HTTP_" + header.upper().replace("-", "_")


def as_check(authenticator: AnyAuthenticator) -> Check:
    if isinstance(authenticator, Authenticator):
        return authenticator.authenticate
    if not callable(authenticator):
        raise ConfigurationError(
            "An authenticator is a function from a token to an Identity or None. "
            "For fixed tokens, use BearerTokens({token: Identity(...)})."
        )
    return lambda token, _: None if token is None else authenticator(token)


def _checks(authenticators: tuple[AnyAuthenticator, ...]) -> list[Check]:
    if not authenticators:
        raise ConfigurationError("Give at least one authenticator.")
    return [as_check(authenticator) for authenticator in authenticators]


class RequireAll:
    """Admits a request only if every authenticator does. The last identity among them counts."""

    def __init__(self, *authenticators: AnyAuthenticator) -> None:
        self.authenticators, self._checks = authenticators, _checks(authenticators)

    def authenticate(self, token: str | None, environ: Environ) -> Identity | None:
        """See `Authenticator.authenticate`."""
        caller = ANONYMOUS
        for check in self._checks:
            identity = check(token, environ)
            if not isinstance(identity, Identity):
                return identity
            if identity is not ANONYMOUS:
                caller = identity
        return caller


class RequireAny:
    """Tries each authenticator in order, and admits a request as soon as one does."""

    def __init__(self, *authenticators: AnyAuthenticator) -> None:
        self.authenticators, self._checks = authenticators, _checks(authenticators)

    def authenticate(self, token: str | None, environ: Environ) -> Identity | None:
        """See `Authenticator.authenticate`."""
        outage, denials = None, 0
        for check in self._checks:
            try:
                identity = check(token, environ)
            except IssuerUnavailable as error:
                outage = error
            except AccessDenied:
                denials += 1
            else:
                if identity is not None:
                    return identity
        if outage is not None:  # The token may be good, so the client must not discard it.
            raise outage
        if denials == len(self._checks):
            raise AccessDenied
        return None


def parts_of(authenticator: AnyAuthenticator | None) -> list[Any]:
    """Those that `RequireAny` and `RequireAll` hold, at any depth. Any other is its own part."""
    if isinstance(authenticator, RequireAny | RequireAll):
        return [part for each in authenticator.authenticators for part in parts_of(each)]
    return [] if authenticator is None else [authenticator]


def binds_every_token(authenticator: AnyAuthenticator | None) -> bool:
    """Whether each caller that it admits needs `write` for a tool that writes."""
    if isinstance(authenticator, RequireAny):
        return all(map(binds_every_token, authenticator.authenticators))
    if isinstance(authenticator, RequireAll):
        return any(map(binds_every_token, authenticator.authenticators))
    binds_tokens = getattr(authenticator, "binds_tokens", None)
    return binds_tokens is not None and bool(binds_tokens())


# The command's `--token`. With no HTTP request to hold it, an API's tool finds it here.
command_token: ContextVar[str | None] = ContextVar("command_token", default=None)


@contextmanager
def presenting(token: str | None) -> Iterator[None]:
    earlier = command_token.set(token)
    try:
        yield
    finally:
        command_token.reset(earlier)
