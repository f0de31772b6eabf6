"""Mends the two mistakes that real clients make: JSON inside a string, and null for "not given".

What is valid as sent is never touched, and the result still has to pass validation.
"""

from collections import deque
from collections.abc import Iterator
from functools import cache
from itertools import islice, takewhile
from operator import is_
from typing import Any

from ..protocol import ProtocolError, decode, to_bytes
from .budget import MAX_VISITS, Budget
from .document import Node
from .extra_keywords import LOADER_CHECK
from .problems import closest
from .wording import Path


class Repair:
    """One pass over a refused value, which stops mending when the budget has no visits left."""

    def __init__(self, unquote: bool, budget: Budget) -> None:
        self._unquote, self._budget = unquote, budget

    def repaired(self, nodes: list[Node], value: Any) -> Any:
        """A value that must satisfy all these nodes, or a copy of it if anything was mended."""
        self._budget.visits -= 1
        if all(node.accepts(value) for node in nodes):
            return value
        if self._unquote and type(value) is str and not all(node.admits(str) for node in nodes):
            value = unquoted(nodes, value)
            if type(value) in (list, dict):
                self._budget.charge(nodes, value)
        if type(value) is list:
            items = self._array(_applying(nodes, value), value.copy())
            return value if all(map(is_, items, value)) else items
        if type(value) is dict:
            members = self._object(_applying(nodes, value), value.copy())
            is_same = len(members) == len(value) and all(map(is_, members.values(), value.values()))
            return value if is_same else members
        return value

    def _array(self, nodes: list[Node], items: list[Any]) -> list[Any]:
        for index, item in takewhile(self._may_visit, enumerate(items)):
            items[index] = self.repaired(_for_item(nodes, index), item)
        return items

    def _object(self, nodes: list[Node], members: dict[str, Any]) -> dict[str, Any]:
        optional = {key for node in nodes for key in node.named("properties")}
        optional.difference_update(*(node.schema.get("required", ()) for node in nodes))
        for key in takewhile(self._may_visit, list(members)):
            children = _for_member(nodes, key)
            item = members[key] = self.repaired(children, members[key])
            if item is None and key in optional and not all(c.accepts(None) for c in children):
                del members[key]
        return members

    def _may_visit(self, _: object) -> bool:
        return self._budget.visits > 0


def unquoted(nodes: list[Node], text: str) -> Any:
    """The JSON inside a string, if it is of a type that the schemas admit. Otherwise the string."""
    try:
        decoded = decode(to_bytes(text))
    except ProtocolError:
        return text
    fits = decoded is None or all(node.admits(type(decoded)) for node in nodes)
    return decoded if fits else text


def whole_numbers(nodes: list[Node], value: Any) -> Any:
    """A copy of a valid value in which 30.0 is 30 wherever the schema asks for an integer."""
    if not _may_change(value):
        return value
    nodes = _applying(nodes, value)
    if type(value) is list:
        # Past any `prefixItems`, the same schemas apply to every number.
        last = max((len(node.named("prefixItems")) for node in nodes), default=0)
        for_item = cache(lambda index: _for_item(nodes, index))
        for_number = cache(lambda index: type(whole_numbers(for_item(index), 1.0)))
        return [
            for_number(min(index, last))(item)
            if type(item) is float and item.is_integer()
            else whole_numbers(for_item(min(index, last)), item)
            for index, item in enumerate(value)
        ]
    if type(value) is dict:
        return {key: whole_numbers(_for_member(nodes, key), item) for key, item in value.items()}
    declared = [node.schema.get("type", ()) for node in nodes]
    wants_integer = any("integer" in names and "number" not in names for names in declared)
    return int(value) if wants_integer else value


def _may_change(value: Any) -> bool:
    return type(value) in (dict, list) or (type(value) is float and value.is_integer())


def loader_problems(nodes: list[Node], value: Any, budget: Budget) -> Iterator[tuple[Path, str]]:
    """What the `LOADER_CHECK`s say of a refused value, so that one reply has every problem."""
    pending: deque[tuple[list[Node], Any, Path]] = deque([(nodes, value, ())])
    while pending and budget.visits > -MAX_VISITS:  # As many again as mending had.
        budget.visits -= 1
        nodes, value, path = pending.popleft()
        nodes = _applying(nodes, value)
        checks = [node.schema[LOADER_CHECK] for node in nodes if LOADER_CHECK in node.schema]
        room = max(0, MAX_VISITS - len(pending))
        if checks:
            yield from (((*path, *below), text) for below, text in checks[0](value))
        elif type(value) is dict:
            members = islice(value.items(), room)
            pending += ((_for_member(nodes, key), item, (*path, key)) for key, item in members)
        elif type(value) is list:
            items = enumerate(value[:room])
            pending += ((_for_item(nodes, index), item, (*path, index)) for index, item in items)


def _for_member(nodes: list[Node], key: str) -> list[Node]:
    return [child for node in nodes for child in node.for_member(key)]


def _for_item(nodes: list[Node], index: int) -> list[Node]:
    return [child for node in nodes for child in node.for_item(index)]


def _applying(nodes: list[Node], value: Any) -> list[Node]:
    """The nodes and all that they apply in place, each once, with one branch of each union."""
    found = dict.fromkeys(nodes)
    pending = list(found)
    while pending:
        node = pending.pop()
        unions = [closest(node, keyword, value) for keyword in ("anyOf", "oneOf")]
        for other in (*node.binding(value), *unions):
            if other is not None and other not in found:
                found[other] = None
                pending.append(other)
    return list(found)
