"""A result says what the tool meant, or the call fails."""

import sqlite3
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import Any, TypedDict

import mcp.types
import numpy
import pandas
import pydantic
import pytest

from mcp_wsgi import (
    EmbeddedResource,
    Image,
    Server,
    Text,
    ToolResult,
)
from mcp_wsgi.testing import Client
from tests.support.messages import result
from tests.support.transactions import record_transactions


def returning(value, hint=Any):
    def give():
        return value

    give.__annotations__ = {"return": hint}
    server = Server("test", "1")
    server.tool(give)
    return Client(server).call_tool("give")


class PublicModel(pydantic.BaseModel):
    name: str


class SecretModel(PublicModel):
    password: str


class Unrelated(pydantic.BaseModel):
    name: str
    password: str


@dataclass
class Public:
    name: str


@dataclass
class Secret(Public):
    password: object


@dataclass
class Tree:
    owner: Public
    children: list["Tree"]


ANN = {"name": "ann"}


@pytest.mark.parametrize(
    ("declared", "value"),
    [
        (PublicModel, SecretModel(name="ann", password="hash")),
        (Public, Secret("ann", object())),
    ],
)
def test_only_the_declared_fields_are_sent_at_any_depth(declared, value):
    class Holder(TypedDict):
        user: declared

    for hint, given, expected in [
        (declared, value, ANN),
        (declared | None, value, ANN),
        (declared | str, value, ANN),
        (list[declared], (value for _ in range(20)), [ANN] * 20),
        (list[declared] | str, [value], [ANN]),
        (list[int] | list[declared], [value], [ANN]),
        (tuple[int, declared], (1, value), [1, ANN]),
        (dict[str, list[declared]], {"a": [value]}, {"a": [ANN]}),
        (Holder, {"user": value}, {"user": ANN}),
        (declared, ToolResult.structured(value), ANN),
        (declared | ToolResult, value, ANN),
    ]:
        assert returning(given, hint).structured == expected, hint


def test_declared_fields_of_look_alikes_trees_and_resources(server, client):
    for value in Unrelated(name="ann", password="hash"), ANN | {"password": "hash"}:
        assert returning(value, PublicModel).structured == ANN
    leaf = Tree(Secret("ann", "hash"), [])
    assert (
        "hash" not in (told := returning(Tree(Public("bob"), [leaf]), Tree).text) and "ann" in told
    )
    assert returning(Secret("ann", "hash"), Public | Secret).structured == ANN | {
        "password": "hash"
    }

    @server.resource("user://me")
    def me() -> Public:
        return leaf.owner

    assert client.read_resource("user://me")["text"] == '{"name":"ann"}'


def sqlite_rows(query="SELECT 'a' AS sku, 1 AS n"):
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    rows = connection.execute(query).fetchall()
    connection.close()
    return rows


FRAME = pandas.DataFrame({"sku": ["a", "b"], "n": [1, 2]})
RECORDS = [{"sku": "a", "n": 1}, {"sku": "b", "n": 2}]


@pytest.mark.parametrize(
    ("value", "hint", "expected"),
    [
        (FRAME, Any, RECORDS),
        (FRAME, pandas.DataFrame, RECORDS),
        (FRAME.groupby("sku").sum(), Any, RECORDS),
        (pandas.Series({"a": 1}), pandas.Series, {"a": 1}),
        (
            [pandas.NaT, pandas.NA, pandas.Timestamp("2026-01-31")],
            Any,
            [None, None, "2026-01-31T00:00:00"],
        ),
        (sqlite_rows(), Any, RECORDS[:1]),
        (sqlite_rows(), list[sqlite3.Row], RECORDS[:1]),
        (sqlite_rows(), list[tuple[str, int]], [["a", 1]]),
        ({"total": numpy.int64(3), "ids": numpy.array([1, 2])}, Any, {"total": 3, "ids": [1, 2]}),
        ([numpy.True_, numpy.float32(0.5)], Any, [True, 0.5]),
        (
            numpy.array(["2026-01-31", "NaT"], "datetime64[ns]"),
            numpy.ndarray,
            ["2026-01-31T00:00:00", None],
        ),
        (numpy.array([("a", 1)], [("sku", "U1"), ("n", "i4")]), Any, RECORDS[:1]),
        (
            [timedelta(seconds=90), timedelta(0), -timedelta(1, 0.5)],
            Any,
            ["PT1M30S", "PT0S", "-P1DT0.5S"],
        ),
        (
            [Path("a/b"), ip_address("::1"), pydantic.AnyUrl("https://a.example/")],
            Any,
            ["a/b", "::1", "https://a.example/"],
        ),
    ],
)
def test_tables_and_numbers_keep_their_meaning(value, hint, expected):
    assert returning(value, hint).structured == expected


class Table:
    def __iter__(self):
        return iter(["a column's name"])


class Loose(pydantic.BaseModel):
    value: Any


@pytest.mark.parametrize(
    "value",
    [
        Table(),
        {"inside": Table()},
        {"inside": Text("a block")},
        pandas.DataFrame({"n": [float("nan")]}),
        pandas.DataFrame([[1, 2]], columns=["n", "n"]),
        pandas.Series([1, 2], index=["a", "a"]),
        sqlite_rows("SELECT 1 AS id, 2 AS id"),
        Loose(value=(number for number in [float("nan")])),
    ],
)
def test_what_would_lose_data_is_a_crash(value):
    assert "incident" in returning(value).text


def test_an_async_generator_is_a_list(server, client):
    @server.tool
    async def count() -> AsyncIterator[int]:
        yield 1
        yield 2

    assert client.call_tool("count").structured == [1, 2]


def test_the_sdks_error_result_is_an_error_and_rolls_back(server, client):
    endings, blocks = record_transactions(server), [{"type": "text", "text": t} for t in "ab"]
    server.tool(lambda: mcp.types.CallToolResult(content=blocks, is_error=True), name="fail")
    failed = client.call_tool("fail")
    assert (failed.is_error, failed["content"], endings) == (True, blocks, ["rollback"])


def test_blocks_stay_blocks(server):
    found = returning(each for each in [{"n": 1}, Text("a"), Image(b"x", "image/png")])
    assert [block.get("text", block["type"]) for block in found["content"]] == [
        '{"n":1}',
        "a",
        "image",
    ]
    parts = [EmbeddedResource("dir://a/1", "one"), EmbeddedResource("dir://a/2", b"2")]
    server.resource("dir://a")(lambda: iter(parts))
    assert result(server, "resources/read", {"uri": "dir://a"})["contents"] == [
        {"uri": "dir://a/1", "text": "one"},
        {"uri": "dir://a/2", "blob": "Mg=="},
    ]
