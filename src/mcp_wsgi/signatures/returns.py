"""`Returns`: holds what a handler returned to its annotation, for every kind of target.

A tool, a resource and a custom method all send data through `checked`. So none of them can send a
field that its type does not declare, whether or not it publishes a schema.
"""

import contextlib
import typing
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, get_args, get_origin

from ..encoding import Encoder
from ..encoding.narrowing import leaves_dicts_alone
from ..jsonschema import NoneType, Validator, published
from ..protocol import ConfigurationError, JSONObject, WrongShape, clone
from . import hints
from .handler import Handler
from .shape import ANYTHING, Unsupported, written_schema
from .types import Shapes, promises_content


class Returns:
    """One handler's return annotation. `written` is a hand-written schema for the same value."""

    def __init__(self, handler: Handler, encoder: Encoder, written: Any = None) -> None:
        self._handler, self._encoder = handler, encoder
        self._written = None if written is None else written_schema(written, "output_schema")
        # `dict[str, Any]` is the commonest annotation, and leaves nothing to check in a dict.
        self.takes_any_dict = self._is_resolved = False
        with contextlib.suppress(Unsupported):
            self._hold_to(handler.return_hint())

    def _hold_to(self, hint: Any) -> None:
        try:
            declared = Shapes(self._encoder, output=True, unpublished=True).of(hint)
        except Unsupported:
            if self._written is None:
                raise
            declared = ANYTHING
        self._narrow = declared.narrow
        self._validator = Validator(declared.schema if self._written is None else self._written)
        self.takes_any_dict = (
            leaves_dicts_alone(self._narrow) and not self._validator.root.tests[dict]
        )
        self._is_resolved = True

    def _resolve_late(self, value: Any) -> None:
        """The annotation names something that is imported under `TYPE_CHECKING`, or defined later.

        By the first call every module has been loaded, so it can be imported now. If even that
        fails, nobody knows which fields may be sent, and so none may.
        """
        from .source import names_for_type_checkers

        try:
            self._hold_to(
                self._handler.return_hint(names_for_type_checkers(self._handler.function))
            )
        except Unsupported as error:
            if self._written is not None:
                return self._hold_to(Any)
            if _has_fields(self._encoder.plain(value)):
                raise ConfigurationError(
                    f"The result of {self._handler.name} is unsafe to send: {error}."
                ) from None
            self._narrow, self._validator = None, Validator({})
        return None

    def checked(self, value: Any, is_published: bool = False) -> Any:
        """The value as plain JSON with only its declared fields, once it has passed the schema.

        A single value has no field to leak. It is let through unless a client holds us to a schema.
        """
        plain = self.narrowed(value)
        must_fit = is_published or type(plain) in (dict, list)
        if must_fit and not self._validator.accepts(plain):
            problems = "; ".join(self._validator.problems(plain)[:10])
            held_to = "the output schema" if is_published else "its return annotation"
            raise WrongShape(f"The result does not match {held_to}: {problems}")
        return plain

    def checked_among(self, items: Sequence[Any], is_content: Callable[[Any], bool]) -> list[Any]:
        """`checked`, for a list that also holds content. That stays as it is."""
        if all(type(item) is str or is_content(item) for item in items):
            return list(items)
        data = self.checked(["" if is_content(item) else item for item in items])
        return [item if is_content(item) else each for item, each in zip(items, data, strict=True)]

    def narrowed(self, value: Any) -> Any:
        """`checked` without the check, for data that the handler has itself put into a result."""
        if not self._is_resolved:
            value = list(value) if isinstance(value, Iterator) else value
            self._resolve_late(value)
        return self._encoder.plain(value if self._narrow is None else self._narrow(value))

    def may_be_bytes(self) -> bool:
        """Whether the annotation is `bytes | str`, or a wider union."""
        with contextlib.suppress(Unsupported):
            return bytes in get_args(self._handler.return_hint())
        return False

    def output_schema(self) -> JSONObject | None:
        """The schema to publish. Text, content and `None` have none."""
        schema = self._annotated_schema() if self._written is None else self._written
        return clone(published(schema))  # type: ignore[no-any-return]

    def _annotated_schema(self) -> JSONObject | None:
        try:
            hint = self._handler.return_hint()
            while hints.is_alias(hint):
                hint = hints.aliased(hint)
        except Unsupported as error:
            warnings.warn(f"{self._handler.name} has no output schema: {error}.", stacklevel=2)
            return None
        if hint in (typing.NoReturn, typing.Never) or promises_content(hint) or _is_text(hint):
            return None
        try:
            return Shapes(self._encoder, output=True).of(hint).schema or None
        except Unsupported as error:
            raise Unsupported(f"the return annotation: {error}") from None


def _is_text(hint: Any) -> bool:
    """`str` or `str | None`, however it is dressed up. An enum of strings is still data."""
    if get_origin(hint) is Annotated:
        return _is_text(get_args(hint)[0])
    if isinstance(hint, typing.NewType):
        return _is_text(hint.__supertype__)
    if get_origin(hint) in (typing.Union, type(str | None)):
        return all(each is bytes or _is_text(each) for each in get_args(hint)) and any(
            each not in (bytes, NoneType) for each in get_args(hint)
        )
    return hint is NoneType or (
        isinstance(hint, type) and issubclass(hint, str) and not hasattr(hint, "__members__")
    )


def _has_fields(plain: Any) -> bool:
    return type(plain) is dict or (type(plain) is list and any(map(_has_fields, plain)))
