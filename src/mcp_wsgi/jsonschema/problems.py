"""The slow walk that says why a value failed, in words that an assistant can act on.

It enters only the parts that the fast tests have refused, and it is lazy, so the caller decides how
many problems are worth finding. For a union it explains only the branch that was probably meant,
since "is not a cat, is not a dog, is not a bird" would help nobody.
"""

from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any

from .checks import KINDS, contains_enough, rest_node, unevaluated
from .document import Node
from .extra_keywords import REFINEMENT
from .shortcuts import listed_values, referent
from .wording import Path, counted, expectation, limits, listing, problem, show, suggestion


def explain(node: Node, value: Any, path: Path = ()) -> Iterator[str]:
    """Lazily, at least one problem for a value that the node refuses."""
    kind = type(value)
    if node.accepts(value):
        return
    if node.forbids:
        yield problem(path, "no value is allowed here")
        return
    if kind not in KINDS or not all(test(value) for test in node.own_tests[kind]):
        yield _mismatch([node], value, path)
        if kind not in (dict, list) or not node.admits(kind):
            return
    if kind is dict:
        yield from _explain_object(node, value, path)
    elif kind is list:
        yield from _explain_array(node, value, path)
    for other in node.binding(value):
        yield from explain(other, value, path)
    for keyword in ("anyOf", "oneOf"):
        if keyword in node.many:
            yield from _explain_union(node, keyword, value, path)
    if "not" in node.one and node.one["not"].accepts(value):
        yield problem(path, f"{show(value)} is not allowed: it is {_form(node.one['not'])}")
    rest = rest_node(node, kind)
    if rest is not None:
        for step in unevaluated(node, value):
            yield from _explain_child(node, rest, value, step, path)


def closest(union: Node, keyword: str, value: Any) -> Node | None:
    """The branch that the value was probably meant for. It looks one level down, no further."""
    if union.tagged and type(value) is dict and keyword in union.many:
        by_tag: Node | None = union.tagged.branch_for(value)
        if by_tag is not None:
            return by_tag
    candidates = [branch for branch in union.listed(keyword) if branch.admits(type(value))]
    if type(value) is not dict or len(candidates) < 2:
        return candidates[0] if candidates else None
    return max(candidates, key=lambda branch: _likeness(referent(branch), value), default=None)


def _likeness(branch: Node, value: dict[str, Any]) -> int:
    """Keys that fit count for a branch, and missing ones against it. A tag outweighs both."""
    score = -sum(key not in value for key in branch.schema.get("required", ()))
    for key, child in branch.named("properties").items():
        if key in value:
            fits = child.accepts(value[key])
            score += (10 if fits else -10) if _is_fixed(child) else 1 + fits
    return score


def _expected(node: Node, depth: int = 2) -> str:
    node = referent(node)
    branches = node.listed("anyOf") or node.listed("oneOf")
    if branches and depth and node.schema.keys().isdisjoint(("type", "enum", REFINEMENT)):
        either = " or ".join(dict.fromkeys(_expected(branch, depth - 1) for branch in branches[:8]))
        return f"{either} {' and '.join(limits(node.schema))}".rstrip()
    return expectation(node.schema)


def _form(node: Node) -> str:
    required = referent(node).schema.get("required")
    return f"an object with {listing(required)}" if required else _expected(node)


def _is_fixed(node: Node) -> bool:
    """Whether a property allows only one value."""
    return len(listed_values(node)) == 1


def _wrong_tag(branches: list[Node], value: dict[str, Any], path: Path) -> str | None:
    """If one key tells these objects apart and names none of them: all that it could say."""
    records = [referent(b).named("properties") for b in branches if b.admits(dict)]
    for key in records[0] if len(records) > 1 else ():
        nodes = [record[key] for record in records if key in record and _is_fixed(record[key])]
        is_tag = len(nodes) == len(records) and key in value
        if is_tag and not any(node.accepts(value[key]) for node in nodes):
            return _mismatch(nodes, value[key], (*path, key))
    return None


def _mismatch(nodes: list[Node], value: Any, path: Path) -> str:
    expected = " or ".join(dict.fromkeys(map(_expected, nodes[:20])))
    choices = [choice for node in nodes for choice in node.schema.get("enum", ())]
    return problem(path, f"expected {expected}, got {show(value)}{suggestion(value, choices)}")


def _explain_union(union: Node, keyword: str, value: Any, path: Path) -> Iterator[str]:
    branches = union.listed(keyword)
    matches = [branch for branch in branches if branch.accepts(value)]
    if len(matches) > 1 and keyword == "oneOf":
        forms = "; ".join(map(_form, matches[:4]))
        yield problem(path, f"{show(value)} must match only one of these: {forms}")
    if matches:
        return
    branch = closest(union, keyword, value) if type(value) in (dict, list) else None
    if branch is None:
        yield _mismatch(branches, value, path)
    elif type(value) is dict and (wrong_tag := _wrong_tag(branches, value, path)):
        yield wrong_tag
    else:
        yield from explain(branch, value, path)


def _explain_object(node: Node, value: dict[str, Any], path: Path) -> Iterator[str]:
    properties = node.named("properties")
    for key in node.schema.get("required", ()):
        if key not in value:
            wanted = f"; expected {_expected(properties[key])}" if key in properties else ""
            yield problem((*path, key), f"required but missing{wanted}")
    for trigger, needed in node.schema.get("dependentRequired", {}).items():
        for key in needed:
            if trigger in value and key not in value:
                yield problem((*path, key), f"required when {show(trigger)} is given")
    names = node.one.get("propertyNames")
    others, is_simple = node.one.get("additionalProperties"), not node.patterns
    for key, item in value.items():
        if names is not None and not names.accepts(key):
            yield problem((*path, key), f"invalid key; expected {_expected(names)}")
        elif not (is_simple and (only := properties.get(key, others)) and only.accepts(item)):
            for child in node.for_member(key):
                yield from _explain_child(node, child, value, key, path)


def _explain_array(node: Node, items: list[Any], path: Path) -> Iterator[str]:
    places = chain(node.listed("prefixItems"), repeat(node.one.get("items")))
    for index, (child, item) in enumerate(zip(places, items, strict=False)):
        if child is not None and not child.accepts(item):
            yield from explain(child, item, (*path, index))
    if "contains" in node.one and not contains_enough(node, items):
        amount = f"at least {counted(node.schema.get('minContains', 1), 'item')}"
        if "maxContains" in node.schema:
            amount += f" and at most {int(node.schema['maxContains'])}"
        yield problem(path, f"expected {amount} to be {_expected(node.one['contains'])}")


def _explain_child(parent: Node, child: Node, value: Any, step: Any, path: Path) -> Iterator[str]:
    known = parent.named("properties")
    if child.forbids and type(step) is str and step not in known:
        unused = [key for key in known if key not in value] or known
        hint = suggestion(step, unused) or (f"; the keys are {listing(known)}" if known else "")
        yield problem((*path, step), f"unknown key{hint}")
    elif not child.accepts(value[step]):
        yield from explain(child, value[step], (*path, step))
