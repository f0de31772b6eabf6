"""Each limit of SECURITY.md at its edge and far past it, and input that is built to be slow."""

import functools
import json
import resource
import time
from pathlib import Path
from typing import Annotated, Any

import pytest

from mcp_wsgi import ConfigurationError, Identity, MemoryCounters, Param, Server, WSGIApp
from mcp_wsgi.features.tools.tool import tools_of
from mcp_wsgi.schema import compile_schema
from mcp_wsgi.testing import Client
from tests.support.messages import OLDER, call, request
from tests.support.places import ROOT
from tests.support.web import headers_for, post

CPU_SECONDS, MORE_MEMORY = 60, 400 * 2**20


@pytest.fixture(autouse=True)
def capped():
    """The kernel ends a runaway. The caps are far above what a slow machine needs."""
    caps = {resource.RLIMIT_CPU: int(time.process_time()) + CPU_SECONDS}
    if (sizes := Path("/proc/self/statm")).exists():
        in_use = int(sizes.read_text().split()[0]) * resource.getpagesize()
        caps[resource.RLIMIT_AS] = in_use + MORE_MEMORY
    before = {kind: resource.getrlimit(kind) for kind in caps}
    for kind, cap in caps.items():
        resource.setrlimit(kind, (cap, before[kind][1]))
    yield
    for kind, limits in before.items():
        resource.setrlimit(kind, limits)


server = Server("test", "1")
app = WSGIApp(server, authenticator=lambda token: Identity("ann"))
server.resource("a://{name}", name="a")(lambda name: "found")
server.resource("b://{a}.{b}.{c}.{d}.{e}!", name="b")(lambda a, b, c, d, e: "found")


@server.tool
def take(
    value: Any = None,
    numbers: Annotated[list[int] | None, Param(max_length=3)] = None,
    many: tuple[int, ...] = (),
    distinct: set[int] | None = None,
):
    return "taken"


def is_served(body, token="ok"):
    reply = post(app, body.encode(), token=token, version=OLDER[0])
    served = reply.status == 200 and b'"error"' not in reply.body
    assert served or (reply.status < 500 and len(reply.body) < 4096)
    return served


def with_value(text):
    return json.dumps(call("take", {"value": "HERE"}, None)).replace('"HERE"', text)


def compiles(schema):
    try:
        return compile_schema(schema)(None) == []
    except ConfigurationError:
        return False


def nested(levels, wrap, innermost):
    return functools.reduce(lambda inner, _: wrap(inner), range(levels), innermost)


def repairs(values):
    quoted = ["1"] * (values - 2)  # The arguments and the list are values too.
    return not Client(server).call_tool("take", many=quoted).is_error


def takes_a_set(size):
    colliding = [number * (2**61 - 1) for number in range(size)]
    return not Client(server).call_tool("take", distinct=colliding).is_error


def remembers(callers):
    counters = MemoryCounters()
    for caller in range(callers):
        counters.add(str(caller), 1, 60)
    return counters.add("0", 1, 60)[0] == 2


PING = json.dumps(request("ping", version=None))
# By its name in SECURITY.md: the limit, a size far past it, and whether a size is admitted.
LIMITS = {
    "Request body": (2**20, 50 * 2**20, lambda n: is_served(PING.ljust(n))),
    "JSON nesting": (64, 500_000, lambda n: is_served(with_value("[" * (n - 3) + "]" * (n - 3)))),
    "Digits of an integer": (4300, 10**6, lambda n: is_served(with_value("1" * n))),
    "Batch": (20, 15_000, lambda n: is_served(f"[{','.join([PING] * n)}]")),
    "Bearer token": (16_384, 10**7, lambda n: is_served(PING, "t" * n)),
    "Resource URI": (
        8192,
        10**6,
        lambda n: is_served(
            json.dumps(request("resources/read", {"uri": "a://".ljust(n, "x")}, None))
        ),
    ),
    "Parts of a schema": (10_000, 10**6, lambda n: compiles({"allOf": [{}] * (n - 1)})),
    "Depth of a schema": (64, 10**4, lambda n: compiles(nested(n, lambda s: {"items": s}, {}))),
    "Values repaired": (10_000, 200_000, repairs),
    "Items in a set": (10_000, 40_000, takes_a_set),
    "Problems reported": (50, 10**6, lambda n: len(compile_schema({"items": False})([0] * n)) == n),
    "Counters in memory": (10_000, 200_000, remembers),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit(name):
    limit, far_past, admits = LIMITS[name]
    assert [admits(limit), admits(limit + 1), admits(far_past)] == [True, False, False]
    assert f"| {name} | {limit:,}" in (ROOT / "SECURITY.md").read_text("utf-8")


def test_brackets_inside_strings_are_not_nesting():
    assert is_served(with_value(json.dumps('\\"[{' * 1000)))
    assert not is_served(with_value('["\\\\",' * 100 + "0" + "]" * 100))


@pytest.mark.parametrize("keyword", ["anyOf", "oneOf", "allOf"])
def test_composition_is_not_exponential_in_the_values_depth(keyword):
    branch = {"type": "array", "items": {"$ref": "#"}, "unevaluatedItems": False}
    validate = compile_schema({keyword: [branch, dict(branch)]})
    assert validate(nested(60, lambda inner: [inner], "leaf")) != []


def test_references_are_not_exponential_in_their_number():
    chain = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(30)}
    validate = compile_schema({"$ref": "#/$defs/d0", "$defs": chain | {"d30": {"minimum": 1}}})
    assert (validate(1), validate(0)) == ([], ["expected a value of at least 1, got 0"])
    endless = {f"d{n}": {"$ref": f"#/$defs/d{n + 1}"} for n in range(5000)}
    assert not compiles({"$defs": endless | {"d5000": {}}})


def test_a_part_that_is_used_twice_counts_twice():
    doubling = nested(40, lambda inner: {"allOf": [inner, inner]}, {"type": "object"})
    assert not compiles(doubling)


def test_a_value_too_deep_for_python_is_a_problem():
    assert compile_schema({"items": {"$ref": "#"}})(nested(5000, lambda inner: [inner], [])) != []


@pytest.mark.parametrize("make", [lambda n: {"a": [n]}, lambda n: n * (2**61 - 1)])
def test_unique_items_is_linear_even_when_hashes_collide(make):
    assert compile_schema({"uniqueItems": True})(list(map(make, range(100_000)))) == []


def test_a_length_is_checked_before_its_pattern():
    assert compile_schema({"pattern": "^(a+)+$", "maxLength": 10})("a" * 100 + "!") != []


def test_a_template_never_backtracks():
    assert not is_served(json.dumps(request("resources/read", {"uri": "b://" + "." * 8000}, None)))


@pytest.mark.parametrize(
    "arguments",
    [{"numbers": ["x"] * 200_000}, {"numbers": "[" * 500_000}, {f"k{n}": 0 for n in range(70_000)}],
    ids=["items", "quoted brackets", "keys"],
)
def test_a_full_body_of_wrong_arguments(arguments):
    message = call("take", arguments)
    reply = post(app, json.dumps(message).encode(), headers_for(message, "ok"))
    assert "Invalid arguments" in reply.result["content"][0]["text"] and len(reply.body) < 4096


def test_changing_scope_sets_leave_nothing_behind():
    crowded = Server("test", "1")
    for bit in range(10):
        crowded.tool(lambda: None, name=f"t{bit}", scopes=[str(bit)])
    for number in range(1024):
        held = [str(bit) for bit in range(10) if number >> bit & 1]
        assert len(Client(crowded, Identity("ann", scopes=held)).list_tools()) == len(held)
    assert crowded.engine.feature(tools_of)._page.cache_info().currsize == 128
