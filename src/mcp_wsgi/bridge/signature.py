"""`Signature`: an operation's arguments as one flat, closed object, named for clients."""

from typing import Any, get_args

from ..jsonschema import map_subschemas, object_schema, published
from ..jsonschema.portable import any_value
from ..protocol import JSONObject, clip, encode
from . import names
from .operation import Argument, Inputs, Place

MAX_BYTES = 20_000
_PREFIXES = {"field": "new_", "query": "query_", "header": "header_", "body": "whole_"}
_RETURN_FIELDS = {
    "type": "array",
    "items": {"type": "string"},
    "minItems": 1,
    "description": 'Return only these members (of each row), as in ["id","owner.name"].',
}
_SKIP_ROWS = {"type": "integer", "minimum": 0, "description": "Rows of the reply to leave out."}
# Each is tried in turn: the deepest level that keeps its descriptions, the first that loses its
# members, and the longest description.
_CUTS = [(99, 99, 1200), (2, 99, 300), (1, 99, 200), (1, 4, 200), (1, 3, 200), (1, 2, 120)]
_CUTS += [(1, 1, 80)]
_INSIDE = ("properties", "required", "additionalProperties", "patternProperties")


class Signature:
    """`by_name` has the API's own arguments. The bridge adds `return_fields` and `skip_rows`."""

    def __init__(self, method: str, inputs: Inputs) -> None:
        self.inputs = inputs
        ours = {"return_fields": _RETURN_FIELDS} | (
            {"skip_rows": _SKIP_ROWS} if method == "GET" else {}
        )
        self.by_name = _named(inputs.arguments, {*ours, "skip_rows"})
        # A PUT must repeat the slug that its path has. That is done for the assistant.
        in_path = {each.name or each.key for each in inputs.arguments if each.place == "path"}
        self.repeated = {
            each.key: each
            for each in self.by_name.values()
            if method == "PUT"
            and each.place == "field"
            and each.key in in_path
            and each.is_required
        }
        properties = {name: _schema_of(name, each) for name, each in self.by_name.items()}
        needed = [
            n
            for n, a in self.by_name.items()
            if a.is_required and a is not self.repeated.get(a.key)
        ]
        self.enforced = _shortened(object_schema(properties, needed, open=inputs.is_open))
        self.enforced["properties"] |= ours
        self.published: JSONObject = published(self.enforced)


def _named(arguments: list[Argument], reserved: set[str]) -> dict[str, Argument]:
    """Where two want a name, it goes to one that is spelled just so, and then by their places."""

    def wish(argument: Argument) -> str:
        return names.plain(argument.name or argument.key, ".") or "value"

    def rank(argument: Argument) -> tuple[bool, int]:
        is_respelled = wish(argument) != (argument.name or argument.key)
        return is_respelled, get_args(Place).index(argument.place)

    given: dict[int, str] = {}
    taken = set(reserved)
    for is_last_turn in False, True:
        for each in sorted((a for a in arguments if id(a) not in given), key=rank):
            name = names.fitted(_PREFIXES.get(each.place, "path_") * is_last_turn + wish(each))
            if name in taken and is_last_turn:
                name = names.with_checksum(wish(each), f"{each.place} {each.key}")
            if name not in taken:
                given[id(each)] = name
                taken.add(name)
    return {given[id(each)]: each for each in arguments}


def _schema_of(name: str, argument: Argument) -> JSONObject:
    schema = argument.schema
    is_text = argument.place in ("path", "query", "header") and argument.style != "json"
    if not schema.keys() & {"type", "anyOf", "allOf"}:
        scalars = [{"type": each} for each in ("string", "number", "boolean")]
        schema = ({"anyOf": scalars} if is_text else any_value()) | schema
    if is_text:
        schema = _as_text(schema)
    if argument.place == "header" and schema.get("type") == "string" and "enum" not in schema:
        schema = {"pattern": "^[ -~]*$"} | schema
    if name != (argument.name or argument.key):
        where = "body" if argument.place == "field" else argument.place
        about = (
            f"{schema.get('description', '')} It is {clip(argument.key)} in the request's {where}."
        )
        schema = schema | {"description": about.strip()}
    return schema


def _as_text(schema: JSONObject) -> JSONObject:
    """A URL cannot hold null or an empty list. Left out of it, a filter would match every row."""
    if "anyOf" in schema:
        branches = [_as_text(each) for each in schema["anyOf"] if each.get("type") != "null"]
        rest = {k: v for k, v in schema.items() if k != "anyOf" and (k, v) != ("default", None)}
        return branches[0] | rest if len(branches) == 1 else rest | {"anyOf": branches or [{}]}
    if schema.get("type") == "array" and not schema.get("minItems"):
        return schema | {"minItems": 1}
    return schema


def _shortened(schema: JSONObject) -> JSONObject:
    """Within `MAX_BYTES`, as far as can be. Deep descriptions go first, and then deep structure.

    Every argument stays. What is cut admits more, never less, and the API still checks it.
    """
    for described, kept, words in _CUTS:
        shorter: JSONObject = _cut(schema, 0, described, kept, words)
        if len(encode(published(shorter))) <= MAX_BYTES - 500:
            break
    return shorter


def _cut(schema: Any, depth: int, described: int, kept: int, words: int) -> Any:
    if type(schema) is not dict:
        return schema
    if depth >= kept:
        schema = {key: value for key, value in schema.items() if key not in _INSIDE}
    inner = depth + ("properties" in schema)
    schema = map_subschemas(schema, lambda each: _cut(each, inner, described, kept, words))
    if "description" in schema:
        text = schema.pop("description")
        if depth <= described:
            schema["description"] = clip(text, words)
    return schema
