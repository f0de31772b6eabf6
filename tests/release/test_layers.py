"""Imports point one way, stay in the standard library, and never reach a private name."""

import ast
import graphlib
import re
import sys
import tomllib
from importlib.util import resolve_name

import mcp_wsgi
from tests.support.places import ROOT
from tests.support.processes import python

SOURCE = ROOT / "src"
LAYERS = [
    "foreign", "logs", "frameworks", "protocol", "supported",
    "forwarding", "jsonschema", "stores", "porting",
    "encoding", "signatures", "access", "engine", "registry", "features", "subscriptions", "server",
    "auth", "pages", "http", "bridge", "openapi", "schema", "tasks", "stdio", "testing", "__init__",
    "cli", "__main__", "contrib",
]  # fmt: skip
FRAMEWORKS = ("django", "rest_framework", "oauth2_provider", "flask", "werkzeug", "sqlalchemy")
INTEGRATES = {
    "celery": {"celery"},
    "django": {"django", "asgiref", "django_otp", "rest_framework", "rest_framework_simplejwt"},
    "django_access": {"django", "oauth2_provider"},
    "django_admin": {"django"},
    "flask": {"flask", "flask_login", "flask_wtf", "sqlalchemy", "werkzeug"},
    "jwt": {"jwt"},
    "oauth_toolkit": {"django", "oauth2_provider", "oauthlib"},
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


# `frameworks.py` is the one place that may load a part of `contrib`, against the layers' order.
OURS = [
    (importer, name)
    for importer, name in imports()
    if name[0] == "mcp_wsgi" and (importer[1], name[1]) != ("frameworks", "contrib")
]


def test_no_framework_is_reached_by_its_name_outside_contrib():
    """That would be an import which the other tests cannot see."""

    def reaches_one(node):
        if not isinstance(node, ast.Call | ast.Subscript):
            return False
        reaching = r"""(import_module\(|__import__\(|sys\.modules(\[|\.get\())f?['"]"""
        return re.match(rf"[\w.]*{reaching}({'|'.join(FRAMEWORKS)})", ast.unparse(node))

    assert reaches_one(ast.parse('sys.modules["django.db"]').body[0].value)
    reachers = [parts for parts, tree in TREES.items() if any(map(reaches_one, ast.walk(tree)))]
    assert [parts for parts in reachers if parts[1] != "contrib"] == []


def test_the_guide_lists_each_private_name_of_another_package():
    guide = (SOURCE / "mcp_wsgi" / "README.md").read_text("utf-8")
    table = guide.partition("## Private parts of other packages")[2].partition("\n## ")[0]
    nodes = [node for tree in TREES.values() for node in ast.walk(tree)]
    attributes = [n for n in nodes if isinstance(n, ast.Attribute) and is_private(n.attr)]
    ours = {n.attr for n in attributes if ast.unparse(n.value) in ("self", "cls")}
    documented = {"_asdict", "_replace", "_fields", "_meta", "_default_manager", "_base_manager"}
    documented |= {"_state", "_exit", "_field_defaults", "_get_current_object"}
    used = {node.attr for node in attributes} - ours - documented
    assert used and sorted(name for name in used if f"{name}`" not in table) == []
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    assert [
        name for name in re.findall(r"`(test_\w+)`", table) if f"def {name}(" not in tests
    ] == []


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
    assert features == {"discovery", "tools"}
    assert not any(name.startswith(("bridge", "contrib", "pages", "forwarding")) for name in ours)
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
