"""The library's one logger, and how a failure reaches it."""

import logging
import os
import traceback

logger = logging.getLogger("mcp_wsgi")


def log_failure(subject: str, error: BaseException, with_traceback: bool) -> str:
    """Log an unexpected exception. Returns the incident id under which it can be found."""
    incident = os.urandom(6).hex()
    place = "an unknown place"
    for frame, line in traceback.walk_tb(error.__traceback__):
        place = f"{frame.f_code.co_filename}:{line}"
    logger.error(
        "failed: %s raised %s at %s (incident %s)",
        subject,
        type(error).__qualname__,
        place,
        incident,
        exc_info=error if with_traceback else None,
    )
    return incident
