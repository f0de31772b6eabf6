"""Imports point one way, stay in the standard library, and never reach a private name."""

import ast
import graphlib
import sys
import tomllib
from importlib.util import resolve_name

import mcp_wsgi
from tests.support.places import ROOT
from tests.support.processes import python

SOURCE = ROOT / "src"
LAYERS = [
    "foreign",
    "logs",
    "protocol",
    "jsonschema",
    "stores",
    "porting",
    "encoding",
    "signatures",
]
LAYERS += ["access", "engine", "registry", "features", "subscriptions", "server", "auth", "http"]
LAYERS += ["pages", "bridge", "openapi"]
LAYERS += ["schema", "tasks", "stdio", "testing", "__init__", "cli", "__main__", "contrib"]
INTEGRATES = {
    "celery": {"celery"},
    "django": {"django", "asgiref", "rest_framework"},
    "django_access": {"django", "oauth2_provider"},
    "flask": {"flask", "flask_login", "werkzeug"},
    "jwt": {"jwt"},
    "oauth_toolkit": {"django", "oauth2_provider"},
    "opentelemetry": {"opentelemetry"},
    "redis": {"redis"},
    "rest_framework": {"django", "rest_framework"},
    "sqlalchemy": {"sqlalchemy"},
}
TREES = {
    path.relative_to(SOURCE).with_suffix("").parts: ast.parse(path.read_text("utf-8"))
    for path in SOURCE.rglob("*.py")
}


def imports():
    """Each importing module with each dotted name, those under TYPE_CHECKING too."""
    for parts, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from ((parts, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                yield from ((parts, [*module.split("."), alias.name]) for alias in node.names)


def module_of(name):
    candidates = [(*name,), (*name, "__init__"), (*name[:-1],), (*name[:-1], "__init__")]
    return next(each for each in candidates if each in TREES)


OURS = [(importer, name) for importer, name in imports() if name[0] == "mcp_wsgi"]


def test_a_layer_imports_only_those_before_it():
    assert len(OURS) > 100
    pairs = {(importer[1], module_of(name)[1]) for importer, name in OURS}
    assert [pair for pair in pairs if LAYERS.index(pair[0]) < LAYERS.index(pair[1])] == []


def test_there_is_no_circle():
    graph = graphlib.TopologicalSorter()
    for importer, name in OURS:
        graph.add(importer, module_of(name))
    assert len(list(graph.static_order())) > 50


def is_private(name):
    return name.startswith("_") and not name.startswith("__")


def test_no_module_touches_anothers_private_members():
    def attributes(tree):
        return [n for n in ast.walk(tree) if isinstance(n, ast.Attribute) and is_private(n.attr)]

    def defined(tree):
        stored = {node.attr for node in attributes(tree) if isinstance(node.ctx, ast.Store)}
        named = {getattr(node, "name", getattr(node, "id", "")) for node in ast.walk(tree)}
        return stored | {name for name in named if name and is_private(name)}

    own = {parts: defined(tree) for parts, tree in TREES.items()}
    anyones = set().union(*own.values()) - {"_login_user", "_meta"}  # Other packages' names.
    touched = [
        (parts, node.attr)
        for parts, tree in TREES.items()
        for node in attributes(tree)
        if node.attr in anyones
        and (
            node.attr not in own[parts]
            or (isinstance(node.ctx, ast.Store) and not isinstance(node.value, ast.Name))
        )
    ]
    assert touched == []
    assert [(importer, name) for importer, name in OURS if any(map(is_private, name))] == []


def test_the_flask_integration_needs_only_public_names():
    used = [name[1:] for importer, name in OURS if importer[2:] == ("flask", "integration")]
    public = [*mcp_wsgi.__all__, "contrib.sqlalchemy.SessionTransactions"]
    assert used and [name for name in used if ".".join(name) not in public] == []


def test_django_does_not_need_our_rest_framework_package():
    assert [n for i, n in OURS if i[2:3] == ("django",) and n[2:3] == ["rest_framework"]] == []


def test_only_the_protocol_layer_asks_which_revision_it_is():
    def compares_a_version(node):
        text = ast.unparse(node) if isinstance(node, ast.Compare) else ""
        return "'202" in text or "LATEST" in text

    askers = [
        parts for parts, tree in TREES.items() if any(map(compares_a_version, ast.walk(tree)))
    ]
    assert [parts for parts in askers if parts[1] != "protocol"] == []


def test_every_module_and_class_is_explained():
    bare = [
        (parts, getattr(node, "name", ""))
        for parts, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, (ast.Module, ast.ClassDef)) and not ast.get_docstring(node)
    ]
    assert bare == []


def test_what_the_smallest_server_does_not_use_is_not_imported():
    program = "import sys, examples.tools.smallest; print(*sys.modules)"
    modules = python("-S", "-c", program, env={"PYTHONPATH": "src"}).stdout.split()
    ours = {name.removeprefix("mcp_wsgi.") for name in modules if name.startswith("mcp_wsgi")}
    features = {name.split(".")[1] for name in ours if name.startswith("features.")}
    assert len(ours) <= 80 and features == {"discovery", "tools"}
    assert ours.isdisjoint({"porting", "jsonschema.draft7", "auth.introspection", "stores.sqlite"})


def test_only_the_engine_makes_a_call():
    def makes_one(node):
        return isinstance(node, ast.Call) and ast.unparse(node.func) == "Call"

    makers = [parts for parts, tree in TREES.items() if any(map(makes_one, ast.walk(tree)))]
    assert makers == [("mcp_wsgi", "engine", "dispatcher")]


def test_only_an_integration_imports_a_package_and_only_its_own():
    known = sys.stdlib_module_names | {"mcp_wsgi", "annotationlib"}
    known |= {"typing_extensions"}  # For type checkers alone, which bring their own.
    foreign = {(importer[1:3], name[0]) for importer, name in imports() if name[0] not in known}
    assert foreign == {
        (("contrib", file), name) for file in INTEGRATES for name in INTEGRATES[file]
    }
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["dependencies"] == [] and "optional-dependencies" not in project
