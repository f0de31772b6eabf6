"""A `multipart/form-data` body, which is how a form carries files."""

import base64
import mimetypes
import os
from collections.abc import Iterator
from typing import Any

from ...protocol import encode, to_bytes
from ..operation import JSON, MULTIPART
from .styles import Given, pairs

# Many APIs judge an upload by its name and its type, and base64 has neither.
_BY_FIRST_BYTES = {
    b"\x89PNG": (".png", "image/png"),
    b"\xff\xd8\xff": (".jpg", "image/jpeg"),
    b"GIF8": (".gif", "image/gif"),
    b"%PDF": (".pdf", "application/pdf"),
}


def file_bytes(given: Given, text: Any) -> bytes:
    without_line_breaks = "".join(str(text).split())
    try:
        return base64.b64decode(without_line_breaks, validate=True)
    except ValueError:
        raise given.refusal("expected the bytes as base64") from None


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
    key = _quoted(argument.key)
    items = value if type(value) is list else [value]
    if argument.file_type is not None:
        for item in items:
            if item is not None:
                data = file_bytes(given, item)
                ending, media_type = _kind_of(data, argument.file_type)
                yield f'name="{key}"; filename="{key}{ending}"\r\nContent-Type: {media_type}', data
    elif argument.style == "form" and any(type(item) is dict for item in items):
        for item in items:
            yield f'name="{key}"\r\nContent-Type: {JSON}', encode(item)
    else:
        for name, text in pairs(given):
            yield f'name="{_quoted(name)}"', to_bytes(text)


def _kind_of(data: bytes, declared: str) -> tuple[str, str]:
    """The ending for a file's name, and its media type."""
    for start, kind in _BY_FIRST_BYTES.items():
        if data.startswith(start):
            return kind
    return mimetypes.guess_extension(declared) or "", declared


def _quoted(key: str) -> str:
    return key.replace("\\", "%5C").replace('"', "%22").replace("\r", "%0D").replace("\n", "%0A")
