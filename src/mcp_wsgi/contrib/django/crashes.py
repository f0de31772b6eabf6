"""Reports a tool's crash as Django reports a view's: with a signal, and by mail to the admins.

Sentry and its like listen to the signal. The mail listens to the `django` logger, and ours is
`mcp_wsgi`. Logging the crash there too would print it twice, so it is handed to the mailing
handlers alone. Both hide the `Authorization` header themselves.
"""

import logging
from collections.abc import Iterator
from typing import Any

from django.core.signals import got_request_exception
from django.http import HttpRequest
from django.utils.log import AdminEmailHandler


def report(record: logging.LogRecord, request: Any) -> None:
    if not isinstance(request, HttpRequest):
        request = None
    # Django's test client listens to the signal too. It would raise the exception again, so a test
    # could never see the tool error that a real client gets. Only it sets this attribute here.
    is_from_test_client = hasattr(request, "_dont_enforce_csrf_checks")
    if record.exc_info and not is_from_test_client:
        got_request_exception.send_robust(None, request=request)
    _mail_admins(record, request)


def _mail_admins(record: logging.LogRecord, request: Any) -> None:
    if any(_mailers("mcp_wsgi")):  # The site has set that up itself.
        return
    if request is not None:
        record.request = request
        record.status_code = 500
    for handler in _mailers("django.request"):
        if record.levelno >= handler.level:
            handler.handle(record)


def _mailers(name: str) -> Iterator[logging.Handler]:
    logger: logging.Logger | None = logging.getLogger(name)
    while logger is not None:
        yield from (each for each in logger.handlers if isinstance(each, AdminEmailHandler))
        logger = logger.parent if logger.propagate else None
