"""django-oauth-toolkit: set up so that assistants can sign users in, and its tokens checked."""

from .provider import provider_settings, provider_urls
from .tokens import authenticator

__all__ = ["authenticator", "provider_settings", "provider_urls"]
