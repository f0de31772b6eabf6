"""Two ways to avoid trying everything, which checking, loading and encoding all use.

A long list of like objects is turned on its side, into a table. Work then runs down each column in
C, and not along each row in Python.

In a tagged union, objects of several kinds are told apart by one key, as in `{"kind": "cat"}`.
Looking the tag up finds the only branch that could fit, however many branches there are.
"""

from collections.abc import Sequence
from operator import countOf, itemgetter
from typing import Any, NamedTuple

from .document import Node

# Below this, turning a table costs more than it saves.
MIN_ROWS = 8

Table = dict[Any, list[Any]]


def columns(rows: list[dict[Any, Any]]) -> Table | None:
    """The values by key, if every row has the same keys and there is at least one."""
    if sum(map(len, rows)) != len(rows) * len(rows[0]):
        return None
    try:
        return {key: [*map(itemgetter(key), rows)] for key in rows[0]} or None
    except KeyError:
        return None


def has_only(rows: list[dict[Any, Any]], key: Any, kind: type) -> bool:
    """Whether a column holds one type. This is quicker than taking the column out to look."""
    for row in rows:  # noqa: SIM110 - a generator would double the cost
        if type(row[key]) is not kind:
            return False
    return True


def types_in(items: list[Any]) -> set[Any]:
    """The types in a list that is not empty. It is usually one, and counting beats hashing."""
    first = type(items[0])
    return {first} if countOf(map(type, items), first) == len(items) else set(map(type, items))


class Tagged(NamedTuple):
    """The key that decides, and the branch for each of its values."""

    key: str
    branches: dict[Any, Node]

    def branch_for(self, value: dict[str, Any]) -> Node | None:
        tag = value.get(self.key)
        return self.branches.get(tag) if type(tag) in (str, int, float) else None


def tagged(branches: Sequence[Node]) -> Tagged | None:
    """`None` unless every branch that takes objects fixes one key to strings or numbers of its own.

    An object that lacks the key may still fit any branch in which it is optional.
    """
    records = {b: referent(b).named("properties") for b in branches if b.admits(dict)}
    for key in next(iter(records.values())) if len(records) > 1 else ():
        choices = {b: _choices(named[key]) if key in named else [] for b, named in records.items()}
        by_tag = {tag: branch for branch, tags in choices.items() for tag in tags}
        if all(choices.values()) and len(by_tag) == sum(map(len, choices.values())):
            return Tagged(key, by_tag)
    return None


def referent(node: Node) -> Node:
    """The schema that a bare `$ref` stands for."""
    while "$ref" in node.one and not node.schema.keys() & {"type", "properties", "enum"}:
        node = node.one["$ref"]
    return node


def listed_values(node: Node) -> list[Any]:
    """Those of its `const` or its `enum`. Empty if it has neither."""
    return [node.schema["const"]] if "const" in node.schema else node.schema.get("enum", [])


def _choices(node: Node) -> list[Any]:
    choices = listed_values(node)
    return choices if all(type(each) in (str, int) for each in choices) else []
