"""A view's method as a syntax tree: the code that its author wrote, and the names it can see."""

import ast
import contextlib
import inspect
import re
from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module
from typing import Any

_HTTP_METHOD = re.compile("'(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)'")


def as_written(member: Any) -> Any:
    """The author's function behind a property, a `cached_property` or a decorator."""
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    function = inspect.unwrap(function)
    if not inspect.isfunction(function) or not function.__closure__:
        return function
    # `@api_view` does not use `functools.wraps`. It makes a `handler` that calls `func`.
    if function.__code__.co_name == "handler":
        return inspect.unwrap(inspect.getclosurevars(function).nonlocals.get("func", function))
    return function


def nodes_of(function: Any, http_method: str) -> list[ast.AST]:
    """All its nodes, but for the branches that are for another HTTP method."""
    if not inspect.isfunction(function):
        return []
    return list(_walk(_parsed(function.__code__), http_method.upper()))


@lru_cache(maxsize=2048)
def _parsed(code: Any) -> ast.AST:
    """One whose source is not on disk says nothing."""
    try:
        source = inspect.getsource(code)
        if source[0].isspace():  # A method is indented, and so must stand inside something.
            source = f"if 1:\n{source}"
        return ast.parse(source)
    except (OSError, SyntaxError):
        return ast.Pass()


def _walk(node: ast.AST, http_method: str) -> Iterator[ast.AST]:
    yield node
    children: Any = ast.iter_child_nodes(node)
    if isinstance(node, ast.If):
        is_taken = _is_true_for(node.test, http_method)
        if is_taken is not None:
            children = node.body if is_taken else node.orelse
    for child in children:
        yield from _walk(child, http_method)
        if _always_returns(child, http_method):
            return


def _always_returns(node: ast.AST, http_method: str) -> bool:
    """After `if request.method == "GET": return ...`, the rest is not for a GET."""
    if not isinstance(node, ast.If) or not isinstance(node.body[-1], ast.Return):
        return False
    return _is_true_for(node.test, http_method) is True


def _is_true_for(test: ast.AST, http_method: str) -> bool | None:
    """For a test such as `request.method in ("PUT", "PATCH")`. `None` for any other."""
    match test:
        case ast.Compare(
            ast.Attribute(_, "method"),
            [operator],
            [ast.Constant() | ast.Tuple() | ast.List() as other],
        ):
            methods = _HTTP_METHOD.findall(ast.unparse(other))
            if not methods:
                return None
            if isinstance(operator, ast.Eq | ast.In):
                return http_method in methods
            return http_method not in methods
    return None


def first_parameter(nodes: list[ast.AST]) -> str | None:
    """The one after `self`, which is what a handler calls its request."""
    for node in nodes:
        if isinstance(node, ast.arguments):
            names = [each.arg for each in node.args if each.arg != "self"]
            return names[0] if names else None
    return None


def names_seen_by(function: Any, nodes: list[ast.AST]) -> dict[str, Any]:
    """Those of its module and its closure, and the classes that it imports or renames itself."""
    if not inspect.isfunction(function):
        return {}
    outer = function.__globals__
    with contextlib.suppress(ValueError):  # A name of the enclosing function may have no value yet.
        if function.__closure__:
            outer = outer | dict(inspect.getclosurevars(function).nonlocals)
    local: dict[str, Any] = {}
    for node in nodes:
        match node:
            case ast.ImportFrom():
                local |= _imported_by(node, outer.get("__package__"))
            case ast.Assign([ast.Name(name)], ast.Name(other)):
                local[name] = local.get(other, outer.get(other))
    if not local:
        return outer
    return outer | local


def _imported_by(statement: ast.ImportFrom, package: str | None) -> dict[str, Any]:
    try:
        module = import_module("." * statement.level + (statement.module or ""), package)
    except (ImportError, TypeError):
        return {}
    return {each.asname or each.name: getattr(module, each.name, None) for each in statement.names}
