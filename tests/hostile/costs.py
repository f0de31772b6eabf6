"""`python -m tests.hostile.costs [SECONDS] [SEED]` looks for the request that costs the most.

It makes up a type, fills the megabyte that a request may have with values for it, spoils some of
them, and measures the call. The unit is the CPU time of a valid megabyte of `list[int]`. The known
hard cases come first. The process is capped in time and in memory.
"""

import enum
import json
import logging
import random
import resource
import sys
import time
import tracemalloc
from dataclasses import dataclass, field, make_dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from ipaddress import IPv4Address
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, NamedTuple, Union
from uuid import UUID

import pydantic

from mcp_wsgi import ConfigurationError, Param, Server, WSGIApp
from tests.support.messages import OLDER, call, request
from tests.support.web import headers_for, send

ROOM = 1_040_000
NAMES = [f"a-rather-long-name-of-a-product-in-the-catalogue-{n:05}" for n in range(4000)]
Product = enum.Enum("Product", {name: name for name in NAMES})
KINDS = [make_dataclass(f"Kind{n}", [("kind", Literal[f"k{n}"]), ("n", int)]) for n in range(20)]


@dataclass
class Tree:
    n: int = 0
    kids: "list[Tree]" = field(default_factory=list)


class Model(pydantic.BaseModel):
    a: int = 0


class Case(NamedTuple):
    name: str
    hint: Any
    value: Any
    batch: int = 0


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def filled(make, room=ROOM):
    """As many items as fit."""
    items = []
    while (room := room - len(compact(item := make(len(items)))) - 1) > 0:
        items.append(item)
    return items


def deep_tree(leaf):
    tree = {"kids": [*filled(lambda n: {"n": 1}, ROOM - 2000), leaf]}
    for _ in range(25):
        tree = {"kids": [tree]}
    return tree


def known_cases():
    misspelt = [name.replace("-", "_", 1) for name in NAMES[:60]]
    tagged = [{"kind": f"k{n % 20}", "n": 1} for n in range(40_000)]
    yield Case("misspelt values of a large enum", list[Product], misspelt)
    yield Case("the same in a batch", list[Product], misspelt, batch=20)
    yield Case("multiple_of", list[Annotated[float, Param(multiple_of=0.5)]], [1] * 500_000)
    picky = Annotated[list[Annotated[str, pydantic.AfterValidator(int)]], pydantic.Field()]
    yield Case("strings that only pydantic refuses", picky, [""] * 340_000)
    yield Case("as many of those as one argument may hold", picky, [""] * 100_000)
    wide = make_dataclass("Wide", [(f"f{n}", int, 0) for n in range(20)])
    model = pydantic.create_model("Wide", **{f"f{n}": (int, 0) for n in range(20)})
    yield Case("empty objects of 20 fields", list[wide], [{}] * 49_000)
    yield Case("too many of those", list[wide], [{}] * 340_000)
    yield Case("empty models of 20 fields", list[model], [{}] * 49_000)
    yield Case("one set that collides", set[int], [n * (2**61 - 1) for n in range(10_000)])
    yield Case("sets that collide", list[set[int]], [[n * (2**61 - 1) for n in range(9000)]] * 4)
    yield Case("a tagged union", list[Union[*KINDS]], tagged)
    yield Case("a tagged union, bad at the end", list[Union[*KINDS]], [*tagged, {"kind": "k1"}])
    yield Case("small sets", list[set[int]], [[1]] * 250_000)
    yield Case("small sets, bad at the end", list[set[int]], [[1]] * 250_000 + [[1, 1]])
    defaults = [(name, Annotated[int, pydantic.Field(ge=0)], None) for name in "abcdefghijklmnop"]
    sparse = make_dataclass("Sparse", defaults)
    yield Case("defaults that pydantic makes, in a batch", list[sparse], [{}] * 17_000, batch=20)
    yield Case("a deep tree", Tree, deep_tree({}))
    yield Case("a deep tree, one bad leaf", Tree, deep_tree({"n": "x"}))
    yield Case("a completion", Product, "a" * ROOM)


LEAVES = [
    (int, 1), (float, 1), (float, 0.1), (str, ""), (bool, True), (Any, []), (Any, {}),
    (int | None, 1), (int | str, 1), (float | int, 1), (Decimal, 1), (Decimal, "1"), (bytes, ""),
    (date, "20270104"), (datetime, "2027-01-04"), (timedelta, "P1D"), (UUID, "0" * 32),
    (PurePosixPath, ""), (IPv4Address, "1.1.1.1"), (Literal[1, 2], 1), (Literal["a", 1], 1),
    (Product, NAMES[-1]), (Tree, {}), (Union[*KINDS], {"kind": "k19", "n": 1}), (Model, {}),
    (Annotated[int, Param(minimum=0, maximum=9, multiple_of=1)], 1),
    (Annotated[float, Param(multiple_of=0.1)], 0.3),
    (Annotated[Decimal, Param(minimum=0, multiple_of=0.01)], 1),
    (Annotated[str, Param(pattern="^a*$", max_length=9)], ""),
    (Annotated[int, pydantic.Field(ge=0)], 1),
    (Annotated[int, pydantic.BeforeValidator(int)], 1),
]  # fmt: skip
WRAPPERS = [
    lambda t, v: (list[t], [v]),
    lambda t, v: (list[t], []),
    lambda t, v: (set[t], [v]),
    lambda t, v: (tuple[t, t], [v, v]),
    lambda t, v: (dict[str, t], {"": v}),
    lambda t, v: (dict[int, t], {"1": v}),
    lambda t, v: (t | None, v),
    lambda t, v: (Union[list[str], dict[str, int], date, t], v),  # noqa: UP007
    lambda t, v: (make_dataclass("Record", [("a", t)], frozen=True), {"a": v}),
    lambda t, v: (make_dataclass("Sparse", [(k, t, None) for k in "abcdefghijklmnop"]), {}),
    lambda t, v: (pydantic.create_model("Wrapped", a=(t, ...)), {"a": v}),
]


def made_up(generator):
    hint, item = generator.choice(LEAVES)
    for _ in range(generator.randrange(4)):
        hint, item = generator.choice(WRAPPERS)(hint, item)
    count = (ROOM // (batch := generator.choice([1, 1, 1, 20])) - 200) // (len(compact(item)) + 1)
    bad = generator.choice(["?", None, {"?": 1}, [[[]]], compact(item)])
    spoilt = generator.choice(["valid", "valid", "bad at the end", "bad throughout"])
    items = [item] * count if spoilt == "valid" else [item] * (count - 60) + [bad]
    if spoilt == "bad throughout":
        items = [bad] * ((ROOM // batch - 200) // (len(compact(bad)) + 1))
    name = f"list[{str(hint)[:150]}] of {compact(item)[:40]}, {spoilt}, in {batch}"
    return Case(name, list[hint], items, batch if batch > 1 else 0)


def prepared(case):
    """A function that sends the request, and returns the reply."""
    server = Server("costs", "1")

    def take(value: case.hint) -> None: ...

    server.tool(take)
    message = call("take", {"value": case.value}, None)
    if case.name == "a completion":
        server.prompt(take)
        typed = {"name": "value", "value": case.value}
        params = {"ref": {"type": "ref/prompt", "name": "take"}, "argument": typed}
        message = request("completion/complete", params, None)
    app, body = WSGIApp(server), compact([message] * case.batch or message).encode()
    return lambda: send(app, "POST", body, headers_for({}, version=OLDER[0]))


def seconds(call_it):
    started = time.process_time()
    reply = call_it()
    assert reply.status == 200 and b"incident" not in reply.body, reply.body[:300]
    return time.process_time() - started


def megabytes(call_it):
    tracemalloc.start()
    call_it()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main(limit="60", seed="1"):
    logging.disable()
    resource.setrlimit(resource.RLIMIT_CPU, (int(limit) + 900,) * 2)
    resource.setrlimit(resource.RLIMIT_AS, (3 * 2**30,) * 2)
    floor = prepared(Case("", list[int], [1] * (ROOM // 2)))
    print(f"The unit is about {min(seconds(floor) for _ in range(7)) * 1000:.0f} ms.\n")

    def show(case):
        call_it = prepared(case)
        # The two take turns, because a machine's speed drifts.
        units, costs = zip(*((seconds(floor), seconds(call_it)) for _ in range(5)), strict=True)
        cost, told = min(costs) / min(units), call_it().body
        verdict = "too much work" if b"too much work" in told else b'"isError":true' in told
        print(f"{cost:5.1f}x {megabytes(call_it):4.0f} MB  {case.name} (refused: {verdict})")

    for case in known_cases():
        show(case)
    generator, found, until = random.Random(seed), [], time.process_time() + float(limit)
    while time.process_time() < until:
        state = generator.getstate()
        try:
            found.append((seconds(prepared(made_up(generator))), state))
        except (ConfigurationError, TypeError, pydantic.PydanticUserError):  # No such type.
            continue
    print(f"\nThe worst of {len(found)} that were made up:")
    for _, state in sorted(found, reverse=True)[:8]:
        generator.setstate(state)
        show(made_up(generator))


if __name__ == "__main__":
    main(*sys.argv[1:])
