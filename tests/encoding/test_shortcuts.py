"""A shortcut gives just what the general path would, or gives up. The inputs are seeded."""

import enum
import inspect
import math
import random
from collections import OrderedDict, namedtuple
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

import pytest

from mcp_wsgi import Context, Param
from mcp_wsgi.encoding import Encoder
from mcp_wsgi.encoding.shortcuts import expected_brackets, flat_object
from mcp_wsgi.protocol import Unsendable, encode
from mcp_wsgi.signatures import Arguments, Handler, Invalid, Shapes


class Level(enum.IntEnum):
    HIGH = 2


class Colour(enum.StrEnum):
    RED = "red"


Point = namedtuple("Point", "x y")
PLAIN = [0, -7, 2**70, 1.5, -0.0, 1e300, 1e-7, "", "a", 'é"\\\n', "{[", "\ud800", True, None]
ODD = [math.nan, math.inf, Level.HIGH, Colour.RED, Point(1, 2), (1,), [1], {"a": 1}, {1}, b"x"]
ODD += [OrderedDict(a=1), date(2026, 1, 2), Decimal("1.10"), object(), {1: "a", "1": "b"}]
KEYS = ["a", "b", "größe", "c d", 'q"']
ODD_KEYS = [1, True, None, 1.5, Colour.RED, Level.HIGH, (1, 2)]


def outcome(function, *arguments):
    """What it returns, with each value's type, or else how it refuses."""
    try:
        return repr(function(*arguments))
    except Unsendable:
        return "unsendable"
    except Invalid as error:
        return error.problems


def some_members(draw):
    def value():
        return draw.choice(ODD if draw.random() < 0.15 else PLAIN)

    def table():
        rows = [{"a": draw.choice(PLAIN), "b": 1} for _ in range(draw.choice([31, 32, 40]))]
        for _ in range(draw.randrange(3)):
            key = draw.choice(ODD_KEYS if draw.random() < 0.2 else KEYS)
            draw.choice(rows)[key] = draw.choice(ODD + PLAIN)
        return rows

    keys = draw.sample(KEYS + ODD_KEYS if draw.random() < 0.1 else KEYS, draw.randrange(6))
    return {key: table() if draw.random() < 0.2 else value() for key in keys}


@pytest.mark.parametrize("seed", range(4))
def test_a_dict_is_written_as_the_general_path_writes_it(seed):
    draw = random.Random(seed)
    encoder = Encoder()
    flat = tables = 0
    for _ in range(1000):
        members = some_members(draw)
        general = outcome(lambda given: encode(encoder.plain(given)), members)
        assert outcome(encoder.write, members) == general, members
        flat += flat_object(members) is not None
        tables += expected_brackets(members) is not None
    assert flat > 50 and tables > 50


BARE = [int, float, str, bool, Annotated[int, "Described."]]
NARROW = [Annotated[int, Param(minimum=1)], Literal["a"], int | None, date, Level, list[int]]
SENT = [0, 3, 2**70, 1.0, 2.5, "", "a", "3", "true", "2026-01-02", True, False, None, [1], {}]


def some_function(draw):
    def function(**given): ...

    parameters = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            annotation=draw.choice(NARROW if draw.random() < 0.2 else BARE),
        )
        for name in "abc"[: draw.randrange(4)]
    ]
    defaults = {int: 1, float: 1.5, str: "a", bool: False}
    for place, each in enumerate(parameters):
        if each.annotation in defaults and draw.random() < 0.5:
            parameters[place] = each.replace(default=defaults[each.annotation])
    function.__signature__ = inspect.Signature(parameters)
    function.__annotations__ = {each.name: each.annotation for each in parameters}
    return function


@pytest.mark.parametrize("seed", range(4))
def test_arguments_that_are_ready_load_as_the_general_path_loads_them(seed):
    draw = random.Random(seed)
    taken = 0
    for _ in range(60):
        shape = Handler(some_function(draw), Context).generated_input(Shapes(Encoder()))
        quick = Arguments(shape)
        general = Arguments(shape._replace(ready=None))
        for _ in range(60):
            names = draw.sample("abcd" if draw.random() < 0.2 else "abc", draw.randrange(4))
            sent = {name: draw.choice(SENT) for name in sorted(names)}
            for name, kind in (shape.ready or {}).items():
                if draw.random() < 0.7:
                    sent[name] = draw.choice([each for each in SENT if type(each) is kind])
            sent = dict(sorted(sent.items()))
            assert outcome(quick.load, sent) == outcome(general.load, sent), sent
            taken += bool(sent and shape.ready and type(outcome(quick.load, sent)) is str)
    assert taken > 200
