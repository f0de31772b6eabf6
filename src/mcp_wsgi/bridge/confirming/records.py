"""Reads a record for a question, as the caller, with one of the API's own GETs.

A question goes to the client, so whatever it shows is shown to the token. Therefore a GET is left
alone if the author has excluded it, or if it is a tool that this caller may not use.
"""

import re
from collections.abc import Hashable
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from ...engine import Call, Settings
from ...protocol import ConfigurationError, ToolError
from ...signatures import Invalid
from ..credentials import Withholder, issues_credentials
from ..included import Included, by_path
from ..operation import PARAMETER, Operation
from ..replies.rest import RestCall
from ..requests.building import request_for
from ..selection import shape_of
from ..sender import Sender
from ..signature import Signature

# An API may wrap a record in one of these, as in `{"id": 1, "result": {...}}`.
_WRAPPERS = ("result", "data", "attributes")


class ToolOfAnApi(Protocol):
    """What this needs of an `ApiTool`."""

    options: Any
    settings: Settings

    @property
    def source(self) -> Included: ...
    @property
    def operation(self) -> Operation: ...
    def is_usable_by(self, call: Call) -> bool: ...


class Getter(NamedTuple):
    """A GET, at one spelling of its path. `tools` are those that the server has made of it."""

    operation: Operation
    signature: Signature
    template: str
    tools: list[ToolOfAnApi]


class Found(NamedTuple):
    """`record` is `None` if it could not be read."""

    record: dict[str, Any] | None = None
    is_missing: bool = False


class Getters:
    """Finds the GETs beside one tool. `neighbours` are all the API tools of its server."""

    def __init__(self, tool: ToolOfAnApi, neighbours: list[ToolOfAnApi]) -> None:
        self._tool = tool
        self._neighbours = neighbours
        self._by_template: dict[str, Getter | None] = {}

    @cached_property
    def _patterns(self) -> list[tuple[re.Pattern[str], Operation]]:
        """A parameter may have been filled in already, as an API's version is."""
        patterns = []
        for operation in self._tool.source.reads():
            for path in operation.paths:
                pieces = shape_of(operation.base_path() + path).split("{}")
                patterns.append((re.compile("[^/]+".join(map(re.escape, pieces))), operation))
        return patterns

    def at(self, template: str) -> Getter | None:
        """`template` is such as `/books/{id}/`."""
        if template not in self._by_template:
            self._by_template[template] = self._find(shape_of(template))
        return self._by_template[template]

    def for_address(self, path: str) -> tuple[Getter, list[str]] | None:
        """The GET that a link in a record leads to, and the texts of its parameters."""
        for pattern, operation in self._patterns:
            if pattern.fullmatch(shape_of(path)) and operation.paths[0].rstrip("/").endswith("}"):
                getter = self.at(operation.base_path() + operation.paths[0])
                pieces = PARAMETER.split(getter.template.rstrip("/"))[::2] if getter else []
                found = re.fullmatch("([^/]+)".join(map(re.escape, pieces)), path.rstrip("/"))
                if getter is not None and found is not None:
                    return getter, list(found.groups())
        return None

    def _find(self, shape: str) -> Getter | None:
        for pattern, operation in self._patterns:
            if not pattern.fullmatch(shape) or issues_credentials("GET", operation.paths):
                continue
            try:
                with self._tool.source.door().describing():
                    signature = Signature("GET", operation.read({}), only_reads=True)
            except ConfigurationError:
                continue
            for template, written in zip(signature.inputs.paths, operation.paths, strict=False):
                if shape in (shape_of(template), shape_of(written)):
                    return self._unless_excluded(operation, signature, template)
        return None

    def _unless_excluded(
        self, operation: Operation, signature: Signature, template: str
    ) -> Getter | None:
        """An operation is also excluded from one call to get other options from another."""
        places = set(by_path(operation))
        site = self._tool.source.door().site_key()
        neighbours = [each for each in self._neighbours if each.source.door().site_key() == site]
        tools = [each for each in neighbours if places.intersection(_places_of(each))]
        for source in {each.source for each in neighbours}:
            is_excluded = any(places.intersection(by_path(each)) for each in source.left_out())
            if is_excluded and not tools:
                return None
        return Getter(operation, signature, template, tools)

    def read(self, getter: Getter, texts: list[str], call: Call) -> Found:
        """`texts` are the path's parameters, in order. Raises if the API asks us to wait."""
        if not all(each.is_usable_by(call) for each in getter.tools):
            return Found()
        names = getter.signature.names_in("path")
        keys = PARAMETER.findall(getter.template)
        if len(keys) != len(texts):
            return Found()
        arguments = {names[key]: text for key, text in zip(keys, texts, strict=True)}
        for name, argument in getter.signature.by_name.items():
            if argument.is_required and name in call.arguments:  # Such as a tenant's header.
                arguments.setdefault(name, call.arguments[name])
        tool = next(iter(getter.tools), self._tool)
        trusts_caller = bool(tool.options.get("trust_caller"))
        sender = Sender(call, tool.source.door(), tool.settings, getter.operation, trusts_caller)
        try:
            request = request_for(getter.operation, getter.signature, arguments)
            response = sender.send(sender.prepare(request))
        except (Invalid, ToolError):
            return Found()
        withholder = Withholder(tool.options)
        answered = RestCall(
            "", getter.operation, getter.signature, arguments, request, response, withholder
        )
        if response.status in (429, 503):
            raise ToolError(
                f"Nothing was done. The API cannot answer just now. {answered.why_not()}"
            )
        if response.status != 200:
            return Found(is_missing=response.status in (404, 410))
        return Found(_record_in(answered, Withholder(self._tool.options)))


def _places_of(tool: ToolOfAnApi) -> list[Hashable]:
    if tool.operation.method != "GET":
        return []
    try:
        return list(tool.source.places_of(tool.operation))
    except ConfigurationError:  # It is no tool, then.
        return []


def _record_in(answered: RestCall, withholder: Withholder) -> dict[str, Any] | None:
    try:
        found = answered.json()
        record = withholder.applied_to(found.data) if found else None
    except RecursionError:
        return None
    if type(record) is not dict or type(record.get("results")) is list:
        return None
    for wrapper in _WRAPPERS:
        is_only_a_wrapper = record.keys() <= {
            wrapper,
            "id",
            "type",
            "links",
            "meta",
            "relationships",
        }
        if type(record.get(wrapper)) is dict and (is_only_a_wrapper or wrapper == "result"):
            record = record[wrapper]
    return dict(record)
