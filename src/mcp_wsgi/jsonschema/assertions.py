"""The keywords that judge a value by itself, without looking at another schema.

These are `type`, the bounds, the sizes, `enum`, `const`, `pattern` and `uniqueItems`. Each test is
made for one Python type, so it never has to ask what type its value is.
"""

import json
import math
import operator
from collections.abc import Callable, Hashable, Iterator
from decimal import Decimal
from functools import partial
from typing import Any

from .document import Node, Test, refuse
from .extra_keywords import REFINEMENT
from .vocabulary import PYTHON_TYPES

# Each compares the bound, on the left, with the value.
BOUNDS: dict[str, Callable[[Any, Any], Any]] = {
    "minimum": operator.le,
    "maximum": operator.ge,
    "exclusiveMinimum": operator.lt,
    "exclusiveMaximum": operator.gt,
}
SIZES = {
    str: ("minLength", "maxLength"),
    list: ("minItems", "maxItems"),
    dict: ("minProperties", "maxProperties"),
}


def canonical(value: Any) -> Hashable:
    """A key that is equal for equal JSON values: 1 and 1.0, but not 1 and true.

    Numbers become text, because anyone can choose integers whose hashes collide.
    """
    kind = type(value)
    if kind is dict:
        return frozenset((key, canonical(item)) for key, item in value.items())
    if kind is list:
        return ("array", *map(canonical, value))
    if kind is int or (kind is float and value.is_integer()):
        return ("number", hex(int(value)))
    if kind is float:
        return ("number", value.hex())
    return value if isinstance(value, Hashable) else id(value)


def multiple_of(divisor: Any) -> Test:
    """Exact on the decimal digits as written, so that 0.3 is a multiple of 0.1."""
    top, bottom = Decimal(str(divisor)).as_integer_ratio()

    def test(value: Any) -> bool:
        exact = Decimal(repr(value)) if type(value) is float else value
        numerator, denominator = exact.as_integer_ratio()
        return not numerator * bottom % (denominator * top)

    return test


def assertions(node: Node, kind: type) -> Iterator[Test]:
    """The node's own tests for a value of this Python type, the cheap ones first."""
    schema = node.schema
    declared = schema.get("type", list(PYTHON_TYPES))
    names = [declared] if type(declared) is str else declared
    if node.forbids or not any(kind in PYTHON_TYPES[name] for name in names):
        yield refuse
        return
    if kind is float:
        yield math.isfinite if "number" in names else float.is_integer
    if kind in (int, float):
        yield from (partial(BOUNDS[name], schema[name]) for name in BOUNDS if name in schema)
        if "multipleOf" in schema:
            yield multiple_of(schema["multipleOf"])
    if kind in SIZES and not schema.keys().isdisjoint(SIZES[kind]):
        shortest, longest = SIZES[kind]
        yield _sized(schema.get(shortest, 0), schema.get(longest, math.inf))
    if "enum" in schema:
        yield _among(schema["enum"], kind)
    if "const" in schema:
        yield _among([schema["const"]], kind)
    if kind is str and "pattern" in schema:
        yield node.patterns[schema["pattern"]].search
    if kind is list and schema.get("uniqueItems"):
        yield _all_differ
    if REFINEMENT in schema:
        yield schema[REFINEMENT].test


def _all_differ(items: list[Any]) -> bool:
    return len(items) < 2 or len(set(map(canonical, items))) == len(items)


def _sized(shortest: float, longest: float) -> Test:
    return lambda value: shortest <= len(value) <= longest


def _among(choices: list[Any], kind: type) -> Test:
    """A test for `enum` or `const`. In JSON 1 equals 1.0 but not true, so types are kept apart."""
    kinds = (int, float) if kind in (int, float) else (kind,)
    # As a client reads them, so that a member of a StrEnum is its text.
    candidates = [choice for choice in json.loads(json.dumps(choices)) if type(choice) in kinds]
    if not candidates:
        return refuse
    if kind in (list, dict):
        keys = frozenset(map(canonical, candidates))
        return lambda value: canonical(value) in keys
    return frozenset(candidates).__contains__
