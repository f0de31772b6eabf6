"""Tools from an OpenAPI document, answered by a WSGI application in the same process."""

from .include import include_openapi

__all__ = ["include_openapi"]
