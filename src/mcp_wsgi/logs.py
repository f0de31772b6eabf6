"""The library's one logger, and how a failure reaches it.

A line holds only our own words and the names of classes and files. An exception's message may hold
a caller's data, so it appears only in the traceback, which can be turned off.
"""

import contextlib
import logging
import os
import sys
import traceback
from collections.abc import Callable

logger = logging.getLogger("mcp_wsgi")


def place_of(error: BaseException) -> str:
    """The last line of the application's own on the way to an error, or else the last of all."""
    libraries = (os.path.dirname(__file__), sys.prefix, sys.base_prefix, "<")
    steps = traceback.walk_tb(error.__traceback__)
    places = [f"{frame.f_code.co_filename}:{line}" for frame, line in steps]
    own = [place for place in places if not place.startswith(libraries)]
    return (own or places or ["an unknown place"])[-1]


def new_incident() -> str:
    return os.urandom(6).hex()


def log_failure(
    subject: str,
    error: BaseException,
    with_traceback: bool,
    pass_on: Callable[[logging.LogRecord], None] | None = None,
) -> str:
    """Log an unexpected exception. Returns the incident id under which it can be found."""
    incident = new_incident()
    line = "failed: %s raised %s at %s (incident %s)"
    values = subject, type(error).__qualname__, place_of(error), incident
    details = (type(error), error, error.__traceback__) if with_traceback else None
    logger.error(line, *values, exc_info=details)
    if pass_on is not None:
        with contextlib.suppress(AttributeError):  # A frozen dataclass takes no note.
            error.add_note(f"incident {incident}")
        try:
            pass_on(logger.makeRecord(logger.name, logging.ERROR, "", 0, line, values, details))
        except Exception as second:  # Such as a mail server that is down.
            log_failure("the reporting of a crash", second, with_traceback=False)
    return incident
