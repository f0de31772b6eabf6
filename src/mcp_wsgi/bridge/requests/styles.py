"""How a value is written in a path, a query string or a form. The styles are OpenAPI's."""

import base64
import binascii
import os
from collections.abc import Iterator
from typing import Any

from ...protocol import encode, to_bytes
from ...signatures import Invalid
from ..operation import JSON, Argument

_NOTHING_TO_SEND = "this API takes a form, which cannot hold an empty list or object"
_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


def text_of(value: Any) -> str:
    return value if type(value) is str else "" if value is None else encode(value).decode()


def _joined(name: str, parts: list[Any], separator: str) -> str:
    texts = list(map(text_of, parts))
    if any(separator in each for each in texts):
        raise Invalid([((name,), f"the API splits it at {separator!r}, so no item may hold that")])
    if texts == [""]:
        raise Invalid([((name,), "the API would take one empty item for no list at all")])
    return separator.join(texts)


def _flat(value: Any) -> list[Any]:
    return [part for pair in value.items() for part in pair] if type(value) is dict else value


def single(name: str, argument: Argument, value: Any) -> str:
    """For a path or a header."""
    key, style = argument.key, argument.style
    if style == "json":
        return encode(value).decode()
    start = {"label": ".", "matrix": f";{key}="}.get(style, "")
    if type(value) not in (list, dict):
        return start + text_of(value)
    if not argument.explode or style in _SEPARATORS:
        return start + _joined(name, _flat(value), _SEPARATORS.get(style, ","))
    if type(value) is dict:
        start, value = start[:1], [f"{k}={text_of(v)}" for k, v in value.items()]
    return start + _joined(name, value, start or ",")


def pairs(name: str, argument: Argument, value: Any) -> Iterator[tuple[str, str]]:
    """For a query string or a form."""
    key, style = argument.key, argument.style
    if style == "json":
        yield key, encode(value).decode()
    elif style == "deepObject":
        yield from _deep(key, value)
    elif type(value) not in (list, dict):
        yield key, text_of(value)
    elif style == "dotted":
        yield from _dotted(name, key, value)
    elif not argument.explode:
        yield key, _joined(name, _flat(value), _SEPARATORS.get(style, ","))
    elif not value and argument.place != "query":
        raise Invalid([((name,), _NOTHING_TO_SEND)])
    else:
        members = value.items() if type(value) is dict else [(key, value)]
        for member, inner in members:
            yield from ((member, text_of(e)) for e in (inner if type(inner) is list else [inner]))


def _deep(key: str, value: Any) -> Iterator[tuple[str, str]]:
    """`lines[0][price]=5`, which PHP, Rails and Stripe read."""
    if type(value) not in (list, dict) or not value:
        yield key, "" if type(value) in (list, dict) else text_of(value)
        return
    for member, inner in value.items() if type(value) is dict else enumerate(value):
        yield from _deep(f"{key}[{member}]", inner)


def _dotted(name: str, key: str, value: Any) -> Iterator[tuple[str, str]]:
    """`address.city=Oslo` and `lines[0]price=5`, which REST framework reads."""
    if type(value) not in (list, dict):
        yield key, text_of(value)
    elif not value:
        raise Invalid([((name,), _NOTHING_TO_SEND)])
    elif type(value) is dict:
        for member, inner in value.items():
            yield from _dotted(name, key + member if key[-1] == "]" else f"{key}.{member}", inner)
    else:
        is_nested = any(type(each) in (list, dict) for each in value)
        for place, inner in enumerate(value):
            yield from _dotted(name, f"{key}[{place}]" if is_nested else key, inner)


def file_bytes(name: str, text: Any) -> bytes:
    try:
        return base64.b64decode("".join(str(text).split()), validate=True)
    except (binascii.Error, ValueError):
        raise Invalid([((name,), "expected the bytes as base64")]) from None


def multipart(fields: list[tuple[str, Argument, Any]]) -> tuple[str, bytes]:
    """The boundary and the body."""
    boundary, body = os.urandom(16).hex(), b""
    for name, argument, value in fields:
        for head, content in _parts(name, argument, value):
            opening = f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n"
            body += to_bytes(opening) + content + b"\r\n"
    return boundary, body + f"--{boundary}--\r\n".encode()


def _parts(name: str, argument: Argument, value: Any) -> Iterator[tuple[str, bytes]]:
    items = value if type(value) is list else [value]
    if argument.file_type is not None:
        for data in (file_bytes(name, each) for each in items if each is not None):
            ending, kind = _kind_of(data, argument.file_type)
            key = _quoted(argument.key)
            yield f'name="{key}"; filename="{key}{ending}"\r\nContent-Type: {kind}', data
    elif argument.style == "form" and any(type(each) is dict for each in items):
        for each in items:
            yield f'name="{_quoted(argument.key)}"\r\nContent-Type: {JSON}', encode(each)
    else:
        yield from ((f'name="{_quoted(k)}"', to_bytes(v)) for k, v in pairs(name, argument, value))


# Many APIs judge an upload by its name and its type, and base64 has neither.
_SIGNATURES = {
    b"\x89PNG": (".png", "image/png"),
    b"\xff\xd8\xff": (".jpg", "image/jpeg"),
    b"GIF8": (".gif", "image/gif"),
    b"%PDF": (".pdf", "application/pdf"),
}


def _kind_of(data: bytes, declared: str) -> tuple[str, str]:
    import mimetypes

    known = (kind for start, kind in _SIGNATURES.items() if data.startswith(start))
    return next(known, (mimetypes.guess_extension(declared) or "", declared))


def _quoted(key: str) -> str:
    return key.replace("\\", "%5C").replace('"', "%22").replace("\r", "%0D").replace("\n", "%0A")
