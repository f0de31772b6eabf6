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
from ..protocol import ANY_BYTES, JSONObject, clip
from .document import Document, as_json, key_of, name_in

HOW_TO_GIVE_BYTES = "Give the file's bytes as base64."
_AS_THEY_ARE = (
    "default", "format", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
    "minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "minProperties",
    "maxProperties",
)  # fmt: skip
# While a schema is read: its members that cannot be written. Another part may require them.
_READ_ONLY = "x-read-only"
_MOST_PARTS = 2000
# At the least depth there is no more to give up. Past `_MOST_PARTS` no reference is followed there,
# and past this nothing is read: YAML's aliases can double a schema without any reference.
_MOST_PARTS_EVER = 10_000
_LONGEST_TRAIL = 40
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
        self._document = document
        self._deepest = deepest
        self._parts = 0
        self._read_only: dict[int, bool] = {}

    def read(
        self, given: Any, depth: int, trail: tuple[str, ...], is_extended: bool = False
    ) -> JSONObject:
        """`is_extended` is true for the parent of the schema that is being read."""
        self._parts += 1
        if self._parts > _MOST_PARTS and self._deepest > 1:
            raise _TooLarge
        if not isinstance(given, Mapping) or self._parts > _MOST_PARTS_EVER:
            return {}
        if given.get("discriminator") and not is_extended:
            of_children = self._of_children(given, depth, trail)
            if of_children is not None:
                return of_children
        schema = self._own(given, depth, trail)
        if (reference := given.get("$ref")) is not None:
            target = self._document.target(reference)
            is_too_far = len(trail) > _LONGEST_TRAIL or self._parts > _MOST_PARTS
            if reference in trail or is_too_far:
                target = _only_the_type_of(target)
            schema = _both(self.read(target, depth, (*trail, reference), is_extended), schema)
        about = {key: schema[key] for key in ("description", "default") if key in schema}
        for part in given.get("allOf") or ():
            schema = (
                _both(schema, self.read(part, depth, trail, self._is_named(given, trail))) | about
            )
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

    def _is_named(self, given: Any, trail: tuple[str, ...]) -> bool:
        return bool(trail) and self._document.target(trail[-1]) is given

    def _of_children(
        self, parent: Mapping[str, Any], depth: int, trail: tuple[str, ...]
    ) -> JSONObject | None:
        """A `Pet` with a discriminator stands for any `Cat` or `Dog` that has it in its `allOf`."""
        if "oneOf" in parent or "anyOf" in parent:  # It lists them itself.
            return None
        children = self._document.children_of(parent)
        if not children:
            return None
        branches = [self.read(parent, depth, trail, is_extended=True)]
        if self._is_named(parent, trail):  # Each child will come by it again.
            trail = trail[:-1]
        for reference in children.values():
            if self._document.target(reference) is not parent:
                branches.append(self.read({"$ref": reference}, depth, trail))
        name = parent["discriminator"]
        if isinstance(name, Mapping):
            name = name.get("propertyName")
        kinds = f"It says which kind this is, such as: {clip(', '.join(children), 300)}."
        told = {"properties": {str(name): {"description": kinds}}}
        return either(*(_both(told, branch) for branch in branches))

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
            or given.get("contentMediaType") == ANY_BYTES
        ):
            text = f"{schema.get('description', '')} {HOW_TO_GIVE_BYTES}".strip()
            return {"type": "string", "contentEncoding": "base64", "description": text}
        if depth < self._deepest:
            schema |= self._members(given, depth + 1, trail)
        if "array" in names:
            is_known = depth < self._deepest and "prefixItems" not in given
            schema["items"] = self.read(given.get("items") if is_known else {}, depth + 1, trail)
        if given.get("contentEncoding") in ("base64", "base64url") or given.get("format") == "byte":
            coding = given.get("contentEncoding", "base64")
            schema["description"] = f"{schema.get('description', '')} Give it as {coding}.".strip()
        if names == ["string"] and (words := _as_yaml_may_have_changed(given)):
            schema.pop("default", None)
            text = f"{schema.get('description', '')} One of: {clip('; '.join(words), 600)}."
            return {"type": "string"} | schema | {"description": text.strip()}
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
            wanted = {name_in(k): each for k, each in every.items() if key_of(k) not in unwritable}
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

    def _is_read_only(self, given: Any) -> bool:
        if not isinstance(given, Mapping):
            return False
        if id(given) not in self._read_only:
            self._read_only[id(given)] = False  # For a reference that leads back here.
            others = [self._document.target(given.get("$ref")), *(given.get("allOf") or ())]
            is_marked = given.get("readOnly") is True
            self._read_only[id(given)] = is_marked or any(map(self._is_read_only, others))
        return self._read_only[id(given)]


def _only_the_type_of(schema: Any) -> JSONObject:
    if not isinstance(schema, Mapping):
        return {}
    if "type" not in schema and ("properties" in schema or "discriminator" in schema):
        return {"type": "object"}
    return {"type": schema.get("type")}


def _as_yaml_may_have_changed(given: Mapping[str, Any]) -> list[str]:
    """The values of a string's `enum` in words, if some cannot be known. Otherwise none.

    `yaml.safe_load` reads `NO` as false and `12:30` as 750, and what was written is then lost. So
    such an `enum` is only described, and the API judges the value.
    """
    listed = [given["const"]] if "const" in given else given.get("enum")
    if not isinstance(listed, list | tuple):
        return []
    words = []
    is_in_doubt = False
    for value in listed:
        if type(value) is bool:
            is_in_doubt = True
            spellings = "YES, ON or TRUE" if value else "NO, OFF or FALSE"
            words.append(f"one of {spellings}, perhaps in small letters")
        elif type(value) is int and value >= 60:
            is_in_doubt = True
            words.append(f"{value} or {_in_base_60(value)}")
        elif type(value) is float:
            is_in_doubt = True
            words.append(f"{value}, perhaps with zeros at its end")
        elif value is not None:
            words.append(key_of(value))
    return words if is_in_doubt else []


def _in_base_60(number: int) -> str:
    if number < 60:
        return str(number)
    return f"{_in_base_60(number // 60)}:{number % 60:02}"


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
    if given.get("type") == "string" and type(schema.get("default", "")) is not str:
        del schema["default"]  # YAML has made something else of it.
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
