"""What a client says of itself, in a registration or in a client ID metadata document.

A client describes all that it can do, for every server in the world. The toolkit refuses the whole
description for one grant or one address that it does not serve. So it is given only the part that
this site can use, and a client is refused only if nothing is left.
"""

import re
from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth.hashers import PBKDF2PasswordHasher, get_hasher
from oauth2_provider.cimd import CIMDError, SafeMetadataFetcher
from oauth2_provider.settings import oauth2_settings

from ...logs import logger
from ...protocol import JSONObject, clip

GRANTS = ("authorization_code", "refresh_token")
ONLY_THOSE_GRANTS = f"The grants are {' and '.join(GRANTS)}."
UNSAFE_ADDRESS = (
    "A client's redirect address must be https, or http on the user's own computer. Another "
    "scheme works only if the site lists it in ALLOWED_REDIRECT_URI_SCHEMES."
)

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
# No database takes a NUL or half of a surrogate pair.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Unusable(Exception):
    """A description of which nothing is left. `code` is the error of RFC 7591."""

    def __init__(self, text: str, code: str = "invalid_client_metadata") -> None:
        super().__init__(text)
        self.code = code


def is_storable(text: object) -> bool:
    return isinstance(text, str) and not _UNSTORABLE.search(text)


def is_local(address: str) -> bool:
    """Whether it leads to a program on the user's own computer."""
    parts = urlsplit(address)
    return parts.hostname in _LOOPBACK or parts.scheme not in ("http", "https")


def is_safe_address(address: str) -> bool:
    """Plain http could be read on its way, unless it never leaves the user's computer."""
    try:
        parts = urlsplit(address)
    except ValueError:
        return False
    if not is_storable(address) or address.split() != [address]:
        return False
    if parts.scheme == "http" and parts.hostname not in _LOOPBACK:
        return False
    return parts.scheme in [each.lower() for each in oauth2_settings.ALLOWED_REDIRECT_URI_SCHEMES]


def usable_part(described: JSONObject) -> JSONObject:
    """Raises `Unusable`. The client is told what it has got, in the reply to a registration."""
    kept = {name: value for name, value in described.items() if value is not None}
    if not is_storable(kept.get("client_name", "")):
        raise Unusable("client_name must be text.")
    grants = kept.get("grant_types") or list(GRANTS)
    if not isinstance(grants, list) or "authorization_code" not in grants:
        raise Unusable(ONLY_THOSE_GRANTS)
    kept["grant_types"] = [each for each in GRANTS if each in grants]
    addresses = kept.get("redirect_uris")
    if not addresses or not isinstance(addresses, list):
        raise Unusable("redirect_uris must be a list of addresses.", "invalid_redirect_uri")
    kept["redirect_uris"] = [
        each for each in addresses if isinstance(each, str) and is_safe_address(each)
    ]
    if not kept["redirect_uris"]:
        raise Unusable(UNSAFE_ADDRESS, "invalid_redirect_uri")
    methods = kept.get("token_endpoint_auth_methods_supported")
    if isinstance(methods, list) and "none" in methods:
        # It would rather sign its requests, as ChatGPT would, and can also do without.
        kept["token_endpoint_auth_method"] = "none"
    return kept


class DocumentFetcher:
    """For `CIMD_METADATA_FETCHER`. The toolkit's own fetcher keeps requests off private hosts."""

    def fetch(self, client_id: str) -> tuple[JSONObject, int]:
        try:
            document, max_age = SafeMetadataFetcher().fetch(client_id)
        except CIMDError as error:
            _warn(client_id, "could not be fetched", error)
            raise
        try:
            return _usable_document(client_id, document), max_age
        except Unusable as error:
            _warn(client_id, "cannot be used", error)
            raise CIMDError(str(error)) from None


def _usable_document(client_id: str, document: JSONObject) -> JSONObject:
    if document.get("client_id") != client_id:
        raise Unusable("Its client_id is not its own address.")
    kept = usable_part(document)
    if kept.get("token_endpoint_auth_method", "none") != "none":
        raise Unusable('It must be able to use the token_endpoint_auth_method "none".')
    return kept


def _warn(client_id: str, what: str, error: Exception) -> None:
    """The toolkit logs this as mere information, which no site sees."""
    reason = clip(str(error), 300)
    logger.warning("rejected: the client document %r %s: %r", clip(client_id, 300), what, reason)


def spare_the_slow_hash(instance: Any, **_: Any) -> None:
    """Receives `pre_save` for an application. Any stranger can have one saved.

    The toolkit would hash its secret like a password, for about half a second. A public client is
    never told its secret, so nothing needs hiding. Any other's is 128 random characters, which
    nobody could guess however fast the hash is.
    """
    if instance.pk is not None or instance.registration_source == "manual":
        return
    if instance.client_type == "public":
        instance.hash_client_secret = False
        return
    hasher = get_hasher(oauth2_settings.CLIENT_SECRET_HASHER)
    is_long = len(instance.client_secret) >= 40 and "$" not in instance.client_secret
    if isinstance(hasher, PBKDF2PasswordHasher) and instance.hash_client_secret and is_long:
        instance.client_secret = hasher.encode(instance.client_secret, hasher.salt(), iterations=1)
