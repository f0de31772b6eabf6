r"""The paths that a route matches, as templates such as `/books/{pk}/`.

A regular expression may match many. Each optional part, and each choice between fixed words, gives
another spelling. All of them are only guesses: the door resolves the path that was built, and
requires that it leads to this route.

    ^books/(?P<pk>[^/.]+)/$        /books/{pk}/
    ^notes/(?:(?P<id>\d+)/)?$      /notes/{id}/ and /notes/
    ^(?:v1|v2)/items/(\d+)$        /v1/items/{arg1} and /v2/items/{arg1}
"""

import re
from itertools import islice, product
from typing import Any

from django.urls.resolvers import RegexPattern

from ..django.routes import Route

_MOST = 32
_CONVERTER = re.compile(r"<(?:(\w+):)?(\w+)>")
_TOKEN = re.compile(
    r"""
    \\.                             # An escape, such as \. or \d
    | \[\^?\]?(?:\\.|[^\]])*\]      # A class of characters
    | \(\?P<\w+>                    # The start of a named group
    | \(\?<?[=!:]                   # The start of a group that captures nothing, or that only looks
    | \(\?\w+\)                     # Flags, such as (?i)
    | [?*+][?+]? | \{[\d,]+\}\??    # A repetition
    | .
    """,
    re.DOTALL | re.VERBOSE,
)
_ANCHORS = ("^", "$", r"\A", r"\Z", r"\b")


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
    tokens = _TOKEN.findall(str(part))
    tokens.reverse()
    has_named_groups = bool(part.regex.groupindex)  # Django then passes the view no others.
    return _choices(tokens, None if has_named_groups else unnamed)


def _joined(parts: list[list[str]]) -> list[str]:
    return list(dict.fromkeys(map("".join, islice(product(*parts), _MOST))))


def _choices(tokens: list[str], unnamed: list[str] | None) -> list[str]:
    """Takes tokens from the end of the list, up to the `)` that closes the group in hand."""
    found: list[str] = []
    parts: list[list[str]] = []
    while tokens:
        token = tokens.pop()
        if token == ")":
            break
        if token == "|":
            found += _joined(parts)
            parts = []
        elif token.startswith(("?", "*")) and parts:
            parts[-1] = _made_optional(parts[-1], token)
        elif token.startswith("(") and not token.endswith(")"):
            parts.append(_group(token, tokens, unnamed))
        elif _stands_for_a_character(token):
            # Of an escape or a class we take the first character: `\.` is `.`, and `[-_]` is `-`.
            is_wrapped = token.startswith(("\\", "["))
            parts.append([token[1] if is_wrapped else token])
    return found + _joined(parts)


def _made_optional(spellings: list[str], repetition: str) -> list[str]:
    if spellings == ["."] and repetition.startswith("*"):  # `.*` is no dot.
        return [""]
    return [*spellings, ""]


def _stands_for_a_character(token: str) -> bool:
    """Anchors, flags and repetitions add nothing to a path."""
    is_flags_or_repetition = token.startswith(("+", "(")) or token.endswith(("}", "?"))
    return token not in _ANCHORS and not is_flags_or_repetition


def _group(opening: str, tokens: list[str], unnamed: list[str] | None) -> list[str]:
    if opening == "(?:" or (opening == "(" and unnamed is None):  # Django passes the view neither.
        return _choices(tokens, unnamed)
    _choices(tokens, None)  # What is inside is skipped.
    if opening.startswith("(?P"):
        name = opening.removeprefix("(?P<").removesuffix(">")
        return [f"{{{name}}}"]
    if opening == "(" and unnamed is not None:
        unnamed.append(f"{{arg{len(unnamed) + 1}}}")
        return unnamed[-1:]
    return [""]  # It only looks ahead or behind.
