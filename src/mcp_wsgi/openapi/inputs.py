"""One operation's parameters and body, as the bridge's arguments."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl

from ..bridge.operation import (
    FORM,
    JSON,
    MULTIPART,
    PARAMETER,
    Argument,
    InAForm,
    Inputs,
    Place,
    is_json,
)
from ..bridge.selection import shape_of
from ..forwarding import is_reserved, may_be_a_credential
from ..protocol import ANY_BYTES, ConfigurationError, JSONObject, has_files
from . import files, labels
from .document import Document, name_in
from .schemas import fields_of, is_file, plain_schema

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
        _add_swagger_body(inputs, document, operation, parameters, method)
    elif operation.get("requestBody"):
        _add_body(inputs, document, document.followed(operation["requestBody"]), method)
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
    if place == "field" and is_file(schema):
        files.make_a_file(argument, ANY_BYTES)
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
        argument = Argument(
            place, name, each, is_required, "dotted" if place == "field" else "form"
        )
        argument.in_a_form = InAForm() if has_files(each) else files.in_a_form(each, method)
        inputs.arguments.append(argument)
    inputs.is_a_form_with_files = has_files(schema)


def _add_swagger_body(
    inputs: Inputs,
    document: Document,
    operation: Part,
    parameters: dict[tuple[Any, str], Part],
    method: str,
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
        _add_body(inputs, document, {**given, "content": content}, method)


def _add_body(inputs: Inputs, document: Document, body: Part, method: str) -> None:
    listed = body.get("content") or {JSON: {}}
    content = {kind: document.followed(media or {}) for kind, media in listed.items()}
    kind = min(content, key=lambda each: _preference(document, each, content[each]))
    media = content[kind]
    schema = plain_schema(document, media.get("schema") or {})
    has_fields = is_json(kind) or kind.startswith((FORM, MULTIPART))
    if "*" in kind:
        has_fields = not is_file(schema)
        kind = JSON if has_fields else kind
    # Many generators leave `required` out, although the view cannot do without the body.
    inputs.media_type, inputs.needs_body = kind, body.get("required") is not False
    found = fields_of(schema) if has_fields else None
    if found is None:
        inputs.needs_body = body.get("required") is True
        inputs.arguments.append(_whole_body(kind, schema, has_fields, body))
        return
    encodings = media.get("encoding") or {}
    written = labels.written_members(document, media.get("schema"))
    for name, each in found.properties.items():
        argument = Argument("field", name, each, inputs.needs_body and name in found.required)
        argument.about = labels.about(document, name, written.get(name))
        if not is_json(kind):
            _set_encoding(argument, encodings.get(name) or {})
        inputs.arguments.append(argument)
    _find_files(inputs, document, content, method)
    if found.others is not None:
        about = {"description": "Further members of the body, besides those that are arguments."}
        others = {"type": "object", "additionalProperties": found.others} | about
        inputs.arguments.append(Argument("body", "other_fields", others))


def _find_files(
    inputs: Inputs, document: Document, content: Mapping[str, Part], method: str
) -> None:
    """An operation that takes both JSON and a form gets the form only when a call has a file."""
    fields = {each.key: each for each in inputs.arguments if each.place == "field"}
    form = next((media for kind, media in content.items() if kind.startswith(MULTIPART)), None)
    if form is None:
        for argument in fields.values():
            if is_file(argument.schema) and is_json(str(inputs.media_type)):
                files.make_a_file(argument, ANY_BYTES)
        return
    in_the_form = _files_in(document, form)
    if in_the_form and not str(inputs.media_type).startswith(MULTIPART):
        inputs.is_a_form_with_files = True
        for argument in fields.values():
            argument.in_a_form = files.in_a_form(argument.schema, method)
    for name, (schema, file_type) in in_the_form.items():
        if name not in fields:
            fields[name] = Argument("field", name, schema)
            inputs.arguments.append(fields[name])
        fields[name].schema = schema
        fields[name].in_a_form = InAForm()
        files.make_a_file(fields[name], file_type)


def _files_in(document: Document, form: Part) -> dict[str, tuple[JSONObject, str]]:
    """By name: the schema and the media type."""
    found = fields_of(plain_schema(document, form.get("schema") or {}))
    written = labels.written_members(document, form.get("schema"))
    encodings = form.get("encoding") or {}
    kinds = {}
    for name, schema in found.properties.items() if found else ():
        kind = files.file_type_of(document, schema, written.get(name), encodings.get(name) or {})
        if kind is not None:
            kinds[name] = schema, kind
    return kinds


def _preference(document: Document, kind: str, media: Part) -> int:
    """JSON is best, unless it would have to carry a file that a multipart form could."""
    if kind.startswith(MULTIPART):
        if (found := fields_of(plain_schema(document, media.get("schema") or {}))) is None:
            return 5
        return -1 if _files_in(document, media).keys() & found.required else 3
    return 0 if kind == JSON else 1 if is_json(kind) else 2 if kind.startswith(FORM) else 4


def _set_encoding(argument: Argument, encoding: Part) -> None:
    declared = files.content_type_in(encoding)
    argument.style = encoding.get("style") or ("json" if is_json(declared) else "form")
    argument.explode = encoding.get("explode", argument.style == "form")


def _whole_body(kind: str, schema: JSONObject, has_fields: bool, body: Part) -> Argument:
    about = schema.get("description") or str(body.get("description") or "") or "The request's body."
    argument = Argument(
        "body", "body", schema | {"description": about}, body.get("required") is True
    )
    if has_fields:
        return argument
    argument.schema = {"type": "string", "description": about}
    is_encoded_already = schema.get("format") in ("byte", "base64")
    if is_encoded_already or (files.is_text(kind) and not is_file(schema)):
        argument.schema["description"] += f" Give it as {kind}."
    else:
        files.make_a_file(argument, ANY_BYTES if "*" in kind else kind)
        argument.bare_file = "text" if files.is_text(kind) else "base64"
    return argument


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
