"""`Validator`: one compiled JSON Schema, which any number of threads may use."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from ..protocol import JSONObject, clone, encode
from .budget import Budget
from .checks import compile_checks, verdicts
from .document import Document
from .extra_keywords import LOADER_CHECK, REFERENCE, with_definitions
from .problems import explain
from .repair import Repair, loader_problems, whole_numbers
from .wording import problem

MAX_PROBLEMS = 50
_WHOLE_FLOAT = re.compile(rb"\.0(?![0-9])|e\+")

T = TypeVar("T")


class Validator:
    """`accepts(value)` is the fast yes or no. The other methods are for a value that it refused."""

    def __init__(self, schema: Any) -> None:
        # Read as it is first, which refuses a schema that is too large before anything copies it.
        document = Document(schema)
        if any(REFERENCE in node.schema for node in document.nodes):
            document = Document(with_definitions(schema))
        self.root = document.root
        self.accepts: Callable[[Any], bool] = self.root.accepts
        self._has_loader_checks = any(LOADER_CHECK in node.schema for node in document.nodes)
        self._remembers = compile_checks(document)
        if self._remembers:
            self.accepts = lambda value: _walk(lambda: self.root.accepts(value), False)

    def test_for_objects(self) -> Callable[[JSONObject], object]:
        """`accepts`, a step shorter, for values that are known to be dicts."""
        return (None if self._remembers else self.root.tests[dict]) or self.accepts

    def problems(self, value: Any, room: float = math.inf) -> list[str]:
        """At most `MAX_PROBLEMS`. It stops looking once they take more than `room` characters."""

        def find() -> list[str]:
            found: dict[str, None] = {}
            for text in islice(explain(self.root, value), MAX_PROBLEMS):
                found[text] = None
                if sum(map(len, found)) > room:
                    break
            return list(found)

        return _walk(find, ["the value is nested too deeply"])

    def with_loader_problems(self, value: Any, found: list[str], budget: Budget) -> list[str]:
        """These problems, and those that loaders would find later in other places."""
        if not self._has_loader_checks or len(found) >= MAX_PROBLEMS:
            return found
        places = [text.partition(": ")[0] for text in found if ": " in text]
        more = islice(loader_problems([self.root], value, budget), MAX_PROBLEMS)
        texts = _walk(lambda: [problem(path, text) for path, text in more], list[str]())
        return found + [text for text in texts if not _overlaps(text.partition(": ")[0], places)]

    def always_required(self) -> set[str]:
        """The keys that every valid object has, as far as `$ref` and `allOf` show."""
        nodes = [self.root]
        for node in nodes:
            inner = [*node.listed("allOf"), node.one.get("$ref")]
            nodes += [each for each in inner if each is not None and each not in nodes]
        return {key for node in nodes for key in node.schema.get("required", ())}

    def repaired(self, value: Any, unquote: bool, budget: Budget | None = None) -> Any:
        """The value itself, if nothing could be mended."""
        repair = Repair(unquote, budget or Budget())
        return _walk(lambda: repair.repaired([self.root], value), value)

    def with_whole_numbers(self, value: Any) -> Any:
        """A copy in which 30.0 is 30 wherever the schema asks for an integer."""
        if type(value) is dict and {str, int, bool}.issuperset(map(type, value.values())):
            return value.copy()
        if type(value) in (dict, list) and not _WHOLE_FLOAT.search(encode(value)):
            return clone(value)
        return _walk(lambda: whole_numbers([self.root], value), value)


@contextmanager
def remembering() -> Iterator[None]:
    """Inside this, walks share their verdicts. No value may be changed meanwhile."""
    token = verdicts.set({})
    try:
        yield
    finally:
        verdicts.reset(token)


def _overlaps(place: str, others: list[str]) -> bool:
    """Whether a place is one of the others, or lies inside or around one."""
    pairs = (sorted([place, other], key=len) for other in others)
    return any(f"{b}.".startswith((f"{a}.", f"{a}[")) for a, b in pairs)


def _walk(walk: Callable[[], T], too_deep: T) -> T:
    """Run a walk with a memory of verdicts. Returns `too_deep` if the stack runs out."""
    known = verdicts.get(None)
    token = verdicts.set({} if known is None else known)
    try:
        return walk()
    except RecursionError:
        return too_deep
    finally:
        verdicts.reset(token)


def compile_schema(schema: JSONObject | bool) -> Callable[[Any], list[str]]:
    """Compile a JSON Schema to a function that lists up to 50 problems with a value.

    The dialect is 2020-12, or draft-07 if `$schema` says so. The value is what `json.loads`
    returns. Raises `ConfigurationError` for any part of the schema that cannot be enforced.
    """
    validator = Validator(schema)
    return lambda value: validator.problems(value)


def object_schema(
    properties: Mapping[str, Any], required: Iterable[str] = (), *, open: bool = False
) -> JSONObject:
    """An object schema that refuses other keys, unless it is `open`."""
    schema: JSONObject = {"type": "object", "properties": dict(properties)}
    if names := list(required):
        schema["required"] = names
    if not open:
        schema["additionalProperties"] = False
    return schema
