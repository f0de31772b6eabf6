"""`mcp-wsgi check`: what is legal, and yet makes clients drop a tool or assistants misuse it."""

import logging
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..features.tools.tool import PORTABLE_NAME
from ..jsonschema import counted, subschemas
from ..logs import logger
from ..protocol import ConfigurationError, encode
from ..server import Server
from . import snapshot
from .targets import UsageError, load, server_of

_MOST_LISTED, _LONGEST_DESCRIPTION = 128, 2048
# What `describe_tools` adds to a tool's entry.
_OURS = ("scopes", "function", "when", "rate_limit", "defer_loading", "has_own_permissions")
_ROOT_KEYWORDS = ("anyOf", "oneOf", "allOf", "not", "if", "enum")


def run(options: Namespace) -> int:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Several clients refuse")  # It is reported below.
        server = server_of(target := load(options))
        try:
            tools, skipped = _described(server)
        except ConfigurationError as error:
            print(error)
            return 1
    found = findings(tools, _takes_narrow_tokens(target))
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
    print(*skipped, *found, f"{cost}, or about {size // 4:,} tokens.", sep="\n")
    left_out = f" {len(skipped):,} skipped," if skipped else ""
    print(f"{counted(len(tools), 'tool')},{left_out} {counted(len(found), 'problem')}.")
    return int(bool(found))


def _described(server: Server) -> tuple[list[dict[str, Any]], list[str]]:
    """The tools, and a line for each operation of an API that cannot be one."""
    skipped: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        if is_a_skip := str(record.msg).startswith("skipped:"):
            skipped.append(record.getMessage())
        return not is_a_skip

    warnings.filterwarnings("ignore", ".* cannot be a tool")  # The log has the same words.
    logger.addFilter(keep)
    try:
        with server.integration.outside_request():
            return server.describe_tools(), skipped
    finally:
        logger.removeFilter(keep)


def _takes_narrow_tokens(target: Any) -> bool:
    """Whether tokens have scopes, of which an API's own permissions know nothing."""
    has_personal_tokens = "mcp_wsgi.contrib.django_access.models" in sys.modules
    return has_personal_tokens or getattr(target, "oauth", None) is not None


def findings(tools: list[dict[str, Any]], needs_scopes: bool = False) -> list[str]:
    found = [f"{tool['name']}: {text}" for tool in tools for text in _findings(tool, needs_scopes)]
    if (count := sum("defer_loading" not in each for each in tools)) > _MOST_LISTED:
        found.append(
            f"{count:,} tools are listed, and several clients refuse more than {_MOST_LISTED}. "
            "Give most of them defer_loading=True."
        )
    return found


def _findings(described: dict[str, Any], needs_scopes: bool) -> Iterator[str]:
    if not PORTABLE_NAME.fullmatch(described["name"]):
        yield "several clients accept only names of up to 64 letters, digits, _ and -"
    if "description" not in described:
        yield "it has no description, which is all that an assistant knows of it; write a docstring"
    elif len(described["description"]) > _LONGEST_DESCRIPTION:
        yield f"a client cuts its description after {_LONGEST_DESCRIPTION:,} characters"
    is_guarded = described["scopes"] or "when" in described
    is_guarded = is_guarded or ("has_own_permissions" in described and not needs_scopes)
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
