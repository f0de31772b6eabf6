import asyncio
import functools
import types
import warnings

import pytest

from mcp_wsgi import ConfigurationError, Context, tool
from mcp_wsgi.schema import object_schema


def add(a: int, b: int = 1) -> int:
    """Add two integers."""
    return a + b


def test_a_function_is_published_whole_and_returned_unchanged(server, client):
    assert server.tool(add) is add
    assert server.tool(name="add_more", title="Sum", description="More.")(add) is add
    first, second = client.list_tools()
    assert first == {
        "name": "add",
        "title": "Add",
        "description": "Add two integers.",
        "inputSchema": {
            "type": "object",
            "properties": {"a": {"type": "integer"}, "b": {"type": "integer", "default": 1}},
            "required": ["a"],
            "additionalProperties": False,
        },
        "outputSchema": {"type": "integer"},
        "annotations": {
            "title": "Add",
            "readOnlyHint": False,
            "destructiveHint": True,
            "idempotentHint": False,
            "openWorldHint": True,
        },
    }
    assert (second["title"], second["description"]) == ("Sum", "More.")


@pytest.mark.parametrize(
    ("options", "hints"),
    [
        ({"read_only": True}, [True, False, True, True]),
        (
            {"destructive": False, "idempotent": True, "open_world": False},
            [False, False, True, False],
        ),
    ],
)
def test_all_four_hints_are_published(server, client, options, hints):
    server.tool(add, **options)
    assert list(client.list_tools()[0]["annotations"].values()) == ["Add", *hints]


class Adder:
    def method(self, a: int) -> int:
        return a + 1

    def __call__(self, a: int) -> int:
        return a + 1


async def add_later(a: int) -> int:
    await asyncio.sleep(0)
    return a + 1


async def add_later_in_context(a: int, ctx: Context | None = None) -> int:
    return a + bool(ctx)


@pytest.mark.parametrize(
    "function",
    [
        Adder().method,
        Adder(),
        functools.partial(add, b=1),
        functools.cache(add),
        add_later,
        add_later_in_context,
        functools.partial(add_later),
    ],
)
def test_any_callable_is_a_tool(server, client, function):
    server.tool(function, name="next")
    assert client.call_tool("next", a=1).structured == 2


def test_a_coroutine_runs_under_an_async_test_too(server, client):
    async def test():
        return client.call_tool("add_later", a=1).structured

    server.tool(add_later)
    assert asyncio.run(test()) == 2


def test_a_cancelled_coroutine_is_a_crash(server, client):
    @server.tool
    async def stop() -> None:
        raise asyncio.CancelledError

    assert "incident" in client.call_tool("stop").text


def test_what_a_partial_fixed_is_not_the_models_to_change(server, client):
    def query(tenant: str, **filters: int) -> list:
        return [tenant, filters]

    server.tool(functools.partial(add, b=10))
    server.tool(functools.partial(query, tenant="ours"))
    assert "b: unknown key" in client.call_tool("add", a=1, b=0).text
    assert client.call_tool("query", tenant=5, size=2.0).structured == ["ours", {"size": 2}]


def test_include_finds_marked_members_and_touches_no_other(server, client):
    class Tools:
        @tool
        def plain(self) -> str:
            return type(self).__name__

        @tool(name="renamed", read_only=True)
        @staticmethod
        def static() -> None: ...

        @classmethod
        @tool
        def of_class(cls) -> None: ...

        alias = plain

        def unmarked(self): ...

        @property
        def trap(self):
            raise AssertionError

    module = types.ModuleType("module")
    module.function = tool(name="function")(lambda: None)
    server.include(Tools())
    server.include(module)
    assert [t["name"] for t in client.list_tools()] == ["function", "of_class", "plain", "renamed"]
    assert client.call_tool("plain").text == "Tools"
    with pytest.raises(ConfigurationError, match="an instance of Tools"):
        server.include(Tools)
    with pytest.raises(ConfigurationError, match="Nothing in"):
        server.include(object())
    with pytest.raises(ConfigurationError, match="name="):
        tool("name")


@pytest.mark.parametrize(
    ("function", "options", "advice"),
    [
        ("add", {}, "Give a name as name="),
        (add, {"name": "two words"}, "cannot name a tool"),
        (lambda: None, {}, "Give a name="),
        (add, {"scope": ["read"]}, 'did you mean "scopes"'),
        (add, {"scopes": "read"}, "must be a list"),
        (add, {"scopes": ['a"b']}, "without spaces or quotes"),
        (add, {"private": True}, "give scopes="),
        (add, {"read_only": True, "destructive": True}, "both"),
        (add, {"task": "maybe"}, "task must be"),
        (lambda *numbers: None, {"name": "f"}, "passed by name"),
        (lambda a, /: None, {"name": "f"}, "passed by name"),
        (lambda a: None, {"name": "f"}, "'a': it has no annotation"),
        (lambda ctx: None, {"name": "f"}, "the type Context"),
        (range, {}, "no signature"),
        (add, {"input_schema": Adder}, "input_schema must be a JSON Schema"),
        (add, {"output_schema": "{}"}, "output_schema must be a JSON Schema"),
        (
            add,
            {"input_schema": {"type": "object", "anyOf": [{"required": ["a"]}, {}]}},
            "require it",
        ),
        (add, {"input_schema": {"type": "array"}}, '"type": "object"'),
        (add, {"input_schema": object_schema({"c": {}})}, "has 'c'"),
        (add, {"input_schema": object_schema({"a": {}})}, "require it"),
        (add, {"input_schema": {"type": "int"}}, "add: Invalid schema at #"),
        (add, {"output_schema": {"typ": "integer"}}, "unknown keyword"),
    ],
)
def test_a_mistake_is_refused_with_its_remedy(server, function, options, advice):
    with pytest.raises(ConfigurationError, match=advice):
        server.tool(function, **options)


def test_a_name_is_taken_once(server):
    server.tool(add)
    with pytest.raises(ConfigurationError, match="twice"):
        server.tool(add)


def test_a_name_that_some_clients_refuse_is_warned_about(server):
    with pytest.warns(UserWarning, match="orders.list"):
        server.tool(add, name="orders.list")
    with warnings.catch_warnings(action="error"):
        server.tool(add, name="orders-list")


def test_a_handwritten_schema_is_published_as_written_and_enforced(server, client):
    schema = {
        "type": "object",
        "properties": {"count": {"$ref": "#/$defs/n"}, "sizes": {"items": {"type": "integer"}}},
        "required": ["count"],
        "$defs": {"n": {"type": "integer", "minimum": 1}},
    }
    server.tool(lambda count, sizes=None: repr([count, sizes]), name="f", input_schema=schema)
    server.tool(lambda **arguments: arguments, name="g", input_schema=schema)
    assert client.list_tools()[0]["inputSchema"] == schema
    assert client.call_tool("f", count=3.0, sizes=[1.0], other=1).text == "[3, [1]]"
    assert client.call_tool("g", count="3", other=1).structured == {"count": 3, "other": 1}
    assert "count: expected an integer of at least 1" in client.call_tool("f", count=0).text


def test_null_under_a_handwritten_schema_means_the_default(server, client):
    server.tool(add, input_schema=object_schema({"a": {}, "b": {}}, ["a"]))
    assert client.call_tool("add", a=1, b=None).structured == 2
    assert "a: expected an integer, got null" in client.call_tool("add", a=None).text
