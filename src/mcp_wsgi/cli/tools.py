"""`mcp-wsgi list` and `mcp-wsgi call`."""

import contextlib
import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from ..core.identity import Identity, missing_scopes
from ..protocol.errors import ProtocolError
from ..protocol.wire import JSONObject, encode, to_bytes
from ..schema.repair import unquoted
from ..schema.wording import expectation
from ..server import Server
from ..testing.client import Answer, Client
from .targets import UsageError, load_with_caller


@contextlib.contextmanager
def _session(options: Namespace) -> Iterator[tuple[Server, Identity | None]]:
    """Whatever the application prints meanwhile stays out of our output."""
    with contextlib.redirect_stdout(sys.stderr):
        server, find_caller = load_with_caller(options)
        with server._parts.hosting.entered():
            yield server, find_caller()


def list_tools(options: Namespace) -> int:
    with _session(options) as (server, caller):
        registered = server._tools.catalogue.entries
        tools = _client(server, caller).list_tools() if registered else []
    if options.json:
        _show(json.dumps(tools, indent=2))
    elif tools:
        _show("\n\n".join(map(_readable, tools)))
    if len(tools) < len(registered):
        hidden = len(registered) - len(tools)
        print(f"\n{hidden} of {len(registered)} tools need a --scope.", file=sys.stderr)
    return 0


def call_tool(options: Namespace) -> int:
    with _session(options) as (server, caller):
        arguments = _arguments(server, options.name, options.arguments)
        client = _client(server, caller, _agree if options.yes else None)
        try:
            result = client.call_tool(options.name, arguments)
        except ProtocolError as error:
            raise UsageError(f"{error}{_remedy(error, server, caller, options.name)}") from None
    if options.json:
        _show(json.dumps(result, indent=2))
    else:
        for block in result["content"]:
            about = (
                block.get("uri") or block.get("mimeType") or block.get("resource", {}).get("uri")
            )
            _show(block["text"] if block["type"] == "text" else f"[{block['type']}: {about}]")
    return int(result.is_error)


def _client(server: Server, caller: Identity | None, answer: Answer | None = None) -> Client:
    newest = next(iter(server._parts.dispatcher.negotiator.served))
    return Client(server, caller, protocol_version=newest, answer=answer)


def _agree(question: JSONObject) -> bool:
    if question.get("requestedSchema", {}).get("properties") != {}:
        raise UsageError("The tool asks for more than a confirmation. Use a real client.")
    print(question["message"], "Yes.")
    return True


def _remedy(error: ProtocolError, server: Server, caller: Identity | None, name: str) -> str:
    for tool in server._tools.catalogue.named(name):
        if missing_scopes(tool.scopes, caller and server._parts.expanded(caller)):
            return f". It needs --scope {','.join(sorted(tool.scopes))}"
    return ". --yes approves confirmations" if "elicitation" in error.message else ""


def _arguments(server: Server, name: str, pairs: list[str]) -> JSONObject:
    tool, arguments = server._tools.catalogue.entries.get(name), {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise UsageError(f"Give each argument as key=value, not {pair!r}.")
        nodes = tool.arguments.validator.root.for_member(key) if tool else []
        arguments[key] = text if all(n.accepts(text) for n in nodes) else unquoted(nodes, text)
    return arguments


def _readable(tool: JSONObject) -> str:
    hints, schema = tool["annotations"], tool["inputSchema"]
    effect = "read-only" if hints["readOnlyHint"] else "writes"
    lines = [f"{tool['name']} ({effect})", *tool.get("description", "").splitlines()]
    for name, field in schema.get("properties", {}).items():
        lines.append(f"  {name}: {_about(field, name in schema.get('required', ()))}")
    return "\n  ".join(lines)


def _about(field: Any, is_required: bool) -> str:
    field = field if type(field) is dict else {}
    branches = [branch for branch in field.get("anyOf", [field]) if type(branch) is dict]
    default = f", default {encode(field['default'])}" if "default" in field else ", optional"
    about = " or ".join(map(expectation, branches)) + ("" if is_required else default)
    return f"{about}. {field['description']}" if "description" in field else about


def _show(text: str) -> None:
    print(to_bytes(text).decode())
