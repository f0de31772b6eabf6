"""The `mcp-wsgi` command. Its flags are public; its Python names are not."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import Any

from .. import __version__
from ..protocol import ConfigurationError
from . import check, serve, tools
from .targets import UsageError


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(_parser(), arguments)
    try:
        return run(options)
    except (UsageError, ConfigurationError) as error:
        print(f"mcp-wsgi: {' '.join(str(error).split())}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def parse(parser: argparse.ArgumentParser, args: Sequence[str] | None) -> argparse.Namespace:
    options, rest = parser.parse_known_args(args)
    if rest and ("arguments" not in options or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:  # Before Python 3.12, argparse leaves over the pairs that follow a flag.
        options.arguments += rest
    return options


def run(options: argparse.Namespace) -> int:
    """It ends quietly if the reader has gone, as `head` does after its lines."""
    try:
        status = int(options.run(options))
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits, and would report that.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status


def _parser() -> argparse.ArgumentParser:
    target = argparse.ArgumentParser(add_help=False)
    target.add_argument("target", help="module:name, or a file, that holds a Server or a WSGIApp")
    target.add_argument(
        "--preload", metavar="MODULE[:FACTORY]", help="first import this, and call its factory"
    )
    parser = argparse.ArgumentParser(prog="mcp-wsgi", description="Run and try an MCP server.")
    parser.add_argument("--version", action="version", version=__version__)
    add_commands(parser, target, ("serve", "stdio", "list", "call", "check"))
    return parser


def add_commands(
    parser: argparse.ArgumentParser, target: argparse.ArgumentParser, names: Sequence[str]
) -> Any:
    """`target` has the arguments that say which server is meant. Returns the subparsers."""
    caller = argparse.ArgumentParser(add_help=False)
    caller.add_argument(
        "--scope", action="append", default=[], help="a scope of the caller; repeat it, or give '*'"
    )
    token = argparse.ArgumentParser(add_help=False)
    token.add_argument(
        "--token", help="authenticate with this bearer token, as an HTTP request would"
    )
    output = argparse.ArgumentParser(add_help=False)
    output.add_argument("--json", action="store_true", help="print JSON, for scripts")
    port = argparse.ArgumentParser(add_help=False)
    port.add_argument("--port", type=int, default=8000, help="0 picks a free one")
    call = argparse.ArgumentParser(add_help=False, parents=[caller, token, output])
    call.add_argument("--yes", action="store_true", help="approve confirmations")
    call.add_argument("--save", metavar="FOLDER", help="write the files of the result there")
    call.add_argument("name", help="the tool")
    call.add_argument(
        "arguments",
        nargs="*",
        metavar="key=value",
        help="text, JSON where text does not fit, or @PATH for a file",
    )
    snapshot = argparse.ArgumentParser(add_help=False)
    snapshot.add_argument(
        "--snapshot", metavar="FILE", help="also fail if the tools differ from those in this file"
    )
    snapshot.add_argument("--update", action="store_true", help="write the tools to that file")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, command, parents, summary in (
        ("serve", serve.run, [caller, port], "serve HTTP on 127.0.0.1, for development"),
        ("stdio", serve.run_stdio, [caller, token], "serve standard input and output"),
        ("list", tools.list_tools, [caller, token, output], "show the tools that a caller sees"),
        ("call", tools.call_tool, [call], "call a tool; exit 1 on a tool error"),
        ("check", check.run, [snapshot], "find what clients would reject; exit 1 if there is any"),
    ):
        if name in names:
            added = commands.add_parser(
                name, parents=[target, *parents], help=summary, description=summary
            )
            added.set_defaults(run=command)
    return commands
