"""Which of an API's operations are exposed: patterns, such as `GET /api/tickets/{id}/`.

Nothing is exposed by accident. So a pattern that matches nothing is a mistake, and above all one in
`exclude`, which was meant to keep something out. And where two calls match one operation, neither
gets it, since only one of them may have the `confirm` or the `scopes`.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from itertools import compress
from typing import Any

from ..protocol import ConfigurationError
from . import names
from .operation import PARAMETER, Inputs, Operation

_PATTERN = re.compile(r"\s*(GET|POST|PUT|PATCH|DELETE|\*)\s+(/[^*]*|(?=\*))(\*?)\s*", re.IGNORECASE)


def _shape(path: str) -> str:
    return PARAMETER.sub("{}", path).rstrip("/") + "/"


class Pattern:
    """A method or `*`, and a path. A last `*` matches the rest."""

    def __init__(self, text: Any) -> None:
        found = _PATTERN.fullmatch(text) if isinstance(text, str) else None
        if found is None:
            raise ConfigurationError(
                f"{text!r} is no pattern. Write GET, POST, PUT, PATCH, DELETE or *, a space and a "
                'path, which may end in *. For example "GET /api/tickets/{id}/" or "* /api/*".'
            )
        self.text, self._method, self._is_start = text, found[1].upper(), bool(found[3])
        self._path = PARAMETER.sub("{}", found[2]) if found[3] else _shape(found[2].strip())
        self.is_wildcard = self._is_start or self._method == "*"

    def matches(self, method: str, shapes: list[str]) -> bool:
        if self._method not in ("*", method):
            return False
        return (
            any(s.startswith(self._path) for s in shapes)
            if self._is_start
            else self._path in shapes
        )


class Api:
    """All the operations of one API, which are found once, and the calls that choose among them."""

    def __init__(self, find: Callable[[], Sequence[Operation]]) -> None:
        self._find = find
        self.selections: list[Selection] = []

    @cached_property
    def shapes(self) -> dict[Operation, list[str]]:
        return {each: list(map(_shape, each.paths)) for each in self._find()}

    @cached_property
    def names(self) -> dict[Operation, str]:
        return names.for_tools(list(self.shapes))

    def matching(self, pattern: Pattern) -> list[Operation]:
        return [op for op, shapes in self.shapes.items() if pattern.matches(op.method, shapes)]


class Selection:
    """The patterns of one call to `include_api` or `include_openapi`."""

    def __init__(self, api: Api, patterns: Sequence[str], exclude: Iterable[str]) -> None:
        if not patterns:
            raise ConfigurationError(
                'Say which operations to expose, with patterns such as "GET /api/*".'
            )
        self.api, self._patterns = api, list(map(Pattern, patterns))
        self._excluded = list(map(Pattern, [exclude] if isinstance(exclude, str) else exclude))

    @cached_property
    def _matched(self) -> dict[Operation, bool]:
        found = {op: False for each in self._patterns for op in self.api.matching(each)}
        for pattern in (each for each in self._patterns if not each.is_wildcard):
            found |= dict.fromkeys(self.api.matching(pattern), True)
        excluded = {op for each in self._excluded for op in self.api.matching(each)}
        return {op: is_named for op, is_named in found.items() if op not in excluded}

    def chosen(self) -> dict[Operation, bool]:
        """Those that it alone has matched, each with whether a pattern names it in full."""
        for pattern in [*self._patterns, *self._excluded]:
            if not self.api.matching(pattern):
                near = get_close_matches(pattern.text, map(str, self.api.shapes), 1, 0.5)
                hint = f' The nearest is "{near[0]}".' if near else ""
                raise ConfigurationError(f'The pattern "{pattern.text}" matches nothing.{hint}')
        if not self._matched:
            raise ConfigurationError(f'exclude leaves nothing of "{self._patterns[0].text}".')
        shared = self._shared()
        return {op: is_named for op, is_named in self._matched.items() if op not in shared}

    def named(self) -> list[tuple[Operation, str, bool]]:
        chosen = self.chosen().items()
        return [(self._as_matched(op), self.api.names[op], is_named) for op, is_named in chosen]

    def _as_matched(self, operation: Operation) -> Operation:
        """One route may serve `/notes/` and `/notes/{id}/`. Only what was matched is exposed."""
        kept = [
            any(pattern.matches(operation.method, [shape]) for pattern in self._patterns)
            for shape in self.api.shapes[operation]
        ]
        if all(kept):
            return operation

        def read(options: Mapping[str, Any]) -> Inputs:
            inputs = operation.read(options)
            inputs.paths = list(compress(inputs.paths, kept))
            keys = [PARAMETER.findall(each) for each in inputs.paths]
            for argument in [each for each in inputs.arguments if each.place == "path"]:
                argument.is_required = all(argument.key in each for each in keys)
                if not any(argument.key in each for each in keys):
                    inputs.arguments.remove(argument)
            return inputs

        return replace(operation, paths=list(compress(operation.paths, kept)), read=read)

    def _shared(self) -> set[Operation]:
        others = [each._matched for each in self.api.selections if each is not self]
        return {operation for other in others for operation in other.keys() & self._matched.keys()}

    def check(self) -> None:
        self.chosen()
        for text in sorted(map(str, self._shared())):
            raise ConfigurationError(
                f'Two calls match "{text}". Give one of them exclude=["{text}"].'
            )
