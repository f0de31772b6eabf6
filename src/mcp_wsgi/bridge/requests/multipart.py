"""A `multipart/form-data` body, which is how a form carries files."""

import os
from collections.abc import Iterator
from typing import Any

from ...jsonschema import Path
from ...protocol import ANY_BYTES, File, encode, to_bytes, with_files_as
from ..operation import JSON, MULTIPART
from .styles import Given, pairs


def holds_a_file(value: Any) -> bool:
    if type(value) is dict:
        value = list(value.values())
    return isinstance(value, File) or (type(value) is list and any(map(holds_a_file, value)))


def multipart_body(fields: list[Given]) -> tuple[str, bytes]:
    """The media type, which names the boundary, and the body."""
    boundary = os.urandom(16).hex()
    pieces = []
    for given in fields:
        for head, content in _parts(given):
            opening = f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n"
            pieces += [to_bytes(opening), content, b"\r\n"]
    pieces.append(f"--{boundary}--\r\n".encode())
    return f"{MULTIPART}; boundary={boundary}", b"".join(pieces)


def _parts(given: Given) -> Iterator[tuple[str, bytes]]:
    """For each part of one field: the rest of its headers, and its content."""
    _, argument, value = given
    items = value if type(value) is list else [value]
    if argument.file_type is not None or (items and all(isinstance(e, File) for e in items)):
        for item in items:
            if item is not None:
                yield _file_part(argument.key, item, argument.file_type)
    elif argument.style == "form" and any(type(item) is dict for item in items):
        for item in items:
            yield f'name="{_quoted(argument.key)}"\r\nContent-Type: {JSON}', encode(item)
    else:
        yield from _parts_by_style(given)


def _parts_by_style(given: Given) -> Iterator[tuple[str, bytes]]:
    """A style writes only text. So a file inside the value is marked, and then put in its place."""
    files: dict[str, File] = {}

    def mark(_: Path, file: File) -> str:
        text = os.urandom(16).hex()
        files[text] = file
        return text

    for name, text in pairs(given._replace(value=with_files_as(mark, given.value))):
        if text in files:
            yield _file_part(name, files[text], None)
        else:
            yield f'name="{_quoted(name)}"', to_bytes(text)


def _file_part(key: str, file: File, declared: str | None) -> tuple[str, bytes]:
    media_type = file.media_type if file.media_type != ANY_BYTES else declared or ANY_BYTES
    name = file.name.replace('"', '\\"')  # It has no backslash and no line break.
    return f'name="{_quoted(key)}"; filename="{name}"\r\nContent-Type: {media_type}', file.data


def _quoted(key: str) -> str:
    return key.replace("\\", "%5C").replace('"', "%22").replace("\r", "%0D").replace("\n", "%0A")
