"""django-oauth-toolkit: set up so that assistants can sign users in, and its tokens checked.

    provider.py      the settings and the routes
    clients.py       what a client says of itself, in a registration or in a document
    consent.py       the consent page
    issuing.py       codes and tokens: the toolkit's validator, with our rules around it
    views.py         the routes that a program calls: metadata, registration, tokens
    addresses.py     which endpoint a `resource` means, and the issuer's own address
    scopes.py        which scopes are offered
    tokens.py        the authenticator

The toolkit's settings only change what it advertises. A client that registers for another grant
would still be served it, and here anyone may register. So our views refuse the rest.
"""

from .provider import provider_settings, provider_urls
from .tokens import authenticator

__all__ = ["authenticator", "provider_settings", "provider_urls"]
