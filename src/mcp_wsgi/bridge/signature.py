"""`Signature`: an operation's arguments as one flat, closed object, named for clients."""

from typing import Any, NamedTuple, get_args

from ..jsonschema import map_subschemas, object_schema, published
from ..jsonschema.portable import any_value
from ..protocol import JSONObject, clip, encode, has_files, is_file_schema
from . import names
from .operation import Argument, Inputs, Place

MAX_BYTES = 20_000
# For an argument whose own name is taken.
_PREFIXES = {
    "path": "path_",
    "field": "new_",
    "body": "whole_",
    "query": "query_",
    "header": "header_",
}
_RETURN_FIELDS = {
    "type": "array",
    "items": {"type": "string"},
    "minItems": 1,
    "description": 'Return only these members (of each row), as in ["id","owner.name"].',
}
_SKIP_ROWS = {"type": "string", "description": "To go on in a long reply, as its next says."}
_ABOUT_MEMBERS = ("properties", "required", "additionalProperties", "patternProperties")


class _Cut(NamedTuple):
    """How much of a schema to keep. The arguments are at depth 1, and their members at depth 2."""

    deepest_description: int
    first_without_members: int
    longest_description: int


# Each is tried in turn.
_CUTS = [
    _Cut(99, 99, 1200),
    _Cut(2, 99, 300),
    _Cut(1, 99, 200),
    _Cut(1, 4, 200),
    _Cut(1, 3, 200),
    _Cut(1, 2, 120),
    _Cut(1, 1, 80),
]


class Signature:
    """`by_name` has the API's own arguments. The bridge adds `return_fields` and `skip_rows`."""

    def __init__(self, method: str, inputs: Inputs, only_reads: bool) -> None:
        self.inputs = inputs
        self.only_reads = only_reads
        self.by_name = _named(inputs.arguments, reserved={"return_fields", "skip_rows"})
        # A PUT must repeat the slug that its path has. That is done for the assistant.
        self.repeated: dict[str, Argument] = {}
        if method == "PUT":
            self.repeated = _also_in_the_path(inputs.arguments)
        properties = {}
        required = []
        for name, argument in self.by_name.items():
            properties[name] = _schema_of(name, argument)
            if argument.is_required and argument is not self.repeated.get(argument.key):
                required.append(name)
        self.enforced = _shortened(object_schema(properties, required, open=inputs.is_open))
        self.enforced["properties"]["return_fields"] = _RETURN_FIELDS
        if only_reads:
            self.enforced["properties"]["skip_rows"] = _SKIP_ROWS
        self.published: JSONObject = published(self.enforced)
        self.has_files = has_files(self.published)

    def names_in(self, place: Place) -> dict[str, str]:
        """From the API's key for each argument in this place, to the assistant's name for it."""
        return {each.key: name for name, each in self.by_name.items() if each.place == place}


def _also_in_the_path(arguments: list[Argument]) -> dict[str, Argument]:
    in_path = {each.preferred_name for each in arguments if each.place == "path"}
    required_fields = [each for each in arguments if each.place == "field" and each.is_required]
    return {each.key: each for each in required_fields if each.key in in_path}


def _named(arguments: list[Argument], reserved: set[str]) -> dict[str, Argument]:
    """A different name for each. With `id` in the path and in the body, the body's is `new_id`."""
    name_by_id: dict[int, str] = {}
    taken = set(reserved)
    crowded_out = []
    for argument in sorted(arguments, key=_claim_to_its_name):
        name = names.fitted(_usable_name(argument))
        if name in taken:
            crowded_out.append(argument)
        else:
            name_by_id[id(argument)] = name
            taken.add(name)
    for argument in crowded_out:
        name = names.fitted(_PREFIXES[argument.place] + _usable_name(argument))
        if name in taken:
            name = names.with_checksum(_usable_name(argument), f"{argument.place} {argument.key}")
        name_by_id[id(argument)] = name
        taken.add(name)
    return {name_by_id[id(argument)]: argument for argument in arguments}


def _usable_name(argument: Argument) -> str:
    return names.plain(argument.preferred_name, also=".") or "value"


def _claim_to_its_name(argument: Argument) -> tuple[bool, int]:
    """A name goes first to one that is spelled just so, and then by the order of `Place`."""
    is_respelled = _usable_name(argument) != argument.preferred_name
    return is_respelled, get_args(Place).index(argument.place)


def _schema_of(name: str, argument: Argument) -> JSONObject:
    schema = argument.schema
    has_type = bool(schema.keys() & {"type", "anyOf", "allOf"})
    is_sent_as_text = argument.place in ("path", "query", "header") and argument.style != "json"
    if is_sent_as_text:
        if not has_type:
            scalars = [{"type": "string"}, {"type": "number"}, {"type": "boolean"}]
            schema = {"anyOf": scalars} | schema
        schema = _as_text(schema)
    elif not has_type:
        schema = any_value() | schema
    if argument.place == "header" and schema.get("type") == "string" and "enum" not in schema:
        schema = {"pattern": "^[ -~]*$"} | schema
    if name != argument.preferred_name:
        where = "body" if argument.place == "field" else argument.place
        renamed = f"It is {clip(argument.key)} in the request's {where}."
        schema = schema | {"description": f"{schema.get('description', '')} {renamed}".strip()}
    return schema


def _as_text(schema: JSONObject) -> JSONObject:
    """A URL cannot hold null or an empty list. Left out of it, a filter would match every row."""
    if "anyOf" in schema:
        rest = dict(schema)
        branches = [_as_text(each) for each in rest.pop("anyOf") if each.get("type") != "null"]
        if "default" in rest and rest["default"] is None:
            del rest["default"]
        if len(branches) == 1:
            return branches[0] | rest
        return rest | {"anyOf": branches or [{}]}
    if schema.get("type") == "array" and not schema.get("minItems"):
        return schema | {"minItems": 1}
    return schema


def _shortened(schema: JSONObject) -> JSONObject:
    """Within `MAX_BYTES`, as far as can be. Deep descriptions go first, and then deep structure.

    Every argument stays. What is cut admits more, never less, and the API still checks it.
    """
    room = MAX_BYTES - 500  # The bridge's own arguments are still to be added.
    for cut in _CUTS:
        shorter: JSONObject = _cut_down(schema, 0, cut)
        if len(encode(published(shorter))) <= room:
            break
    return shorter


def _cut_down(schema: Any, depth: int, cut: _Cut) -> Any:
    if type(schema) is not dict or is_file_schema(schema):
        return schema
    if depth >= cut.first_without_members and not has_files(schema):
        schema = {key: value for key, value in schema.items() if key not in _ABOUT_MEMBERS}
    inner_depth = depth
    if "properties" in schema:
        inner_depth += 1
    schema = map_subschemas(schema, lambda inner: _cut_down(inner, inner_depth, cut))
    if "description" in schema:
        description = schema.pop("description")
        if depth <= cut.deepest_description:
            schema["description"] = clip(description, cut.longest_description)
    return schema
