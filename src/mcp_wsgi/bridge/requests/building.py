"""From a tool's arguments, which fit its schema, to the request that they stand for."""

from collections import defaultdict
from dataclasses import replace

from ...forwarding import may_be_a_credential
from ...protocol import File, JSONObject, encode, to_bytes, with_files_as
from ...signatures import Invalid
from ..operation import FORM, MULTIPART, PARAMETER, Argument, Inputs, Operation, is_json
from ..signature import Signature
from . import styles
from .multipart import holds_a_file, multipart_body
from .request import BuiltPath, Request, query_string
from .styles import Given


def request_for(operation: Operation, signature: Signature, arguments: JSONObject) -> Request:
    inputs = signature.inputs
    by_place = _by_place(signature, arguments)
    query = list(inputs.fixed_query.items())
    for given in by_place["query"]:
        _refuse_credentials(given, inputs)
        query.extend(styles.pairs(given))
    headers = {given.argument.key: _header(given) for given in by_place["header"]}
    path, built = _path(operation, inputs, by_place["path"])
    if signature.has_files and holds_a_file(list(arguments.values())):
        media_type, body = _body_with_files(signature, by_place["field"], by_place["body"], headers)
    else:
        media_type, body = _body(inputs, by_place["field"], by_place["body"])
    return Request(
        operation.method,
        path,
        query,
        headers,
        media_type,
        body,
        inputs.accept,
        built,
        inputs.destination,
        inputs.sign_in_is_optional,
    )


def _by_place(signature: Signature, arguments: JSONObject) -> dict[str, list[Given]]:
    by_place: dict[str, list[Given]] = defaultdict(list)
    for name, value in arguments.items():
        argument = signature.by_name.get(name)
        if argument is not None:
            by_place[argument.place].append(Given(name, argument, value))
        elif name not in signature.enforced["properties"]:  # The body is open to any field.
            undeclared = Argument("field", name, {}, style=_style_of_the_body(signature.inputs))
            by_place["field"].append(Given(name, undeclared, value))
    for key, argument in signature.repeated.items():
        is_given = any(given.argument.key == key for given in by_place["field"])
        if key in arguments and not is_given:
            by_place["field"].append(Given(key, argument, arguments[key]))
    return by_place


def _style_of_the_body(inputs: Inputs) -> str:
    for argument in inputs.arguments:
        if argument.place == "body":
            return argument.style
    return "form"


def _refuse_credentials(given: Given, inputs: Inputs) -> None:
    """The members of an exploded object become parameters: `{"token": "x"}` sends `?token=x`."""
    name, argument, value = given
    if type(value) is not dict or argument.style != "form" or not argument.explode:
        return
    for member in value.keys() - argument.schema.get("properties", {}).keys():
        if member.lower() in inputs.credentials or may_be_a_credential(member):
            raise Invalid([((name, member), "the API might take this for a credential")])


def _header(given: Given) -> str:
    text = styles.single(given)
    if not text.isascii() or not text.isprintable():
        raise given.refusal("a header can hold only printable ASCII")
    return text


def _path(operation: Operation, inputs: Inputs, in_path: list[Given]) -> tuple[str, BuiltPath]:
    """With the first spelling that has just these parameters."""
    by_key = {given.argument.key: given for given in in_path}
    texts = {key: styles.single(given) for key, given in by_key.items()}
    for template in inputs.paths:
        keys = PARAMETER.findall(template)
        if set(keys) == texts.keys():
            path = PARAMETER.sub(lambda found: texts[found[1]], template)
            by_name = {by_key[key].name: texts[key] for key in keys}
            return path, BuiltPath(template, by_name, operation.is_anothers)
    raise Invalid(((given.name,), "no path of the API has just these") for given in in_path)


def _body_with_files(
    signature: Signature, fields: list[Given], whole: list[Given], headers: dict[str, str]
) -> tuple[str | None, bytes]:
    from . import files

    inputs = signature.inputs
    if whole and isinstance(whole[0].value, File):
        file = whole[0].value
        headers["Content-Disposition"] = files.disposition_of(file)
        takes_any = "*" in str(inputs.media_type)
        return file.media_type if takes_any else inputs.media_type, file.data
    if inputs.is_a_form_with_files:
        fields = files.fields_for_a_form(signature, fields)
        return _body(replace(inputs, media_type=MULTIPART), fields, whole)
    if not str(inputs.media_type).startswith(MULTIPART):
        fields = [e._replace(value=with_files_as(files.as_base64, e.value)) for e in fields]
    return _body(inputs, fields, whole)


def _body(inputs: Inputs, fields: list[Given], whole: list[Given]) -> tuple[str | None, bytes]:
    """The media type and the bytes. `whole` has the argument for the whole body, if it is given."""
    media_type = inputs.media_type
    if media_type is None or not (fields or whole or inputs.needs_body):
        return None, b""
    is_form = media_type.startswith((FORM, MULTIPART))
    if whole:
        given = whole[0]
        if type(given.value) is dict:
            fields = [*fields, *_as_fields(given, inputs)]
        elif fields or is_form:
            raise given.refusal("expected an object")
        elif is_json(media_type):
            return media_type, encode(given.value)
        else:
            return media_type, to_bytes(styles.text_of(given.value))
    if media_type.startswith(MULTIPART):
        return multipart_body(fields)
    if is_form:
        pairs = [pair for given in fields for pair in styles.pairs(given)]
        return media_type, query_string(pairs).encode()
    return media_type, encode({given.argument.key: given.value for given in fields})


def _as_fields(whole: Given, inputs: Inputs) -> list[Given]:
    """The members of an object that stands for the body, or for the rest of it."""
    declared = {argument.key for argument in inputs.arguments if argument.place == "field"}
    doubled = declared & whole.value.keys()
    if doubled:
        raise Invalid([((whole.name, min(doubled)), "it has an argument of its own")])
    style = whole.argument.style
    return [
        Given(whole.name, Argument("field", key, {}, style=style), value)
        for key, value in whole.value.items()
    ]
