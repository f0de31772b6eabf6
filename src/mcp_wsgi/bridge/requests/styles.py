"""How a value is written in a path, a header, a query string or a form.

The styles are OpenAPI's, with two of our own: `json`, and `dotted` for REST framework's forms.
This is the list `[3, 4]` under the key `id`:

    style             not exploded     exploded
    simple            3,4              3,4
    label             .3,4             .3.4
    matrix            ;id=3,4          ;id=3;id=4
    form              id=3,4           id=3&id=4
    pipeDelimited     id=3|4           id=3&id=4
    deepObject                         id[0]=3&id[1]=4
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...protocol import encode
from ...signatures import Invalid
from ..operation import Argument

Pair = tuple[str, str]

_NOTHING_TO_SEND = "this API takes a form, which cannot hold an empty list or object"
_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


class Given(NamedTuple):
    """A value that the assistant gave, under the name that the assistant knows it by."""

    name: str
    argument: Argument
    value: Any

    def refusal(self, reason: str) -> Invalid:
        return Invalid([((self.name,), reason)])


def text_of(value: Any) -> str:
    if type(value) is str:
        return value
    if value is None:
        return ""
    return encode(value).decode()


def single(given: Given) -> str:
    """For a path or a header."""
    _, argument, value = given
    if argument.style == "json":
        return encode(value).decode()
    start = ""
    if argument.style == "label":
        start = "."
    elif argument.style == "matrix":
        start = f";{argument.key}="
    if not _is_container(value):
        return start + text_of(value)
    if not argument.explode or argument.style in _SEPARATORS:
        return start + _unexploded(given)
    parts = value
    if type(value) is dict:
        start = start[:1]  # The members' own keys take the place of the argument's.
        parts = [f"{key}={text_of(inner)}" for key, inner in value.items()]
    return start + _joined(given, parts, start or ",")


def pairs(given: Given) -> Iterator[Pair]:
    """For a query string or a form."""
    _, argument, value = given
    if argument.style == "json":
        yield argument.key, encode(value).decode()
    elif argument.style == "deepObject":
        yield from _deep(argument.key, value)
    elif not _is_container(value):
        yield argument.key, text_of(value)
    elif argument.style == "dotted":
        yield from _dotted(given, argument.key, value)
    elif not argument.explode:
        yield argument.key, _unexploded(given)
    elif not value and argument.place != "query":
        raise given.refusal(_NOTHING_TO_SEND)
    elif type(value) is dict:
        for member, inner in value.items():
            yield from _repeated(member, inner)
    else:
        yield from _repeated(argument.key, value)


def _is_container(value: Any) -> bool:
    return type(value) in (list, dict)


def _repeated(key: str, value: Any) -> list[Pair]:
    if type(value) is list:
        return [(key, text_of(item)) for item in value]
    return [(key, text_of(value))]


def _unexploded(given: Given) -> str:
    """An object is written as its keys and values in turn: `{"a": 1, "b": 2}` is `a,1,b,2`."""
    parts = given.value
    if type(parts) is dict:
        parts = [part for member in parts.items() for part in member]
    return _joined(given, parts, _SEPARATORS.get(given.argument.style, ","))


def _joined(given: Given, parts: list[Any], separator: str) -> str:
    texts = list(map(text_of, parts))
    if any(separator in text for text in texts):
        raise given.refusal(f"the API splits it at {separator!r}, so no item may hold that")
    if texts == [""]:
        raise given.refusal("the API would take one empty item for no list at all")
    return separator.join(texts)


def _deep(key: str, value: Any) -> Iterator[Pair]:
    """`lines[0][price]=5`, which PHP, Rails and Stripe read."""
    if not _is_container(value):
        yield key, text_of(value)
    elif not value:
        yield key, ""
    elif type(value) is dict:
        for member, inner in value.items():
            yield from _deep(f"{key}[{member}]", inner)
    else:
        for index, inner in enumerate(value):
            yield from _deep(f"{key}[{index}]", inner)


def _dotted(given: Given, key: str, value: Any) -> Iterator[Pair]:
    """`address.city=Oslo`, `tags=a&tags=b` and `lines[0]price=5`, which REST framework reads."""
    if not _is_container(value):
        yield key, text_of(value)
    elif not value:
        raise given.refusal(_NOTHING_TO_SEND)
    elif type(value) is dict:
        separator = "" if key.endswith("]") else "."
        for member, inner in value.items():
            yield from _dotted(given, f"{key}{separator}{member}", inner)
    elif any(map(_is_container, value)):
        for index, inner in enumerate(value):
            yield from _dotted(given, f"{key}[{index}]", inner)
    else:
        yield from _repeated(key, value)
