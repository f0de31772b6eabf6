"""RFC 9728 metadata, from which a client learns where to sign in, and the rule for its URLs."""

import re
from collections.abc import Iterable
from urllib.parse import SplitResult, unquote, urlsplit

from ..access import scope_set
from ..protocol import ConfigurationError, encode, without_none

WELL_KNOWN = "/.well-known/oauth-protected-resource"

# No space, quote, backslash or fragment, so that it can stand in a challenge as it is.
_PLAIN = re.compile(r"[!$-\[\]-~]+")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def secure_url(url: object, option: str) -> SplitResult:
    """The parts of a URL that is safe to send a token to, and to quote in a header."""
    try:
        parts = urlsplit(url) if isinstance(url, str) and _PLAIN.fullmatch(url) else None
    except ValueError:
        parts = None
    if parts is not None and parts.hostname and "@" not in parts.netloc:
        schemes = ("https", "http") if parts.hostname in _LOOPBACK else ("https",)
        if parts.scheme in schemes:
            return parts
    # The value is not echoed: it may hold a password.
    raise ConfigurationError(
        f"{option} must be an https URL (http only on localhost), with no password or fragment."
    )


class ProtectedResource:
    """Describes this endpoint to OAuth clients. Nothing here comes from a request.

    Args:
        resource: The endpoint's public URL, which tokens must name as their audience.
        authorization_servers: The issuers at which a client can sign in.
        scopes: What a client should ask for at first.
        name: What a consent screen may call this resource.
        metadata_url: Where clients find the metadata, if not at the usual address. With `resource`
            and `authorization_servers` it is served there. Alone, it is only named.
    """

    def __init__(
        self,
        resource: str | None = None,
        authorization_servers: Iterable[str] = (),
        scopes: Iterable[str] = (),
        *,
        name: str | None = None,
        metadata_url: str | None = None,
    ) -> None:
        listed = scopes if isinstance(scopes, str) else list(scopes)
        scope_set(listed)
        self.scopes = tuple(dict.fromkeys(listed))
        self.resource = resource
        # The path at which the document is served.
        self.metadata_path: str | None = None
        self.document = b""
        issuers = list(authorization_servers)
        self.authorization_servers = tuple(issuers)
        if metadata_url is not None:
            location = secure_url(metadata_url, "metadata_url")
            self.metadata_url = metadata_url
            if resource is None or not issuers:
                return
        url = secure_url(resource, "resource")
        if not issuers or isinstance(authorization_servers, str):
            raise ConfigurationError("authorization_servers must be a list of at least one URL.")
        for issuer in issuers:
            secure_url(issuer, "Each of authorization_servers")
        if metadata_url is None:
            location = url._replace(path=WELL_KNOWN + ("" if url.path == "/" else url.path))
            self.metadata_url = location.geturl()
        self.metadata_path = unquote(location.path).rstrip("/")
        document = without_none(
            resource=resource,
            authorization_servers=issuers,
            scopes_supported=self.scopes or None,
            bearer_methods_supported=["header"],
            resource_name=name,
        )
        self.document = encode(document)
