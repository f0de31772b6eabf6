"""A Model Context Protocol server inside the WSGI app that you already run."""

from .auth.authenticator import (
    ANONYMOUS,
    AccessDenied,
    Authenticator,
    IssuerUnavailable,
    RequireAll,
    RequireAny,
)
from .auth.introspection import TokenIntrospection
from .auth.protected_resource import ProtectedResource
from .auth.static import BearerTokens, SharedSecret
from .core.audit import AuditRecord
from .core.context import Context
from .core.counters import CounterStore, MemoryCounters, SQLiteCounters
from .core.identity import Identity
from .core.rate_limit import RateLimit
from .features.options import tool
from .features.prompts import Message
from .features.tool_result import ToolResult
from .http.app import WSGIApp
from .http.mounting import mount
from .http.responses import Response
from .http.streams import streaming
from .protocol.content import Audio, ContentBlock, EmbeddedResource, Image, ResourceLink, Text
from .protocol.errors import ConfigurationError, NotFound, ProtocolError, ToolError
from .schema.param import Param
from .server import Server

__version__ = "0.1.0"

__all__ = [
    "ANONYMOUS",
    "AccessDenied",
    "Audio",
    "AuditRecord",
    "Authenticator",
    "BearerTokens",
    "ConfigurationError",
    "ContentBlock",
    "Context",
    "CounterStore",
    "EmbeddedResource",
    "Identity",
    "Image",
    "IssuerUnavailable",
    "MemoryCounters",
    "Message",
    "NotFound",
    "Param",
    "ProtectedResource",
    "ProtocolError",
    "RateLimit",
    "RequireAll",
    "RequireAny",
    "ResourceLink",
    "Response",
    "SQLiteCounters",
    "Server",
    "SharedSecret",
    "Text",
    "TokenIntrospection",
    "ToolError",
    "ToolResult",
    "WSGIApp",
    "mount",
    "streaming",
    "tool",
]
