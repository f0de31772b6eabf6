"""Rewrites a JSON Schema from pydantic into the form that clients accept and that we enforce.

References are inlined unless they are recursive, objects are closed, and every array has `items`.
Our validator then checks a value before pydantic sees it, which is how unknown keys are refused and
quoted arguments repaired.

There is one exception. A validator that runs *before* pydantic's own checks may turn `"a,b"` into a
list, so it must see values that the schema would refuse. Such a part is published in full, and we
enforce only that it has no unknown keys.
"""

import sys
from functools import cache
from typing import Any

from ..foreign import package_of
from ..jsonschema import (
    FORMS,
    PUBLISHED_AS,
    QUIET_NULL,
    REFERENCE,
    Definition,
    map_subschemas,
)
from ..jsonschema.patterns import compile_pattern
from ..protocol import JSONObject, without_none
from .shape import choice_schema, key_schema, tuple_keywords, with_inclusive_bounds

_SEES_RAW_INPUT = "x-mcp-wsgi-sees-raw-input"
_DROPPED = ("$defs", "$ref", "const", "discriminator", "title", _SEES_RAW_INPUT)


@cache
def marking_generator() -> Any:
    """Pydantic's schema generator, made to mark where an application's validator comes first."""
    base = sys.modules["pydantic.json_schema"].GenerateJsonSchema

    def marking(name: str) -> Any:
        def generate(self: Any, core: Any) -> Any:
            schema = getattr(base, name)(self, core)
            is_pydantics_own = package_of(core["function"]["function"]) == "pydantic"
            return schema if is_pydantics_own else schema | {_SEES_RAW_INPUT: True}

        return generate

    names = [f"function_{mode}_schema" for mode in ("before", "wrap", "plain")]
    return type("MarkingGenerator", (base,), {name: marking(name) for name in names})


class Rewriter:
    """Rewrites the parts of one schema. `lenient` leaves marked parts to their validator."""

    def __init__(self, root: JSONObject, *, output: bool = False, lenient: bool = False) -> None:
        self._sources = root.get("$defs", {})
        self._output, self._lenient = output, lenient
        self._enclosing: dict[str, Definition] = {}
        self.has_loosened = False

    def rewrite(self, schema: Any) -> Any:
        if type(schema) is not dict:
            return schema
        # `json_schema_extra` can add anything. What is no valid keyword says nothing to a client.
        own = {k: v for k, v in schema.items() if k not in _DROPPED and _is_keyword(k, v)}
        own = map_subschemas(own, self.rewrite)
        if "$ref" in schema:
            own = self._referent(schema["$ref"].rpartition("/")[2]) | own
        if "const" in schema:
            own |= choice_schema([schema["const"]])
        if "oneOf" in own and "discriminator" not in schema:  # A function chooses the branch.
            own["anyOf"] = own.pop("oneOf")
        own = _tidied(own, self._output)
        if self._lenient and _SEES_RAW_INPUT in schema:
            self.has_loosened = True
            described = without_none(
                description=own.get("description")
            )  # Or a docstring's would win.
            return _known_keys_only(own) | described | {PUBLISHED_AS: own}
        if "pattern" in own and not _is_enforceable(own["pattern"]):  # Pydantic enforces it.
            return {k: v for k, v in own.items() if k != "pattern"} | {PUBLISHED_AS: own}
        return own

    def _referent(self, name: str) -> JSONObject:
        if name in self._enclosing:
            return {REFERENCE: self._enclosing[name]}
        definition = self._enclosing[name] = Definition(name)
        schema: JSONObject = self.rewrite(self._sources[name])
        definition.schema = schema
        del self._enclosing[name]
        return schema


def _is_keyword(name: str, value: Any) -> bool:
    return bool(FORMS[name].fits(value)) if name in FORMS else name.startswith("x-")


def _is_enforceable(pattern: str) -> bool:
    try:
        compile_pattern(pattern)
    except ValueError:
        return False
    return True


def _tidied(schema: JSONObject, output: bool) -> JSONObject:
    if "enum" in schema and "type" not in schema:
        schema |= choice_schema(schema.pop("enum"))
    if "prefixItems" in schema and "items" not in schema:
        schema |= tuple_keywords(schema.pop("prefixItems"))
    if schema.get("type") == "array":
        schema.setdefault("items", {})
    if "propertyNames" in schema:
        schema["propertyNames"] = key_schema(schema["propertyNames"])
    if output:  # A serializer may add keys, and clients enforce the rest by other rules.
        schema = {k: v for k, v in schema.items() if k not in ("format", "pattern")}
    elif "properties" in schema:
        schema.setdefault("additionalProperties", False)
    if schema.get("default", ...) is None:
        del schema["default"]
        if not output and "anyOf" in schema:
            schema[QUIET_NULL] = True
    return with_inclusive_bounds(schema)


def _known_keys_only(schema: Any) -> JSONObject:
    """A schema that admits whatever this one does and more, but no key that it does not know."""
    if type(schema) is not dict:
        return {}
    branches = [b for b in schema.get("anyOf", ()) if b != {"type": "null"}]
    if len(branches) == 1:
        return _known_keys_only(branches[0])
    loose: JSONObject = {}
    if "properties" in schema:
        loose["properties"] = {k: _known_keys_only(v) for k, v in schema["properties"].items()}
    if (others := schema.get("additionalProperties", True)) is not True:
        loose["additionalProperties"] = others is not False and _known_keys_only(others)
    if "items" in schema:
        loose["items"] = _known_keys_only(schema["items"])
    return loose
