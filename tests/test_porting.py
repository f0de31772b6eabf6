"""Code that was written for the official SDK or fastmcp, one kind at a time."""

import asyncio
import enum
import ipaddress
import json
import types
from collections.abc import Callable, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal, NotRequired

import annotated_types
import fastmcp
import fastmcp.server.elicitation
import mcp.server.elicitation
import mcp.types
import numpy
import pytest
from fastmcp.exceptions import ToolError as FastToolError
from fastmcp.prompts import PromptResult
from fastmcp.resources import ResourceResult
from fastmcp.tools import ToolResult as FastResult
from fastmcp.utilities.types import Image as FastImage
from mcp.server import mcpserver
from pydantic import BaseModel, BeforeValidator, Field, SecretStr
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import Doc, TypedDict

from mcp_wsgi import (
    ConfigurationError,
    Context,
    Identity,
    Param,
    ProtocolError,
    RateLimit,
    Server,
    prompt,
    resource,
    tool,
)
from mcp_wsgi.testing import Client
from tests.support.transactions import record_transactions

ABSENT = object()


class Level(enum.IntEnum):
    LOW = 1


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = 9


class Dog(BaseModel):
    kind: Literal["dog"]


@dataclass
class Node:
    kids: "list[Node]"


class Branch(TypedDict):
    next: NotRequired["Branch"]


def split(value):
    return value.split(",") if isinstance(value, str) else value


def taking(hint, default=ABSENT):
    """A function of one parameter, which keeps what it is given."""

    async def take(value=default):
        take.given = value

    take.__annotations__, take.__defaults__ = (
        {"value": hint},
        None if default is ABSENT else (default,),
    )
    return take


@pytest.mark.parametrize(
    ("hint", "default", "arguments"),
    [
        (int, Field(5, description="How many.", ge=1), {}),
        (int, Field(..., ge=1), {"value": "7"}),
        (list[int], Field(default_factory=list), {}),
        (Annotated[list[int], Field(default_factory=lambda: [1])], ABSENT, {}),
        (Annotated[str, Field(alias="from")], ABSENT, {"from": "a"}),
        (Annotated[str | None, Field(json_schema_extra={"x-a": 1})], None, {"value": None}),
        (Annotated[Cat | Dog, Field(discriminator="kind")], ABSENT, {"value": {"kind": "cat"}}),
        (str | SkipJsonSchema[None], None, {"value": "a"}),
        (SecretStr, ABSENT, {"value": "hunter2"}),
        (dict[Level, str], ABSENT, {"value": {"1": "a"}}),
        (Annotated[list[str], BeforeValidator(split)], ABSENT, {"value": "a,b"}),
        (Annotated[int, annotated_types.Gt(0)], ABSENT, {"value": 1}),
        (bytes, ABSENT, {"value": "é"}),
        (Path, ABSENT, {"value": "a/b"}),
        (timedelta, ABSENT, {"value": "PT1M30S"}),
        (ipaddress.IPv4Address, ABSENT, {"value": "192.0.2.1"}),
        (object, ABSENT, {"value": [1]}),
        (dict[int, float], ABSENT, {"value": {"-1": 2}}),
        (Node, ABSENT, {"value": {"kids": [{"kids": []}]}}),
        (Branch, ABSENT, {"value": {"next": {}}}),
        (str | Callable, ABSENT, {"value": "a"}),
    ],
)
def test_the_handler_gets_what_the_sdk_would_give_it(server, client, hint, default, arguments):
    ours, theirs, sdk = taking(hint, default), taking(hint, default), mcpserver.MCPServer("sdk")
    server.tool(ours)
    sdk.tool()(theirs)
    assert not client.call_tool("take", arguments).is_error
    asyncio.run(sdk.call_tool("take", arguments))
    assert (ours.given, type(ours.given)) == (theirs.given, type(theirs.given))
    published, their_schema = (
        client.list_tools()[0]["inputSchema"],
        asyncio.run(sdk.list_tools())[0].input_schema,
    )
    assert published["properties"].keys() == their_schema["properties"].keys()
    assert published.get("required") == their_schema.get("required")


def test_our_own_promises_hold_for_pydantics_types(server, client):
    @server.tool
    def adopt(
        pet: Annotated[Cat | Dog, Field(discriminator="kind")],
        count: int = Field(1, le=3, description="How many."),
        size: Annotated[int, annotated_types.Interval(ge=1), Doc("In litres.")] = 1,
        start: Annotated[str, Param(alias="from")] = "",
    ) -> list:
        return [pet.lives, count, start]

    schema = client.list_tools()[0]["inputSchema"]
    assert "$ref" not in json.dumps(schema)
    assert schema["properties"]["count"] == {
        "type": "integer",
        "maximum": 3,
        "default": 1,
        "description": "How many.",
    }
    assert schema["properties"]["size"]["description"] == "In litres."
    quoted = {"pet": '{"kind": "cat", "lives": "2"}', "count": "3", "from": "a"}
    assert client.call_tool("adopt", quoted).structured == [2, 3, "a"]
    told = client.call_tool("adopt", pet={"kind": "cat", "live": 1}, count=4, size=0).text
    assert [line.split(":")[0] for line in told.splitlines()[1:]] == [
        "- pet.live",
        "- count",
        "- size",
    ]


def test_a_value_that_trips_a_validator_up_is_the_callers_mistake(server, client):
    server.tool(taking(Annotated[int, BeforeValidator(lambda text: text.strip("#"))]))
    assert not client.call_tool("take", value="#1").is_error
    assert "- value: expected an integer, got" in client.call_tool("take", value=[1]).text
    assert "incident" in client.call_tool("take", value=1).text  # The schema allows this one.


def test_a_fields_description_goes_before_the_docstrings(server, client):
    @server.tool
    def tag(tags: Annotated[list[str], Field(description="Own."), BeforeValidator(split)]) -> None:
        """Tag it.

        Args:
            tags: From the docstring.
        """

    assert client.list_tools()[0]["inputSchema"]["properties"]["tags"]["description"] == "Own."


def test_a_numpy_style_docstring(server, client):
    @server.tool
    def area(width: float, height: float) -> float:
        """The area.

        Parameters
        ----------
        width, height : float
            In metres.
        """

    [listed] = client.list_tools()
    assert listed["description"] == "The area."
    assert listed["inputSchema"]["properties"]["height"]["description"] == "In metres."


TEXT = mcp.types.TextContent(type="text", text="hi")
PICTURE = {"type": "image", "data": "YQ==", "mimeType": "image/png"}


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        (
            [TEXT, mcpserver.Image(data=b"a", format="png")],
            {"content": [{"type": "text", "text": "hi"}, PICTURE]},
        ),
        (FastImage(data=b"a", format="png"), {"content": [PICTURE]}),
        (mcp.types.CallToolResult(content=[TEXT], is_error=True), {"isError": True}),
        (FastResult([TEXT], {"a": 1}), {"structuredContent": {"a": 1}, "isError": False}),
        (
            {
                "n": numpy.int64(3),
                "ids": numpy.array([1]),
                "t": timedelta(seconds=90),
                "p": Path("a"),
            },
            {"structuredContent": {"n": 3, "ids": [1], "t": "PT1M30S", "p": "a"}},
        ),
    ],
)
def test_their_results_mean_the_same_here(server, client, returned, expected):
    server.tool(lambda: returned, name="give")
    assert client.call_tool("give").items() >= expected.items()


@pytest.mark.parametrize("kind", [FastToolError, mcpserver.exceptions.ToolError])
def test_their_tool_errors_are_told_and_roll_back(server, client, kind):
    @server.tool
    def fail() -> None:
        raise kind("Try Oslo.")

    endings = record_transactions(server)
    assert (client.call_tool("fail").text, endings) == ("Try Oslo.", ["rollback"])


@pytest.mark.parametrize(
    "hint", [Context, Context[None, None], fastmcp.Context, mcpserver.Context | None]
)
def test_their_calls_on_the_context(server, hint):
    @server.tool
    async def work(ctx: hint) -> list:
        await ctx.debug("a")
        await ctx.info("b", extra={"n": 1})
        await ctx.warning("c")
        await ctx.error("d")
        await ctx.report_progress(1, 2)
        answer = await ctx.elicit("Which?", response_type=["x", "y"])
        return [
            answer.action,
            answer.data,
            ctx.request_context.request_id == ctx.request_id,
            ctx.client_id,
        ]

    client = Client(server, answer=lambda _: {"value": "y"})
    assert client.call_tool("work").structured == ["accept", "y", True, None]
    assert [entry["level"] for entry in client.logs[:4]] == ["debug", "info", "warning", "error"]
    assert client.progress[0] == {"progress": 1, "total": 2}


@pytest.mark.parametrize(
    ("answer", "kind"),
    [({"value": "a"}, "AcceptedElicitation"), (False, "DeclinedElicitation")],
)
@pytest.mark.parametrize("package", [fastmcp.server.elicitation, mcp.server.elicitation])
def test_an_elicitation_is_of_their_class(server, package, answer, kind):
    @server.tool
    async def ask(ctx: Context) -> list:
        reply = await ctx.elicit("Which?", response_type=str)
        return [
            [
                n
                for n in vars(package)
                if n.endswith("edElicitation") and isinstance(reply, vars(package)[n])
            ],
            reply.data,
        ]

    told = Client(server, answer=lambda _: answer).call_tool("ask").structured
    assert told == [[kind], "a" if answer else None]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (int, 2),
        ([1, 2], 2),
        ([["a", "b"]], ["b"]),
        ({"a": {"title": "A"}}, "a"),
        ([{"a": {}}], ["a"]),
    ],
)
def test_fastmcps_single_values_in_a_plain_function(server, kind, value):
    @server.tool
    def ask(ctx: Context) -> list:
        ctx.info(data="Asking")
        return [ctx.elicit("Which?", kind, response_title="Size").data]

    def answer(params):
        assert params["requestedSchema"]["properties"]["value"]["title"] == "Size"
        return {"value": value}

    client = Client(server, answer=answer)
    assert (client.call_tool("ask").structured, client.logs[0]["data"]) == ([value], "Asking")


def test_their_resources_prompts_and_icons(server, client):
    icon = mcp.types.Icon(src="https://a.example/a.png", mime_type="image/png")
    server.resource(uri="a://b", name="b", icons=[icon])(lambda: ResourceResult("hi"))
    server.prompt(lambda: PromptResult("Hello.", description="Its own."), name="p")
    assert client.read_resource("a://b") == {"uri": "a://b", "mimeType": "text/plain", "text": "hi"}
    assert client.list_resources()[0]["icons"] == [{"src": icon.src, "mimeType": "image/png"}]
    got = client.request("prompts/get", {"name": "p"})
    assert (got["description"], got["messages"][0]["content"]["text"]) == ("Its own.", "Hello.")


def test_an_option_that_an_included_server_would_lose_is_warned_about(server):
    inner = Server("inner", "1", implied_scopes={"admin": ["read"]})
    with pytest.warns(UserWarning, match="inner has implied_scopes="):
        server.include(inner)


def test_a_call_with_no_meaning_here_names_its_replacement(server, client, caplog):
    server.tool(taking(fastmcp.Context))
    server.around(lambda ctx: ctx.get_state("a"))
    assert client.call_tool("take").is_error and "Keep state in your database" in caplog.text


def test_objects_that_belong_to_a_loop_work_on_every_call(server, client):
    lock, loops = asyncio.Lock(), set()

    async def hold():
        async with lock:
            loops.add(asyncio.get_running_loop())
            await asyncio.to_thread(int)

    @server.tool
    async def contend() -> None:
        await asyncio.gather(hold(), hold())

    assert not any(client.call_tool("contend").is_error for _ in range(3)) and len(loops) == 1


@pytest.mark.parametrize("is_async", [False, True])
def test_a_lifespan_is_entered_once_and_left_at_exit(server, client, monkeypatch, is_async):
    events, at_exit = [], []
    monkeypatch.setattr("atexit.register", at_exit.append)

    @contextmanager
    def plain():
        events.append("up")
        if len(events) == 1:
            raise ConnectionError
        yield "pool"
        events.append("down")

    @asynccontextmanager
    async def awaited(server):
        with plain() as value:
            yield value

    @server.tool
    def use(ctx: Context) -> str:
        return ctx.request_context.lifespan_context + ctx.lifespan_context

    server.lifespan(awaited if is_async else plain)
    assert client.call_tool("use").is_error
    assert [client.call_tool("use").text for _ in range(2)] == ["poolpool"] * 2
    at_exit.pop()()
    assert events == ["up", "up", "down"]
    with pytest.raises(ConfigurationError, match="one lifespan"):
        server.lifespan(plain)


def test_an_included_server_keeps_its_scopes_limits_and_hooks(server):
    billing = Server("billing", "1")
    billing.tool(lambda: "paid", name="pay", scopes=["pay"], rate_limit=RateLimit(1))
    billing.resource("billing://terms", name="terms")(lambda: "Net 30")
    billing.prompt(lambda: "Remind them.", name="remind")
    server.tool(lambda: "own", name="own")
    theirs, ours = record_transactions(billing), record_transactions(server)
    server.include(billing, prefix="billing_")
    ann = Client(server, Identity("ann", scopes=["pay"]))
    assert [ann.call_tool(name).is_error for name in ("billing_pay", "billing_pay", "own")] == [
        False,
        True,
        False,
    ]
    assert (len(theirs), len(ours)) == (1, 2)
    assert ann.read_resource("billing://terms")["text"] == "Net 30" and ann.get_prompt(
        "billing_remind"
    )
    with pytest.raises(ProtocolError, match="Unknown tool"):
        Client(server).call_tool("billing_pay")
    with pytest.raises(ConfigurationError, match="registered twice"):
        server.include(billing, prefix="billing_")


def test_resources_and_prompts_can_be_marked_and_registered_later(server, client):
    module = types.SimpleNamespace(
        a=resource("a://b", name="b")(lambda: "text"),
        b=prompt(name="p")(lambda: "Hi."),
        c=tool(name="t")(lambda: 1),
    )
    server.include(module, prefix="x_")
    listed = client.list_resources() + client.list_prompts() + client.list_tools()
    assert [entry["name"] for entry in listed] == ["x_b", "x_p", "x_t"]


def test_a_draft_07_schema_keeps_its_own_meaning(server, client):
    pair = {"items": [{"$ref": "#/definitions/n", "maximum": 0}], "additionalItems": False}
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}
    schema |= {"definitions": {"n": {"type": "integer"}}, "dependencies": {"pair": ["pet"]}}
    schema["properties"] = {"pair": pair, "pet": {"discriminator": {"propertyName": "kind"}}}
    server.tool(lambda **given: "ok", name="take", input_schema=schema)
    calls = {"pair": [5], "pet": 1}, {"pair": [5]}, {"pair": [5, 6], "pet": 1}
    assert [client.call_tool("take", each).is_error for each in calls] == [False, True, True]


@pytest.mark.parametrize(
    ("answer", "truth"), [({"value": True}, True), ({"value": False}, False), (False, False)]
)
def test_an_elicitation_is_true_only_if_the_user_said_yes(server, answer, truth):
    @server.tool
    async def ask(ctx: Context) -> list[bool]:
        await ctx.progress(1)
        await ctx.check_cancelled()
        reply = ctx.elicit("Sure?", bool)
        return [bool(reply), bool(await reply)]

    assert Client(server, answer=lambda _: answer).call_tool("ask").structured == [truth] * 2


BLOCKS = [mcp.types.TextContent(type="text", text="hi")] * 2


@pytest.mark.parametrize(
    "hint",
    [
        list[mcp.types.TextContent],
        list[mcp.types.ContentBlock],
        Sequence[mcp.types.TextContent | mcp.types.ImageContent],
        list,
    ],
)
def test_a_list_of_the_sdks_blocks_is_sent_as_blocks(server, client, hint):
    def give():
        return BLOCKS

    give.__annotations__ = {"return": hint}
    server.tool(give)
    assert client.call_tool("give")["content"] == [{"type": "text", "text": "hi"}] * 2
