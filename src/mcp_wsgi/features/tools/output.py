"""Turns what a tool returned into its result. `ToolResult` gives exact control over that.

Text and content blocks are sent as `content`. Any other value is data, and is sent twice: as
`structuredContent` for programs, and as the same JSON in a text block for clients that show the
model only text. It is checked against the output schema first, because clients reject a result that
breaks it.
"""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from ...encoding import Encoder, is_content_class, render_block
from ...engine import Call, ErrorResult, Settings
from ...foreign import MCP_PACKAGES, inherits
from ...jsonschema import NoneType
from ...protocol import (
    LATEST,
    ContentBlock,
    EmbeddedResource,
    File,
    Result,
    WrongShape,
    without_none,
)
from ...signatures import Handler, Returns

SUMMARY_LIMIT = 12_000


class Structured(NamedTuple):
    """The data of a result. With a heading, its text is a summary of bounded length."""

    value: Any
    heading: str | None = None
    limit: int = SUMMARY_LIMIT

    def as_text(self, encoded: str) -> str:
        if self.heading is None:
            return encoded
        if len(encoded) <= self.limit:
            return f"{self.heading}\n{encoded}"
        return (
            f"{self.heading}\n{encoded[: self.limit]}\n"
            f"… truncated: {self.limit} of {len(encoded)} characters shown. structuredContent has "
            "all of it. To read the rest as text, call again for less: filter, or ask for a page."
        )


@dataclass(init=False, eq=False)
class ToolResult:
    """A tool's result, spelled out. `ToolResult("A chart:", Image(...))` sends those blocks."""

    content: tuple[ContentBlock | str, ...]
    _is_error: bool = False

    def __init__(self, *content: ContentBlock | str) -> None:
        self.content = content
        self.data: Structured | None = None
        self.meta: dict[str, Any] | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ToolResult) and vars(self) == vars(other)

    @property
    def is_error(self) -> bool:
        """Whether `ToolResult.error` made it."""
        return self._is_error

    @classmethod
    def text(cls, text: str) -> Self:
        """One block of text."""
        return cls(text)

    @classmethod
    def error(cls, message: str) -> Self:
        """A failure for the assistant, exactly as if `ToolError(message)` had been raised."""
        result = cls(message)
        result._is_error = True
        return result

    @classmethod
    def structured(cls, value: Any, *content: ContentBlock | str) -> Self:
        """A structured value, with this content beside it, or else with its own JSON as text."""
        result = cls(*content)
        result.data = Structured(value)
        return result

    @classmethod
    def summarised(cls, value: Any, heading: str, limit: int = SUMMARY_LIMIT) -> Self:
        """A structured value. Its text is the heading and at most `limit` characters of JSON."""
        if limit < 0:
            raise ValueError("A summary's limit cannot be negative.")
        result = cls()
        result.data = Structured(value, heading, limit)
        return result

    def with_meta(self, meta: Mapping[str, Any]) -> Self:
        """A copy with these keys in its `_meta`, which only the client program reads."""
        result = copy.copy(self)
        result.meta = {**(self.meta or {}), **meta}
        return result

    @staticmethod
    def summary(value: Any, heading: str, limit: int = SUMMARY_LIMIT) -> str:
        """The text of `summarised` alone, for values that need no `@server.encoder`."""
        encoder = Encoder()
        return Structured(value, heading, limit).as_text(
            encoder.dumps(encoder.plain(value)).decode()
        )


def from_other_library(given: Any) -> ToolResult:
    """From the official SDK's `CallToolResult`, in either version, or fastmcp's `ToolResult`."""
    members = vars(given)
    result = ToolResult(*given.content)
    result._is_error = bool(members.get("is_error") or members.get("isError"))
    structured = members.get("structured_content", members.get("structuredContent"))
    result.data = None if structured is None else Structured(structured)
    result.meta = members.get("meta")
    return result


# The `content` of nearly every result. Encoding it as a list of a dict is several times slower.
_BEFORE_TEXT, _AFTER_TEXT = b'[{"type":"text","text":', b"}]"
_SCALARS = frozenset({str, int, float, bool, NoneType})


class Output:
    """One tool's output schema, if it has one, and the rendering of its results."""

    def __init__(self, handler: Handler, written: Any, settings: Settings) -> None:
        self._encoder, self._integration = settings.encoder, settings.integration
        self._returns = Returns(handler, settings.encoder, written)
        self.schema = self._returns.output_schema()
        self._is_object = (self.schema or {}).get("type") == "object"

    def render(self, value: Any, call: Call) -> Result:
        encoder, has_schema, revision = self._encoder, self.schema is not None, call.revision
        if type(value) is dict and self._returns.takes_any_dict:
            encoded, is_object = encoder.write(value), self._is_object or not has_schema
        else:
            if not has_schema and isinstance(value, Iterator):
                value = list(value)  # It may yield blocks.
            if (spelled_out := self._as_tool_result(value)) is not None:
                return self._spelled_out(spelled_out, call)
            plain = self._returns.checked(value, has_schema)
            encoded = encoder.dumps(plain)
            if type(plain) is str and not has_schema:
                return {"content": _BEFORE_TEXT + encoded + _AFTER_TEXT, "isError": b"false"}
            is_object = self._is_object if has_schema else type(plain) is dict
        content = b"".join((_BEFORE_TEXT, encoder.as_string(encoded), _AFTER_TEXT))
        result = {"content": content, "isError": b"false"}
        if (structured := revision.structured_content(encoded, is_object)) is not None:
            result["structuredContent"] = structured
        return result

    def _as_tool_result(self, value: Any) -> ToolResult | None:
        """`None` for a value that is data."""
        kind: Any = type(value)
        if kind in _SCALARS or kind is dict:
            return ToolResult() if value is None and self.schema is None else None
        if isinstance(value, ToolResult):
            return value
        if kind is tuple and self.schema is None:
            self._integration.check_result(value)
        if kind in (list, tuple):
            return (
                self._of_blocks(value)
                if any(map(is_content_class, set(map(type, value))))
                else None
            )
        if kind is bytes and self._returns.may_be_bytes():
            return ToolResult(EmbeddedResource("file:///result", value, "application/octet-stream"))
        if inherits(kind, MCP_PACKAGES, "CallToolResult", "ToolResult"):
            return from_other_library(value)
        return ToolResult(value) if is_content_class(kind) else None

    def _of_blocks(self, items: Sequence[Any]) -> ToolResult:
        """Blocks among other values. Those are held to the annotation, and sent as text."""
        encoder = self._encoder
        items = self._returns.checked_among(items, _is_block)
        content = [
            e if type(e) is str or _is_block(e) else encoder.dumps(e).decode() for e in items
        ]
        if self.schema is None:
            return ToolResult(*content)
        # An annotation such as `list` has published a schema, so there must be data too.
        items = [each for each in items if not isinstance(each, File)]
        data = [render_block(e, encoder, LATEST) if _is_block(e) else e for e in items]
        return ToolResult.structured(data, *content)

    def _spelled_out(self, given: ToolResult, call: Call) -> Result:
        revision = call.revision
        encoder, content, has_schema = self._encoder, given.content, self.schema is not None
        result: Result = {
            "isError": given.is_error,
            **without_none(_meta=encoder.plain(given.meta)),
        }
        if given.data is not None:
            data = given.data.value
            is_held = has_schema and not given.is_error
            plain = self._returns.checked(data, True) if is_held else self._returns.narrowed(data)
            encoded = encoder.dumps(plain)
            is_object = self._is_object if has_schema else type(plain) is dict
            result |= without_none(
                structuredContent=revision.structured_content(encoded, is_object)
            )
            if all(isinstance(block, File) for block in content):
                content = (given.data.as_text(encoded.decode()), *content)
        elif has_schema and not given.is_error:
            raise WrongShape("The tool has an output schema, so its result must be structured.")
        result["content"] = blocks = []
        for block in content:
            if isinstance(block, File):
                from ..files.results import blocks_for

                blocks += encoder.plain(blocks_for(block, call))
            else:
                blocks.append(render_block(block, encoder, revision))
        if given.is_error:  # Raised, so that the transaction rolls back.
            raise ErrorResult("\n".join(block.get("text", "") for block in blocks), result)
        return result


def _is_block(value: Any) -> bool:
    return is_content_class(type(value))
