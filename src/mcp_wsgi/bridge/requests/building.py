"""From a tool's arguments, which fit its schema, to the request that they stand for."""

import re
from collections import defaultdict
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from ...protocol import JSONObject, encode, to_bytes
from ...signatures import Invalid
from ..names import snake_case
from ..operation import FORM, JSON, MULTIPART, PARAMETER, Argument, Inputs, Operation
from ..signature import Signature
from . import styles

_CREDENTIAL = re.compile(r"(token|(^|_|api)key|secret|auth|authorization|sudo)($|_)")

# Each with the name of its argument.
Given = list[tuple[str, Argument, Any]]


class Request(NamedTuple):
    """The path is not percent-encoded. `in_path` has each argument's text there, in order."""

    operation: Operation
    inputs: Inputs
    template: str
    path: str
    in_path: dict[str, str]
    query: list[tuple[str, str]]
    headers: dict[str, str]
    media_type: str | None
    body: bytes


def request_for(operation: Operation, signature: Signature, arguments: JSONObject) -> Request:
    inputs = signature.inputs
    given: dict[str, Given] = defaultdict(list)
    for name, value in arguments.items():
        if name in signature.by_name:
            argument = signature.by_name[name]
            given[argument.place].append((name, argument, value))
        elif name not in signature.enforced["properties"]:
            style = next((a.style for a in inputs.arguments if a.place == "body"), "form")
            given["field"].append((name, Argument("field", name, {}, style=style), value))
    sent = {argument.key for _, argument, _ in given["field"]}
    given["field"] += [
        (k, a, arguments[k])
        for k, a in signature.repeated.items()
        if k not in sent and k in arguments
    ]
    query = [*inputs.fixed_query.items()]
    query += [pair for each in given["query"] for pair in styles.pairs(*each)]
    for name, argument, value in given["query"]:
        _check_members(name, argument, value, inputs)
    headers = {each[1].key: _header(*each) for each in given["header"]}
    place = _path(inputs.paths, given["path"])
    return Request(operation, inputs, *place, query, headers, *_body(inputs, given))


def query_string(pairs: list[tuple[str, str]]) -> str:
    return urlencode(pairs, quote_via=quote, errors="backslashreplace") if pairs else ""


def _check_members(name: str, argument: Argument, value: Any, inputs: Inputs) -> None:
    """The members of an exploded object become parameters, and one might be a credential."""
    if type(value) is dict and argument.style == "form" and argument.explode:
        for member in value.keys() - argument.schema.get("properties", {}).keys():
            if member.lower() in inputs.credentials or _CREDENTIAL.search(snake_case(member)):
                raise Invalid([((name, member), "the API might take this for a credential")])


def _header(name: str, argument: Argument, value: Any) -> str:
    text = styles.single(name, argument, value)
    if not text.isascii() or not text.isprintable():
        raise Invalid([((name,), "a header can hold only printable ASCII")])
    return text


def _path(spellings: list[str], given: Given) -> tuple[str, str, dict[str, str]]:
    texts = {each[1].key: (each[0], styles.single(*each)) for each in given}
    for spelling in spellings:
        keys = PARAMETER.findall(spelling)
        if set(keys) == texts.keys():
            path = PARAMETER.sub(lambda found: texts[found[1]][1], spelling)
            return spelling, path, dict(texts[key] for key in keys)
    raise Invalid(((name,), "no path of the API has just these") for name, _, _ in given)


def _body(inputs: Inputs, given: dict[str, Given]) -> tuple[str | None, bytes]:
    kind, fields = inputs.media_type, given["field"]
    if kind is None or not (fields or given["body"] or inputs.needs_body):
        return None, b""
    is_form = kind.startswith((FORM, MULTIPART))
    for name, argument, value in given["body"]:
        if argument.file_type is not None:
            return kind, styles.file_bytes(name, value)
        if type(value) is not dict:
            if fields or is_form:
                raise Invalid([((name,), "expected an object")])
            return kind, encode(value) if is_json(kind) else to_bytes(styles.text_of(value))
        declared = {each.key for each in inputs.arguments if each.place == "field"}
        for key in sorted(declared & value.keys()):
            raise Invalid([((name, key), "it has an argument of its own")])
        fields += [
            (name, Argument("field", k, {}, style=argument.style), v) for k, v in value.items()
        ]
    if kind.startswith(MULTIPART):
        boundary, body = styles.multipart(fields)
        return f"{MULTIPART}; boundary={boundary}", body
    if is_form:
        return kind, query_string(
            [pair for each in fields for pair in styles.pairs(*each)]
        ).encode()
    return kind, encode({argument.key: value for _, argument, value in fields})


def is_json(media_type: str) -> bool:
    bare = media_type.partition(";")[0].strip().lower()
    return bare == JSON or bare.endswith(("+json", "/json"))
