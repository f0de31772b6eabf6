"""From the object that stands for a file in a call's arguments, to a `File`."""

import base64
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from ..jsonschema import Path
from ..protocol import MAX_FILE_BYTES, File, JSONObject, is_file_schema
from .loaders import Invalid

SOURCES = ("text", "base64", "upload")

# While a tool's arguments are loaded: gets the file behind a link, given the link and a name.
receiving: ContextVar[Callable[[str, str], File] | None] = ContextVar("receiving", default=None)

# It is given the place of a file's value, that value, and whether the place takes text too.
Replace = Callable[[Path, Any, bool], Any]


def sources_in(given: JSONObject) -> list[str]:
    """Some assistants fill in every member, and leave empty those that they do not mean."""
    present = [name for name in SOURCES if given.get(name) is not None]
    filled = [name for name in present if given[name] != ""]
    if not filled and present in (["text"], ["base64"]):
        return present  # It is an empty file.
    return filled


def file_from(given: JSONObject) -> File:
    sources = sources_in(given)
    if len(sources) != 1:
        raise _refusal("expected exactly one of text, base64 and upload")
    name = given.get("name") or ""
    if sources == ["upload"]:
        receive = receiving.get()
        if receive is None:
            raise _refusal("only a tool takes an upload link; give text or base64")
        return receive(given["upload"], name)
    if not name:
        raise _refusal("expected a name too, such as receipt.pdf")
    data = _bytes_of(given, sources[0])
    if len(data) > MAX_FILE_BYTES:
        raise _refusal(f"a file may have at most {MAX_FILE_BYTES:,} bytes")
    return File(name, data)


def _bytes_of(given: JSONObject, source: str) -> bytes:
    try:
        if source == "text":
            return str(given["text"]).encode()
        return base64.b64decode("".join(given["base64"].split()), validate=True)
    except ValueError:
        raise Invalid([((source,), f"this is not valid {source}")]) from None


def _refusal(reason: str) -> Invalid:
    return Invalid([((), reason)])


def with_each_file(schema: Any, value: Any, replace: Replace, path: Path = ()) -> Any:
    """A copy of a value, in which whatever stands where its schema has a file is replaced."""
    if type(schema) is not dict or value is None:
        return value
    branches = [each for each in schema.get("anyOf", [schema]) if type(each) is dict]
    others = [each for each in branches if not is_file_schema(each)]
    if len(others) < len(branches) and type(value) in (dict, str):
        other_types = [each.get("type") for each in others]
        is_another_object = type(value) is dict and bool(value.keys() - {"name", *SOURCES})
        if not (is_another_object and "object" in other_types):
            return replace(path, value, "string" in other_types)
    for branch in others:
        if type(value) is list and "items" in branch:
            items = enumerate(value)
            return [with_each_file(branch["items"], v, replace, (*path, i)) for i, v in items]
        if type(value) is dict and branch.get("type") == "object":
            members, rest = branch.get("properties", {}), branch.get("additionalProperties")
            value = {
                name: with_each_file(members.get(name, rest), inner, replace, (*path, name))
                for name, inner in value.items()
            }
    return value


def with_files(
    schema: Any, value: Any, convert: Callable[[File], Any] = lambda file: file, path: Path = ()
) -> Any:
    """For a value that fits its schema, and is not loaded by type."""

    def load(path: Path, given: Any, takes_text: bool) -> Any:
        if type(given) is not dict:
            return given
        try:
            return convert(file_from(given))
        except Invalid as error:
            raise Invalid(((*path, *place), text) for place, text in error.located) from None

    return with_each_file(schema, value, load, path)
