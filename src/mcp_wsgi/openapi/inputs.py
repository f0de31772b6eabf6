"""One operation's parameters and body, as the bridge's arguments."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl

from ..bridge.operation import FORM, JSON, MULTIPART, PARAMETER, Argument, Inputs, Place, is_json
from ..bridge.selection import shape_of
from ..forwarding import is_reserved, may_be_a_credential
from ..protocol import ConfigurationError, JSONObject
from .document import Document, name_in
from .schemas import BYTES, fields_of, is_file, plain_schema

ParameterType = Callable[[type], tuple[JSONObject, Any] | None]
Part = Mapping[str, Any]

_COLLECTIONS = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}
_NOT_OF_THE_SCHEMA = ("name", "in", "required")


def inputs_of(
    document: Document,
    key: str,
    item: Part,
    method: str,
    parameter_type: ParameterType,
    options: Mapping[str, Any],
) -> Inputs:
    operation = document.followed(item[method])
    # Some documents tell two operations of one path apart by a fragment or a query.
    path, _, query = key.partition("#")[0].partition("?")
    inputs = Inputs(
        [document.base_path(operation, item) + path], fixed_query=dict(parse_qsl(query))
    )
    inputs.credentials |= {name for place, name in document.credentials() if place == "query"}
    listed = [*(item.get("parameters") or ()), *(operation.get("parameters") or ())]
    parameters = {(p.get("in"), name_in(p.get("name"))): p for p in map(document.followed, listed)}
    for name in dict.fromkeys(PARAMETER.findall(path)):
        given = parameters.get(("path", name), {"name": name})
        inputs.arguments.append(_argument(document, "path", {**given, "required": True}))
    inputs.arguments += _other_parameters(document, parameters)
    if options.get("serializer") is not None:
        _add_serializer(inputs, method, parameter_type(options["serializer"]))
    elif document.is_swagger:
        _add_swagger_body(inputs, document, operation, parameters)
    elif operation.get("requestBody"):
        _add_body(inputs, document, document.followed(operation["requestBody"]))
    if method == "get":
        inputs.needs_body = False
    inputs.reply_types = _reply_types(document, operation)
    inputs.accept = _accept(inputs.reply_types) or inputs.accept
    inputs.sign_in_is_optional = _sign_in_is_optional(document, operation, parameters)
    # One that makes or reads a record gives the tag that a change of it, or of a part, will need.
    own = shape_of(path)
    reach = own if method != "get" or own.endswith("{}/") else None
    inputs.shows_etag = any(
        each == own or (reach and each.startswith(reach)) for each in document.paths_with_if_match
    )
    return inputs


def _other_parameters(
    document: Document, parameters: dict[tuple[Any, str], Part]
) -> Iterator[Argument]:
    credentials = document.credentials()
    for (place, name), given in parameters.items():
        is_needed = given.get("required") is True
        if (place, name.lower()) in credentials:
            continue  # No argument may set it. If the client sends it as a header, it is passed on.
        if place == "query":
            yield _argument(document, "query", given)
        elif (place == "header" and _guards_a_write(name)) or (
            place == "header" and is_needed and not is_reserved(name)
        ):
            yield _argument(document, "header", given)
        elif place == "cookie" and is_needed and not may_be_a_credential(name):
            raise ConfigurationError(f"it needs the cookie {name!r}, and a tool sends none.")
        elif place not in ("path", "header", "cookie", "body", "formData"):
            raise ConfigurationError(f"its parameter {name!r} is in {place!r}, which is not known.")


def _guards_a_write(header: str) -> bool:
    """It keeps a write from being done twice, or from overwriting somebody else's."""
    return bool(re.search("idempoten|^repeatability-|^if-match$", header, re.IGNORECASE))


def _sign_in_is_optional(
    document: Document, operation: Part, parameters: dict[tuple[Any, str], Part]
) -> bool:
    """OpenAPI says so with an empty requirement among the others."""
    requirements = operation.get("security", document.root.get("security")) or ()
    if any(requirements):
        return not all(requirements)
    headers = [p for (place, _), p in parameters.items() if place == "header"]
    return any(str(p["name"]).lower() == "authorization" and not p.get("required") for p in headers)


def _argument(document: Document, place: Place, given: Part) -> Argument:
    style = given.get("style") or ("form" if place in ("query", "field") else "simple")
    explode, written = given.get("explode", style == "form"), given.get("schema")
    if document.is_swagger:
        collection = given.get("collectionFormat")
        style, explode = _COLLECTIONS.get(str(collection), style), collection == "multi"
        written = written or {k: v for k, v in given.items() if k not in _NOT_OF_THE_SCHEMA}
    elif given.get("content"):
        kind, content = next(iter(given["content"].items()))
        if is_json(kind):
            style = "json"
        written = document.followed(content or {}).get("schema")
    schema = plain_schema(document, written or {}, given.get("description"))
    argument = Argument(
        place, str(given["name"]), schema, given.get("required") is True, style, bool(explode)
    )
    argument.file_type = BYTES if place == "field" and is_file(schema) else None
    return argument


def _add_serializer(inputs: Inputs, method: str, described: tuple[JSONObject, Any] | None) -> None:
    if described is None:
        raise ConfigurationError("serializer= needs a serializer's class, and install(server).")
    place: Place = "query" if method == "get" else "field"
    schema, inputs.media_type = described[0], None if method == "get" else JSON
    inputs.arguments = [
        a for a in inputs.arguments if a.place != place or a.key not in schema["properties"]
    ]
    for name, each in schema["properties"].items():
        is_required = method != "patch" and name in schema.get("required", ())
        inputs.arguments.append(Argument(place, name, each, is_required))


def _add_swagger_body(
    inputs: Inputs, document: Document, operation: Part, parameters: dict[tuple[Any, str], Part]
) -> None:
    kinds = list(operation.get("consumes") or document.root.get("consumes") or ())
    fields = [
        _argument(document, "field", p) for p in parameters.values() if p.get("in") == "formData"
    ]
    if fields:
        has_files = any(each.file_type for each in fields)
        inputs.media_type = (
            MULTIPART if has_files or (MULTIPART in kinds and FORM not in kinds) else FORM
        )
        inputs.arguments += fields
        return
    for given in (each for each in parameters.values() if each.get("in") == "body"):
        content = {kind: {"schema": given.get("schema")} for kind in kinds or [JSON]}
        _add_body(inputs, document, {**given, "content": content})


def _add_body(inputs: Inputs, document: Document, body: Part) -> None:
    listed = body.get("content") or {JSON: {}}
    content = {kind: document.followed(media or {}) for kind, media in listed.items()}
    kind = min(content, key=lambda each: _preference(document, each, content[each]))
    media = content[kind]
    schema = plain_schema(document, media.get("schema") or {})
    has_fields = is_json(kind) or kind.startswith((FORM, MULTIPART))
    if "*" in kind:
        has_fields = not is_file(schema)
        kind = JSON if has_fields else BYTES
    # Many generators leave `required` out, although the view cannot do without the body.
    inputs.media_type, inputs.needs_body = kind, body.get("required") is not False
    found = fields_of(schema) if has_fields else None
    if found is None:
        inputs.needs_body = body.get("required") is True
        inputs.arguments.append(_whole_body(kind, schema, has_fields, body))
        return
    encodings = media.get("encoding") or {}
    for name, each in found.properties.items():
        argument = Argument("field", name, each, inputs.needs_body and name in found.required)
        if not is_json(kind):
            _set_encoding(argument, encodings.get(name) or {}, kind)
        inputs.arguments.append(argument)
    if found.others is not None:
        about = {"description": "Further members of the body, besides those that are arguments."}
        others = {"type": "object", "additionalProperties": found.others} | about
        inputs.arguments.append(Argument("body", "other_fields", others))


def _preference(document: Document, kind: str, media: Part) -> int:
    """JSON is best, unless it would have to carry a file that a multipart form could."""
    if kind.startswith(MULTIPART):
        if (found := fields_of(plain_schema(document, media.get("schema") or {}))) is None:
            return 5
        return -1 if any(is_file(found.properties[name]) for name in found.required) else 3
    return 0 if kind == JSON else 1 if is_json(kind) else 2 if kind.startswith(FORM) else 4


def _set_encoding(argument: Argument, encoding: Part, kind: str) -> None:
    declared = str(encoding.get("contentType") or "").partition(",")[0].strip()
    argument.style = encoding.get("style") or ("json" if is_json(declared) else "form")
    argument.explode = encoding.get("explode", argument.style == "form")
    if kind.startswith(MULTIPART) and is_file(argument.schema):
        argument.file_type = BYTES if "*" in declared or not declared else declared


def _whole_body(kind: str, schema: JSONObject, has_fields: bool, body: Part) -> Argument:
    about = schema.get("description") or str(body.get("description") or "") or "The request's body."
    is_text = re.match(r"text/|.*(xml|yaml|ndjson|graphql)", kind) is not None
    file_type = None
    if not has_fields:
        is_encoded_already = schema.get("format") in ("byte", "base64")
        file_type = None if is_text or is_encoded_already else kind
        schema = {"type": "string"}
        about += " Give its bytes as base64." if file_type else f" Give it as {kind}."
    is_required = body.get("required") is True
    return Argument(
        "body", "body", schema | {"description": about}, is_required, file_type=file_type
    )


def _reply_types(document: Document, operation: Part) -> tuple[str, ...]:
    """The media types of its successes."""
    kinds = list(operation.get("produces") or document.root.get("produces") or ())
    for status, response in (operation.get("responses") or {}).items():
        if str(status).startswith("2") and isinstance(response, Mapping):
            kinds += (document.target(response.get("$ref")) or response).get("content") or ()
    return tuple(dict.fromkeys(map(str, kinds)))


def _accept(kinds: tuple[str, ...]) -> str | None:
    """Just what it declares, and JSON for a refusal.

    With `*/*` beside those, Superset takes us for a browser, and answers a mistake with a page.
    """
    if not kinds:
        return None
    as_json = sorted(filter(is_json, kinds), key=lambda kind: kind != JSON)
    others = [kind for kind in kinds if kind not in as_json]
    if not as_json:
        return ", ".join([*others, f"{JSON};q=0.8", "*/*;q=0.1"])
    if others:  # Some frameworks ignore `q`, and so a page is not even offered.
        return ", ".join([*as_json, *(f"{kind};q=0.8" for kind in others if "html" not in kind)])
    return ", ".join(as_json)
