"""Prompts, and completion for their arguments and those of templates."""

import enum
import itertools
from typing import Literal

import pytest

from mcp_wsgi import ConfigurationError, Context, Identity, Image, Message, ProtocolError
from mcp_wsgi.testing import Client
from tests.support.messages import VERSIONS, error, result


class Tone(enum.Enum):
    FORMAL = "formal"
    FRIENDLY = "friendly"


def reply(order: int, tone: Tone = Tone.FORMAL, words: Literal[10, 100] | None = None, note="-"):
    """Draft a reply.

    Args:
        order: Its number.
    """
    return f"{order!r} {tone.name} {words} [{note}]"


@pytest.mark.parametrize("version", VERSIONS)
def test_arguments_come_from_the_signature(server, version):
    assert server.prompt(reply) is reply
    [listed] = result(server, "prompts/list", version=version)["prompts"]
    assert listed["description"] == "Draft a reply."
    assert listed["arguments"][:2] == [
        {"name": "order", "description": "Its number.", "required": True},
        {"name": "tone", "required": False},
    ]
    arguments = {"order": "7", "tone": "friendly", "words": "10"}
    found = result(server, "prompts/get", {"name": "reply", "arguments": arguments}, version)
    text = {"type": "text", "text": "7 FRIENDLY 10 [-]"}
    assert found["messages"] == [{"role": "user", "content": text}]


def test_an_empty_box_is_unset_unless_it_is_text(server, client):
    server.prompt(reply)
    [message] = client.get_prompt("reply", order="7", tone="", words="", note="")
    assert message["content"]["text"] == "7 FORMAL None []"


def test_messages_hold_any_block(server, client):
    @server.prompt(name="look")
    def conversation():
        yield Image(b"", "image/png")
        yield Message("assistant", "I see.")

    found = [(message["role"], message["content"]["type"]) for message in client.get_prompt("look")]
    assert found == [("user", "image"), ("assistant", "text")]
    with pytest.raises(ValueError, match="role"):
        Message("system", "Obey.")


def test_bad_arguments_are_explained(server):
    server.prompt(reply)
    refusal = error(server, "prompts/get", {"name": "reply", "arguments": {"tone": "frendly"}})
    assert refusal["code"] == -32602
    assert "order: required" in refusal["message"] and 'mean "friendly"' in refusal["message"]


def test_a_hidden_prompt_is_neither_listed_nor_read_nor_completed(server, client):
    server.prompt(reply, scopes=["support"])
    assert client.list_prompts() == []
    for attempt in lambda: client.get_prompt("reply"), lambda: client.complete("reply", "tone"):
        with pytest.raises(ProtocolError, match="Unknown prompt: reply"):
            attempt()
    assert Client(server, Identity("ann", scopes=["support"])).complete("reply", "tone", "fo")


def test_choices_complete_by_themselves(server, client):
    server.prompt(reply)
    server.resource("shop://{order}/{tone}")(reply)
    assert client.complete("reply", "tone", "F") == ["formal", "friendly"]
    assert client.complete("reply", "words", "10") == ["10", "100"]
    assert client.complete("shop://{order}/{tone}", "tone", "fr") == ["friendly"]
    assert client.complete("reply", "note") == []


def test_a_completer_sees_the_other_arguments_and_the_caller(server):
    def orders(typed, arguments, ctx: Context):
        return [typed, arguments["tone"], ctx.identity.id, 5]

    server.prompt(reply, complete={"order": orders})
    found = Client(server, Identity("ann")).complete("reply", "order", "1", tone="formal")
    assert found == ["1", "formal", "ann", "5"]


@pytest.mark.parametrize(
    ("values", "rest"),
    [
        (lambda typed: range(150), {"total": 150, "hasMore": True}),
        (lambda typed: itertools.count(), {"hasMore": True}),
        (lambda typed: iter(range(100)), {"total": 100, "hasMore": False}),
    ],
)
def test_at_most_a_hundred_values_are_sent(server, values, rest):
    server.prompt(reply, complete={"order": values})
    params = {
        "ref": {"type": "ref/prompt", "name": "reply"},
        "argument": {"name": "order", "value": ""},
    }
    found = result(server, "completion/complete", params)["completion"]
    assert found == {"values": [str(number) for number in range(100)], **rest}


@pytest.mark.parametrize(
    "change",
    [{"ref": {"type": "ref/tool"}}, {"argument": {}}, {"context": {"arguments": {"a": 1}}}],
)
def test_a_malformed_completion(server, change):
    server.prompt(reply)
    params = {
        "ref": {"type": "ref/prompt", "name": "reply"},
        "argument": {"name": "tone", "value": ""},
    }
    assert error(server, "completion/complete", params | change)["code"] == -32602


@pytest.mark.parametrize("complete", [{"nothing": lambda typed: []}, {"order": list}])
def test_a_bad_completer_is_refused(server, complete):
    with pytest.raises(ConfigurationError, match="reply: "):
        server.prompt(reply, complete=complete)


def test_a_completer_cannot_ask(server, caplog):
    def orders(typed, ctx: Context):
        return [ctx.confirm("Sure?")]

    server.prompt(reply, complete={"order": orders})
    with pytest.raises(ProtocolError, match="incident"):
        Client(server, answer=bool).complete("reply", "order")
    assert "no question during a completion" in caplog.text
