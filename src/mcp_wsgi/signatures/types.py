"""From a Python annotation to its shape. To support another type, start at `Shapes._class`.

Everything is inlined, since several clients reject a `$ref`. Only a recursive type cannot be. A
type with no JSON form is refused at registration, with the remedy. It is never published as a
string or as "anything".
"""

import collections.abc as abc
import contextlib
import copy
import enum
import types
import typing
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin

from ..encoding import Encoder, is_content_class, may_be_a_collection, narrowing, table_converter
from ..foreign import MCP_PACKAGES, PYDANTIC_PACKAGES, inherits, is_pydantic_type
from ..jsonschema import QUIET_NULL, NoneType, Validator, object_schema
from ..protocol import ContentBlock, File, file_schema
from . import annotated, hints
from .annotated import Param, constrain
from .docstrings import parse_docstring
from .hints import NO_DEFAULT, Field
from .loaders import Slot, slots_loader
from .scalars import choices, scalar
from .shape import (
    ANYTHING,
    NO_DATA,
    Recursion,
    Shape,
    Unenforced,
    Unsupported,
    array_of,
    handwritten_loader,
    mapping_of,
    nullable,
    ready_type,
    returned_array_of,
    tuple_of,
    union,
    written_schema,
)

_ARRAYS: dict[Any, type] = {
    **dict.fromkeys((list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable), list),
    **dict.fromkeys((set, abc.Set, abc.MutableSet), set),
    frozenset: frozenset,
    tuple: tuple,
}
_EAGER = (str, list, tuple, dict, set, frozenset)
_MAPPINGS = (dict, abc.Mapping, abc.MutableMapping)
_UNIONS = (typing.Union, types.UnionType)


class Shapes(NamedTuple):
    """Builds shapes for one direction: what a handler receives, or (`output`) what it returns."""

    encoder: Encoder
    output: bool = False
    # The schema will not be published, so a type need not have one.
    unpublished: bool = False
    repairs_quoted_arguments: bool = True
    # The records that we are inside, to notice recursion, and what their type variables stand for.
    enclosing: abc.Mapping[Any, Recursion] = types.MappingProxyType({})
    variables: abc.Mapping[Any, Shape] = types.MappingProxyType({})

    def of(self, hint: Any) -> Shape:
        """The shape of any annotation. This peels off `typing`'s wrappers to reach a class."""
        origin, arguments = get_origin(hint), get_args(hint)
        kind: Any = origin or (NoneType if hint is None else hint)
        if hint is Any or hint is object or hint is NO_DEFAULT:
            return ANYTHING
        if origin is Annotated:
            return self._annotated(hint)
        if hints.qualifier(hint):
            return self.of(arguments[0])
        if self.output and origin in (abc.Awaitable, abc.Coroutine) and arguments:
            return self.of(arguments[-1])
        if origin is Literal:
            options = [option for option in arguments if option is not None]
            shape = choices(options) if options else self.of(None)
            return nullable(shape) if options and None in arguments else shape
        if origin in _UNIONS:
            return self._pydantic(hint) if _speaks_to_pydantic(hint) else self._union(arguments)
        if isinstance(hint, TypeVar):
            allowed = hint.__constraints__ or [hint.__bound__ or Any]
            return self.variables.get(hint) or self._union(allowed)
        if isinstance(hint, typing.NewType):
            return self.of(hint.__supertype__)
        if hints.is_alias(kind):
            return self._inside(kind, arguments, lambda inner: inner.of(hints.aliased(kind)))
        if not isinstance(kind, type):
            raise Unsupported(f"{hint!r} is not a type; annotate it with one")
        return self._class(kind, arguments)

    def record(self, fields: abc.Iterable[Field], kind: type | None = None) -> Shape:
        """The shape of a closed object: a function's parameters, or the fields of a class."""
        members = list(map(self.member, fields))
        shapes = {slot.key: shape for slot, shape in members if shape is not None}
        if len(shapes) < sum(shape is not None for _, shape in members):
            raise Unsupported("two names are the same in JSON; change an alias")
        slots = [slot for slot, _ in members]
        required = [slot.key for slot in slots if slot.required]
        schema = object_schema({key: shape.schema for key, shape in shapes.items()}, required)
        build = None if kind is None or hints.is_typed_dict(kind) else kind
        if self.output and kind is not None:
            by_name = {slot.name: (slot.key, shapes[slot.key]) for slot in slots}
            narrow = narrowing.for_record(kind, by_name, self.encoder)
            return Shape(schema, narrow=narrow, declared=build)
        is_simple = all(slot.is_simple for slot in slots)
        takes_positions = build and is_simple and hints.positional_names(build) == [*shapes]
        ready = {key: each for key, shape in shapes.items() if (each := ready_type(shape))}
        return Shape(
            schema,
            slots_loader(slots, build),
            ready=ready if kind is None and is_simple and ready.keys() >= set(required) else None,
            hashable=getattr(build or dict, "__hash__", None) is not None
            and all(shape.hashable for shape in shapes.values()),
            positional=({s.key: s.load for s in slots}, build)
            if build and takes_positions
            else None,
        )

    def member(self, field: Field) -> tuple[Slot, Shape | None]:
        """How a field is filled, and its shape. It has none if it is kept out of the schema."""
        try:
            return self._member(field)
        except Unsupported as error:
            raise type(error)(f"{field.name!r}: {error}") from None

    def _member(self, field: Field) -> tuple[Slot, Shape | None]:
        hint, default = hints.unqualified(field.hint), field.default
        annotated.refuse_injection(default)
        if isinstance(default, Param):
            raise Unenforced("that default would not be enforced; use Annotated[T, Param(...)]")
        is_annotated = get_origin(hint) is Annotated
        own = [n for n in get_args(hint)[1:] if isinstance(n, Param)] if is_annotated else []
        key = next((param.alias for param in own if param.alias), field.name)
        required, make_default, shape = field.required, None, None
        is_field_info = inherits(type(default), PYDANTIC_PACKAGES, "FieldInfo")
        if not self.output and (is_field_info or (is_annotated and _speaks_to_pydantic(hint))):
            shape, alias, make_default = self._pydantic_field(hint, default)
            key, required = alias or key, make_default is None and (required or is_field_info)
            if shape is None and required:
                raise Unsupported("it is kept out of the schema, so it needs a default")
            if shape is not None and default is None:
                shape = _with_default(shape, None, self.encoder)
        else:
            shape = _with_default(self.of(hint), default, self.encoder)
            if type(default) in (list, dict, set):  # Or one caller's changes would reach the next.
                make_default = partial(copy.deepcopy, default)
        if shape is not None and "description" not in shape.schema:
            shape = shape.described(description=field.description)
        return Slot(field.name, key, shape and shape.load, required, make_default), shape

    def _class(self, kind: type, arguments: tuple[Any, ...]) -> Shape:
        registered = self.encoder.registered_for(kind) if self.output else None
        if registered is not None:
            return self._inside(kind, (), lambda inner: inner._registered(registered))
        if (shape := scalar(kind, self.output)) is not None:
            return shape
        if inherits(kind, MCP_PACKAGES, "Context"):
            raise Unenforced("a Context is never an argument; give it a parameter of its own")
        if kind is File and not self.output:
            from .files import file_from

            return Shape(file_schema(), file_from, hashable=False)
        if self.output and self.unpublished and (promises_content(kind) or kind is bytes):
            return NO_DATA
        if self.output and issubclass(kind, ContentBlock):
            return ANYTHING
        if issubclass(kind, enum.Flag):
            raise Unsupported("flags combine, which a choice cannot; use a set of an Enum")
        if issubclass(kind, enum.Enum):
            return choices(kind)
        if is_pydantic_type(kind) and not (self.output and hints.is_record(kind)):
            return self._pydantic(kind[arguments] if arguments else kind)  # type: ignore[index]
        if hints.is_record(kind):
            described = parse_docstring(kind.__doc__).parameters
            fields = hints.record_fields(kind, self.output)
            fields = (field._replace(description=described.get(field.name)) for field in fields)
            return self._inside(kind, arguments, lambda inner: inner.record(fields, kind))
        if kind in _MAPPINGS or (self.output and issubclass(kind, abc.Mapping)):
            key, value = arguments if len(arguments) == 2 else (str, Any)
            keys = None if self.output else self.of(key)
            return mapping_of(keys, self.of(value), self.encoder)
        if kind is tuple and arguments and arguments[-1] is not Ellipsis:
            return tuple_of([self.of(place) for place in arguments], self.encoder)
        if self.output:
            return self._returned_class(kind, arguments)
        if (given := self.encoder.parameter_type(kind)) is not None:
            whole_numbers, load = Validator(given[0]).with_whole_numbers, given[1]
            return Shape(given[0], lambda value: load(whole_numbers(value)), hashable=False)
        if inherits(kind, ("django", "rest_framework"), "BaseForm", "BaseSerializer"):
            raise Unenforced("call install(server) before you register a tool that takes this")
        if kind in _ARRAYS:
            return array_of(self.of(arguments[0] if arguments else Any), _ARRAYS[kind])
        raise Unsupported(
            f"{kind.__qualname__} cannot be made from JSON; use a supported type such as a "
            "dataclass, or annotate it as str or Any and make the object in the function"
        )

    def _returned_class(self, kind: type, arguments: tuple[Any, ...]) -> Shape:
        """A handler may return more kinds of thing than it can be given."""
        if issubclass(kind, str):
            return self.of(str)
        is_row = hasattr(kind, "_asdict") or inherits(kind, ("sqlite3",), "Row")
        if is_row or inherits(kind, ("pandas",), "Series"):
            return self.of(dict[str, Any])
        if inherits(kind, ("pandas",), "DataFrame"):
            return self.of(list[dict[str, Any]])
        if table_converter(kind) is not None:
            return ANYTHING
        if may_be_a_collection(kind) or issubclass(kind, abc.AsyncIterable):
            # A generic from elsewhere, such as a queryset, may yield something else than it names.
            known = arguments and (kind in _ARRAYS or kind.__module__.startswith("collections"))
            return returned_array_of(self.of(arguments[0] if known else Any), self.encoder)
        if self.unpublished:
            return ANYTHING
        raise Unsupported(
            f"{kind.__qualname__} has no JSON form; return a supported type such as a dataclass, "
            f"or register @server.encoder({kind.__qualname__}) first"
        )

    def _registered(self, convert: abc.Callable[[Any], Any]) -> Shape:
        shape = self.of(hints.returned_by(convert))
        narrow, unwrapped = shape.narrow, self.encoder.converted
        return Shape(shape.schema, narrow=narrow and (lambda value: narrow(unwrapped(value))))

    def _union(self, branches: abc.Sequence[Any]) -> Shape:
        """A branch that JSON cannot carry, as in `str | Callable`, is one that never arrives."""
        shapes, refusals = [], []
        if str in branches:  # JSON has only text, and so whoever takes both is given that.
            branches = [each for each in branches if each is not bytes]
        for branch in (each for each in branches if each is not NoneType):
            try:
                shapes.append(self.of(branch))
            except Unsupported as error:
                if self.output or isinstance(error, Unenforced):
                    raise
                refusals.append(error)
        if not shapes:
            raise refusals[0]
        shape = union(shapes)
        if self.output and len(shapes) > 1:
            shape = shape._replace(narrow=narrowing.for_union(shapes, self.encoder))
        return nullable(shape) if NoneType in branches else shape

    def _annotated(self, hint: Any) -> Shape:
        if _speaks_to_pydantic(hint):
            return self._pydantic(hint)
        inner, *given = get_args(hint)
        params = list(annotated.as_params(given))
        written = [param.schema for param in params if param.schema is not None]
        shape = self._replaced(inner, written[-1]) if written else self.of(inner)
        return _constrained(shape, params)

    def _replaced(self, hint: Any, given: Any) -> Shape:
        """A hand-written schema decides what is admitted, and the type still makes the value."""
        schema = written_schema(given, "Param(schema=)")
        shape = self._replace(unpublished=True).of(hint)
        copied, convert = Validator(schema).with_whole_numbers, handwritten_loader(shape)
        return Shape(schema, lambda value: convert(copied(value)), False, narrow=shape.narrow)

    def _pydantic(self, hint: Any) -> Shape:
        if self.output:
            return self._returned_by_pydantic(hint)
        shape = self._pydantic_field(hint, NO_DEFAULT)[0]
        if shape is None:
            raise Unsupported("only a whole parameter or a union's branch can skip the schema")
        return shape

    def _pydantic_field(self, hint: Any, default: Any) -> tuple[Shape | None, str | None, Any]:
        """Its shape if it has one, its alias, and the function that makes its default."""
        from . import pydantic_types

        inner, *given = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        if annotated.has_param(inner):
            raise Unenforced(
                "pydantic would ignore the Param inside this type; use one or the other"
            )
        field = pydantic_types.input_field(
            hint, default, unquote=self.repairs_quoted_arguments, needs_schema=not self.unpublished
        )
        params = list(annotated.as_params(annotated.without_bounds(given)))
        shape = field.shape
        for param in params:
            if shape is not None and param.schema is not None:
                convert = handwritten_loader(shape)
                shape = Shape(written_schema(param.schema, "Param(schema=)"), convert, False)
        return field._replace(shape=shape and _constrained(shape, params))

    def _returned_by_pydantic(self, hint: Any) -> Shape:
        from . import pydantic_types

        try:
            schema, dump = pydantic_types.output_type(hint)
        except Unsupported:
            if not self.unpublished:
                raise
            return ANYTHING
        declared, encoder = hint if isinstance(hint, type) else None, self.encoder

        def narrow(value: Any) -> Any:
            if declared is None or isinstance(value, declared):
                return (
                    encoder.converted(value) if encoder.registered_for(type(value)) else dump(value)
                )
            return narrowing.pruned(encoder.plain(value), schema)  # A dict, or another model.

        return Shape(schema, narrow=narrow, declared=declared)

    def _inside(
        self, kind: Any, arguments: tuple[Any, ...], build: abc.Callable[["Shapes"], Shape]
    ) -> Shape:
        """The shape of a record or an alias, which `build` makes one level further down."""
        key = (kind, repr(arguments))
        if key in self.enclosing:
            return self.enclosing[key].reference(kind if hints.is_class_record(kind) else None)
        if len(self.enclosing) > 32:
            raise Unsupported(f"{kind.__name__} nests without end; write the schema by hand")
        recursion = Recursion(kind.__name__)
        enclosing, variables = {**self.enclosing, key: recursion}, self._bound(kind, arguments)
        return recursion.close(build(self._replace(enclosing=enclosing, variables=variables)))

    def _bound(self, kind: Any, arguments: tuple[Any, ...]) -> dict[Any, Shape]:
        """What each type variable of a generic, and of its bases, stands for."""
        names = getattr(kind, "__parameters__", ())
        variables = dict(zip(names, map(self.of, arguments), strict=False))
        own = self._replace(variables=variables.copy())
        for base in hints.record_bases(kind):
            for name, shape in own._bound(get_origin(base) or base, get_args(base)).items():
                if variables.setdefault(name, shape).schema != shape.schema:
                    raise Unsupported(f"{name} has two meanings in {kind.__name__}; rename one")
        return variables


def promises_content(hint: Any) -> bool:
    """Whether a return annotation names content blocks, or a whole result, anywhere in it."""
    if hints.is_alias(hint):
        hint = hints.aliased(hint)
        return any(map(is_content_class, get_args(hint) or [hint]))
    if get_origin(hint) is None:
        is_result = inherits(hint, ("mcp_wsgi", *MCP_PACKAGES), "ToolResult", "CallToolResult")
        return is_result or is_content_class(hint)
    return any(map(promises_content, get_args(hint)))


def _speaks_to_pydantic(hint: Any) -> bool:
    """Whether an `Annotated` has a note for pydantic, or a union has a branch that does."""
    if get_origin(hint) is Annotated:
        inner, *given = get_args(hint)
        return any(
            is_pydantic_type(n if isinstance(n, type) else type(n)) for n in given
        ) or _speaks_to_pydantic(inner)
    return get_origin(hint) in _UNIONS and any(map(_speaks_to_pydantic, get_args(hint)))


def _constrained(shape: Shape, params: list[Param]) -> Shape:
    for param in params:
        shape = constrain(shape, param)
    return shape


def _with_default(shape: Shape, default: Any, encoder: Encoder) -> Shape:
    if default is None:
        # Null means no more than omission here, and some clients dislike a union.
        shape = nullable(shape)
        return shape.described(**{QUIET_NULL: True}) if shape.not_null else shape
    # Reading a queryset or an iterator would change something.
    is_lazy = isinstance(default, abc.Iterable) and not isinstance(default, _EAGER)
    if default is not NO_DEFAULT and not is_lazy:
        with contextlib.suppress(TypeError, ValueError):  # A sentinel has no JSON form.
            plain = encoder.plain(default)
            if Validator(shape.schema).accepts(plain):
                return shape.described(default=plain)
    return shape
