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
from typing import Any, NamedTuple

from ..protocol import ConfigurationError
from . import names
from .operation import PARAMETER, Inputs, Operation

_PATTERN = re.compile(
    r"\s*(?P<method>GET|POST|PUT|PATCH|DELETE|\*)\s+(?P<path>/[^*]*|(?=\*))(?P<star>\*?)\s*",
    re.IGNORECASE,
)


class Chosen(NamedTuple):
    """An operation that is to be a tool."""

    operation: Operation
    name: str
    # Whether a pattern names it in full. If it then cannot be a tool, that is an error.
    is_named: bool


def _shape(path: str) -> str:
    """What is compared of a path: `/books/{pk}` and `/books/{id}/` are both `/books/{}/`."""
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
        self.text = text
        self._method = found["method"].upper()
        self._ends_in_star = bool(found["star"])
        if self._ends_in_star:
            self._path = PARAMETER.sub("{}", found["path"])
        else:
            self._path = _shape(found["path"].strip())
        self.is_wildcard = self._ends_in_star or self._method == "*"

    def matches(self, method: str, shapes: list[str]) -> bool:
        if self._method not in ("*", method):
            return False
        if self._ends_in_star:
            return any(shape.startswith(self._path) for shape in shapes)
        return self._path in shapes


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
        if isinstance(exclude, str):
            exclude = [exclude]
        self.api = api
        self._patterns = list(map(Pattern, patterns))
        self._excluded = list(map(Pattern, exclude))

    @cached_property
    def _matched(self) -> dict[Operation, bool]:
        """Each with whether a pattern names it in full."""
        matched: dict[Operation, bool] = {}
        for pattern in self._patterns:
            for operation in self.api.matching(pattern):
                matched[operation] = matched.get(operation) or not pattern.is_wildcard
        for pattern in self._excluded:
            for operation in self.api.matching(pattern):
                matched.pop(operation, None)
        return matched

    def chosen(self) -> list[Chosen]:
        """The operations that this call alone has matched."""
        self._check_patterns()
        shared = self._shared()
        return [
            Chosen(self._as_matched(operation), self.api.names[operation], is_named)
            for operation, is_named in self._matched.items()
            if operation not in shared
        ]

    def check(self) -> None:
        self._check_patterns()
        shared = self._shared()
        if shared:
            text = min(map(str, shared))
            raise ConfigurationError(
                f'Two calls match "{text}". Give one of them exclude=["{text}"].'
            )

    def _check_patterns(self) -> None:
        for pattern in [*self._patterns, *self._excluded]:
            if not self.api.matching(pattern):
                hint = self._nearest_to(pattern)
                raise ConfigurationError(f'The pattern "{pattern.text}" matches nothing.{hint}')
        if not self._matched:
            raise ConfigurationError(f'exclude leaves nothing of "{self._patterns[0].text}".')

    def _nearest_to(self, pattern: Pattern) -> str:
        near = get_close_matches(pattern.text, map(str, self.api.shapes), n=1, cutoff=0.5)
        if not near:
            return ""
        return f' The nearest is "{near[0]}".'

    def _shared(self) -> set[Operation]:
        shared: set[Operation] = set()
        for other in self.api.selections:
            if other is not self:
                shared |= other._matched.keys() & self._matched.keys()
        return shared

    def _as_matched(self, operation: Operation) -> Operation:
        """One route may serve `/notes/` and `/notes/{id}/`. Only what was matched is exposed."""
        is_matched = [
            any(pattern.matches(operation.method, [shape]) for pattern in self._patterns)
            for shape in self.api.shapes[operation]
        ]
        if all(is_matched):
            return operation

        def read(options: Mapping[str, Any]) -> Inputs:
            inputs = operation.read(options)
            _keep_only(inputs, list(compress(inputs.paths, is_matched)))
            return inputs

        return replace(operation, paths=list(compress(operation.paths, is_matched)), read=read)


def _keep_only(inputs: Inputs, paths: list[str]) -> None:
    """A parameter that all these paths have is required, and one that none has is no argument."""
    inputs.paths = paths
    for argument in list(inputs.arguments):
        if argument.place != "path":
            continue
        is_in_each = [argument.key in PARAMETER.findall(path) for path in paths]
        argument.is_required = all(is_in_each)
        if not any(is_in_each):
            inputs.arguments.remove(argument)
