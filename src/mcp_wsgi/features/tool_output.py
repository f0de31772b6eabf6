"""From what a tool returns to its result: content, structured content and the output check."""

import typing
import warnings
from collections.abc import Mapping
from typing import Annotated, Any, get_args, get_origin

from ..core.handler import Handler
from ..protocol.content import ContentBlock
from ..protocol.errors import ToolError
from ..protocol.revisions import Revision
from ..protocol.wire import JSONObject, clone, encode, quote
from ..schema import hints
from ..schema.encoding import Encoder
from ..schema.shape import Unsupported, written_schema
from ..schema.types import Shapes
from ..schema.validator import Validator
from ..schema.vocabulary import NoneType, published
from .blocks import render_block
from .tool_result import Structured, ToolResult


class WrongShape(Exception):
    """A handler returned something that its output schema does not allow."""


def text_result(quoted: str, rest: str = "", is_error: str = "false") -> str:
    return f'"content":[{{"type":"text","text":{quoted}}}],"isError":{is_error}{rest}'


class Output:
    def __init__(self, handler: Handler, given: Mapping[str, Any] | None, encoder: Encoder) -> None:
        schema = (
            _annotated_schema(handler, encoder)
            if given is None
            else written_schema(given, "output_schema")
        )
        self._encoder = encoder
        self._validator = None if schema is None else Validator(schema)
        self.schema: JSONObject | None = clone(published(schema))
        self._is_object = schema is not None and schema.get("type") == "object"

    def render(self, value: Any, revision: Revision) -> str:
        if isinstance(value, ToolResult):
            return self._spelled_out(value, revision)
        if self._validator is None:
            if value is None:
                return self._spelled_out(ToolResult(), revision)
            if isinstance(value, ContentBlock):
                return self._spelled_out(ToolResult(value), revision)
            if _is_content(value):
                return self._spelled_out(ToolResult(*value), revision)
        plain = self._encoder.plain(value)
        if type(plain) is str and self.schema is None:
            return text_result(quote(plain))
        encoded, structured = self._structured(plain, revision)
        return text_result(self._encoder.quote(encoded), structured)

    def _spelled_out(self, result: ToolResult, revision: Revision) -> str:
        if result.is_error:  # Raised, so that `around` rolls back.
            raise ToolError(result.content[0])
        content, structured = result.content, ""
        given: Structured | None = result._structured
        if given is not None:
            encoded, structured = self._structured(self._encoder.plain(given.value), revision)
            content = content or (given.as_text(encoded),)
        elif self._validator is not None:
            raise WrongShape("The tool has an output schema, so its result must be structured.")
        blocks = [render_block(block, self._encoder, revision) for block in content]
        return f'"content":{encode(blocks)},"isError":false{structured}'

    def _structured(self, plain: Any, revision: Revision) -> tuple[str, str]:
        """The value's JSON, and the member that carries it."""
        validator = self._validator
        if validator is not None and not validator.accepts(plain):
            problems = "; ".join(validator.problems(plain)[:10])
            raise WrongShape(f"The result does not match the output schema: {problems}")
        encoded = self._encoder.dumps(plain)
        is_object = type(plain) is dict if validator is None else self._is_object
        return encoded, revision.structured_content(encoded, is_object)


def _is_content(value: Any) -> bool:
    # The first item settles it for a long list of rows.
    return (
        type(value) in (list, tuple)
        and bool(value)
        and isinstance(value[0], (ContentBlock, str))
        and any(isinstance(item, ContentBlock) for item in value)
    )


def _annotated_schema(handler: Handler, encoder: Encoder) -> JSONObject | None:
    try:
        hint = handler.return_hint()
        while hints.is_alias(hint):
            hint = hints.aliased(hint)
    except Unsupported as error:
        warnings.warn(f"{handler.name} has no output schema: {error}.", stacklevel=2)
        return None
    if hint in (typing.NoReturn, typing.Never, NoneType) or _promises_content(hint):
        return None
    try:
        schema = Shapes(encoder, output=True).of(hint).schema
    except Unsupported as error:
        raise Unsupported(f"the return annotation: {error}") from None
    if not schema or _is_text(hint):
        return None
    return schema


def _promises_content(hint: Any) -> bool:
    if get_origin(hint) is None:
        return isinstance(hint, type) and issubclass(hint, (ContentBlock, ToolResult))
    return any(map(_promises_content, get_args(hint)))


def _is_text(hint: Any) -> bool:
    """`str` or `str | None`, however it is dressed up. An enum of strings is still data."""
    if get_origin(hint) is Annotated:
        return _is_text(get_args(hint)[0])
    if isinstance(hint, typing.NewType):
        return _is_text(hint.__supertype__)
    if get_origin(hint) in (typing.Union, type(str | None)):
        return all(map(_is_text, get_args(hint)))
    return hint is NoneType or (
        isinstance(hint, type) and issubclass(hint, str) and not hasattr(hint, "__members__")
    )
