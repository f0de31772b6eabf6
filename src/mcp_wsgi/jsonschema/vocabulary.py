"""The keywords of JSON Schema 2020-12, and the form that each one's value must have."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..protocol import JSONObject

DIALECT = "https://json-schema.org/draft/2020-12/schema"
DRAFT_7 = tuple(
    f"{scheme}://json-schema.org/draft-07/schema{end}"
    for scheme in ("http", "https")
    for end in ("#", "")
)
NoneType = type(None)

PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "null": (NoneType,),
    "boolean": (bool,),
    "integer": (int, float),
    "number": (int, float),
    "string": (str,),
    "array": (list,),
    "object": (dict,),
}

SCHEMA_KEYWORDS = frozenset({
    "additionalProperties", "contains", "contentSchema", "else", "if", "items", "not",
    "propertyNames", "then", "unevaluatedItems", "unevaluatedProperties",
})  # fmt: skip
SCHEMA_LIST_KEYWORDS = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
SCHEMA_MAP_KEYWORDS = frozenset({"$defs", "dependentSchemas", "patternProperties", "properties"})


# Asks clients to repeat an argument in an HTTP header.
HEADER_KEYWORD = "x-mcp-header"


class Expected(NamedTuple):
    """What a keyword's value must be: a test, and the same in words."""

    fits: Callable[[Any], object]
    wanted: str


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is_names(value: Any) -> bool:
    return type(value) is list and all(type(name) is str for name in value)


def _is_type(value: Any) -> bool:
    names = [value] if type(value) is str else value
    return _is_names(names) and bool(names) and set(names) <= PYTHON_TYPES.keys()


_ANYTHING = Expected(lambda _: True, "any JSON value")
_TEXT = Expected(lambda value: type(value) is str, "a string")
_FLAG = Expected(lambda value: type(value) is bool, "true or false")
_LIST = Expected(lambda value: type(value) is list, "an array")
_NUMBER = Expected(_is_number, "a number")
_COUNT = Expected(lambda n: _is_number(n) and n >= 0 and n == int(n), "an integer of at least 0")
_SCHEMAS = Expected(lambda value: type(value) is list and value, "a non-empty array of schemas")
_SCHEMA_MAP = Expected(lambda value: type(value) is dict, "an object of schemas")

FORMS: dict[str, Expected] = {
    **dict.fromkeys(SCHEMA_KEYWORDS | {"const", "default"}, _ANYTHING),
    **dict.fromkeys(SCHEMA_LIST_KEYWORDS, _SCHEMAS),
    **dict.fromkeys(SCHEMA_MAP_KEYWORDS, _SCHEMA_MAP),
    **dict.fromkeys(("$anchor", "$comment", "$id", "$ref", "description", "format"), _TEXT),
    **dict.fromkeys(("contentEncoding", "contentMediaType", "pattern", "title"), _TEXT),
    **dict.fromkeys(("deprecated", "readOnly", "uniqueItems", "writeOnly"), _FLAG),
    **dict.fromkeys(("enum", "examples"), _LIST),
    **dict.fromkeys(("exclusiveMaximum", "exclusiveMinimum", "maximum", "minimum"), _NUMBER),
    **dict.fromkeys(("maxContains", "maxItems", "maxLength", "maxProperties"), _COUNT),
    **dict.fromkeys(("minContains", "minItems", "minLength", "minProperties"), _COUNT),
    "$schema": Expected(
        lambda value: value in (DIALECT, DIALECT + "#"), f"the dialect {DIALECT}, or draft-07"
    ),
    "dependentRequired": Expected(
        lambda value: type(value) is dict and all(map(_is_names, value.values())),
        "an object of arrays of names",
    ),
    # OpenAPI's hint at which branch of a `oneOf` to try. The `oneOf` itself decides.
    "discriminator": Expected(lambda value: type(value) is dict, "an object"),
    "multipleOf": Expected(lambda value: _is_number(value) and value > 0, "a number above 0"),
    "required": Expected(_is_names, "an array of names"),
    "type": Expected(_is_type, f"one or several of {', '.join(PYTHON_TYPES)}"),
}

UNSUPPORTED = {
    "$dynamicAnchor": "dynamic references are not supported",
    "$dynamicRef": "dynamic references are not supported",
    "$vocabulary": "other vocabularies are not supported",
    "additionalItems": "2020-12 has prefixItems and items instead",
    "definitions": "2020-12 calls it $defs; or give a draft-07 $schema",
    "dependencies": "2020-12 has dependentRequired and dependentSchemas instead",
    "nullable": 'add "null" to the type instead',
}


def subschemas(schema: JSONObject) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each schema directly inside this one, with the steps that lead to it."""
    for keyword, value in schema.items():
        if keyword in SCHEMA_KEYWORDS:
            yield (keyword,), value
        elif keyword in SCHEMA_LIST_KEYWORDS:
            yield from (((keyword, str(index)), item) for index, item in enumerate(value))
        elif keyword in SCHEMA_MAP_KEYWORDS:
            yield from (((keyword, name), item) for name, item in value.items())


def map_subschemas(schema: JSONObject, change: Callable[[Any], Any]) -> JSONObject:
    """A copy in which each schema directly inside has been changed."""
    changed = dict(schema)
    for keyword, value in schema.items():
        if keyword in SCHEMA_KEYWORDS:
            changed[keyword] = change(value)
        elif keyword in SCHEMA_LIST_KEYWORDS and type(value) is list:
            changed[keyword] = [change(item) for item in value]
        elif keyword in SCHEMA_MAP_KEYWORDS and type(value) is dict:
            changed[keyword] = {name: change(item) for name, item in value.items()}
    return changed
