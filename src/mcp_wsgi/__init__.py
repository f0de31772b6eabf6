"""A Model Context Protocol server inside the WSGI app that you already run."""

import importlib
from typing import TYPE_CHECKING, Any

from .access import ANONYMOUS, Identity, RateLimit
from .auth.authenticator import (
    AccessDenied,
    Authenticator,
    IssuerUnavailable,
    RequireAll,
    RequireAny,
)
from .engine import AuditRecord, Channel, Context, Integration
from .features.tools.output import ToolResult
from .http.app import WSGIApp, mount
from .http.responses import Response
from .http.streams import streaming
from .protocol import (
    Audio,
    ConfigurationError,
    ContentBlock,
    EmbeddedResource,
    Fault,
    File,
    Image,
    Message,
    NotFound,
    ProtocolError,
    Reply,
    ResourceLink,
    Text,
    ToolError,
)
from .registry import prompt, resource, tool
from .server import Server
from .signatures import Param
from .stores.counters import CounterStore, MemoryCounters

# Most servers use none of these, so each is imported when it is first asked for.
_LATE = {
    "BearerTokens": ".auth.static",
    "ProtectedResource": ".auth.protected_resource",
    "SharedSecret": ".auth.static",
    "SQLiteCounters": ".stores.sqlite",
    "TokenIntrospection": ".auth.introspection",
}

if TYPE_CHECKING:
    from .auth.introspection import TokenIntrospection
    from .auth.protected_resource import ProtectedResource
    from .auth.static import BearerTokens, SharedSecret
    from .stores.sqlite import SQLiteCounters
else:

    def __getattr__(name: str) -> Any:
        if name not in _LATE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_LATE[name], __name__), name)


__version__ = "0.3.0"


__all__ = [
    "ANONYMOUS",
    "AccessDenied",
    "Audio",
    "AuditRecord",
    "Authenticator",
    "BearerTokens",
    "Channel",
    "ConfigurationError",
    "ContentBlock",
    "Context",
    "CounterStore",
    "EmbeddedResource",
    "Fault",
    "File",
    "Identity",
    "Image",
    "Integration",
    "IssuerUnavailable",
    "MemoryCounters",
    "Message",
    "NotFound",
    "Param",
    "ProtectedResource",
    "ProtocolError",
    "RateLimit",
    "Reply",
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
    "prompt",
    "resource",
    "streaming",
    "tool",
]
