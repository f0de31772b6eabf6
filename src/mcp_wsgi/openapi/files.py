"""Which members of a body are files. A document can say so in five ways."""

import re
from collections.abc import Mapping
from typing import Any

from ..bridge.operation import Argument, InAForm, is_json
from ..jsonschema import map_subschemas
from ..protocol import ANY_BYTES, JSONObject, file_schema
from .document import Document
from .labels import parts_of
from .schemas import HOW_TO_GIVE_BYTES, is_file


def is_text(media_type: str) -> bool:
    return re.match(r"text/|.*(xml|yaml|ndjson|graphql)", media_type) is not None


def content_type_in(encoding: Mapping[str, Any]) -> str:
    """The first, if a part of a form may have several."""
    return str(encoding.get("contentType") or "").partition(",")[0].strip()


def file_type_of(
    document: Document, schema: JSONObject, written: Any, encoding: Mapping[str, Any]
) -> str | None:
    """The media type of a part of a multipart form, if that part is a file.

    `schema` is the plain one, and `written` the document's own.
    """
    parts = parts_of(document, written)
    parts += [inner for part in parts for inner in parts_of(document, part.get("items"))]
    told = [content_type_in(encoding)]
    for part in parts:
        if "contentEncoding" not in part and part.get("format") != "byte":
            told += [str(part.get(keyword) or "") for keyword in ("contentMediaType", "format")]
    declared = next((each for each in told if "/" in each), None)
    if not is_file(schema):
        is_ordinary = declared is None or declared.startswith("text/plain") or is_json(declared)
        if is_ordinary or not _is_only_text(schema):
            return None
    return ANY_BYTES if declared is None or "*" in declared else declared


def _is_only_text(schema: JSONObject) -> bool:
    inner = [*schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else [])]
    if inner:
        return all(map(_is_only_text, inner))
    return schema.get("type") in ("string", "null", None) and "properties" not in schema


def make_a_file(argument: Argument, file_type: str) -> None:
    argument.file_type = file_type
    if not is_file(argument.schema) and is_text(file_type):
        argument.bare_file = "text"
    argument.schema = _as_files(argument.schema)


def _as_files(schema: Any) -> Any:
    """With a file in the place of each string."""
    if type(schema) is not dict or schema.get("type") == "null":
        return schema
    about = schema.get("description", "").replace(HOW_TO_GIVE_BYTES, "").strip()
    if "anyOf" not in schema and schema.get("type") != "array":
        return file_schema(about)
    rest = {key: value for key, value in schema.items() if key != "description"}
    return map_subschemas(rest, _as_files) | ({"description": about} if about else {})


def in_a_form(schema: JSONObject, method: str) -> InAForm:
    """Except in a PATCH, frameworks read a missing checkbox as false and a list as empty."""
    types = {each.get("type") for each in schema.get("anyOf", [schema])}
    is_reset = bool(types & {"boolean", "array"}) and not is_file(schema)
    if method == "post":
        is_reset = is_reset and bool(schema.get("default"))
    return InAForm(
        changes_if_left_out=is_reset and method != "patch",
        is_empty_if_left_out=method == "post",
        can_be_null="string" not in types,
    )
