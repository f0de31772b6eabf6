"""Tools from an OpenAPI document, answered by a WSGI application in the same process."""

from .source import include_openapi

__all__ = ["include_openapi"]
