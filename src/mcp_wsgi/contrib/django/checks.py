"""System checks for the mistakes that would otherwise show only in production."""

import os
from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning

from ... import ConfigurationError, MemoryCounters, WSGIApp
from ...registry import Registry
from .routes import endpoints, serves_approvals_of, shadows


def check_endpoints(**_: Any) -> list[CheckMessage]:
    return [message for app, path in endpoints().items() for message in _check(app, path)]


def _check(app: WSGIApp, path: str) -> Iterator[CheckMessage]:
    """It makes no schema and no query, because it also runs before `migrate`."""
    server = app.server
    if app.authenticator is None and not app.public:
        hint = "Give WSGIApp(server, authenticator=...), or public=True to let anyone call."
        text = "This MCP endpoint has no authenticator, so it serves only its own machine."
        yield Warning(text, hint, path, "mcp_wsgi.W001")
    may_have_workers = not settings.DEBUG or os.environ.get("WEB_CONCURRENCY", "1") != "1"
    if may_have_workers and _counts_in_memory(app):
        text = "Counts are kept in memory, so each worker allows the whole of a rate limit."
        yield Warning(text, "Leave out MemoryCounters.", path, "mcp_wsgi.W002")
    if server.engine.settings.site.approval_url is not None and not serves_approvals_of(server):
        hint = "Add approval_urls(server) to the URLconf."
        yield Warning("The approval page is not served here.", hint, path, "mcp_wsgi.W004")
    for text in shadows(app):
        yield Error(text, obj=path, id="mcp_wsgi.E001")
    for check in server.engine.feature(Registry).url_checks:
        try:
            check()
        except ConfigurationError as error:
            yield Error(str(error), obj=path, id="mcp_wsgi.E002")
    if apps.is_installed("oauth2_provider") and app.authenticator is not None:
        from ..oauth_toolkit.checks import problems

        yield from (Warning(text, obj=path, id="mcp_wsgi.W005") for text in problems(app, path))


def _counts_in_memory(app: WSGIApp) -> bool:
    limits = [app.rate_limit]
    for registration in app.server.engine.feature(Registry).registrations:
        limits.append(registration.options.get("rate_limit"))
    counters = [limit.store or app.server.counters for limit in limits if limit is not None]
    return any(isinstance(each, MemoryCounters) for each in counters)
