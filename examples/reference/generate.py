"""Writes this folder's page from the docstrings. Run it after changing a public name."""

import ast
import collections
import enum
import importlib
import inspect
import itertools
import pkgutil
import re
import sys
import textwrap
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.conf import settings

import mcp_wsgi.contrib

PAGE = Path(__file__).with_name("README.md")
TOP = ["openapi", "schema", "stdio", "subscriptions", "tasks", "testing"]
MODULES = ["mcp_wsgi", *(f"mcp_wsgi.{n}" for n in TOP)]
MODULES += [f"mcp_wsgi.contrib.{m.name}" for m in pkgutil.iter_modules(mcp_wsgi.contrib.__path__)]
# The library makes these, and you only receive them.
NOT_CONSTRUCTED = ["AuditRecord", "ContentBlock", "CallResult", "Context", "Fault", "HTTPError"]
NOT_CONSTRUCTED += ["Reply"]
INTRODUCTION = """# Reference

Every name that is meant for you, with its options. These keep working from one release to the next,
and anything else in the package may change. [`generate.py`](generate.py) writes this page from the
docstrings. The flags of `mcp-wsgi` are on [the command's page](../testing#the-command).
"""


def is_ours(value: Any) -> bool:
    return str(getattr(getattr(value, "fget", value), "__module__", "")).startswith("mcp_wsgi")


def signature(function: Any) -> str:
    found = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in found.parameters.values()]
    text = str(found.replace(parameters=bare, return_annotation=found.empty))
    if "options" in found.parameters:
        for options in typing.get_args(found.parameters["options"].annotation):
            text = text.replace("**options", f"*, {', '.join(options.__annotations__)}")
    return re.sub(r"\(self(, /)?(, )?", "(", text).replace(repr(mcp_wsgi.ANONYMOUS), "ANONYMOUS")


def prose(docstring: str | None) -> str:
    """A docstring as Markdown, with its `Args:` section as a list."""
    text, _, arguments = inspect.cleandoc(docstring or "").partition("\n\nArgs:\n")
    entries = re.split(r"\n(?=\S)", textwrap.dedent(arguments)) if arguments else []
    items = [" ".join(entry.split()).partition(": ") for entry in entries]
    listed = [f"- `{names.replace(', ', '`, `')}`: {meaning}" for names, _, meaning in items]
    return "\n\n".join(filter(None, [text, "\n".join(listed)]))


def attribute_docstrings(source: str) -> dict[str, str]:
    """The string that follows an assignment documents it."""
    bodies = [getattr(node, "body", []) for node in ast.walk(ast.parse(textwrap.dedent(source)))]
    pairs = [pair for body in bodies if type(body) is list for pair in itertools.pairwise(body)]
    return {
        re.split(r"\W", ast.unparse(first))[0]: str(second.value.value)
        for first, second in pairs
        if isinstance(first, ast.Assign | ast.AnnAssign)
        and isinstance(second, ast.Expr)
        and isinstance(second.value, ast.Constant)
    }


def describe_class(name: str, kind: Any) -> Iterator[str]:
    if is_ours(kind.__init__) and name not in NOT_CONSTRUCTED:
        yield f"`{name}{signature(kind.__init__)}`"
    yield prose(kind.__doc__)
    notes = attribute_docstrings(inspect.getsource(kind))
    names = kind.__members__ if issubclass(kind, enum.Enum) else inspect.get_annotations(kind)
    if plain := [f"`{each}`" for each in names if each not in notes and each[0] != "_"]:
        yield f"Attributes: {', '.join(plain)}."
    yield from (f"**`{name}.{attribute}`**\n{note}" for attribute, note in notes.items())
    for member in vars(kind):  # What a class inherits is the library's own business.
        found = getattr(kind, member, None)
        is_for_users = member[0] != "_" and not str(found.__doc__).startswith("Internal:")
        if is_for_users and is_ours(found) and not isinstance(found, enum.Enum | type):
            called = signature(found) if callable(found) else ""
            yield f"**`{name}.{member}{called}`**\n{prose(found.__doc__)}"


def contents() -> str:
    rows = ["| Module | Names |", "|---|---|"]
    seen: collections.Counter[str] = collections.Counter()
    for module in map(importlib.import_module, MODULES):
        links = []
        for name in module.__all__:
            # GitHub numbers the anchors of headings that read the same.
            number = f"-{seen[name.lower()]}" if seen[name.lower()] else ""
            seen[name.lower()] += 1
            links.append(f"[{name}](#{name.lower()}{number})")
        rows.append(f"| `{module.__name__}` | {', '.join(links)} |")
    return "\n".join(rows)


def paragraphs() -> Iterator[str]:
    yield contents()
    for module in map(importlib.import_module, MODULES):
        yield f"## `{module.__name__}`"
        for name in module.__all__:
            value = getattr(module, name)
            yield f"### {name}"
            if inspect.isclass(value):
                yield from describe_class(name, value)
            elif callable(value):
                yield f"`{name}{signature(value)}`\n\n{prose(value.__doc__)}"
            else:
                holders = [m for m in sys.modules.values() if is_ours_module(m, name)]
                notes = [attribute_docstrings(inspect.getsource(m)).get(name) for m in holders]
                yield next(note for note in notes if note)


def is_ours_module(module: Any, name: str) -> bool:
    return module.__name__.startswith("mcp_wsgi") and name in vars(module)


if __name__ == "__main__":
    settings.configure()  # REST framework reads them when it is imported.
    page = "\n".join([INTRODUCTION, "\n\n".join(paragraphs()), ""])
    if sys.argv[1:] != ["--check"]:
        PAGE.write_text(page, "utf-8")
    elif page != PAGE.read_text("utf-8"):
        sys.exit("The page is out of date. Run: python examples/reference/generate.py")
