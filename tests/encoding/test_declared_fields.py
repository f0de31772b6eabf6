"""Only the fields that an annotation declares are sent, by every kind of target."""

from dataclasses import dataclass
from typing import TypedDict

import pytest

from mcp_wsgi import Image, ProtocolError, ToolResult
from mcp_wsgi.testing import Client

LEAKY = {"name": "Ann", "password": "hunter2"}


@dataclass
class Public:
    name: str


@dataclass
class Secret(Public):
    password: str


class PublicDict(TypedDict):
    name: str


def all_that_is_sent(server, value, hint):
    """By a tool, a resource and a method that return this under this annotation."""

    def give():
        return value

    give.__annotations__ = {"return": hint}
    server.tool(give)
    server.resource("a://b")(give)
    client, sent = Client(server), []
    for send in lambda: client.call_tool("give"), lambda: client.read_resource("a://b"):
        try:
            sent.append(str(send()))
        except ProtocolError as error:
            sent.append(error.message)
    return sent


@pytest.mark.parametrize(
    ("value", "hint"),
    [
        (LEAKY, Public),
        (LEAKY, PublicDict),
        ([LEAKY], list[PublicDict]),
        ({"a": LEAKY}, dict[str, Public]),
        (LEAKY, PublicDict | Image),
        (LEAKY, Public | ToolResult),
        ([Image(b"", "image/png"), LEAKY], list[PublicDict | Image]),
        (LEAKY, str),
        (Secret(**LEAKY), None),
        ([Secret(**LEAKY)], str | None),
    ],
)
def test_no_target_sends_an_undeclared_field(server, value, hint):
    sent = all_that_is_sent(server, value, hint)
    assert all("incident" in each and "hunter2" not in each for each in sent)


def test_a_subclass_is_cut_to_its_declared_fields(server):
    sent = all_that_is_sent(server, Secret(**LEAKY), Public)
    assert all("Ann" in each and "hunter2" not in each for each in sent)
