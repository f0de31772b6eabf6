"""Bounds the work that one message can cause, before that work is done.

Checking a value takes time in proportion to its bytes, which are limited already. Loading does
not: two bytes, `{}`, may become an object with twenty fields, each with a default to make. So a
large message has one count, which a whole batch shares: its objects, times the fields that their
schemas declare. It depends on nothing else, so a message that passes once always passes.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

from ..protocol import MAX_MESSAGE_BYTES
from .document import Node

# Smaller messages are not counted, since no schema could make them slow.
FREE_BYTES = 8192
# For each megabyte. That is 50,000 objects of 20 fields.
MAX_FIELDS = 1_000_000
# Making an object costs about as much as filling this many fields, however few it has.
_LEAST_FIELDS = 7
_COMPARISONS_PER_FIELD = 128
# Repairing is far slower than checking, so a full body of mistakes must not get it all.
MAX_VISITS = 10_000


class TooMuchWork(Exception):
    """A message has used up its budget."""


class Budget:
    """What is left for one message, or for all those of a batch. `size` is its bytes."""

    def __init__(self, size: int = 0) -> None:
        self.visits = MAX_VISITS
        allowed = MAX_FIELDS * max(1, size / MAX_MESSAGE_BYTES)
        self._left = allowed if size > FREE_BYTES else math.inf

    def charge(self, nodes: list[Node], value: Any) -> None:
        """Count a value's objects, or raise `TooMuchWork`.

        Counting must itself be cheap. So it goes down a level at a time, and takes together all
        the values that meet the same schemas. Of a union, the widest branch counts.
        """
        level = {frozenset(nodes): [value]}
        while level and self._left < math.inf:
            below: defaultdict[frozenset[Node], list[Any]] = defaultdict(list)
            for named, values in level.items():
                schemas = _with_those_in_place(named)
                objects = [each for each in values if type(each) is dict]
                widest = max(len(each.named("properties")) for each in schemas)
                self._left -= len(objects) * max(widest, _LEAST_FIELDS)
                if any(each.schema.get("uniqueItems") for each in schemas):
                    self._left -= sum(_collisions(each) for each in values if type(each) is list)
                if self._left < 0:
                    raise TooMuchWork
                for inner, parts in _parts(schemas, objects, values):
                    if inner and parts:
                        below[frozenset(inner)] += parts
            level = below


def _collisions(items: list[Any]) -> int:
    """Integers can be chosen to have one hash, and a set of those takes quadratic time to build."""
    hashes = Counter(hash(each) for each in items if type(each) is int) if len(items) > 9 else {}
    return sum(count * count for count in hashes.values()) // _COMPARISONS_PER_FIELD


def _with_those_in_place(nodes: frozenset[Node]) -> set[Node]:
    found, pending = set(nodes), list(nodes)
    while pending:
        fresh = set(pending.pop().in_place()) - found
        found |= fresh
        pending += fresh
    return found


def _parts(
    schemas: set[Node], objects: list[Any], values: list[Any]
) -> Iterator[tuple[list[Node], list[Any]]]:
    """The arrays and objects one level down, with the schemas that may apply to them."""
    items = chain.from_iterable(each for each in values if type(each) is list)
    places = [place for each in schemas for place in each.listed("prefixItems")]
    places += [each.one["items"] for each in schemas if "items" in each.one]
    yield places, [item for item in items if type(item) in (dict, list)]
    members = defaultdict[str, list[Any]](list)
    for key, member in chain.from_iterable(map(dict.items, objects)):
        if type(member) in (dict, list):
            members[key].append(member)
    for key, parts in members.items():
        yield [child for each in schemas for child in each.for_member(key)], parts
