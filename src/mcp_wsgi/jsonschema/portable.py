"""Parts of a schema, spelled so that every client and every assistant's API takes them."""

from collections.abc import Iterable
from typing import Any

from ..protocol import JSONObject, encode
from .assertions import canonical
from .extra_keywords import REFINEMENT, Refinement

_MOST_VALUES, _MOST_BYTES = 500, 2500
_TYPE_NAMES = {bool: "boolean", int: "integer", float: "number", str: "string"}
_TYPE_NAMES |= {list: "array", dict: "object"}


def any_value() -> JSONObject:
    """Some clients send JSON as text for an argument that has no type. So all are named."""
    simple = [{"type": name} for name in ("string", "number", "boolean", "object", "null")]
    return {"anyOf": [*simple, {"type": "array", "items": {}}]}


def choice(values: Iterable[Any]) -> JSONObject:
    """One of these values. Gemini refuses an `enum` that has no type, or holds `""` or null."""
    by_type: dict[str, list[Any]] = {}
    others: list[JSONObject] = []
    for value in {canonical(each): each for each in values}.values():
        if value is None or value == "":
            others.append({"type": "null"} if value is None else {"type": "string", "maxLength": 0})
        else:
            by_type.setdefault(_TYPE_NAMES[type(value)], []).append(value)
    return either(*({"type": name, **_enum(each)} for name, each in by_type.items()), *others)


def _enum(values: list[Any]) -> JSONObject:
    """A long list is enforced, and not published."""
    if len(values) <= _MOST_VALUES and len(encode(values)) <= _MOST_BYTES:
        return {"enum": values}
    known = set(map(canonical, values))
    expected = f"one of {len(values)} choices, such as {encode(values[:5]).decode()[1:-1]}"
    test = Refinement(lambda value: canonical(value) in known, expected)
    return {REFINEMENT: test, "description": f"It is {expected}."}


def either(*schemas: JSONObject) -> JSONObject:
    """A flat `anyOf`, with the first description outside it, where clients look for one."""
    branches: list[JSONObject] = []
    for schema in schemas:
        bare = {key: value for key, value in schema.items() if key != "description"}
        branches += [
            b for b in (bare["anyOf"] if [*bare] == ["anyOf"] else [bare]) if b not in branches
        ]
    about = next(({"description": s["description"]} for s in schemas if "description" in s), {})
    if not branches or {} in branches:
        return about
    return (branches[0] if len(branches) == 1 else {"anyOf": branches}) | about
