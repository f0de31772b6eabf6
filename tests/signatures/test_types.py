"""From an annotation to the published schema, and from JSON to what the handler receives."""

import enum
import json
import random
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import (
    Annotated,
    Any,
    Generic,
    Literal,
    NamedTuple,
    NewType,
    NotRequired,
    TypedDict,
    TypeVar,
)
from uuid import UUID

import jsonschema
import msgspec
import pydantic
import pytest

from mcp_wsgi import ConfigurationError, Param
from mcp_wsgi.schema import object_schema
from tests.signatures.taking import Taking
from tests.support.generators import AWKWARD, SCALARS, json_value, mutated

T = TypeVar("T")
INTEGER, NUMBER, STRING, NULL = ({"type": n} for n in ("integer", "number", "string", "null"))


class Colour(enum.Enum):
    RED = "red"
    GREEN = "green"


class Level(enum.IntEnum):
    LOW = 1


@dataclass(frozen=True)
class Line:
    """One line.

    Attributes:
        sku: The code.
    """

    sku: str
    quantity: Annotated[int, Param(minimum=1)] = 1
    price: float = 0.0


@dataclass
class Page(Generic[T]):
    items: list[T] = field(default_factory=list)
    derived: int = field(init=False, default=0)
    offset: InitVar[int] = 0


@dataclass
class Days(Page[date]): ...


@dataclass
class Nested(Page[list[T]]): ...


class Filter(TypedDict):
    colour: Colour
    since: NotRequired[Annotated[date, "From when"]]


class Point(NamedTuple):
    x: int
    y: int = 0


class Address(pydantic.BaseModel):
    city: str = pydantic.Field(min_length=2)

    @pydantic.field_validator("city")
    @classmethod
    def is_served(cls, city):
        if city == "Atlantis":
            raise ValueError("we do not deliver there")
        return city


class Customer(pydantic.BaseModel, strict=True):
    address: Address
    born: date | None = None
    kind: Literal["person"] = "person"
    mixed: Literal["a", 1] = 1
    span: tuple[int, int] = (0, 1)


def array(items, **more):
    return {"type": "array", "items": items, **more}


LINE = object_schema(
    {
        "sku": STRING | {"description": "The code."},
        "quantity": INTEGER | {"minimum": 1, "default": 1},
        "price": NUMBER | {"default": 0.0},
    },
    ["sku"],
)
COLOUR = STRING | {"enum": ["red", "green"]}
DATE = STRING | {"format": "date"}

# The annotation, its schema (or ... if it is tested elsewhere), what is sent, and what arrives.
TYPES = [
    (str, STRING, "a", "a"),
    (int, INTEGER, 30.0, 30),
    (float, NUMBER, 1, 1.0),
    (bool, {"type": "boolean"}, False, False),
    (Any, {}, {"a": [1.0]}, {"a": [1.0]}),
    (NewType("Id", int), INTEGER, 1, 1),
    (Literal["a"], STRING | {"enum": ["a"]}, "a", "a"),
    (Literal[1, "a", None], ..., 1.0, 1),
    (Colour, COLOUR, "red", Colour.RED),
    (Level, INTEGER | {"enum": [1]}, 1, Level.LOW),
    (int | None, {"anyOf": [INTEGER, NULL]}, None, None),
    (float | int | str, {"anyOf": [NUMBER, INTEGER, STRING]}, 1, 1),
    (date | str, ..., "2026-01-31", date(2026, 1, 31)),
    (date | str, ..., "soon", "soon"),
    (Line | Point, ..., {"x": 1}, Point(1)),
    (list, array({}), [1], [1]),
    (Sequence[Colour], array(COLOUR), ["red"], [Colour.RED]),
    (tuple[int, ...], array(INTEGER), [1], (1,)),
    (tuple[int, int], array(INTEGER, minItems=2, maxItems=2), [1, 2], (1, 2)),
    (tuple[int, Colour], ..., [1, "red"], (1, Colour.RED)),
    (set[int], array(INTEGER, uniqueItems=True), [1], {1}),
    (frozenset[Line], ..., [{"sku": "a"}], frozenset([Line("a")])),
    (dict[str, str], {"type": "object", "additionalProperties": STRING}, {"a": "b"}, {"a": "b"}),
    (Mapping[str, Level], ..., {"a": 1}, {"a": Level.LOW}),
    (Line, LINE, {"sku": "a"}, Line("a")),
    (list[Line], array(LINE), [{"sku": "a", "quantity": 2.0}] * 9, [Line("a", 2)] * 9),
    (list[Line], ..., [{"price": 2, "sku": "a"}] * 9, [Line("a", 1, 2.0)] * 9),
    (list[Point], ..., [{"y": 2, "x": 1}] * 8 + [{"x": 3}], [Point(1, 2)] * 8 + [Point(3)]),
    (Page[Colour], ..., {"items": ["red"], "offset": 1}, Page([Colour.RED])),
    (
        Filter,
        object_schema({"colour": COLOUR, "since": DATE | {"description": "From when"}}, ["colour"]),
        {"colour": "red"},
        {"colour": Colour.RED},
    ),
    (Days, ..., {"items": ["2026-01-31"]}, Days([date(2026, 1, 31)])),
    (TypeVar("Key", int, str), {"anyOf": [INTEGER, STRING]}, 1.0, 1),
    (Level | int, ..., 1, Level.LOW),
    (set[str] | list[str], ..., ["a"], {"a"}),
    (Annotated[str, Param(schema=STRING | {"enum": [*enum.StrEnum("S", "a")]})], ..., "a", "a"),
    (date, DATE, "2026-01-31", date(2026, 1, 31)),
    (time, STRING | {"format": "time"}, "14:30:00", time(14, 30)),
    (datetime, ..., "2026-01-31t14:30:00z", datetime(2026, 1, 31, 14, 30, tzinfo=UTC)),
    (UUID, STRING | {"format": "uuid"}, str(UUID(int=1)), UUID(int=1)),
    (Decimal, ..., 19.99, Decimal("19.99")),
    (Annotated[Decimal, Param(minimum=Decimal(1), multiple_of=0.25)], ..., "1.50", Decimal("1.50")),
    (
        Customer,
        ...,
        {"address": {"city": "Oslo"}, "born": "2000-01-01", "span": [1, 2]},
        Customer(address=Address(city="Oslo"), born=date(2000, 1, 1), span=(1, 2)),
    ),
    (Annotated[str, "A name", 5], STRING | {"description": "A name"}, "a", "a"),
    (
        Annotated[str, Param(min_length=1, max_length=2, pattern="^a", header="Name")],
        STRING | {"minLength": 1, "maxLength": 2, "pattern": "^a", "x-mcp-header": "Name"},
        "a",
        "a",
    ),
    (
        Annotated[float | None, Param(exclusive_minimum=0, description="Size")],
        {"anyOf": [NUMBER | {"exclusiveMinimum": 0}, NULL], "description": "Size"},
        1,
        1.0,
    ),
    (Annotated[Colour, Param(enum=[Colour.RED])], STRING | {"enum": ["red"]}, "red", Colour.RED),
    (Annotated[list, Param(items=INTEGER, max_length=1)], array(INTEGER, maxItems=1), [1], [1]),
    (Annotated[list[float], Param(items=INTEGER)], array({"allOf": [NUMBER, INTEGER]}), [1], [1.0]),
    (Annotated[Any, Param(maximum=1)], {"maximum": 1}, "a", "a"),
    (Annotated[bytes, Param(schema=STRING)], STRING, "a", b"a"),
    (Annotated[date, Param(schema=STRING)], STRING, "2026-01-31", date(2026, 1, 31)),
]


@pytest.mark.parametrize(("hint", "schema", "sent", "expected"), TYPES)
def test_a_type_is_published_and_the_handler_receives_it(hint, schema, sent, expected):
    take = Taking(hint)
    assert repr(take(sent)) == repr(expected)
    assert schema in (..., take.schema)
    jsonschema.validate(sent, take.schema)


def parts_of(schema):
    if type(schema) is dict:
        yield schema
    for inner in (
        schema.values() if type(schema) is dict else schema if type(schema) is list else ()
    ):
        yield from parts_of(inner)


@pytest.mark.parametrize("hint", [row[0] for row in TYPES])
def test_a_generated_schema_is_one_that_clients_take(hint):
    for part in parts_of(Taking(hint).schema):
        assert part.keys().isdisjoint(["$ref", "$defs", "$schema", "const"])
        assert part.get("default", ...) is not None
        assert "enum" not in part or "type" in part
        assert part.get("type") != "array" or type(part["items"]) is dict


@pytest.mark.parametrize("row", range(len(TYPES)))
def test_whatever_is_sent_converts_or_is_explained(row):
    hint, _, sent, _ = TYPES[row]
    take, generator = Taking(hint), random.Random(row)
    strict, published = (
        Taking(hint, strict_arguments=True),
        jsonschema.Draft202012Validator(take.schema),
    )
    for _ in range(80):
        value = mutated(generator, sent, lambda: json_value(generator, 1, SCALARS + AWKWARD))
        assert "incident" not in str(take(value)), value
        if "null" not in json.dumps(value) and not published.is_valid(value):
            assert strict(value).startswith("Invalid arguments"), value


def test_null_is_published_only_where_it_differs_from_omission():
    omitted, defaulted = Taking(list[str] | None, None), Taking(int | None, 10)
    assert (omitted.schema, omitted(None)) == (array(STRING), None)
    assert (defaulted.schema, defaulted(None)) == ({"anyOf": [INTEGER, NULL], "default": 10}, None)


def test_defaults_are_published_in_their_json_form():
    assert Taking(Colour, Colour.RED).schema["default"] == "red"
    assert Taking(int, object()).schema == INTEGER


@pytest.mark.parametrize(
    ("hint", "sent", "told"),
    [
        (date, "2026-02-30", 'value: expected a date such as "2026-01-31", got "2026-02-30"'),
        (Annotated[date, Param(schema=STRING)], "soon", "value: expected a date"),
        (UUID, "{" + "0" * 32 + "}", "expected a UUID"),
        (datetime, "2026-01-31-05:00", "expected a date and time"),
        (Annotated[Decimal | int, Param(minimum=0)], "-5", "of at least 0"),
        (Annotated[list[Decimal], Param(items={"minimum": 0})], ["-5"], "of at least 0"),
        (list[Address], [{"city": "Atlantis"}] * 99, "value[1].city: Value error"),
        (dict[str, float], dict.fromkeys(map(str, range(99)), 10**400), "value.1: the number"),
        (Decimal, "NaN", "expected a decimal number"),
        (Annotated[Decimal, Param(minimum=1)], "0.5", "of at least 1"),
        (set[int], [1, 1.0], "with no duplicates"),
        (tuple[int, int], [1], "of exactly 2 items"),
        (
            list[Line],
            [{"sku": "a", "price": 10**400}] * 9,
            "value[0].price: the number is too large",
        ),
        (Customer, {"address": {"city": "Atlantis"}}, "value.address.city: Value error, we do not"),
        (
            Customer,
            {"address": {"cty": "Oslo"}},
            'value.address.cty: unknown key (did you mean "city"',
        ),
    ],
)
def test_a_value_that_does_not_convert_is_explained(hint, sent, told):
    assert told in Taking(hint)(sent)


@dataclass
class Tree:
    children: "list[Tree]"


class Thread(pydantic.BaseModel):
    replies: "list[Thread]"


class Opaque(pydantic.BaseModel):
    callback: Callable


@pytest.mark.parametrize(
    ("hint", "remedy"),
    [
        (complex, "use a supported type such as a dataclass"),
        (Opaque, "has no JSON Schema"),
        (dict[float, str], "keys of a dict must be"),
        (set[list[int]], "use a list"),
        (Literal[b"a"], "choices must be"),
        (5, "is not a type"),
        (enum.Flag("Rights", "READ WRITE"), "use a set of an Enum"),
        (Annotated[list[Annotated[int, msgspec.Meta()]], Param(schema={})], "not be enforced"),
        (Nested[int], "two meanings"),
        (Annotated[str, Param(enum=[1])], "values that the type allows"),
        (Annotated[list, Param(items=int)], "must be a JSON Schema"),
        ("Undefined", "outside TYPE_CHECKING"),
        (Annotated[str, Param(minimum=1)], "needs the type integer or number"),
        (Annotated[int | bool, Param(max_length=1)], "needs the type string"),
        (Annotated[Colour, Param(enum=["blue"])], "values that the type allows"),
        (Annotated[int, msgspec.Meta(ge=1)], "would not be enforced"),
    ],
)
def test_an_unsupported_type_names_function_parameter_and_remedy(hint, remedy):
    with pytest.raises(ConfigurationError, match=rf"take: parameter 'value': .*{remedy}"):
        Taking(hint)


GOOGLE = """Find orders.

Args:
    status (str): Which ones,
        by state.
    limit: How many.

Never more than a page.
"""
SPHINX = """Find orders.

:param str status: Which ones,
    by state.
:param limit: How many.
:type limit: int

Never more than a page.
"""


@pytest.mark.parametrize("docstring", [GOOGLE, SPHINX])
def test_descriptions_come_from_the_docstring(server, client, docstring):
    def find(status: str, limit: Annotated[int, "Its own"], page=1): ...

    find.__doc__ = docstring
    server.tool(find)
    [listed] = client.list_tools()
    assert listed["description"] == "Find orders.\n\nNever more than a page."
    assert listed["inputSchema"]["properties"] == {
        "status": STRING | {"description": "Which ones, by state."},
        "limit": INTEGER | {"description": "Its own"},
        "page": INTEGER | {"default": 1},
    }


def test_no_parameters_still_have_properties(server, client):
    server.tool(lambda: None, name="nothing")
    assert client.list_tools()[0]["inputSchema"] == object_schema({})


def module(source, **names):
    namespace = {"__name__": __name__, **names}
    exec(source, namespace)
    return namespace


def test_postponed_annotations_resolve_beneath_a_decorator_from_elsewhere(server, client):
    elsewhere = module("import functools\nwrap = lambda f: functools.wraps(f)(lambda **k: f(**k))")
    source = "from __future__ import annotations\n@wrap\ndef name(c: Shade) -> str: return c.name"
    server.tool(module(source, wrap=elsewhere["wrap"], Shade=Colour)["name"])
    assert client.call_tool("name", c="red").text == "RED"


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the type statement came with 3.12")
def test_aliases():
    aliases = module("type Pair[T] = tuple[T, T]\ntype Loop = list[Loop]\ntype Lost = Undefined")
    assert Taking(aliases["Pair"][Colour])(["red", "red"]) == (Colour.RED, Colour.RED)
    loop = Taking(aliases["Loop"])
    assert loop([[], [[]]]) == [[], [[]]]
    with pytest.raises(ConfigurationError, match="import that name"):
        Taking(aliases["Lost"])


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the type statement came with 3.12")
def test_an_alias_of_text_is_text(server, client):
    server.tool(module("type Words = str\ndef say() -> Words: return 'hi'")["say"])
    assert client.call_tool("say").text == "hi"


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are lazy since 3.14")
def test_lazy_annotations(server, client):
    found = module(
        "def good(a: list[Later]): return a[0].name\ndef bad(a: int, b: list[Never]): ..."
    )
    found["Later"] = Colour
    server.tool(found["good"])
    assert client.call_tool("good", a=["red"]).text == "RED"
    with pytest.raises(ConfigurationError, match=r"bad: parameter 'b'.*Never"):
        server.tool(found["bad"])


def test_a_constraint_in_place_of_a_default_is_refused():
    with pytest.raises(ConfigurationError, match="use Annotated"):
        Taking(int, Param(minimum=1))


def test_a_default_is_published_only_if_it_is_plain_and_valid():
    assert "default" not in Taking(list[int], iter([1])).schema | Taking(int, "all").schema


class Patch(pydantic.BaseModel):
    note: str | None = pydantic.Field(None, pattern=r"^\w+$")


def test_a_model_sees_an_explicit_null_and_its_pattern_is_enforced():
    take = Taking(Patch)
    assert take.schema["properties"]["note"] == STRING | {"pattern": r"^\w+$"}
    assert take({"note": None}).model_dump(exclude_unset=True) == {"note": None}
    assert "matching" in take({"note": "a b"})


@pytest.mark.parametrize(
    ("hint", "sent", "expected"),
    [
        (Line, {"sku": "a", "price": None}, Line("a")),
        (Line, None, "expected an object, got null"),
        (Address | Patch | None, {"note": "a"}, Patch(note="a")),
        (list[Thread], [{"replies": []}], [Thread(replies=[])]),
        (Tree, {"children": []}, Tree([])),
        (Level, 7, "expected 1, got 7"),
        (Address, {"city": "Atlantis"}, "we do not deliver there"),
    ],
)
def test_under_a_handwritten_schema_the_annotation_still_holds(hint, sent, expected):
    received = Taking(Annotated[hint, Param(schema={})])(sent)
    assert expected in received if type(expected) is str else received == expected


def test_free_text_among_the_parameters_is_kept(server, client):
    def find(status: str): ...

    find.__doc__ = "Find.\n\nArgs:\n    status: Which.\n    All must be given."
    server.tool(find)
    assert client.list_tools()[0]["description"] == "Find.\n\nAll must be given."
