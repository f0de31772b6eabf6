"""A client for tests: synchronous, on the caller's thread, and with no socket."""

from .client import CallResult, Client
from .transports import HTTPError

__all__ = ["CallResult", "Client", "HTTPError"]
