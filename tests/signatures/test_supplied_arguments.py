"""A caller cannot set what the application supplies, and never shares a default."""

import functools
from pathlib import Path
from typing import Annotated, Any

import pydantic
import pytest
from mcp.server.mcpserver import Context as SDKContext

from mcp_wsgi import (
    ConfigurationError,
    Context,
    Param,
)
from mcp_wsgi.schema import object_schema


def orders(tenant: str, status: str = "open", limit: int = 5) -> list:
    return [tenant, status, limit]


def supplying(function):
    @functools.wraps(function)
    def wrapper(status="open"):
        return function("acme", status)

    return wrapper


def passing_on(function):
    @functools.wraps(function)
    def wrapper(*arguments, **named):
        return function(*arguments, **named)

    return wrapper


FIXED = functools.update_wrapper(functools.partial(orders, tenant="acme"), orders)


@pytest.mark.parametrize(
    ("function", "published"),
    [
        (FIXED, ["status", "limit"]),
        (functools.update_wrapper(functools.partial(orders, "acme"), orders), ["status", "limit"]),
        (passing_on(FIXED), ["status", "limit"]),
        (functools.cache(FIXED), ["status", "limit"]),
        (supplying(orders), ["status"]),
        (passing_on(supplying(orders)), ["status"]),
    ],
)
def test_what_the_application_supplies_cannot_be_set(server, client, function, published):
    server.tool(function)
    assert list(client.list_tools()[0]["inputSchema"]["properties"]) == published
    assert "tenant: unknown key" in client.call_tool("orders", tenant="other").text
    assert client.call_tool("orders", status="paid").structured == ["acme", "paid", 5]


def test_a_field_as_a_default_under_a_handwritten_schema(server, client):
    @server.tool(input_schema=object_schema({"force": {}}))
    def wipe(force: bool = pydantic.Field(False)) -> str:
        return repr(force)

    assert [client.call_tool("wipe", a).text for a in ({}, {"force": None}, {"force": True})] == [
        "False",
        "False",
        "True",
    ]


@pytest.mark.parametrize(
    "hint",
    [
        SDKContext,
        SDKContext | None,
        Annotated[SDKContext | None, "x"],
        SDKContext[Any, Any],
        "fastmcp.Context",
    ],
)
def test_another_librarys_context_is_never_an_argument(server, client, hint):
    def work(ctx):
        return type(ctx) is Context

    work.__annotations__ = {"ctx": hint}
    server.tool(work)
    assert client.list_tools()[0]["inputSchema"]["properties"] == {}
    assert client.call_tool("work").structured is True


class Money:
    pass


def test_a_handwritten_schema_builds_the_type_or_is_refused(server, client):
    @server.tool
    def read(file: Annotated[Path, Param(schema={"type": "string"})]) -> str:
        return file.suffix

    def pay(amount: Annotated[Money, Param(schema={"type": "string"})]): ...
    def refund(amount: Money): ...

    assert client.call_tool("read", file="a.txt").text == ".txt"
    for function, schema in (pay, None), (refund, object_schema({"amount": {}}, ["amount"])):
        with pytest.raises(ConfigurationError, match="annotate it as str or Any"):
            server.tool(function, input_schema=schema)


def test_a_mutable_default_is_not_shared_between_callers(server, client):
    @server.tool
    def tag(name: str, tags: list[str] = []) -> list[str]:  # noqa: B006
        tags.append(name)
        return tags

    assert [client.call_tool("tag", name=name).structured for name in "ab"] == [["a"], ["b"]]


def test_a_callable_object_is_named_by_its_class(server, client):
    class FindOrders:
        """Find orders."""

        def __call__(self, status: str) -> str:
            return status

    server.tool(FindOrders())
    assert client.list_tools()[0]["description"] == "Find orders."
    assert client.call_tool("find_orders", status="open").text == "open"
