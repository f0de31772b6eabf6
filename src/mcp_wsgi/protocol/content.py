"""Content blocks: the pieces of a tool's result and of a prompt's messages.

Applications give raw bytes, and base64 is applied here.
"""

import base64
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from .errors import ConfigurationError
from .wire import JSONObject, without_none


@dataclass(frozen=True)
class ContentBlock:
    """The base class of `Text`, `Image`, `Audio`, `ResourceLink` and `EmbeddedResource`.

    Use it in a return annotation, and do not subclass it. `annotations` are hints for the client,
    such as `{"audience": ["user"]}`. `meta` is sent as the block's `_meta`.
    """

    annotations: Mapping[str, Any] | None = field(default=None, kw_only=True)
    meta: Mapping[str, Any] | None = field(default=None, kw_only=True)

    def _members(self) -> JSONObject:
        raise NotImplementedError


@dataclass(frozen=True)
class Text(ContentBlock):
    """A block of text. A plain string does the same, unless you need `annotations` or `meta`."""

    text: str

    def _members(self) -> JSONObject:
        return {"type": "text", "text": self.text}


@dataclass(frozen=True)
class Image(ContentBlock):
    """An image, given as its raw bytes. For `annotations` and `meta`, see `ContentBlock`."""

    data: bytes
    mime_type: str

    def _members(self) -> JSONObject:
        return {"type": "image", "data": _base64(self.data), "mimeType": self.mime_type}


@dataclass(frozen=True)
class Audio(ContentBlock):
    """A sound, given as its raw bytes. For `annotations` and `meta`, see `ContentBlock`."""

    data: bytes
    mime_type: str

    def _members(self) -> JSONObject:
        return {"type": "audio", "data": _base64(self.data), "mimeType": self.mime_type}


@dataclass(frozen=True)
class ResourceLink(ContentBlock):
    """A pointer to a resource that the client may read.

    `title`, `description`, `icons`, `mime_type` and `size`, in bytes, tell what is there.
    For `annotations` and `meta`, see `ContentBlock`.
    """

    uri: str
    name: str
    description: str | None = field(default=None, kw_only=True)
    mime_type: str | None = field(default=None, kw_only=True)
    title: str | None = field(default=None, kw_only=True)
    size: int | None = field(default=None, kw_only=True)
    icons: Iterable[str | Mapping[str, Any]] | None = field(default=None, kw_only=True)

    def _members(self) -> JSONObject:
        optional = without_none(description=self.description, mimeType=self.mime_type)
        optional |= without_none(title=self.title, size=self.size, icons=describe_icons(self.icons))
        return {"type": "resource_link", "uri": self.uri, "name": self.name, **optional}


@dataclass(frozen=True)
class EmbeddedResource(ContentBlock):
    """A resource's text or bytes, in full. For `annotations` and `meta`, see `ContentBlock`."""

    uri: str
    content: str | bytes
    mime_type: str | None = None

    def _members(self) -> JSONObject:
        content = self.content
        body = {"blob": _base64(content)} if isinstance(content, bytes) else {"text": content}
        return {
            "type": "resource",
            "resource": without_none(uri=self.uri, mimeType=self.mime_type, _meta=self.meta) | body,
        }


@dataclass(frozen=True)
class Message:
    """One message of a prompt. A bare string or block is a message from the user."""

    role: Literal["user", "assistant"]
    content: ContentBlock | str

    def __post_init__(self) -> None:
        if self.role not in ("user", "assistant"):
            raise ValueError('The role of a message is "user" or "assistant".')


def describe_block(block: ContentBlock | str) -> JSONObject:
    """A block in the protocol's own form. A string is a block of text."""
    if not isinstance(block, ContentBlock):
        block = Text(block)
    return block._members() | without_none(annotations=block.annotations, _meta=block.meta)


def check_annotations(given: Any) -> None:
    """Clients reject a whole reply over one annotation of the wrong type."""
    audience, priority = given.get("audience", []), given.get("priority", 0)
    if not (
        type(audience) is list
        and all(role in ("user", "assistant") for role in audience)
        and type(priority) in (int, float)
        and 0 <= priority <= 1
        and type(given.get("lastModified", "")) is str
    ):
        raise ConfigurationError(
            'annotations may have "audience", a list of "user" and "assistant"; "priority", from '
            '0 to 1; and "lastModified", a date and time.'
        )


def describe_icons(icons: Iterable[str | Mapping[str, Any]] | None) -> list[JSONObject] | None:
    """Each icon is a URL, or the protocol's own object with `src`."""
    described = list(map(_icon, icons or ()))
    if not all(":" in str(icon.get("src")) for icon in described):
        raise ConfigurationError('icons must be a list of URLs, or of objects with a "src" URL.')
    return described or None


def _icon(icon: Any) -> JSONObject:
    if hasattr(icon, "model_dump"):  # The official SDK's `Icon`.
        return dict(icon.model_dump(mode="json", by_alias=True, exclude_none=True))
    return {"src": icon} if isinstance(icon, str) else dict(icon)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
