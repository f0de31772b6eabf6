"""The keywords that are not JSON Schema's: our own, and the protocol's `x-mcp-header`.

A schema that is made from Python types has two forms: the one that we enforce, and the one that we
publish. Our keywords mark where they differ, and `published` gives the second form.

`x-mcp-header` has a client repeat an argument in an HTTP header, for a proxy to route on. The
protocol allows it only where a fixed path of keys leads to one scalar.
"""

import re
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, NamedTuple

from ..protocol import ConfigurationError, JSONObject
from .vocabulary import HEADER_KEYWORD, map_subschemas, subschemas

# Holds a `Refinement`.
REFINEMENT = "x-mcp-wsgi-refinement"
# Holds a `Definition`, in place of a `$ref`.
REFERENCE = "x-mcp-wsgi-reference"
# Marks a union whose null branch is enforced and not published.
QUIET_NULL = "x-mcp-wsgi-quiet-null"
# Holds the schema to publish, where we enforce less than that because the loader checks the rest.
PUBLISHED_AS = "x-mcp-wsgi-published-as"
# Holds a function from a value to the problems, with their paths, that only its loader would find.
LOADER_CHECK = "x-mcp-wsgi-loader-check"

# What may stand beside `PUBLISHED_AS`, for the enforced form alone.
_STRUCTURE = ("properties", "additionalProperties", "items", "not")


class Refinement(NamedTuple):
    """A test that a Python type adds to its schema, such as "is a real date"."""

    test: Callable[[Any], object]
    expected: str


class Definition:
    """The schema of a recursive type, which is filled in after the references to it are made.

    Schemas are assembled from parts, and a `$ref` would mean something else in each whole. So a
    part refers to this object, and `with_definitions` writes the `$defs` once the whole is known.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.schema: JSONObject = {}


# Each keyword, and what it must hold.
KEYWORDS: dict[Any, type] = {
    REFINEMENT: Refinement,
    REFERENCE: Definition,
    QUIET_NULL: bool,
    PUBLISHED_AS: dict,
    LOADER_CHECK: FunctionType,
}


def with_definitions(schema: Any, convert: Callable[[Any], Any] = lambda schema: schema) -> Any:
    """The schema with a `$ref` and `$defs` for each `Definition`, all passed through `convert`."""
    names: dict[Definition, str] = {}
    definitions: JSONObject = {}

    def rewrite(part: Any, depth: int = 0) -> Any:
        if type(part) is not dict or depth > 100:  # `Document` refuses one that is so deep.
            return part
        part = map_subschemas(part, lambda inner: rewrite(inner, depth + 1))
        if isinstance(definition := part.get(REFERENCE), Definition):
            del part[REFERENCE]
            if definition not in names:
                is_taken = definition.name in names.values()
                names[definition] = definition.name + (str(len(names)) if is_taken else "")
                definitions[names[definition]] = rewrite(convert(definition.schema))
            part["$ref"] = f"#/$defs/{names[definition]}"
        return part

    root = rewrite(convert(schema))
    return root | {"$defs": root.get("$defs", {}) | definitions} if definitions else root


def published(schema: Any) -> Any:
    """The schema as clients see it."""
    shown = with_definitions(schema, _without_our_keywords)
    if type(shown) is dict and "$schema" in shown:
        from .draft7 import without_needless_stamp

        return without_needless_stamp(shown)
    return shown


def _without_our_keywords(schema: Any) -> Any:
    if type(schema) is not dict:
        return schema
    shown = {k: v for k, v in schema.items() if k not in (REFINEMENT, LOADER_CHECK)}
    if PUBLISHED_AS in shown:
        in_full = shown.pop(PUBLISHED_AS)
        beside = {k: v for k, v in shown.items() if k not in _STRUCTURE}
        return _without_our_keywords(in_full | beside)
    shown = map_subschemas(shown, _without_our_keywords)
    if shown.pop(QUIET_NULL, False) and "anyOf" in shown:
        branches = [branch for branch in shown.pop("anyOf") if branch != {"type": "null"}]
        return (branches[0] if len(branches) == 1 else {"anyOf": branches}) | shown
    return shown


# A token, less the underscore: WSGI cannot tell it from a hyphen, so servers drop such headers.
_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^`|~-]+")


class Mirrored(NamedTuple):
    """A header, and the keys that lead to its value in the arguments."""

    header: str
    path: tuple[str, ...]

    def value_in(self, arguments: Any) -> Any:
        for step in self.path:
            arguments = arguments.get(step) if type(arguments) is dict else None
        return arguments


def mirrored_arguments(schema: JSONObject) -> list[Mirrored]:
    found = list(_find(schema, ()))
    if len({mirrored.header.lower() for mirrored in found}) < len(found):
        raise ConfigurationError(f"two properties have the same {HEADER_KEYWORD}.")
    return found


def _find(schema: Any, path: tuple[str, ...] | None) -> Iterator[Mirrored]:
    """`path` is `None` once anything but `properties` lies on the way."""
    if type(schema) is not dict:
        return
    if HEADER_KEYWORD in schema:
        name = schema[HEADER_KEYWORD]
        if type(name) is not str or not _NAME.fullmatch(name):
            raise _refusal(name, "must be a header name, such as Tenant-Id, with no underscore")
        if not path:
            raise _refusal(name, "must be on a property, outside any array, union or reference")
        if schema.get("type") not in ("string", "integer", "boolean"):
            raise _refusal(name, "needs the type string, integer or boolean")
        yield Mirrored(f"Mcp-Param-{name}", path)
    for (keyword, *rest), inner in subschemas(schema):
        is_reachable = path is not None and keyword == "properties"
        yield from _find(inner, (*(path or ()), *rest) if is_reachable else None)


def _refusal(name: Any, reason: str) -> ConfigurationError:
    return ConfigurationError(f"the {HEADER_KEYWORD} {name!r} {reason}.")
