"""What code from the official SDK or fastmcp returns, raises and asks for, as our own.

Left alone, their content blocks are pydantic models, and would be sent as data: an image as its
JSON, and an error as a success. Their classes are recognised by name, and neither package is
imported. Nor is this file, until `is_ported` has met one of those classes.
"""

import base64
import sys
from functools import cache
from typing import Any, NamedTuple

from .foreign import MCP_PACKAGES, inherits
from .protocol import (
    ConfigurationError,
    EmbeddedResource,
    JSONObject,
    Message,
    NotFound,
    ProtocolError,
    ToolError,
    without_none,
)

_BLOCKS = ("TextContent", "ImageContent", "AudioContent", "ResourceLink", "EmbeddedResource")
# The helpers that take bytes or a path, and the method that makes a block of each.
_HELPERS = {"Image": "to_image_content", "Audio": "to_audio_content", "File": "to_resource_content"}
_REPLY_CLASSES = {
    "accept": "AcceptedElicitation",
    "decline": "DeclinedElicitation",
    "cancel": "CancelledElicitation",
}
_STATE = "There is no session. Keep state in your database, under ctx.identity.id"
_CHANGES = "Use server.announce(...), with Server(subscriptions=...)"
# What to use in place of a member that only their contexts have.
REPLACEMENTS = {
    "session": "Use ctx.log, ctx.progress, ctx.ask or ctx.ask_all",
    "session_id": _STATE,
    "get_state": _STATE,
    "set_state": _STATE,
    "delete_state": _STATE,
    "fastmcp": "Use your Server by its own name, and ctx.lifespan for what it set up",
    "mcp_server": "Use your Server by its own name, and ctx.lifespan for what it set up",
    "read_resource": "Call the resource's function",
    "get_prompt": "Call the prompt's function",
    "list_resources": "Call your own code that knows them",
    "list_prompts": "Call your own code that knows them",
    "sample": 'Use ctx.ask_all({"key": {"method": "sampling/createMessage", "params": {...}}})',
    "list_roots": 'Use ctx.ask_all({"roots": {"method": "roots/list"}})',
    "elicit_url": "Use ctx.ask_url(key, message, url)",
    "input_responses": "Use ctx.ask or ctx.ask_all, which return the responses",
    "request_state": "Use ctx.ask or ctx.ask_all, which keep the state for you",
    "client_capabilities": "Use ctx.can_ask(kind)",
    "headers": "Use ctx.request",
    "get_http_request": "Use ctx.request",
    "close_sse_stream": "Make the tool a task, with task=True",
    "enable_components": "Use when= on the tool",
    "disable_components": "Use when= on the tool",
    "send_notification": "Use ctx.log or ctx.progress",
    "notify_resource_updated": _CHANGES,
    "notify_resources_changed": _CHANGES,
    "notify_tools_changed": _CHANGES,
    "notify_prompts_changed": _CHANGES,
}


class NotHere(ConfigurationError, AttributeError):
    """A member that only another library's context has."""


def _is(value: Any, *names: str) -> bool:
    return inherits(type(value), MCP_PACKAGES, *names)


def is_content_class(kind: Any) -> bool:
    return inherits(kind, MCP_PACKAGES, *_BLOCKS, *_HELPERS)


def as_block(block: Any) -> JSONObject | None:
    """One of their blocks in the protocol's own form. `None` if it is not a block."""
    for name, method in _HELPERS.items():
        if _is(block, name):
            block = getattr(block, method)()
    return _dumped(block) if _is(block, *_BLOCKS) else None


def as_contents(part: Any, uri: str) -> Any:
    """A part of a resource, as a block. The SDK's bare contents get a block around them."""
    if _is(part, "ResourceContents"):
        content = part.text if hasattr(part, "text") else base64.b64decode(part.blob)
        members = _dumped(part)
        uri, mime_type, meta = members["uri"], members.get("mimeType"), members.get("_meta")
        return EmbeddedResource(uri, content, mime_type, meta=meta)
    if _is(part, "ResourceContent"):
        return EmbeddedResource(uri, part.content, part.mime_type, meta=part.meta)
    return part


def _dumped(model: Any) -> JSONObject:
    members: JSONObject = model.model_dump(mode="json", by_alias=True, exclude_none=True)
    return members


def unpacked(value: Any) -> tuple[Any, JSONObject]:
    """The items of a resource's or a prompt's whole result, and that result's other members."""
    if _is(value, "ResourceResult", "ReadResourceResult"):
        return value.contents, without_none(_meta=value.meta)
    if _is(value, "PromptResult", "GetPromptResult"):
        return value.messages, without_none(_meta=value.meta, description=value.description)
    return value, {}


def as_message(item: Any) -> Message:
    is_message = _is(item, "Message", "PromptMessage")
    return Message(item.role, item.content) if is_message else Message("user", item)


def as_error(error: Any) -> ToolError | ProtocolError | None:
    """The errors that they send as they are written. Any other stays a crash."""
    if _is(error, "UnexpectedToolError", "UnexpectedResourceError"):
        return None
    if _is(error, "ResourceNotFoundError"):
        return NotFound(str(error))
    if _is(error, "ToolError", "ResourceError", "PromptError", "McpError"):
        return ToolError(str(error))
    if _is(error, "MCPError"):
        return ProtocolError(error.error.code, error.error.message, error.error.data)
    return None


class Elicited(NamedTuple):
    """The user's reply to `ctx.elicit`. `action` is `accept`, `decline` or `cancel`."""

    action: str
    data: Any

    def __bool__(self) -> bool:
        """So that `if ctx.elicit(...)` means what it seems to: the user said yes."""
        return self.action == "accept" and self.data is not False


def elicited(action: str, data: Any) -> Any:
    """Ported code tells a refusal by its class. So it has their classes, if they are loaded."""
    modules = [sys.modules.get(f"{name}.server.elicitation") for name in ("fastmcp", "mcp")]
    found = [getattr(module, _REPLY_CLASSES[action], None) for module in modules]
    if not any(found):
        return Elicited(action, data)
    return _of_all(*filter(None, dict.fromkeys(found))).model_construct(action=action, data=data)


@cache
def _of_all(*bases: type) -> Any:
    members = {"__annotations__": {"data": Any}, "__module__": __name__}
    return type(bases[0].__name__, bases, members | {"__bool__": Elicited.__bool__})
