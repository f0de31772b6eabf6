"""Every public name is a promise. `public_names.txt` may gain lines, and must keep those it has."""

import importlib
import inspect
import re
import typing
from pathlib import Path

from mcp_wsgi.cli import _parser
from tests.support.frameworks import set_up_django
from tests.support.manual import EXAMPLES
from tests.support.processes import python

MODULES = ["", ".openapi", ".schema", ".stdio", ".tasks", ".testing"]
MODULES += [f".contrib.{name}" for name in ("celery", "django", "flask", "jwt", "redis")]
MODULES += [".subscriptions", ".contrib.sqlalchemy", ".contrib.opentelemetry"]
MODULES += [".contrib.rest_framework", ".contrib.oauth_toolkit", ".contrib.django_access"]
MODULES += [".contrib.django_admin"]
# The library makes these, so how it does is no promise.
NOT_CONSTRUCTED = ("AuditRecord", "ContentBlock", "CallResult", "Context", "HTTPError")
NOT_CONSTRUCTED += ("Fault", "Reply")


def signature(function):
    found = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in found.parameters.values()]
    text = str(found.replace(parameters=bare, return_annotation=found.empty))
    if "options" in found.parameters:
        for options in typing.get_args(found.parameters["options"].annotation):
            text = text.replace("**options", f"*, {', '.join(options.__annotations__)}")
    return re.sub(r"\(self(, /)?(, )?", "(", text)


def is_ours(value):
    return str(getattr(getattr(value, "fget", value), "__module__", "")).startswith("mcp_wsgi")


def public():
    """Each name, its signature if it has one, and the object if it needs a docstring."""
    set_up_django()
    for module in map(importlib.import_module, [f"mcp_wsgi{name}" for name in MODULES]):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if not inspect.isclass(value):
                yield path + (signature(value) if callable(value) else ""), value
                continue
            is_constructed = is_ours(value.__init__) and name not in NOT_CONSTRUCTED
            yield path + (signature(value.__init__) if is_constructed else ""), value
            for field in inspect.get_annotations(value):
                if not field.startswith("_"):
                    yield f"{path}.{field}", None
            for member, found in inspect.getmembers(
                value, lambda m: is_ours(m) and not inspect.isclass(m)
            ):
                is_internal = member[0] == "_" or str(found.__doc__).startswith("Internal:")
                if member in vars(value) and not is_internal:
                    yield f"{path}.{member}{signature(found) if callable(found) else ''}", found


def flags():
    [commands] = _parser()._subparsers._group_actions
    for name, parser in commands.choices.items():
        words = [(action.option_strings or [action.dest.upper()])[-1] for action in parser._actions]
        yield f"mcp-wsgi {name} {' '.join(words)}"


def current():
    return [line for line, _ in public()] + list(flags())


def test_names_and_signatures_are_as_promised():
    assert current() == Path(__file__).with_name("public_names.txt").read_text().splitlines()


def test_each_has_a_docstring():
    # A dataclass without one is given its own signature.
    written = {line: (value.__doc__ or "").partition("(")[0] for line, value in public() if value}
    assert [line for line, text in written.items() if " " not in text] == []


def test_the_reference_is_current_and_explains_every_option():
    python(EXAMPLES / "reference" / "generate.py", "--check")
    unexplained = [
        f"{line.partition('(')[0]}: {option}"
        for line, value in public()
        for option in re.findall(
            r"(\w+)(?:=[^,]*)?[,)]", line.partition("*,")[2].partition("Identity(")[0]
        )
        if option not in value.__doc__
        and not option[0].isdigit()
        and "takes the options of" not in " ".join(value.__doc__.split())
    ]
    assert unexplained == []
