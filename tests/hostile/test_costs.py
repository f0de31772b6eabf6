"""The mechanisms that bound a request's cost. `costs.py` measures it."""

import json
import random
from typing import Annotated

import pydantic
import pytest

from mcp_wsgi import Param, Server
from mcp_wsgi.jsonschema import suggestion
from mcp_wsgi.testing import Client
from tests.hostile import costs
from tests.hostile.costs import Case, Model, prepared

TOLD = {
    "misspelt values of a large enum": f'did you mean "{costs.NAMES[0]}"',
    "strings that only pydantic refuses": "it may hold 100000 values",
    "sets that collide": "too much work",
    "a tagged union, bad at the end": "value[40000].n: required but missing",
    "small sets, bad at the end": "value[250000]: expected an array with no duplicates",
    "a deep tree, one bad leaf": '.n: expected an integer, got "x"',
}


def texts(case):
    replies = prepared(case)().json
    replies = replies if case.batch else [replies]
    return ["".join(block["text"] for block in r["result"].get("content", ())) for r in replies]


@pytest.mark.parametrize("name", TOLD)
def test_a_known_hard_case_still_gets_its_explanation(name):
    told, *_ = texts(next(case for case in costs.known_cases() if case.name == name))
    assert TOLD[name] in told and len(told) < 4096


def test_a_batch_shares_one_budget():
    told = texts(Case("", list[Model], [{}] * 15_000, batch=20))
    assert told[0] == "" and "too much work" in told[-1]


def test_quoting_a_value_does_not_get_it_past_the_budget():
    assert "too much work" in texts(Case("", list[Model], costs.compact([{}] * 300_000)))[0]


def test_a_header_argument_does_not_get_a_value_past_the_budget():
    class Routed(pydantic.BaseModel):
        region: Annotated[str, pydantic.Field(json_schema_extra={"x-mcp-header": "Region"})]
        rows: list[Model]

    def take(value: Routed) -> None: ...

    server = Server("s", "1")
    server.tool(take)
    told = Client(server).call_tool("take", value={"region": "eu", "rows": [{}] * 200_000}).text
    assert "too much work" in told


def test_sets_of_other_things_that_collide_are_refused_too():
    colliding = [[number * (2**61 - 1)] for number in range(500)]
    assert "the same hash" in texts(Case("", set[tuple[int]], colliding))[0]


def test_a_slip_anywhere_in_a_name_is_still_corrected_among_thousands():
    generator = random.Random(1)
    names = [generator.randbytes(10).hex() for _ in range(4000)]
    for place, name in enumerate(names[:20]):
        assert name in suggestion(f"{name[:place]}_{name[place + 1 :]}", names)


def test_a_large_value_under_a_hand_written_schema_is_priced_and_loaded():
    def take(pairs: Annotated[list, Param(schema={})], **others) -> str:
        return json.dumps([pairs[-1], others])

    pair = {"type": "array", "prefixItems": [{"type": "number"}], "items": {"type": "integer"}}
    schema = {"type": "object", "required": ["pairs"], "propertyNames": {"maxLength": 5}}
    schema |= {"properties": {"pairs": {"items": {"allOf": [pair, {"minItems": 1}]}}}}
    server = Server("s", "1")
    server.tool(take, input_schema=schema | {"patternProperties": {"^n": {"type": "integer"}}})
    assert (
        Client(server).call_tool("take", pairs=[[1.0, 2.0]] * 2000, n=3.0).text
        == '[[1.0, 2], {"n": 3}]'
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_search_still_runs(seed, monkeypatch):
    monkeypatch.setattr(costs, "ROOM", 100_000)
    assert all("incident" not in told for told in texts(costs.made_up(random.Random(seed))))
