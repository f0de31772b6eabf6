"""A Django app for letting people in: personal tokens, a page to connect from, and a call log.

Add `"mcp_wsgi.contrib.django_access"` to `INSTALLED_APPS`, and run `migrate`.
"""

from .call_log import record_calls
from .tokens import authenticator

__all__ = ["authenticator", "record_calls"]
