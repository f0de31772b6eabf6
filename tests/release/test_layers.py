"""Imports point one way, and never outside the standard library."""

import ast
import sys
import tomllib
from importlib.util import resolve_name

from tests.support.places import ROOT

SOURCE = ROOT / "src"
LAYERS = ["protocol", "schema", "core", "features", "server", "auth", "http"]
LAYERS += ["tasks", "stdio", "testing", "__init__", "__version__", "cli", "__main__", "contrib"]
INTEGRATES = {
    "celery": {"celery"},
    "django": {"django", "asgiref"},
    "flask": {"flask", "werkzeug"},
    "jwt": {"jwt"},
    "redis": {"redis"},
}


def imports():
    for path in SOURCE.rglob("*.py"):
        parts = path.relative_to(SOURCE).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((parts, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                yield from ((parts, [*module.split("."), alias.name]) for alias in node.names)


def test_a_layer_imports_only_those_before_it():
    ours = [(importer, name) for importer, name in imports() if name[0] == "mcp_wsgi"]
    assert len(ours) > 100
    assert [pair for pair in ours if LAYERS.index(pair[0][1]) < LAYERS.index(pair[1][1])] == []


def test_only_an_integration_imports_a_package_and_only_its_own():
    known = sys.stdlib_module_names | {"mcp_wsgi", "annotationlib"}
    foreign = {(importer[1:], name[0]) for importer, name in imports() if name[0] not in known}
    assert foreign == {
        (("contrib", file), name) for file in INTEGRATES for name in INTEGRATES[file]
    }
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["dependencies"] == [] and "optional-dependencies" not in project
