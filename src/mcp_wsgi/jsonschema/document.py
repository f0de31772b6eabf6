"""A schema, read into a graph of nodes.

Whatever could not be enforced is refused here, at registration: an unknown keyword, a remote
`$ref`, a pattern with no faithful translation. So no part of a schema that was accepted is ever
ignored.

Some keywords, such as `items`, apply a schema to a part of the value. Others, such as `$ref` and
`anyOf`, apply one *in place*, to the same value. A circle of the second kind would never end, and
is refused too.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote, urljoin

from ..protocol import ConfigurationError, JSONObject, encode
from . import extra_keywords
from .vocabulary import DRAFT_7, FORMS, UNSUPPORTED, subschemas
from .wording import show, suggestion

MAX_NODES = 10_000
MAX_DEPTH = 64

Test = Callable[[Any], object]


def refuse(_: Any) -> bool:
    return False


class Node:
    """One schema object, with the schemas inside it.

    `one` holds those of keywords that take a single schema, such as `items`. `many` holds those of
    keywords that take several, by name for `properties` and by index for `anyOf`.
    """

    def __init__(self, schema: JSONObject | bool, place: str) -> None:
        self.forbids = schema is False
        self.schema: JSONObject = {} if isinstance(schema, bool) else schema
        self.place = place
        self.one: dict[str, Node] = {}
        self.many: dict[str, dict[str, Node]] = {}
        self.patterns: dict[str, re.Pattern[str]] = {}
        # For each Python type of JSON value: what is left to test, or None if nothing is.
        self.tests: dict[type, Test | None] = {}
        # The part of that which needs no other schema, and the `Tagged` of a union that has one.
        self.own_tests: dict[type, list[Test]] = {}
        self.tagged: Any = None
        # The longest chain of schemas that it applies in place, counting itself. 0 until ordered.
        self.height = 0

    def accepts(self, value: Any) -> bool:
        test = self.tests.get(type(value), refuse)
        return test is None or bool(test(value))

    def admits(self, kind: type) -> bool:
        """Whether any value of this Python type could be accepted."""
        return self.tests.get(kind, refuse) is not refuse

    def named(self, keyword: str) -> dict[str, "Node"]:
        return self.many.get(keyword, {})

    def listed(self, keyword: str) -> list["Node"]:
        return list(self.named(keyword).values())

    def in_place(self) -> Iterator["Node"]:
        """Every schema that may apply to the very value that this one applies to."""
        yield from (self.one[k] for k in ("$ref", "not", "if", "then", "else") if k in self.one)
        for keyword in ("allOf", "anyOf", "oneOf", "dependentSchemas"):
            yield from self.listed(keyword)

    def binding(self, value: Any) -> Iterator["Node"]:
        """The schemas that this value must satisfy too, leaving the unions aside."""
        if "$ref" in self.one:
            yield self.one["$ref"]
        yield from self.listed("allOf")
        if "if" in self.one:
            branch = self.one.get("then" if self.one["if"].accepts(value) else "else")
            if branch is not None:
                yield branch
        if type(value) is dict:
            yield from (
                node for key, node in self.named("dependentSchemas").items() if key in value
            )

    def for_member(self, key: str) -> list["Node"]:
        """The schemas that apply to an object's value at this key."""
        matching = self.named("patternProperties")
        nodes = [node for pattern, node in matching.items() if self.patterns[pattern].search(key)]
        if key in self.named("properties"):
            nodes.append(self.many["properties"][key])
        if not nodes and "additionalProperties" in self.one:
            nodes.append(self.one["additionalProperties"])
        return nodes

    def for_item(self, index: int) -> list["Node"]:
        """The schemas that apply to an array's item at this index."""
        node = self.named("prefixItems").get(str(index)) or self.one.get("items")
        return [] if node is None else [node]


class Document:
    """Every node of one schema, ordered so that each follows those that it applies in place."""

    def __init__(self, schema: Any) -> None:
        self._count = 0
        self._addresses: dict[tuple[str, str], Node] = {}
        self._bases: dict[Node, str] = {}
        self.root = self._read(schema, "#", {"": ""}, 0, is_draft7=False)
        for node, base in self._bases.items():
            if "$ref" in node.schema:
                node.one["$ref"] = self._target(node, base)
        self.nodes: list[Node] = []
        for node in self._bases:
            self._order(node, ())

    def _read(
        self, schema: Any, place: str, pointers: dict[str, str], depth: int, is_draft7: bool
    ) -> Node:
        """`pointers` locates this schema in each enclosing resource, the innermost last."""
        self._count += 1
        if depth > MAX_DEPTH or self._count > MAX_NODES:
            raise _refusal(place, f"a schema may have {MAX_NODES} parts and {MAX_DEPTH} levels")
        if type(schema) not in (dict, bool):
            raise _refusal(place, f"expected a schema (an object or a boolean), got {show(schema)}")
        origins: dict[str, str] = {}
        if type(schema) is dict and "$schema" in schema:
            is_draft7 = schema["$schema"] in DRAFT_7
        if type(schema) is dict and is_draft7:
            from . import draft7

            for keyword in sorted(draft7.LATER_KEYWORDS.intersection(schema)):
                raise _refusal(place, f"draft-07 has no {keyword}; remove the $schema")
            schema, origins = draft7.translated(schema)
        node = Node(schema, place)
        for keyword, value in node.schema.items():
            _check_keyword(node, keyword, value)

        base = next(reversed(pointers))
        if "$id" in node.schema:
            base = _resolve(node, base, node.schema["$id"]).removesuffix("#")
            if "#" in base or (base and (base, "") in self._addresses):
                raise _refusal(place, "$id must be unique and have no fragment")
            pointers = {**pointers, base: ""}
        self._bases[node] = base
        self._addresses.update(dict.fromkeys(pointers.items(), node))
        anchor = node.schema.get("$anchor")
        if anchor is not None and self._addresses.setdefault((base, anchor), node) is not node:
            raise _refusal(place, f"the $anchor {show(anchor)} is used twice")

        for steps, child_schema in subschemas(node.schema):
            written = (origins.get(steps[0], steps[0]), *steps[1:])
            tail = "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in written)
            inner = {resource: pointer + tail for resource, pointer in pointers.items()}
            child = self._read(child_schema, place + tail, inner, depth + 1, is_draft7)
            if len(steps) == 1:
                node.one[steps[0]] = child
            else:
                node.many.setdefault(steps[0], {})[steps[1]] = child
        if is_draft7 and "$ref" in node.schema:  # Its siblings may be pointed at, and never apply.
            node.schema, node.one, node.many = {"$ref": node.schema["$ref"]}, {}, {}
        return node

    def _target(self, node: Node, base: str) -> Node:
        reference = node.schema["$ref"]
        resource, _, fragment = _resolve(node, base, reference).partition("#")
        if (resource, "") not in self._addresses:
            raise _refusal(node.place, f"the remote $ref {show(reference)} is never fetched")
        target = self._addresses.get((resource, unquote(fragment)))
        if target is None:
            raise _refusal(node.place, f"the $ref {show(reference)} points to no schema")
        return target

    def _order(self, node: Node, trail: tuple[Node, ...]) -> int:
        """Add the node to `nodes` after all that it applies in place, and return its height."""
        if node in trail:
            raise _refusal(node.place, "a $ref cycle returns here without consuming any input")
        if not node.height and len(trail) <= MAX_DEPTH:
            below = [self._order(child, (*trail, node)) for child in node.in_place()]
            node.height = 1 + max(below, default=0)
            self.nodes.append(node)
        if not node.height or node.height > MAX_DEPTH:
            raise _refusal(node.place, f"references may chain through {MAX_DEPTH} schemas")
        return node.height


def _check_keyword(node: Node, keyword: Any, value: Any) -> None:
    """Refuse a keyword that is unknown or malformed, and compile its patterns."""
    if keyword in extra_keywords.KEYWORDS:
        if not isinstance(value, extra_keywords.KEYWORDS[keyword]):
            raise _refusal(node.place, f"the keyword {keyword} is reserved")
        return
    if keyword in UNSUPPORTED:
        raise _refusal(node.place, f"{keyword}: {UNSUPPORTED[keyword]}")
    form = FORMS.get(keyword)
    if form is None and not (type(keyword) is str and keyword.startswith("x-")):
        raise _refusal(node.place, f"unknown keyword {show(keyword)}{suggestion(keyword, FORMS)}")
    if form is not None and not form.fits(value):
        raise _refusal(node.place, f"{keyword} must be {form.wanted}, got {show(value)}")
    if keyword in ("const", "default", "enum", "examples") or form is None:
        try:
            encode(value)
        except (TypeError, ValueError, RecursionError):
            raise _refusal(node.place, f"{keyword} must hold JSON values only") from None
    if keyword in ("properties", "patternProperties", "$defs", "dependentSchemas") and not all(
        type(name) is str for name in value
    ):
        raise _refusal(node.place, f"the keys of {keyword} must be strings")
    if keyword in ("pattern", "patternProperties"):
        from .patterns import compile_pattern

        for pattern in [value] if keyword == "pattern" else value:
            try:
                node.patterns[pattern] = compile_pattern(pattern)
            except ValueError as error:
                raise _refusal(node.place, f"the pattern {show(pattern)}: {error}") from None


def _resolve(node: Node, base: str, reference: str) -> str:
    try:
        # urljoin leaves a fragment alone beside a base such as urn:x.
        return base + reference if reference.startswith("#") else urljoin(base, reference)
    except ValueError:
        raise _refusal(node.place, f"{show(reference)} is not a URI") from None


def _refusal(place: str, reason: str) -> ConfigurationError:
    return ConfigurationError(f"Invalid schema at {place}: {reason}.")
