"""`mcp-wsgi list` and `mcp-wsgi call`."""

import contextlib
import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..access import Identity
from ..auth.authenticator import presenting
from ..jsonschema import DRAFT_7, Validator, expectation, unquoted
from ..protocol import File, JSONObject, ProtocolError, encode, has_files, is_file_schema, to_bytes
from ..server import Server
from ..testing.client import CallResult, Client
from .targets import UsageError, load_with_caller


@contextlib.contextmanager
def _session(options: Namespace) -> Iterator[tuple[Server, Identity | None, Client]]:
    """Whatever the application prints meanwhile stays out of our output."""
    with contextlib.redirect_stdout(sys.stderr), presenting(options.token):
        server, find_caller = load_with_caller(options)
        with server.integration.outside_request():
            caller, answer = find_caller(), _agree if getattr(options, "yes", False) else None
            given: JSONObject = {"protocol_version": server.versions[0], "answer": answer}
            if "site" in options:  # So that a handler has Django's request, as in production.
                site = options.site().as_caller(lambda: caller)
                yield server, caller, Client(site, headers={"Host": "127.0.0.1"}, **given)
            else:
                yield server, caller, Client(server, caller, **given)


def list_tools(options: Namespace) -> int:
    with _session(options) as (server, _, client):
        registered = [each for each in server.describe_tools() if "defer_loading" not in each]
        tools = client.list_tools() if registered else []
    if options.json:
        _show(json.dumps(tools, indent=2))
    elif tools:
        _show("\n\n".join(map(_readable, tools)))
    if len(tools) < len(registered):
        hidden = len(registered) - len(tools)
        remedy = "a --user or a --scope" if "user" in options else "a --scope"
        print(f"\n{hidden} of {len(registered)} tools need {remedy}.", file=sys.stderr)
    return 0


def call_tool(options: Namespace) -> int:
    with _session(options) as (server, caller, client):
        tool = next((t for t in server.describe_tools() if t["name"] == options.name), {})
        arguments = _arguments(tool.get("inputSchema", {}), options.arguments)
        try:
            result = client.call_tool(options.name, arguments)
        except ProtocolError as error:
            raise UsageError(f"{error}{_remedy(error, tool, caller)}") from None
        saved = [] if options.save is None else _save(result, Path(options.save))
    for path in saved:
        print(f"Saved {path}", file=sys.stderr)
    if options.json:
        _show(json.dumps(result, indent=2))
    else:
        for block in result["content"]:
            about = (
                block.get("uri") or block.get("mimeType") or block.get("resource", {}).get("uri")
            )
            _show(block["text"] if block["type"] == "text" else f"[{block['type']}: {about}]")
    return int(result.is_error)


def _save(result: CallResult, folder: Path) -> list[Path]:
    """No file is overwritten."""
    saved = []
    try:
        for file in result.files:
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / file.name).open("xb") as output:
                output.write(file.data)
            saved.append(folder / file.name)
    except (OSError, AssertionError) as error:
        raise UsageError(f"The tool has run, but its file could not be saved: {error}") from None
    return saved


def _file_at(path: str) -> File:
    try:
        return File(Path(path).name, Path(path).read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def _agree(question: JSONObject) -> bool:
    if question.get("requestedSchema", {}).get("properties") != {}:
        raise UsageError("The tool asks for more than a confirmation. Use a real client.")
    print(question["message"], "Yes.")
    return True


def _remedy(error: ProtocolError, tool: JSONObject, caller: Identity | None) -> str:
    if "elicitation" in error.message:
        return ". --yes approves confirmations"
    scopes = tool.get("scopes")
    is_lacking = scopes and not (caller and caller.has(*scopes))
    return f". It needs --scope {','.join(scopes or ())}" if is_lacking else ""


def _arguments(schema: JSONObject, pairs: list[str]) -> JSONObject:
    """Each value is text if the schema takes that text, and is otherwise read as JSON."""
    if "definitions" in schema:  # Its stamp is not published, and 2020-12 has no such keyword.
        schema = schema | {"$schema": DRAFT_7[0]}
    root = Validator(schema).root
    arguments: JSONObject = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise UsageError(f"Give each argument as key=value, not {pair!r}.")
        field = schema.get("properties", {}).get(key, {})
        if text.startswith("@") and has_files(field):
            takes_several = any(each.get("type") == "array" for each in field.get("anyOf", [field]))
            file = _file_at(text[1:])
            arguments[key] = [*arguments.get(key, ()), file] if takes_several else file
            continue
        nodes = root.for_member(key)
        arguments[key] = text if all(n.accepts(text) for n in nodes) else unquoted(nodes, text)
    return arguments


def _readable(tool: JSONObject) -> str:
    hints, schema = tool["annotations"], tool["inputSchema"]
    effect = "read-only" if hints["readOnlyHint"] else "writes"
    lines = [f"{tool['name']} ({effect})", *tool.get("description", "").splitlines()]
    return "\n  ".join([*lines, *_members(schema, "  ")])


def _members(schema: Any, indent: str) -> Iterator[str]:
    """A line for each, and below it those of a form, a record or a list of records."""
    if type(schema) is not dict or is_file_schema(schema):
        return
    for name, field in schema.get("properties", {}).items():
        yield f"{indent}{name}: {_about(field, name in schema.get('required', ()))}"
        yield from _members(field, indent + "  ")
    for inner in [schema.get("items"), *schema.get("anyOf", ())]:
        yield from _members(inner, indent)


def _about(field: Any, is_required: bool) -> str:
    field = field if type(field) is dict else {}
    branches = [branch for branch in field.get("anyOf", [field]) if type(branch) is dict]
    default = (
        f", default {encode(field['default']).decode()}" if "default" in field else ", optional"
    )
    about = " or ".join(map(_expectation, branches)) + ("" if is_required else default)
    return f"{about}. {field['description']}" if "description" in field else about


def _expectation(schema: JSONObject) -> str:
    return "a file, as @PATH" if is_file_schema(schema) else expectation(schema)


def _show(text: str) -> None:
    print(to_bytes(text).decode())
