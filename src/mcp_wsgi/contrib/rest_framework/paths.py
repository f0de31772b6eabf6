"""The paths that a route matches, as templates such as `/books/{pk}/`.

A regular expression may match many. Each optional part, and each choice between fixed words, gives
another spelling. All of them are only guesses: the door resolves the path that was built, and
requires that it leads to this route.
"""

import re
from itertools import islice, product
from typing import Any

from django.urls.resolvers import RegexPattern

from ..django.routes import Route

_MOST = 32
_CONVERTER = re.compile(r"<(?:(\w+):)?(\w+)>")
_TOKEN = re.compile(
    r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\(\?P<\w+>|\(\?<?[=!:]|\(\?\w+\)|[?*+][?+]?|\{[\d,]+\}\??|.",
    re.S,
)


def spellings(route: Route) -> list[str]:
    """The fullest first. A parameter that has no name is called `arg1`, `arg2` and so on."""
    unnamed: list[str] = []
    parts = [["/"], *(_of_part(each, unnamed) for each in route.parts)]
    return _joined(parts)


def converters(route: Route) -> dict[str, str]:
    plain = (str(each) for each in route.parts if not isinstance(each, RegexPattern))
    return {name: kind for text in plain for kind, name in _CONVERTER.findall(text)}


def _of_part(part: Any, unnamed: list[str]) -> list[str]:
    if not isinstance(part, RegexPattern):
        return [_CONVERTER.sub(r"{\2}", str(part))]
    tokens = _TOKEN.findall(str(part))[::-1]
    return _choices(tokens, None if part.regex.groupindex else unnamed)


def _joined(parts: list[list[str]]) -> list[str]:
    return list(dict.fromkeys(map("".join, islice(product(*parts), _MOST))))


def _choices(tokens: list[str], unnamed: list[str] | None) -> list[str]:
    """Takes tokens from the end of the list, up to the `)` that closes the group in hand."""
    found: list[str] = []
    parts: list[list[str]] = []
    while tokens and (token := tokens.pop()) != ")":
        if token == "|":
            found, parts = found + _joined(parts), []
        elif token[0] in "?*" and parts:
            parts[-1] = [*parts[-1], ""] if parts[-1] != ["."] or token[0] == "?" else [""]
        elif token[0] == "(" and token[-1] != ")":
            parts.append(_group(token, tokens, unnamed))
        elif (
            token not in ("^", "$", r"\A", r"\Z", r"\b")
            and token[0] not in "+("
            and token[-1] not in "}?"
        ):
            parts.append([token[1] if token[0] in "\\[" else token])
    return found + _joined(parts)


def _group(opening: str, tokens: list[str], unnamed: list[str] | None) -> list[str]:
    if opening == "(?:" or (opening == "(" and unnamed is None):  # Django passes the view neither.
        return _choices(tokens, unnamed)
    _choices(tokens, None)
    if opening.startswith("(?P"):
        return [f"{{{opening[4:-1]}}}"]
    if opening == "(" and unnamed is not None:
        unnamed.append(f"{{arg{len(unnamed) + 1}}}")
        return unnamed[-1:]
    return [""]  # It only looks ahead or behind.
