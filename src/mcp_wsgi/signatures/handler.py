"""`Handler`: an application's callable, read once at registration.

Its parameters fall into three groups. Those annotated `Context` are filled by the engine. Those
that a `partial` has fixed are the application's choice. Only the rest are published, and a client
can set no others.
"""

import inspect
import re
import types
import typing
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..foreign import MCP_PACKAGES, inherits
from ..jsonschema import Validator
from ..protocol import ConfigurationError, clone
from . import hints
from .callables import open_parameters, supplied_by_wrappers
from .docstrings import parse_docstring
from .hints import NO_DEFAULT, Field
from .loaders import Slot, record_loader, slots_loader
from .shape import Shape, Unsupported, handwritten_loader, written_schema
from .types import Shapes

_CONTEXT_BY_NAME = re.compile(r"(Optional\[)?((mcp|mcp_wsgi|fastmcp)[\w.]*\.)?Context\b.*")


class Handler:
    """A function with its name, its description, and its parameters sorted by who fills them."""

    def __init__(self, function: Callable[..., Any], context_class: type) -> None:
        if not callable(function):
            raise ConfigurationError(
                f"Expected a function, got {function!r}. Give a name as name=."
            )
        self.function = function
        written = hints.underlying(function)
        self.name: str = getattr(function, "__name__", written.__name__)
        docstring = written.__doc__
        if self.name == "__call__":  # An object is named and described by its class.
            owner = type(written.__self__)
            self.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", owner.__name__).lower()
            docstring = docstring or owner.__doc__
        self._label = getattr(written, "__qualname__", self.name)
        self.description, self._described = parse_docstring(docstring)
        self.context_names: list[str] = []
        self.parameters: list[inspect.Parameter] = []
        self._extra: inspect.Parameter | None = None
        with self.explaining():
            self._read_signature(context_class)

    def _read_signature(self, context_class: type) -> None:
        try:
            self._returns = hints.signature(self.function).return_annotation
            parameters, self._fixed = open_parameters(self.function)
        except ValueError:
            raise Unsupported("it has no signature; wrap it in a function") from None
        for parameter in parameters:
            name = parameter.name
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
                raise Unsupported(f"parameter {name!r}: arguments are passed by name; allow that")
            if parameter.kind is parameter.VAR_KEYWORD:
                self._extra = parameter
            elif self._is_context(parameter, context_class):
                self.context_names.append(name)
            else:
                self.parameters.append(parameter)
        published = {each.name for each in self.parameters}
        for name in sorted(supplied_by_wrappers(self.function)):
            self._fixed |= {name} - published  # So that open arguments cannot hold it either.
            if name in published:
                raise Unsupported(
                    f"a decorator supplies {name!r} through **kwargs, and a caller could send "
                    "another. Fix it with functools.partial, or give the wrapper a __signature__ "
                    "without it"
                )

    def _is_context(self, parameter: inspect.Parameter, context_class: type) -> bool:
        """Ours, the SDK's or fastmcp's. A name that is imported only for type checkers counts."""
        try:
            return _names_context(hints.resolve(parameter.annotation, self.function), context_class)
        except Unsupported:
            written = getattr(parameter.annotation, "__forward_arg__", parameter.annotation)
            return _CONTEXT_BY_NAME.fullmatch(str(written).strip("'\"")) is not None

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Puts the function's name on whatever goes wrong while it is registered."""
        try:
            yield
        except Unsupported as error:
            raise ConfigurationError(f"{self._label}: {error}.") from None
        except ConfigurationError as error:
            raise ConfigurationError(f"{self._label}: {error}") from None

    def return_hint(self, more_names: Mapping[str, Any] | None = None) -> Any:
        return hints.resolve(self._returns, self.function, more_names)

    def generated_input(self, shapes: Shapes, unannotated: Any = NO_DEFAULT) -> Shape:
        """The input, from the annotations. `unannotated` is the type of a parameter with none."""
        try:
            shape = shapes.record(self._field(p, unannotated) for p in self.parameters)
            if self._extra is None:
                return shape
            extra = shapes.of(self._field(self._extra, Any).hint)
        except Unsupported as error:
            raise Unsupported(f"parameter {error}") from None
        properties, load_named = shape.schema["properties"], shape.load or dict

        def load(arguments: dict[str, Any]) -> Any:
            others = dict.fromkeys(arguments.keys() - properties.keys(), extra.load)
            return load_named(self._unreserved(record_loader(others)(arguments), properties))

        return Shape(shape.schema | {"additionalProperties": extra.schema or True}, load)

    def handwritten_input(self, shapes: Shapes, given: Mapping[str, Any]) -> Shape:
        """The input, from a hand-written schema. It must agree with the parameters."""
        validator = Validator(written_schema(given, "input_schema"))
        schema = clone(dict(given))
        if schema.get("type") != "object":
            raise Unsupported('input_schema must have "type": "object"')
        slots = [self._handwritten_slot(shapes, parameter) for parameter in self.parameters]
        keys, required = {slot.key for slot in slots}, validator.always_required()
        for name in schema.get("properties", {}):
            if name not in keys and self._extra is None:
                raise Unsupported(f"input_schema has {name!r}; add that parameter, or **arguments")
        for slot in slots:
            if slot.required and slot.key not in required:
                raise Unsupported(
                    f"parameter {slot.name!r}: require it in input_schema, or give a default"
                )
        convert = slots_loader(slots)

        def load(arguments: dict[str, Any]) -> Any:
            if self._extra is None:  # An open schema may admit what the function cannot take.
                arguments = {name: value for name, value in arguments.items() if name in keys}
            return convert(self._unreserved(validator.with_whole_numbers(arguments), keys))

        return Shape(schema, load)

    def _handwritten_slot(self, shapes: Shapes, parameter: inspect.Parameter) -> Slot:
        default = parameter.default
        field = Field(parameter.name, self._hint_or_any(parameter), default is NO_DEFAULT, default)
        try:
            slot, shape = shapes._replace(unpublished=True).member(field)
        except Unsupported as error:
            raise Unsupported(f"parameter {error}") from None
        make_default = None if slot.required else slot.make_default or (lambda: default)
        return slot._replace(load=shape and handwritten_loader(shape, make_default))

    def _unreserved(self, arguments: dict[str, Any], published: Container[str]) -> dict[str, Any]:
        """Open arguments must not reach a parameter that was kept from the client."""
        reserved = self._fixed | {parameter.name for parameter in self.parameters}
        return {k: v for k, v in arguments.items() if k in published or k not in reserved}

    def _field(self, parameter: inspect.Parameter, unannotated: Any) -> Field:
        name, default = parameter.name, parameter.default
        try:
            hint = hints.resolve(parameter.annotation, self.function)
        except Unsupported as error:
            raise Unsupported(f"{name!r}: {error}") from None
        if hint is NO_DEFAULT:
            hint = type(default) if type(default) in (str, int, float, bool) else unannotated
        if hint is NO_DEFAULT:
            wanted = (
                "the type Context" if name in ("ctx", "context", "request") else "a type, or Any"
            )
            raise Unsupported(f"{name!r}: it has no annotation; give it {wanted}")
        return Field(name, hint, default is NO_DEFAULT, default, self._described.get(name))

    def _hint_or_any(self, parameter: inspect.Parameter) -> Any:
        try:
            return hints.resolve(parameter.annotation, self.function)
        except Unsupported:
            return Any


def _names_context(hint: Any, context_class: type) -> bool:
    origin = typing.get_origin(hint)
    if origin in (typing.Annotated, typing.Union, types.UnionType):
        return any(_names_context(each, context_class) for each in typing.get_args(hint))
    return (origin or hint) is context_class or inherits(origin or hint, MCP_PACKAGES, "Context")
