"""A document's schema as plain JSON Schema 2020-12 that every client takes.

The result has no `$ref`, and none of OpenAPI's own keywords. It may admit more than the original,
and never less, because the API checks the request again. So what we cannot follow or enforce is
left out: a reference that leads nowhere or in a circle, a pattern of another dialect, `not`. And
`oneOf` becomes `anyOf`, since real documents give it branches that overlap.
"""

import contextlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..jsonschema import FORMS, PYTHON_TYPES, map_subschemas
from ..jsonschema.patterns import compile_pattern
from ..jsonschema.portable import choice, either
from ..protocol import JSONObject
from .document import Document, as_json, key_of

BYTES = "application/octet-stream"
_AS_THEY_ARE = (
    "default", "format", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
    "minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "minProperties",
    "maxProperties",
)  # fmt: skip
# While a schema is read: its members that cannot be written. Another part may require them.
_READ_ONLY = "x-read-only"
_MOST_PARTS = 2000
# Where references fan out so far that a schema has too many parts, it is read less deeply.
_DEPTHS = (14, 8, 6, 5, 4, 3, 2, 1)


class _TooLarge(Exception):
    """The schema has more than `_MOST_PARTS` at this depth."""


def plain_schema(document: Document, given: Any, description: Any = None) -> JSONObject:
    schema: JSONObject = {}
    for depth in _DEPTHS:
        with contextlib.suppress(_TooLarge):
            schema = _finished(_Reader(document, depth).read(given, 0, ()))
            break
    if description and str(description).strip() not in schema.get("description", ""):
        note = schema.get("description", "")
        kept = note if note.startswith(("It is one of", "Give the file")) else ""
        schema = schema | {"description": f"{str(description).strip()} {kept}".strip()}
    return schema


def _finished(schema: Any) -> Any:
    if type(schema) is not dict:
        return schema
    schema = {k: v for k, v in schema.items() if k != _READ_ONLY}
    if schema.get("additionalProperties") is False and "required" in schema:
        # Jira requires a member that it also forbids, so that nothing would fit.
        schema["required"] = [k for k in schema["required"] if k in schema.get("properties", ())]
    return map_subschemas(schema, _finished)


def is_file(schema: JSONObject) -> bool:
    inner = [*schema.get("anyOf", ()), *filter(None, [schema.get("items")])]
    return schema.get("contentEncoding") == "base64" or any(map(is_file, inner))


class _Reader:
    """One pass over one schema. `trail` holds the references that lead to the part in hand."""

    def __init__(self, document: Document, deepest: int) -> None:
        self._document, self._deepest, self._parts = document, deepest, 0

    def read(self, given: Any, depth: int, trail: tuple[str, ...]) -> JSONObject:
        self._parts += 1
        if self._parts > _MOST_PARTS and self._deepest > 1:
            raise _TooLarge
        if not isinstance(given, Mapping):
            return {}
        schema = self._own(given, depth, trail)
        if (reference := given.get("$ref")) is not None:
            target = self._document.target(reference)
            if reference in trail or len(trail) > 20:  # Only its type is kept.
                target = {"type": target.get("type")} if isinstance(target, Mapping) else {}
            schema = _both(self.read(target, depth, (*trail, reference)), schema)
        about = {key: schema[key] for key in ("description", "default") if key in schema}
        for part in given.get("allOf") or ():
            schema = _both(schema, self.read(part, depth, trail)) | about
        for branches in filter(None, (given.get("oneOf"), given.get("anyOf"))):
            schema = _both(either(*(self.read(each, depth, trail) for each in branches)), schema)
        dependent = given.get("dependentSchemas") or {}
        for part in filter(None, (given.get("then"), given.get("else"), *dependent.values())):
            schema = _both(_as_optional(self.read(part, depth, trail)), schema)
        types = given.get("type")
        is_nullable = given.get("nullable") is True or given.get("x-nullable") is True
        if is_nullable or (isinstance(types, list | tuple) and "null" in types):
            return either(schema, {"type": "null"})
        return schema

    def _own(self, given: Mapping[str, Any], depth: int, trail: tuple[str, ...]) -> JSONObject:
        schema = _assertions(given)
        types = (
            given.get("type")
            if isinstance(given.get("type"), list | tuple)
            else [given.get("type")]
        )
        names = [
            each
            for each in types or ()
            if each in PYTHON_TYPES and (each != "null" or types == ["null"])
        ]
        if not names and "anyOf" not in given and "oneOf" not in given:
            names = ["object"] if "properties" in given else ["array"] if "items" in given else []
        if (
            "file" in (types or ())
            or given.get("format") == "binary"
            or given.get("contentMediaType") == BYTES
        ):
            text = f"{schema.get('description', '')} Give the file's bytes as base64.".strip()
            return {"type": "string", "contentEncoding": "base64", "description": text}
        if depth < self._deepest:
            schema |= self._members(given, depth + 1, trail)
        if "array" in names:
            is_known = depth < self._deepest and "prefixItems" not in given
            schema["items"] = self.read(given.get("items") if is_known else {}, depth + 1, trail)
        values = _values(given, names)
        if values:
            about = {k: v for k, v in schema.items() if k in ("description", "default")}
            return _both(choice(values), about)
        if len(names) > 1:
            about = {k: schema.pop(k) for k in ("description",) if k in schema}
            return either(*({"type": name} | schema for name in names)) | about
        return {"type": names[0]} | schema if names else schema

    def _members(self, given: Mapping[str, Any], depth: int, trail: tuple[str, ...]) -> JSONObject:
        schema: JSONObject = {}
        every = given.get("properties") if isinstance(given.get("properties"), Mapping) else {}
        unwritable = [key_of(k) for k, each in (every or {}).items() if self._is_read_only(each)]
        if every:
            wanted = {key_of(k): each for k, each in every.items() if key_of(k) not in unwritable}
            schema["properties"] = {k: self.read(each, depth, trail) for k, each in wanted.items()}
        if isinstance(given.get("required"), list | tuple) and given["required"]:
            schema["required"] = list(map(key_of, given["required"]))
        others = given.get("additionalProperties")
        if given.get("patternProperties"):
            schema["additionalProperties"] = True
        elif others is not None:
            schema["additionalProperties"] = others is not False and (
                self.read(others, depth, trail) or True
            )
        return _without_required(schema | {_READ_ONLY: unwritable}) if unwritable else schema

    def _is_read_only(self, given: Any, hops: int = 5) -> bool:
        if not isinstance(given, Mapping) or not hops:
            return False
        others = [self._document.target(given.get("$ref")), *(given.get("allOf") or ())]
        return given.get("readOnly") is True or any(self._is_read_only(e, hops - 1) for e in others)


def _without_required(schema: JSONObject) -> JSONObject:
    required = [name for name in schema.pop("required", ()) if name not in schema[_READ_ONLY]]
    return schema | ({"required": required} if required else {})


def _assertions(given: Mapping[str, Any]) -> JSONObject:
    schema: JSONObject = {}
    if about := str(given.get("description") or "").strip():
        schema["description"] = about
    for keyword in (each for each in _AS_THEY_ARE if each in given):
        with contextlib.suppress(ValueError):
            if FORMS[keyword].fits(value := as_json(given[keyword])) and value is not None:
                schema[keyword] = value
    for side in "Minimum", "Maximum":  # Before 3.1 this was a flag on the bound.
        if given.get(f"exclusive{side}") is True and side.lower() in schema:
            schema[f"exclusive{side}"] = schema.pop(side.lower())
    if isinstance(given.get("pattern"), str):
        with contextlib.suppress(ValueError):
            compile_pattern(given["pattern"])
            # In Python and Java `\\w` and `\\d` take every script's letters, and here only ASCII.
            if "\\w" not in given["pattern"]:
                schema["pattern"] = given["pattern"]
    return schema


def _values(given: Mapping[str, Any], types: list[str]) -> list[Any]:
    """Those of `enum` or `const`. YAML reads `enum: [1, 2]` as numbers even for a string."""
    listed = [given["const"]] if "const" in given else given.get("enum")
    values = as_json(listed) if isinstance(listed, list | tuple) else []
    if types == ["string"]:
        return [each if each is None else key_of(each) for each in values]
    fitting = tuple(kind for name in types for kind in PYTHON_TYPES[name])
    return [each for each in values if each is None or not types or type(each) in fitting]


def _as_optional(schema: JSONObject) -> JSONObject:
    """The members that a schema names, as ones that may be given."""
    found = fields_of(schema)
    return {"properties": found.properties} if found else {}


def _both(first: JSONObject, second: JSONObject) -> JSONObject:
    """One schema for the values that fit two. Where they differ, the second holds."""
    if not first or not second:
        return first or second
    if "anyOf" in second and "anyOf" not in first:
        first, second = second, first | {k: second[k] for k in ("description",) if k in second}
    outer = {k: v for k, v in (first | second).items() if k in ("description", "default")}
    inner = {k: v for k, v in second.items() if k not in (*outer, "anyOf")}
    if "anyOf" in second:  # Two choices would multiply, so only the second's members are kept.
        inner = _both(_as_optional(second), inner)
    if "anyOf" in first:  # The other's rules go into each branch, so that each can be read alone.
        wanted = PYTHON_TYPES.get(inner.get("type", ""))
        fitting = [
            b
            for b in first["anyOf"]
            if not wanted
            or b.get("type") in (None, "null")
            or set(wanted) & set(PYTHON_TYPES[b["type"]])
        ]
        branches = [b if b.get("type") == "null" else _both(inner, b) for b in fitting]
        return either(*branches or [inner]) | outer
    merged = first | second
    if "properties" in first and "properties" in second:
        ours, theirs = first["properties"], second["properties"]
        merged["properties"] = {k: _both(ours.get(k, {}), theirs.get(k, {})) for k in ours | theirs}
    for keyword in ("required", _READ_ONLY):
        if keyword in merged:
            merged[keyword] = list(
                dict.fromkeys([*first.get(keyword, ()), *second.get(keyword, ())])
            )
    return _without_required(merged) if _READ_ONLY in merged else merged


class Fields(NamedTuple):
    """The named members of a body. `others` is the schema of the rest, if it invites any."""

    properties: JSONObject
    required: list[str]
    others: Any


def fields_of(schema: JSONObject) -> Fields | None:
    """Of a choice of objects, the members of all. `None` if there are none, or it is no object."""
    branches = [each for each in schema.get("anyOf", [schema]) if each.get("type") != "null"]
    if any(each.get("type", "object") != "object" for each in branches):
        return None
    names = dict.fromkeys(
        n for b in branches for n in [*b.get("properties", ()), *b.get("required", ())]
    )
    others = next(filter(None, (each.get("additionalProperties") for each in branches)), None)
    is_empty = all(each.get("additionalProperties") is False for each in branches)
    if not branches or not (any("properties" in each for each in branches) or is_empty):
        return None
    known = [each.get("properties", {}) for each in branches]
    properties = {name: either(*(each[name] for each in known if name in each)) for name in names}
    required = [
        name for name in names if all(name in each.get("required", ()) for each in branches)
    ]
    return Fields(properties, required, others)
