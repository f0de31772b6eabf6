"""The oldest release of each package that we integrate. CI runs the tests with these too."""

import re
from importlib import metadata

from .protocol import ConfigurationError

OLDEST = {
    "Django": "5.2",
    "djangorestframework": "3.15",
    "django-oauth-toolkit": "3.4",
    "Flask": "3.0",
    "SQLAlchemy": "1.4.24",
    "PyJWT": "2.10.1",
    "redis": "4.5.2",
    "celery": "5.3",
    "opentelemetry-api": "1.30",
}


def require(package: str) -> None:
    """Call it before importing the package, whose own error would not name the cause."""
    try:
        installed = metadata.version(package)
    except metadata.PackageNotFoundError:  # Its import says so, or it came by other means.
        return
    if _numbers(installed) < _numbers(OLDEST[package]):
        raise ConfigurationError(
            f"mcp-wsgi needs {package} {OLDEST[package]} or later, and {installed} is installed."
        )


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:3]]
