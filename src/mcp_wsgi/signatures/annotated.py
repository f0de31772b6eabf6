"""The items that follow the type in `Annotated[T, ...]`: our `Param`, and others that mean one.

A string or a `Doc` is a description, and a bound from `annotated_types` is a `Param`. A constraint
that we know of and cannot enforce is refused, and so is one that could not apply to its type, such
as a pattern on an integer. Pydantic reads its own items. Any other belongs to some other tool.
"""

import enum
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, get_args

from ..foreign import MCP_PACKAGES, package_of
from ..jsonschema import HEADER_KEYWORD, PYTHON_TYPES, REFINEMENT, SIZES
from ..protocol import JSONObject, without_none
from . import hints
from .scalars import decimal_refinement, load_decimal, with_decimals_bounded
from .shape import (
    JSON_TYPE_NAMES,
    Shape,
    Unenforced,
    Unsupported,
    choice_schema,
    nullable,
    with_inclusive_bounds,
    written_schema,
)


# Compared by identity, because `typing` hashes whatever stands in an annotation.
@dataclass(frozen=True, eq=False, kw_only=True)
class Param:
    """Describes and constrains a parameter or a field: `Annotated[int, Param(minimum=1)]`.

    Args:
        description: What the assistant is told about it.
        minimum, maximum, exclusive_minimum, exclusive_maximum, multiple_of: Bounds for a number.
        min_length, max_length: Bounds on a string's characters, a list's items or a dict's keys.
        pattern: A regular expression, in JavaScript's dialect, that a string must contain.
        enum: The only values that are allowed.
        items: A JSON Schema that each item of a list must also fit.
        schema: A JSON Schema to use in place of the generated one.
        header: Has clients repeat the value in the HTTP header `Mcp-Param-<header>`.
        alias: Its name in JSON, where that cannot be its name in Python, such as `from`.
        title: A label for people, which a form or a prompt's dialog shows.
    """

    description: str | None = None
    minimum: float | Decimal | None = None
    maximum: float | Decimal | None = None
    exclusive_minimum: float | Decimal | None = None
    exclusive_maximum: float | Decimal | None = None
    multiple_of: float | Decimal | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str | None = None
    enum: Sequence[Any] | None = None
    items: Mapping[str, Any] | None = None
    schema: Mapping[str, Any] | None = None
    header: str | None = None
    alias: str | None = None
    title: str | None = None


def constrain(shape: Shape, param: Param) -> Shape:
    """The shape with a `Param`'s keywords added. For `T | None`, they apply to `T`."""
    if shape.not_null is not None:
        return nullable(constrain(shape.not_null, param))
    schema = dict(shape.schema)
    kinds = _type_names(schema)
    is_decimal = shape.load is load_decimal

    def require(option: str, *wanted: str) -> None:
        if kinds.isdisjoint(wanted):
            raise Unenforced(f"Param({option}) needs the type {' or '.join(wanted)}; remove it")

    bounds = without_none(
        minimum=param.minimum,
        maximum=param.maximum,
        exclusiveMinimum=param.exclusive_minimum,
        exclusiveMaximum=param.exclusive_maximum,
        multipleOf=param.multiple_of,
    )
    if not all(type(bound) in (int, float, Decimal) for bound in bounds.values()):
        raise Unenforced("a bound must be a number")
    if bounds and not is_decimal:
        require("minimum=, maximum=, multiple_of=", "integer", "number")
    schema |= {k: float(v) if isinstance(v, Decimal) else v for k, v in bounds.items()}
    if bounds and is_decimal:
        schema[REFINEMENT] = decimal_refinement(schema)
    elif bounds:
        schema = with_decimals_bounded(schema, schema)
    if param.min_length is not None or param.max_length is not None:
        require("min_length=, max_length=", "string", "array", "object")
        for kind, (shortest, longest) in SIZES.items():
            if JSON_TYPE_NAMES[kind] in kinds:
                schema |= without_none(**{shortest: param.min_length, longest: param.max_length})
    if param.pattern is not None:
        require("pattern=", "string")
        schema["pattern"] = param.pattern
    if param.enum is not None:
        schema["enum"] = _narrowed(schema, param.enum)
    if param.items is not None:
        require("items=", "array")
        items = written_schema(param.items, "Param(items=)")
        schema["items"] = _joined(with_decimals_bounded(schema.get("items", {}), items), items)
    description = None if param.description is None else str(param.description)
    schema |= without_none(
        title=param.title, description=description, **{HEADER_KEYWORD: param.header}
    )
    return shape._replace(schema=with_inclusive_bounds(schema))


def _narrowed(schema: JSONObject, options: Sequence[Any]) -> list[Any]:
    values = [option.value if isinstance(option, enum.Enum) else option for option in options]
    choice_schema(values)
    kinds = {kind for name in _type_names(schema) for kind in PYTHON_TYPES.get(name, ())}
    allowed = [value for value in schema.get("enum", values) if type(value) in kinds]
    if isinstance(options, str) or not all(value in allowed for value in values):
        raise Unsupported("Param(enum=) must be a list of values that the type allows")
    return values


def _joined(generated: JSONObject, given: JSONObject) -> JSONObject:
    """Both hold, because the loader relies on what the type promised."""
    agree = all(generated[keyword] == given[keyword] for keyword in generated.keys() & given.keys())
    return generated | given if agree else {"allOf": [generated, given]}


def _type_names(schema: Any) -> set[str]:
    if type(schema) is not dict or not schema.keys() & {"type", "anyOf"}:
        return set(PYTHON_TYPES)
    declared = schema.get("type")
    if declared is None:
        return set().union(*map(_type_names, schema["anyOf"]))
    return set(declared) if type(declared) is list else {str(declared)}


_PARAM_OPTIONS = {
    "Ge": ("ge", "minimum"),
    "Gt": ("gt", "exclusive_minimum"),
    "Le": ("le", "maximum"),
    "Lt": ("lt", "exclusive_maximum"),
    "MultipleOf": ("multiple_of", "multiple_of"),
    "MinLen": ("min_length", "min_length"),
    "MaxLen": ("max_length", "max_length"),
}
# Where the SDK's `Resolve` and fastmcp's `Depends` come from.
_INJECTORS = (*MCP_PACKAGES, "docket", "uncalled_for")


def as_params(notes: Iterable[Any]) -> Iterator[Param]:
    for note in notes:
        name, package = type(note).__name__, package_of(type(note))
        refuse_injection(note)
        if isinstance(note, Param):
            yield note
        elif isinstance(note, str) or name in ("Doc", "DocInfo"):
            yield Param(description=getattr(note, "documentation", note))
        elif getattr(note, "__is_annotated_types_grouped_metadata__", False):
            yield from as_params(note)
        elif package == "annotated_types" and name in _PARAM_OPTIONS:
            attribute, option = _PARAM_OPTIONS[name]
            yield Param(**{option: getattr(note, attribute)})
        elif package in ("annotated_types", "msgspec") and name != "Unit":
            raise Unenforced(f"{name} would not be enforced; use Param(...)")


def without_bounds(notes: Iterable[Any]) -> list[Any]:
    """The notes that are still ours to read, once pydantic has taken its own and the bounds."""
    return [
        n for n in notes if package_of(type(n)) != "annotated_types" or hasattr(n, "documentation")
    ]


def refuse_injection(marker: Any) -> None:
    """As an argument, it would let the assistant choose what the server meant to supply."""
    if package_of(type(marker)) in _INJECTORS and not hasattr(marker, "model_dump"):
        raise Unenforced(
            "dependency injection is not supported; call the dependency in the function's body, "
            "or fix the argument with functools.partial"
        )


def has_param(hint: Any, seen: tuple[Any, ...] = ()) -> bool:
    """Whether a `Param` stands anywhere inside an annotation, where pydantic would ignore it."""
    inner = list(get_args(hint))
    if isinstance(hint, type) and hints.is_record(hint) and hint not in seen:
        inner += [field.hint for field in hints.record_fields(hint, output=False)]
    return isinstance(hint, Param) or any(has_param(each, (*seen, hint)) for each in inner)
