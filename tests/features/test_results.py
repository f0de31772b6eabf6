import collections
import enum
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from types import MappingProxyType
from typing import Annotated, Any, NamedTuple, NewType
from uuid import UUID

import jsonschema
import msgspec
import orjson
import pydantic
import pytest
import sqlalchemy
from django.utils.functional import SimpleLazyObject, lazy, lazystr

from mcp_wsgi import (
    Audio,
    ConfigurationError,
    EmbeddedResource,
    Image,
    ResourceLink,
    Server,
    Text,
    ToolResult,
)
from tests.support.messages import MODERN, OLDER, VERSIONS, result

ENCODERS = {"json": None, "orjson": orjson.dumps, "msgspec": msgspec.json.encode}
NOT_ANNOTATED = object()


def tool_returning(value, hint=NOT_ANNOTATED, encoder=None, **options):
    def give():
        return value

    if hint is not NOT_ANNOTATED:
        give.__annotations__ = {"return": hint}
    server = Server("test", "1", json_encoder=encoder)
    server.tool(give, **options)
    return server


def sent(server, version=MODERN):
    return result(server, "tools/call", {"name": "give"}, version)


def output_schema(server, version=MODERN):
    return result(server, "tools/list", version=version)["tools"][0].get("outputSchema")


def text(words):
    return {"type": "text", "text": words}


class Size(enum.Enum):
    SMALL = "s"


@dataclass
class Point:
    x: int
    seen: date | None = None


class Pair(NamedTuple):
    left: int
    right: str = ""


class Model(pydantic.BaseModel):
    at: datetime
    item_id: int = pydantic.Field(alias="itemId")
    note: str | None = None


class Loose(pydantic.BaseModel):
    extra: Any


class Word(str): ...


class Count(int): ...


class Ratio(float): ...


MOMENT = datetime(2026, 1, 31, 14, 30)
VALUES = [
    (0, int, 0),
    (False, bool, False),
    (1.5, float, 1.5),
    (10**30, int, 10**30),
    ([], list[int], []),
    ({"a": None}, dict[str, None], {"a": None}),
    ({1: "\ud800"}, dict[int, str], {"1": "\ud800"}),
    ({None: 1, True: 2, 0.5: 3}, dict, {"null": 1, "true": 2, "0.5": 3}),
    (SimpleLazyObject(lambda: {"a": 1}), dict, {"a": 1}),
    ([SimpleLazyObject(lambda: "ab"), lazystr("cd")], list[str], ["ab", "cd"]),
    (lazy(lambda: [1], list)(), list[int], [1]),
    (Loose(extra=[0.5, MOMENT.date()]), Loose, {"extra": [0.5, "2026-01-31"]}),
    ((1, "a"), tuple[int, str], [1, "a"]),
    ({3, 1, 2}, set[int], [1, 2, 3]),
    (frozenset([None]), frozenset[None], [None]),
    (range(2), Iterator[int], [0, 1]),
    (MappingProxyType({"a": 1}), collections.OrderedDict[str, int], {"a": 1}),
    (Size.SMALL, Size, "s"),
    ([Word("a"), Count(1), Ratio(0.5)], list[Word | int | float], ["a", 1, 0.5]),
    (MOMENT, datetime, "2026-01-31T14:30:00"),
    ([MOMENT.date(), MOMENT.time()], list[date | time], ["2026-01-31", "14:30:00"]),
    (Decimal("1E+2"), Decimal, "100"),
    (UUID(int=1), UUID, "00000000-0000-0000-0000-000000000001"),
    (Point(1), Point, {"x": 1, "seen": None}),
    (None, Point | None, None),
    (Pair(1), Pair, {"left": 1, "right": ""}),
    (Model(at=MOMENT, itemId=1), Model, {"at": MOMENT.isoformat(), "itemId": 1, "note": None}),
    ([Point(1, MOMENT.date())] * 9, list[Point], [{"x": 1, "seen": "2026-01-31"}] * 9),
    ([{"a": 0.5}, {"b": Size.SMALL}] * 5, list[dict], [{"a": 0.5}, {"b": "s"}] * 5),
    ([{1: 1e308}] * 9, list, [{"1": 1e308}] * 9),
]


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize(("value", "hint", "expected"), VALUES, ids=map(str, range(len(VALUES))))
def test_a_value_is_structured_content_and_the_same_as_text(value, hint, expected, encoder):
    server = tool_returning(value, hint, ENCODERS[encoder])
    for version in VERSIONS:
        found, schema = sent(server, version), output_schema(server, version)
        is_wrapped = version in OLDER and output_schema(server).get("type") != "object"
        assert found["structuredContent"] == ({"result": expected} if is_wrapped else expected)
        [block] = found["content"]
        assert json.loads(block["text"]) == expected
        jsonschema.validate(found["structuredContent"], schema)
        assert '"format"' not in json.dumps(schema)


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize(
    "value",
    [
        float("nan"),
        {"a": [float("inf")]},
        [{"a": 1.0}] * 9 + [{"a": float("nan")}],
        Decimal("NaN"),
        Loose(extra=Loose(extra={float("inf")})),
        lazy(object, object)(),
        {1: "a", "1": "b"},
        Loose(extra=[{"a": float("nan")}]),
        type("Model1", (), {"__fields__": {}, "__iter__": lambda self: iter([])})(),
        object(),
        b"bytes",
        {(1, 2): 3},
        [Text(1)],
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_has_no_json_form_is_a_logged_failure(value, encoder, caplog):
    found = sent(tool_returning(value, encoder=ENCODERS[encoder]))
    assert found["isError"] and "structuredContent" not in found
    assert "incident" in found["content"][0]["text"] and "failed: tool 'give'" in caplog.text


def test_a_cycle_is_a_failure():
    cycle = []
    cycle.append(cycle)
    assert sent(tool_returning(cycle))["isError"]


def test_without_an_annotation_the_value_decides_on_wrapping():
    assert sent(tool_returning([1]), OLDER[0])["structuredContent"] == {"result": [1]}
    assert sent(tool_returning({"a": 1}), OLDER[0])["structuredContent"] == {"a": 1}
    assert sent(tool_returning(n for n in (1, 2)))["structuredContent"] == [1, 2]
    assert len(sent(tool_returning({1, "a"}))["structuredContent"]) == 2


IMAGE = {"type": "image", "data": "AAE=", "mimeType": "image/png"}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("value", "hint", "content"),
    [
        ("é\n", str, [text("é\n")]),
        ("", Annotated[NewType("Name", str), "A name"], [text("")]),
        (None, str | None, []),
        (None, None, []),
        (ToolResult.text("a"), ToolResult, [text("a")]),
        (Image(b"\0\1", "image/png"), Image, [IMAGE]),
        (["a", Image(b"\0\1", "image/png")], list[str | Image], [text("a"), IMAGE]),
        (Audio(b"", "audio/wav"), Audio, [{"type": "audio", "data": "", "mimeType": "audio/wav"}]),
        (
            Text("a", annotations={"priority": 1}),
            Text,
            [text("a") | {"annotations": {"priority": 1}}],
        ),
        (
            ResourceLink("shop://a", "A", mime_type="text/csv"),
            ResourceLink,
            [{"type": "resource_link", "uri": "shop://a", "name": "A", "mimeType": "text/csv"}],
        ),
        (
            EmbeddedResource("shop://a", b"\0\1"),
            EmbeddedResource,
            [{"type": "resource", "resource": {"uri": "shop://a", "blob": "AAE="}}],
        ),
    ],
)
def test_content_has_no_structured_twin(value, hint, content, version):
    server = tool_returning(value, hint)
    found = sent(server, version)
    assert (found["content"], found["isError"]) == (content, False)
    assert "structuredContent" not in found and output_schema(server, version) is None


def test_an_error_result():
    found = sent(tool_returning(ToolResult.error("Sold out."), Point))
    assert (found["content"], found["isError"]) == ([text("Sold out.")], True)
    assert "structuredContent" not in found


def test_structured_with_content_of_its_own():
    assert sent(tool_returning(ToolResult.structured({"a": 1})))["content"] == [text('{"a":1}')]
    found = sent(tool_returning(ToolResult.structured(Point(1), "A point."), Point))
    assert (found["content"], found["structuredContent"]["x"]) == ([text("A point.")], 1)


def test_a_summary_says_how_much_it_cut():
    words = ["é" * 10] * 1000
    found = sent(tool_returning(ToolResult.summarised(words, "Words:")))
    heading, shown, notice = found["content"][0]["text"].split("\n")
    assert (heading, len(shown), found["structuredContent"]) == ("Words:", 12_000, words)
    assert "12000 of 13001 characters" in notice and "structuredContent" in notice
    assert ToolResult.summary(words, "Words:") == found["content"][0]["text"]
    assert ToolResult.summary([1], "One:", limit=3) == "One:\n[1]"
    with pytest.raises(ValueError, match="negative"):
        ToolResult.summarised([], "", -1)


@pytest.mark.parametrize("value", [{"x": "1", "seen": None}, None, "text", ToolResult.text("a")])
def test_a_wrong_shape_is_our_fault(value, caplog):
    assert "incident" in sent(tool_returning(value, Point))["content"][0]["text"]
    assert "WrongShape" in caplog.text


def test_references_follow_a_wrapped_output_schema():
    schema = {"type": "array", "items": {"anyOf": [{"$ref": "#"}, {"$ref": "#/$defs/n"}]}}
    server = tool_returning([1, [2]], output_schema=schema | {"$defs": {"n": {"type": "integer"}}})
    wrapped = jsonschema.Draft202012Validator(output_schema(server, OLDER[0]))
    assert wrapped.is_valid(sent(server, OLDER[0])["structuredContent"])
    assert not wrapped.is_valid({"result": [["a"]]})


class Money:
    cents = 150


def test_the_encoder_can_be_taught(server, client):
    def price() -> list[Money]:
        return [Money()]

    with pytest.raises(ConfigurationError, match=r"return annotation.*server.encoder\(Money\)"):
        server.tool(price)

    @server.encoder(Money)
    def as_cents(money) -> int:
        return money.cents

    server.tool(price)
    assert output_schema(server) == {"type": "array", "items": {"type": "integer"}}
    assert client.call_tool("price").structured == [150]


def test_an_iterable_of_unknown_items_promises_only_an_array():
    class Rows:
        def __iter__(self):
            yield {"id": 1}

    server = tool_returning(Rows(), Rows)
    assert output_schema(server) == {"type": "array", "items": {}}
    assert sent(server)["structuredContent"] == [{"id": 1}]


def test_a_return_type_imported_only_for_checking_is_warned_about():
    with pytest.warns(UserWarning, match="give has no output schema"):
        server = tool_returning([1], "QuerySet")
    assert sent(server)["structuredContent"] == [1]


def test_a_row_from_sqlalchemy_is_an_object():
    engine = sqlalchemy.create_engine("sqlite://")
    with engine.connect() as connection:
        rows = connection.execute(sqlalchemy.text("SELECT 1 AS id")).all()
    engine.dispose()
    assert sent(tool_returning(rows, list[sqlalchemy.Row]))["structuredContent"] == [{"id": 1}]


@pytest.mark.parametrize(("convert", "schema"), [(str, {"type": "string"}), (repr, {}), (dir, {})])
def test_a_built_in_can_be_an_encoder(server, convert, schema):
    def prices() -> list[Money]: ...

    server.encoder(Money)(convert)
    server.tool(prices)
    assert output_schema(server)["items"] == schema


def test_an_encoder_that_cannot_work_is_refused(server):
    with pytest.raises(ConfigurationError, match="must return bytes"):
        tool_returning(1, encoder=json.dumps)
    with pytest.raises(ConfigurationError, match="JSON already"):
        server.encoder(float)(round)


class Secretive(str): ...


ODD_CELLS = [
    (Pair(1), {"left": 1, "right": ""}),
    (collections.OrderedDict(a=Pair(2)), {"a": {"left": 2, "right": ""}}),
    ([1, (2,)], [1, [2]]),
    ("a [bracket] {or two}", "a [bracket] {or two}"),
    (MOMENT, "2026-01-31T14:30:00"),
    (Decimal("1E+2"), "100"),
    (Size.SMALL, "s"),
    ({3, 1}, [1, 3]),
    (10**30, 10**30),
    (float("nan"), None),
    (Decimal("NaN"), None),
    (b"bytes", None),
    (msgspec.defstruct("User", ["password"])("hash"), None),
    ({1: "a", "1": "b"}, None),
]


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize("usual", [None, 1, 0.5, "text"])
@pytest.mark.parametrize(("cell", "expected"), ODD_CELLS, ids=map(str, range(len(ODD_CELLS))))
def test_a_cell_far_down_a_table_is_treated_like_any_value(cell, expected, usual, encoder):
    rows = [{"id": n, "cell": usual} for n in range(100)]
    value = {"count": 101, "rows": [*rows, {"id": 100, "cell": cell}]}
    found = sent(tool_returning(value, dict[str, Any], ENCODERS[encoder]))
    right = {"count": 101, "rows": [*rows, {"id": 100, "cell": expected}]}
    assert found["isError"] == (expected is None)
    assert found.get("structuredContent") == (expected and right)


def test_a_table_keeps_to_registered_encoders_and_to_distinct_keys():
    rows = [{"word": "plain"}] * 100
    server = tool_returning({"rows": [*rows, {"word": Secretive("hidden")}]}, dict[str, Any])
    server.encoder(Secretive)(lambda word: "***")
    assert sent(server)["structuredContent"]["rows"][-1] == {"word": "***"}
    assert sent(tool_returning({"rows": [*rows, {1: "a", "1": "b"}]}, dict[str, Any]))["isError"]


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize("zone", [None, UTC, timezone(timedelta(seconds=3208))])
def test_every_encoder_spells_a_column_of_datetimes_alike(zone, encoder):
    moments = [MOMENT.replace(microsecond=n * 1000, tzinfo=zone) for n in range(20)]
    found = sent(tool_returning(moments, list[datetime], ENCODERS[encoder]))
    assert found["structuredContent"] == [each.isoformat() for each in moments]
