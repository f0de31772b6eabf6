"""What a form may hold, in each revision."""

import enum
from dataclasses import dataclass
from typing import Annotated

import pytest

from mcp_wsgi import Context, Param
from mcp_wsgi.testing import Client
from tests.support.messages import MODERN, OLDER, VERSIONS


class Size(enum.IntEnum):
    SMALL = 1
    EXTRA_LARGE = 2


@dataclass
class One:
    size: Size = Size.SMALL
    code: Annotated[str, Param(pattern="^[A-Z]*$")] = ""


@dataclass
class Several:
    sizes: list[Size]


@dataclass
class Nested:
    inner: One


def asked(server, form, version, answer):
    """The fields that the client was shown, and the result."""

    @server.tool
    def order(ctx: Context) -> str:
        return repr(ctx.ask("order", "Which?", form))

    shown = []
    client = Client(server, protocol_version=version, answer=lambda q: shown.append(q) or answer)
    told = client.call_tool("order")
    return shown and shown[0]["requestedSchema"]["properties"], told


@pytest.mark.parametrize("version", VERSIONS)
def test_a_form_holds_only_what_its_revision_can_draw(server, version):
    fields, told = asked(server, One, version, {"size": "2"})
    choice = {"title": "Size", "type": "string", "enum": ["1", "2"]}
    choice |= {"enumNames": ["Small", "Extra large"]}
    assert fields["size"] == choice | ({} if version == OLDER[1] else {"default": "1"})
    assert "pattern" not in fields["code"] and "^[A-Z]*$" in fields["code"]["description"]
    assert told.text == repr(One(Size.EXTRA_LARGE))


def test_several_numbered_choices_are_shown_by_name(server):
    fields, told = asked(server, Several, OLDER[0], {"sizes": ["1", "2"]})
    assert fields["sizes"]["items"]["anyOf"][1] == {"const": "2", "title": "Extra large"}
    assert told.text == repr(Several(list(Size)))


@pytest.mark.parametrize(("form", "version"), [(Several, OLDER[1]), (Nested, MODERN)])
def test_what_cannot_be_asked_fails_with_a_message_for_the_author(server, form, version, caplog):
    fields, told = asked(server, form, version, {})
    assert not fields and told.is_error and "The form field" in caplog.text
