"""A Django app for letting people in: personal tokens, a page to connect from, and a call log.

Add `"mcp_wsgi.contrib.django_access"` to `INSTALLED_APPS`, and run `migrate`.

    everything.py    `assistant_urls`, which puts all the pieces together
    tokens.py        personal tokens
    grants.py        what users have allowed through OAuth
    passwords.py     ends both when a password changes
    call_log.py      `record_calls`
    views.py         the page "Connect an assistant"
    admin/           the admin's pages
"""

from .call_log import record_calls
from .everything import assistant_urls
from .tokens import authenticator

__all__ = ["assistant_urls", "authenticator", "record_calls"]
