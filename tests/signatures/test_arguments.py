"""Arguments as real clients send them, and what a model is told when they are wrong."""

import json
from dataclasses import dataclass
from typing import Annotated, Literal

import pytest

from mcp_wsgi import Param, Server
from mcp_wsgi.schema import compile_schema, object_schema
from mcp_wsgi.testing import Client
from tests.signatures.taking import Taking
from tests.support.messages import answer, call


@dataclass
class Line:
    sku: str
    quantity: Annotated[int, Param(minimum=1)] = 1


@dataclass
class Card:
    kind: Literal["card"]
    number: str


@dataclass
class Invoice:
    kind: Literal["invoice"]
    days: int


QUOTED = [
    (list[str], '["a"]', ["a"]),
    (int, "12", 12),
    (int, " 12.0 ", 12),
    (bool, "false", False),
    (int | None, "null", None),
    (Line, '{"sku": "1", "quantity": "2"}', Line("1", 2)),
    (list[Line], ['{"sku": "a"}'], [Line("a")]),
    (Card | Invoice, {"kind": "invoice", "days": "30"}, Invoice("invoice", 30)),
]


@pytest.mark.parametrize(("hint", "sent", "expected"), QUOTED)
def test_quoted_json_is_repaired_unless_the_server_is_strict(hint, sent, expected):
    assert repr(Taking(hint)(sent)) == repr(expected)
    assert Taking(hint, strict_arguments=True)(sent).startswith("Invalid arguments")


@pytest.mark.parametrize("sent", ["null", '{"a":1}', "12", '"a"', ""])
def test_what_is_valid_as_sent_is_never_altered(sent):
    assert Taking(str | int | None)(sent) == sent


@pytest.mark.parametrize(
    ("hint", "sent"),
    [
        *((int, text) for text in ("1_000", "012", "١٢", "+1", "1.5", '"1"', "true", "", True)),
        *((bool, text) for text in ("False", "yes", "0", 1)),
        (float, "NaN"),
        (float, "1e999"),
        (Annotated[str, Param(max_length=1)] | int, "12"),
        (int, None),
    ],
)
def test_nothing_else_is_repaired(hint, sent):
    assert Taking(hint)(sent).startswith("Invalid arguments")


def test_a_number_is_not_a_string():
    assert "value: expected a string, got 123" in Taking(str)(123)


@pytest.mark.parametrize("strict", [False, True])
def test_null_means_the_default(strict):
    assert Taking(int, 10, strict_arguments=strict)(None) == 10
    assert Taking(Line, strict_arguments=strict)({"sku": "a", "quantity": None}) == Line("a")


def test_names_that_a_workflow_engine_adds_can_be_dropped():
    def chat(sessionId: str) -> str:
        return sessionId

    plain, lenient = (
        Server("a", "1"),
        Server("a", "1", ignore_arguments=["toolCallId", "sessionId"]),
    )
    for server in plain, lenient:
        server.tool(chat)
    sent = {"toolCallId": "t", "sessionId": "s"}
    assert "toolCallId: unknown key" in Client(plain).call_tool("chat", sent).text
    assert Client(lenient).call_tool("chat", sent).text == "s"


@pytest.fixture
def order(server):
    @server.tool
    def order(lines: list[Line], payment: Card | Invoice, status: Literal["open", "paid"] = "open"):
        raise AssertionError

    return server


def test_every_problem_comes_in_one_reply(order, client):
    lines = [{"sku": "a"}, {"quantiy": 1}, {"sku": "c", "quantity": 0}]
    payment = {"kind": "invoice", "days": "soon"}
    failed = client.call_tool("order", lines=lines, payment=payment, status="Payd", stauts=1, x=1)
    assert failed.is_error and failed.text.splitlines() == [
        "Invalid arguments. Correct these and call again:",
        "- lines[1].sku: required but missing; expected a string",
        '- lines[1].quantiy: unknown key (did you mean "quantity"?)',
        "- lines[2].quantity: expected an integer of at least 1, got 0",
        '- payment.days: expected an integer, got "soon"',
        '- status: expected one of "open", "paid", got "Payd" (did you mean "paid"?)',
        '- stauts: unknown key (did you mean "status"?)',
        '- x: unknown key; the keys are "lines", "payment", "status"',
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        {"lines": [{"sku": 1}] * 20_000},
        {"status": "😀" * 100_000},
        {"\0" * 1000 + str(n): 10**500 for n in range(100)},
        {"lines": [{"\ud800" * 70 + str(n): 1 for n in range(100)}]},
    ],
    ids=["many", "long", "escaped", "surrogates"],
)
def test_the_reply_stays_small_whatever_was_sent(order, arguments):
    reply = answer(order, call("order", arguments))
    assert reply["result"]["isError"]
    assert len(json.dumps(reply, ensure_ascii=False).encode(errors="backslashreplace")) < 4096


@pytest.mark.parametrize(
    ("schema", "value", "told"),
    [
        (False, 1, "no value is allowed here"),
        ({"type": ["string", "null"]}, [1], "expected a string or null, got an array of 1 item"),
        ({"anyOf": [{"const": 1}, {"type": "null"}]}, {}, "expected 1 or null, got an object"),
        ({"enum": list(range(30))}, 10**80, "19 and 10 more, got a very large integer"),
        (
            {"oneOf": [{"required": ["a"]}, {}]},
            {"a": 1},
            'only one of these: an object with "a"; a value',
        ),
        ({"anyOf": [{"type": "string"}], "maxLength": 1}, "ab", "a string of at most 1 character"),
        ({"not": {"const": "a"}}, "a", '"a" is not allowed'),
        (
            {"minLength": 1, "maxLength": 2, "pattern": "^a"},
            "b",
            "at most 2 characters and matching ^a",
        ),
        ({"dependentRequired": {"a": ["b"]}}, {"a": 1}, 'b: required when "a" is given'),
        ({"propertyNames": {"maxLength": 1}}, {"a b": 1}, '["a b"]: invalid key'),
        ({"contains": {"const": 1}, "maxContains": 1}, [], "at least 1 item and at most 1 to be 1"),
        ({"unevaluatedProperties": False}, {"a": 1}, "a: unknown key"),
        (
            object_schema({"a": {"$ref": "#"}}, ["a"]),
            {},
            "a: required but missing; expected an object",
        ),
    ],
)
def test_each_keyword_has_its_words(schema, value, told):
    assert told in "\n".join(compile_schema(schema)(value))


def test_an_unknown_tag_gets_all_the_tags():
    told = Taking(Card | Invoice)({"kind": "cash"})
    assert 'value.kind: expected "card" or "invoice", got "cash"' in told


def test_bytes_or_text_is_given_text_and_may_return_either(server, client):
    @server.tool
    def echo(value: bytes | str, raw: bool = False) -> bytes | str:
        return value.encode() if raw else repr(value)

    assert client.call_tool("echo", value="é").text == "'é'"
    assert client.call_tool("echo", value="a", raw=True)["content"][0]["resource"]["blob"] == "YQ=="
