"""`mcp-wsgi check`: what is legal, and yet makes clients drop a tool or assistants misuse it."""

import logging
import warnings
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..auth.authenticator import binds_every_token, parts_of
from ..features.tools.tool import PORTABLE_NAME, tools_of
from ..http.app import WSGIApp
from ..jsonschema import counted, subschemas
from ..logs import logger
from ..protocol import ConfigurationError, encode
from ..server import Server
from . import snapshot, trial
from .sites import site_of
from .targets import UsageError, load, server_of

_MOST_LISTED, _LONGEST_DESCRIPTION = 128, 2048
# What `describe_tools` adds to a tool's entry.
_OURS = ("scopes", "function", "when", "rate_limit", "defer_loading", "has_own_permissions")
_THE_LIBRARYS = ("call_write_tool", "task_cancel")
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
    found = findings(tools, target)
    found += trial.problems(options.site() if "site" in options else site_of(target))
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
    warnings.filterwarnings("ignore", ".* cannot be a tool")  # It is among the skipped.
    level = logger.level
    logger.setLevel(max(logger.getEffectiveLevel(), logging.ERROR))  # And so is what is logged.
    try:
        with server.integration.outside_request():
            tools = server.describe_tools()
    finally:
        logger.setLevel(level)
    sources = server.engine.feature(tools_of).skipped
    return tools, [f"skipped: {reason}" for reasons in sources for reason in reasons]


class _Callers(NamedTuple):
    """What is known of those whom an endpoint admits."""

    # Each needs `write` for a tool that writes.
    are_bound: bool
    # Some have a token with scopes, of which an API's own permissions know nothing.
    have_narrow_tokens: bool
    # If their only scopes are Django's permissions: the others that those imply. Otherwise `None`.
    implied_by_permissions: frozenset[str] | None


def _callers_of(target: Server | WSGIApp | None) -> _Callers:
    authenticator = getattr(target, "authenticator", None)
    parts = parts_of(authenticator)
    has_oauth = getattr(target, "oauth", None) is not None
    implied = None
    if target and parts and all(hasattr(each, "gives_only_permissions") for each in parts):
        hierarchy = server_of(target).engine.settings.hierarchy
        implied = hierarchy.names() if hierarchy else frozenset()
    # Personal tokens are always bound, so only an issuer's can be narrow and unbound.
    is_narrow = has_oauth and not any(map(_is_a_bound_issuer, parts))
    return _Callers(binds_every_token(authenticator), is_narrow, implied)


def _is_a_bound_issuer(part: Any) -> bool:
    return hasattr(part, "resource") and binds_every_token(part)


def findings(tools: list[dict[str, Any]], target: Server | WSGIApp | None = None) -> list[str]:
    callers = _callers_of(target)
    found = [f"{tool['name']}: {text}" for tool in tools for text in _findings(tool, callers)]
    if (count := sum("defer_loading" not in each for each in tools)) > _MOST_LISTED:
        found.append(
            f"{count:,} tools are listed, and several clients refuse more than {_MOST_LISTED}. "
            "Give most of them defer_loading=True."
        )
    if callers.implied_by_permissions is not None:
        named = {scope for tool in tools for scope in tool["scopes"] if "." not in scope}
        for scope in sorted(named - callers.implied_by_permissions):
            found.append(
                f"Only a superuser has the scope {scope!r}, so other users see no tool that needs "
                "it. With your API's own tokens, a caller's scopes are its Django permissions. "
                "Name one of those in scopes=, or leave scopes= out."
            )
    return found


def _findings(described: dict[str, Any], callers: _Callers) -> Iterator[str]:
    if not PORTABLE_NAME.fullmatch(described["name"]):
        yield "several clients accept only names of up to 64 letters, digits, _ and -"
    if "description" not in described:
        yield "it has no description, which is all that an assistant knows of it; write a docstring"
    elif len(described["description"]) > _LONGEST_DESCRIPTION:
        yield f"a client cuts its description after {_LONGEST_DESCRIPTION:,} characters"
    if not described["annotations"]["readOnlyHint"] and not _is_guarded(described, callers):
        yield "it may write and needs no scope; give scopes=, or read_only=True"
    schema = described["inputSchema"]
    for keyword in _ROOT_KEYWORDS:
        if keyword in schema:
            yield f"several clients reject {keyword} at the root of inputSchema"
    if "properties" not in schema:
        yield "several clients need properties in inputSchema, even if it is empty"
    for member in ("inputSchema", "outputSchema"):
        yield from _schema_findings(described.get(member), member)


def _is_guarded(described: dict[str, Any], callers: _Callers) -> bool:
    if described["scopes"] or "when" in described or callers.are_bound:
        return True
    if (
        described["name"] in _THE_LIBRARYS and "has_own_permissions" in described
    ):  # It does only what another tool allows.
        return True
    return "has_own_permissions" in described and not callers.have_narrow_tokens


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
