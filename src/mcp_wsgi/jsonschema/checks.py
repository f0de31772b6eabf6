"""Compiles nodes to closures that answer yes or no, as fast as they can.

A node gets one test for each Python type that a JSON value can have. Two tests are special: `None`
accepts without looking, and `refuse` refuses without looking. Take `{"type": "integer", "minimum":
1}`. Its test for `str` is `refuse`, and its test for `int` is one comparison. Without the minimum
it would be `None`. So most of a schema folds away here, and checking a typed scalar costs one
dictionary look-up.

A test only says whether a value fits. Saying why it does not is the job of `problems.py`.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import partial
from typing import Any

from .assertions import assertions
from .document import Document, Node, Test, refuse
from .extra_keywords import LOADER_CHECK
from .shortcuts import MIN_ROWS, Tagged, has_only, tagged, types_in
from .vocabulary import NoneType

KINDS = (dict, list, str, int, float, bool, NoneType)
_RECORD_KEYWORDS = frozenset(
    {"type", "properties", "required", "additionalProperties", "title", "description", "default"}
) | {LOADER_CHECK}

_LONG = 100

# Verdicts of the current validation. Each holds its value, so that no id is used again.
verdicts: ContextVar[dict[tuple[Test, int], tuple[bool, Any]]] = ContextVar("verdicts")


def compile_checks(document: Document) -> bool:
    """Fill in the tests of every node. Returns whether they need `verdicts` to be set."""
    # Only these can meet one value twice. Remembering their verdicts keeps the time polynomial.
    revisited = {node.one["$ref"] for node in document.nodes if "$ref" in node.one}
    if any(keyword.startswith("unevaluated") for node in document.nodes for keyword in node.one):
        revisited.update(child for node in document.nodes for child in node.in_place())
        revisited.update(node.one["contains"] for node in document.nodes if "contains" in node.one)
    for node in document.nodes:
        if len(unions := node.many.keys() & {"anyOf", "oneOf"}) == 1:
            node.tagged = tagged(node.listed(unions.pop()))
        for kind in KINDS:
            node.own_tests[kind] = list(assertions(node, kind))
            test = _all(_tests(node, kind))
            if node in revisited and test is not None and test is not refuse:
                test = _remembered(test)
            node.tests[kind] = test
    return bool(revisited)


def _tests(node: Node, kind: type) -> Iterator[Test | None]:
    """Every test that the node's keywords make for values of one Python type."""
    yield from node.own_tests[kind]
    if kind is dict:
        yield from _object_tests(node)
    elif kind is list:
        yield from _array_tests(node)
    if "$ref" in node.one:
        yield node.one["$ref"].tests[kind]
    yield from (branch.tests[kind] for branch in node.listed("allOf"))
    by_tag = partial(_by_tag, node.tagged if kind is dict else None)
    if "anyOf" in node.many:
        yield by_tag(_any([branch.tests[kind] for branch in node.listed("anyOf")]))
    if "oneOf" in node.many:
        yield by_tag(_exactly_one([each for each in node.listed("oneOf") if each.admits(kind)]))
    if "not" in node.one:
        excluded = node.one["not"].tests[kind]
        yield refuse if excluded is None else lambda value: not excluded(value)
    if "if" in node.one:
        condition, then, otherwise = node.one["if"], node.one.get("then"), node.one.get("else")

        def conditional(value: Any) -> bool:
            branch = then if condition.accepts(value) else otherwise
            return branch is None or branch.accepts(value)

        yield conditional
    rest = rest_node(node, kind)
    if rest is not None:
        yield lambda value: all(rest.accepts(value[step]) for step in unevaluated(node, value))


def _object_tests(node: Node) -> Iterator[Test | None]:
    if "propertyNames" in node.one:
        names = node.one["propertyNames"]
        yield lambda value: all(map(names.accepts, value))
    required = frozenset(node.schema.get("required", ()))
    others = node.one.get("additionalProperties")
    if required and not (others and others.forbids and "patternProperties" not in node.many):
        yield lambda value: value.keys() >= required
    if "patternProperties" in node.many:
        yield lambda value: all(
            child.accepts(item) for key, item in value.items() for child in node.for_member(key)
        )
    elif others is not None and others.forbids:
        yield _closed_object(node.named("properties"), required)
    elif (others is not None and others.schema) or node.named("properties"):
        yield _open_object(node.named("properties"), others)
    for trigger, needed in node.schema.get("dependentRequired", {}).items():
        yield _given(trigger, frozenset(needed).issubset)
    for trigger, dependent in node.named("dependentSchemas").items():
        yield _given(trigger, dependent.accepts)


def _closed_object(properties: dict[str, Node], required: frozenset[str]) -> Test:
    """The commonest test of all: an object that may have only these properties."""
    tests = {key: child.tests for key, child in properties.items()}
    # With no stray key, an object that has this many keys has them all.
    complete = len(tests) if required <= tests.keys() else -1

    def check(value: dict[str, Any]) -> bool:
        try:
            for key, item in value.items():
                test = tests[key][type(item)]
                if test is not None and not test(item):
                    return False
        except KeyError:
            return False
        return len(value) == complete or value.keys() >= required

    return check


def _open_object(properties: dict[str, Node], others: Node | None) -> Test:
    def check(value: dict[str, Any]) -> bool:
        for key, item in value.items():
            child = properties.get(key, others)
            if child is not None and not child.accepts(item):
                return False
        return True

    return _once_if_long(check)


def _given(trigger: str, test: Test) -> Test:
    """A test that applies only to an object that has the key `trigger`."""
    return lambda value: trigger not in value or test(value)


def _array_tests(node: Node) -> Iterator[Test | None]:
    prefix = node.listed("prefixItems")
    if prefix:
        yield lambda items: all(map(Node.accepts, prefix, items))
    if "items" in node.one:
        each = _once_if_long(_each(node.one["items"]))
        yield (lambda items: each(items[len(prefix) :])) if prefix else each
    if "contains" in node.one:
        yield lambda items: contains_enough(node, items)


def _each(node: Node) -> Test:
    """A test of a whole list of values against one node.

    A long list nearly always holds one type. Its test is then looked up once, and if the items are
    objects with the same keys, they are tested a column at a time (see `shortcuts.py`).
    """
    tests = node.tests
    by_column = _table_test(node) if node.schema.keys() <= _RECORD_KEYWORDS else None

    def one_by_one(items: list[Any]) -> bool:
        for item in items:
            test = tests.get(type(item), refuse)
            if test is not None and not test(item):
                return False
        return True

    def check(items: list[Any]) -> object:
        if len(items) < MIN_ROWS or len(kinds := types_in(items)) > 1:
            return one_by_one(items)
        test = tests.get(kinds.pop(), refuse)
        if test is None or test is refuse:
            return test is None
        if by_column and type(items[0]) is dict and (verdict := by_column(items)) is not None:
            return verdict
        return all(map(test, items))

    return check


def _once_if_long(test: Test) -> Test:
    """The walks that mend and explain ask about a long value at each level on their way to it."""
    once = _remembered(test)
    return lambda value: test(value) if len(value) < _LONG else once(value)


def _table_test(node: Node) -> Callable[[list[dict[str, Any]]], bool | None]:
    """The test of a list of objects by column. It answers `None` if their keys differ."""
    required = frozenset(node.schema.get("required", ()))
    named = {key: (child.tests, _each(child)) for key, child in node.named("properties").items()}
    rest = node.one.get("additionalProperties")
    others = (dict.fromkeys(KINDS), bool) if rest is None else (rest.tests, _each(rest))

    def check(rows: list[dict[str, Any]]) -> bool | None:
        if sum(map(len, rows)) != len(rows) * len(rows[0]):
            return None
        try:
            for key, first in rows[0].items():
                tests, test_column = named.get(key, others)
                if tests.get(type(first), refuse) is None and has_only(rows, key, type(first)):
                    continue
                if not test_column([row[key] for row in rows]):
                    return False
        except KeyError:
            return None
        return rows[0].keys() >= required

    return check


def contains_enough(node: Node, items: list[Any]) -> bool:
    count = sum(map(node.one["contains"].accepts, items))
    return bool(
        node.schema.get("minContains", 1) <= count <= node.schema.get("maxContains", math.inf)
    )


def rest_node(node: Node, kind: type) -> Node | None:
    """The schema for the members or items that nothing else looked at."""
    if kind is dict:
        return node.one.get("unevaluatedProperties")
    return node.one.get("unevaluatedItems") if kind is list else None


def unevaluated(node: Node, value: Any) -> list[Any]:
    """The keys or indexes that neither this schema nor one satisfied in place has looked at."""
    steps: list[Any] = list(value if type(value) is dict else range(len(value)))
    pending, seen = [node], {node}
    while pending and steps:
        current = pending.pop()
        if current is not node and rest_node(current, type(value)):
            return []
        if type(value) is dict:
            steps = [key for key in steps if not current.for_member(key)]
        else:
            steps = [index for index in steps if not current.for_item(index)]
            if "contains" in current.one:
                steps = [i for i in steps if not current.one["contains"].accepts(value[i])]
        optional = [*current.listed("anyOf"), *current.listed("oneOf"), current.one.get("if")]
        satisfied = [branch for branch in optional if branch and branch.accepts(value)]
        fresh = {*current.binding(value), *satisfied} - seen
        seen |= fresh
        pending.extend(fresh)
    return steps


def _all(candidates: Iterable[Test | None]) -> Test | None:
    """One test that passes if all of these do, with the special two folded away."""
    tests = []
    for test in candidates:
        if test is refuse:
            return refuse
        if test is not None:
            tests.append(test)
    if len(tests) < 2:
        return tests[0] if tests else None

    def check(value: Any) -> bool:
        for test in tests:  # noqa: SIM110 - a generator would double the cost
            if not test(value):
                return False
        return True

    return check


def _any(candidates: list[Test | None]) -> Test | None:
    """One test that passes if any of these does, with the special two folded away."""
    if None in candidates:
        return None
    tests = [test for test in candidates if test is not None and test is not refuse]
    if len(tests) < 2:
        return tests[0] if tests else refuse

    def check(value: Any) -> bool:
        for test in tests:  # noqa: SIM110 - as in `_all`
            if test(value):
                return True
        return False

    return check


def _by_tag(choice: Tagged | None, by_trying_all: Test | None) -> Test | None:
    if choice is None or by_trying_all is None:
        return by_trying_all

    def check(value: dict[str, Any]) -> object:
        if choice.key not in value:
            return by_trying_all(value)
        branch = choice.branch_for(value)
        return branch is not None and branch.accepts(value)

    return check


def _exactly_one(branches: list[Node]) -> Test:
    if not branches:
        return refuse
    return lambda value: sum(branch.accepts(value) for branch in branches) == 1


def _remembered(test: Test) -> Test:
    """The test, run at most once for each value within one validation."""

    def check(value: Any) -> bool:
        known = verdicts.get(None)
        if known is None:
            return bool(test(value))
        key = (test, id(value) if value else 0)  # Of one type, all that are empty are equal.
        if key not in known:
            known[key] = (bool(test(value)), value)
        return known[key][0]

    return check
