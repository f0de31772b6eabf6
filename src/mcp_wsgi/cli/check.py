"""`mcp-wsgi check`: what is legal, and yet makes clients drop a tool or assistants misuse it."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..features.tools.tool import PORTABLE_NAME
from ..jsonschema import counted, subschemas
from ..protocol import ConfigurationError, encode
from . import snapshot
from .targets import UsageError, load, server_of

_MOST_LISTED, _LONGEST_DESCRIPTION = 128, 2048
# What `describe_tools` adds to a tool's entry.
_OURS = ("scopes", "function", "when", "rate_limit", "defer_loading", "has_own_permissions")
_ROOT_KEYWORDS = ("anyOf", "oneOf", "allOf", "not", "if", "enum")


def run(options: Namespace) -> int:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Several clients refuse")  # It is reported below.
        server = server_of(load(options))
        try:
            with server.integration.outside_request():
                tools = server.describe_tools()
        except ConfigurationError as error:
            print(error)
            return 1
    found = findings(tools)
    if options.update:
        if options.snapshot is None:
            raise UsageError("--update needs --snapshot FILE.")
        snapshot.update(Path(options.snapshot), tools)
    elif options.snapshot and (changes := snapshot.changes(Path(options.snapshot), tools)):
        found += changes
        found[-1] += "\nIf that is what you meant, add --update."
    listed = [each for each in tools if "defer_loading" not in each]
    size = sum(len(encode({k: v for k, v in each.items() if k not in _OURS})) for each in listed)
    cost = f"The listing has {counted(len(listed), 'tool')} in {size:,} bytes"
    print(*found, f"{cost}, or about {size // 4:,} tokens.", sep="\n")
    print(f"{counted(len(tools), 'tool')}, {counted(len(found), 'problem')}.")
    return int(bool(found))


def findings(tools: list[dict[str, Any]]) -> list[str]:
    found = [f"{tool['name']}: {text}" for tool in tools for text in _findings(tool)]
    if (count := sum("defer_loading" not in each for each in tools)) > _MOST_LISTED:
        found.append(
            f"{count:,} tools are listed, and several clients refuse more than {_MOST_LISTED}. "
            "Give most of them defer_loading=True."
        )
    return found


def _findings(described: dict[str, Any]) -> Iterator[str]:
    if not PORTABLE_NAME.fullmatch(described["name"]):
        yield "several clients accept only names of up to 64 letters, digits, _ and -"
    if "description" not in described:
        yield "it has no description, which is all that an assistant knows of it; write a docstring"
    elif len(described["description"]) > _LONGEST_DESCRIPTION:
        yield f"a client cuts its description after {_LONGEST_DESCRIPTION:,} characters"
    is_guarded = described["scopes"] or "when" in described
    is_guarded = is_guarded or "has_own_permissions" in described
    if not described["annotations"]["readOnlyHint"] and not is_guarded:
        yield "it may write and needs no scope; give scopes=, or read_only=True"
    schema = described["inputSchema"]
    for keyword in _ROOT_KEYWORDS:
        if keyword in schema:
            yield f"several clients reject {keyword} at the root of inputSchema"
    if "properties" not in schema:
        yield "several clients need properties in inputSchema, even if it is empty"
    for member in ("inputSchema", "outputSchema"):
        yield from _schema_findings(described.get(member), member)


def _schema_findings(schema: Any, place: str) -> Iterator[str]:
    if type(schema) is not dict:
        return
    for keyword in ("$ref", "$schema"):
        if keyword in schema:
            yield f"several clients reject the {keyword} at {place}; leave it out, or inline it"
    if "array" in schema.get("type", ()) and type(schema.get("items")) is not dict:
        yield f"several clients reject the array at {place}, which has no items object"
    if "enum" in schema and "type" not in schema:
        yield f"several clients need a type beside the enum at {place}"
    for steps, inner in subschemas(schema):
        yield from _schema_findings(inner, "/".join([place, *steps]))
