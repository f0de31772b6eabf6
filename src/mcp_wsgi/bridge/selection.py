"""Which of an API's operations are exposed: patterns, such as `GET /api/tickets/{id}/`.

Nothing is exposed by accident. So a pattern that matches nothing is a mistake, and above all one in
`exclude`, which was meant to keep something out.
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
from .credentials import issues_credentials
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


def shape_of(path: str) -> str:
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
        self.ends_in_star = bool(found["star"])
        if self.ends_in_star:
            self._path = PARAMETER.sub("{}", found["path"])
        else:
            self._path = shape_of(found["path"].strip())
        self.is_wildcard = self.ends_in_star or self._method == "*"

    def matches(self, method: str, shapes: list[str]) -> bool:
        if self._method not in ("*", method):
            return False
        if self.ends_in_star:
            return any(shape.startswith(self._path) for shape in shapes)
        return self._path in shapes


class Api:
    """All the operations of one API, which are found once."""

    def __init__(self, find: Callable[[], Sequence[Operation]]) -> None:
        self._find = find

    @cached_property
    def shapes(self) -> dict[Operation, list[str]]:
        return {each: list(map(shape_of, each.paths)) for each in self._find()}

    @cached_property
    def names(self) -> dict[Operation, str]:
        return names.for_tools(list(self.shapes))

    def reads(self) -> list[Operation]:
        return [each for each in self.shapes if each.method == "GET"]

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
                is_passed_over = pattern.ends_in_star and _issues_credentials(operation)
                if operation not in self._left_out and not is_passed_over:
                    matched[operation] = matched.get(operation) or not pattern.is_wildcard
        return matched

    @cached_property
    def _left_out(self) -> set[Operation]:
        return {each for pattern in self._excluded for each in self.api.matching(pattern)}

    def left_out(self) -> set[Operation]:
        return self._left_out

    def matched(self) -> list[Operation]:
        return list(map(self._as_matched, self._matched))

    def chosen(self) -> list[Chosen]:
        self.check()
        return [
            Chosen(self._as_matched(each), self.api.names[each], is_named)
            for each, is_named in self._matched.items()
        ]

    def passed_over(self) -> list[Operation]:
        """Those that only a last `*` has matched, and that seem to issue credentials."""
        found = (each for pattern in self._patterns for each in self.api.matching(pattern))
        return [
            e for e in dict.fromkeys(found) if e not in self._matched and e not in self._left_out
        ]

    def check(self) -> None:
        for pattern in [*self._patterns, *self._excluded]:
            if not self.api.matching(pattern):
                hint = self._nearest_to(pattern)
                raise ConfigurationError(f'The pattern "{pattern.text}" matches nothing.{hint}')
        if self._matched:
            return
        passed_over = self.passed_over()
        if passed_over:
            raise ConfigurationError(why_passed_over(passed_over[0]))
        raise ConfigurationError(f'exclude leaves nothing of "{self._patterns[0].text}".')

    def _nearest_to(self, pattern: Pattern) -> str:
        near = get_close_matches(pattern.text, map(str, self.api.shapes), n=1, cutoff=0.5)
        if not near:
            return ""
        return f' The nearest is "{near[0]}".'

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


def _issues_credentials(operation: Operation) -> bool:
    return issues_credentials(operation.method, operation.paths)


def why_passed_over(operation: Operation) -> str:
    return (
        f"{operation} seems to issue credentials, so a wildcard passes it over. To expose it, "
        f'give the pattern "{operation}".'
    )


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
