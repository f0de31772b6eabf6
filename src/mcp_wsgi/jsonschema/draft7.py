"""JSON Schema draft-07, with which many generators stamp what they write.

It differs from 2020-12 in a few keywords. `Document` reads a draft-07 schema where it stands, so
that pointers into it keep working, and this module tells it what each keyword means in 2020-12.
"""

from collections.abc import Iterator
from typing import Any

from ..protocol import JSONObject
from .vocabulary import DRAFT_7, subschemas

# Draft-07 would ignore these, and we ignore nothing.
LATER_KEYWORDS = frozenset({
    "$anchor", "dependentRequired", "dependentSchemas", "maxContains", "minContains",
    "prefixItems", "unevaluatedItems", "unevaluatedProperties",
})  # fmt: skip
_HARMLESS_BESIDE_REF = frozenset({
    "$comment", "$defs", "$ref", "$schema", "default", "definitions", "description", "examples",
    "title",
})  # fmt: skip


def translated(schema: JSONObject) -> tuple[JSONObject, dict[str, str]]:
    """One schema object in 2020-12's words, and the original name of each renamed keyword."""
    modern, origins = {k: v for k, v in schema.items() if k != "$schema"}, {}

    def rename(old: str, new: str) -> None:
        modern[new], origins[new] = modern.pop(old), old

    if "definitions" in modern and "$defs" not in modern:
        rename("definitions", "$defs")
    if type(modern.get("items")) is list:
        rename("items", "prefixItems")
        if "additionalItems" in modern:
            rename("additionalItems", "items")
    modern.pop("additionalItems", None)  # It means nothing unless `items` is a list.
    if type(modern.get("dependencies")) is dict:
        rename("dependencies", "dependentSchemas")
        both = modern["dependentSchemas"].items()
        modern["dependentRequired"] = {key: each for key, each in both if type(each) is list}
        modern["dependentSchemas"] = {key: each for key, each in both if type(each) is not list}
    if "$ref" in modern:
        modern.pop("$id", None)
    if type(modern.get("$id")) is str and modern["$id"].startswith("#"):
        modern["$anchor"] = modern.pop("$id")[1:]
    return modern, origins


def without_needless_stamp(schema: Any) -> Any:
    """Several clients reject a draft-07 `$schema`. It is dropped where that changes no meaning."""
    if type(schema) is not dict or schema.get("$schema") not in DRAFT_7:
        return schema
    if any(map(_means_something_else_now, _all_parts(schema))):
        return schema
    return {keyword: value for keyword, value in schema.items() if keyword != "$schema"}


def _all_parts(schema: Any) -> Iterator[JSONObject]:
    if type(schema) is dict:
        yield schema
        for _, inner in subschemas(translated(schema)[0]):
            yield from _all_parts(inner)


def _means_something_else_now(schema: JSONObject) -> bool:
    has_ignored_siblings = "$ref" in schema and not schema.keys() <= _HARMLESS_BESIDE_REF
    return has_ignored_siblings or not LATER_KEYWORDS.isdisjoint(translated(schema)[0])
