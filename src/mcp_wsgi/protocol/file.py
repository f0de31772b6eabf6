"""`File`, and how one stands in a tool's arguments. All the rest is in `features/files`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .content import ContentBlock
from .errors import Unsendable
from .wire import JSONObject

MAX_FILE_BYTES = 25 * 1024 * 1024
ANY_BYTES = "application/octet-stream"
# Each block of a result that is about a file has the file's name, type and size under this key.
FILE_KEY = "mcp-wsgi/file"
# A tool error that asks for files lists their links under this key of its `_meta`.
UPLOADS_KEY = "mcp-wsgi/uploads"

ONLY_A_RESULT = (
    "A File can only be a tool's result, alone or in a list, and not a part of a dict or a record. "
    "To send one beside data, return ToolResult.structured(data, file)."
)

_MEMBERS = {
    "name": {
        "type": "string",
        "description": "The file's name. Give only this to get an upload link.",
    },
    "text": {"type": "string", "description": "Its content, if you have it as text."},
    "base64": {"type": "string"},
    "upload": {"type": "string", "description": "An upload link that has received it."},
}
_LONGEST_NAME = 255
# Control characters, half surrogate pairs, and the marks that make `fdp.exe` read as `exe.pdf`.
_UNWANTED = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_OFFICE = "application/vnd.openxmlformats-officedocument"
# Python's own table lacks these in some of the releases that we support.
_MORE_TYPES = {
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".gz": "application/gzip",
    ".md": "text/markdown",
    ".webp": "image/webp",
    ".yaml": "application/yaml",
    ".yml": "application/yaml",
}


@dataclass(frozen=True)
class File(ContentBlock):
    """A file of up to 25 MiB. Annotate a tool's parameter with it, or return one or a list of them.

    It travels through a link, so the assistant never has to write out or read its bytes. `name`
    loses any folders and control characters. `media_type` is by default guessed from the name.
    For `annotations` and `meta`, see `ContentBlock`.
    """

    name: str
    data: bytes = field(repr=False)
    media_type: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.data, bytes):
            raise TypeError(f"A File's data must be bytes, not {type(self.data).__name__}.")
        object.__setattr__(self, "name", safe_name(str(self.name)))  # It is frozen.
        object.__setattr__(self, "media_type", self.media_type or media_type_for(self.name))

    def __str__(self) -> str:
        return f"{self.name} ({len(self.data):,} bytes)"

    def _members(self) -> JSONObject:
        raise Unsendable(ONLY_A_RESULT)


def with_files_as(
    convert: Callable[[tuple[Any, ...], File], Any], value: Any, path: tuple[Any, ...] = ()
) -> Any:
    """A copy of a value with each `File` converted. `convert` is also given the file's place."""
    if isinstance(value, File):
        return convert(path, value)
    if isinstance(value, Mapping):
        return {key: with_files_as(convert, inner, (*path, key)) for key, inner in value.items()}
    if type(value) in (list, tuple):
        return [with_files_as(convert, inner, (*path, index)) for index, inner in enumerate(value)]
    return value


def safe_name(name: str) -> str:
    """A long one is cut before its extension."""
    name = _UNWANTED.sub("", re.split(r"[/\\]", name)[-1]).strip()
    if not name.strip("."):
        return "file"
    stem, dot, extension = name.rpartition(".")
    if not stem or len(extension) > 16:
        stem, dot, extension = name, "", ""
    room = _LONGEST_NAME - len(f"{dot}{extension}".encode())
    return stem.encode()[:room].decode(errors="ignore") + dot + extension


def media_type_for(name: str) -> str:
    import mimetypes

    extension = name[name.rfind(".") :].lower()
    return _MORE_TYPES.get(extension) or mimetypes.guess_type(f"a{extension}")[0] or ANY_BYTES


def file_schema(about: str = "") -> JSONObject:
    members = {name: dict(schema) for name, schema in _MEMBERS.items()}
    schema = {"type": "object", "properties": members, "additionalProperties": False}
    return schema | ({"description": about} if about else {})


def is_file_schema(schema: Any) -> bool:
    members = schema.get("properties") if type(schema) is dict else None
    return type(members) is dict and members.keys() == _MEMBERS.keys()


def has_files(schema: Any) -> bool:
    if type(schema) is list:
        return any(map(has_files, schema))
    return type(schema) is dict and (is_file_schema(schema) or any(map(has_files, schema.values())))


def without_files(value: Any, depth: int = 0) -> Any:
    """For a call whose tool is not known. What looks like a file keeps only its name."""
    if type(value) is str and value.startswith("data:"):
        return "data:…"
    if type(value) is list and depth < 10:
        return [without_files(each, depth + 1) for each in value]
    if type(value) is not dict or depth >= 10:
        return value
    has_content = value.keys() & {"base64", "upload"} or value.keys() == {"name", "text"}
    if value.keys() <= _MEMBERS.keys() and has_content:
        return {"name": value.get("name")}
    return {name: without_files(inner, depth + 1) for name, inner in value.items()}
