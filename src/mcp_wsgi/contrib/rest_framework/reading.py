"""What a view's own code reads from its request, for the arguments that nothing declares.

An `@action` often says `CommentSerializer(data=request.data)` or `request.data["reason"]`, and a
`get_queryset` says `request.query_params.get("mine")`. Only the source tells. So the handler is
read, with each method of the view that it mentions, and so on. This decides what the assistant is
offered, and never what it is allowed: the view still checks all of it.
"""

import ast
import contextlib
import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module
from typing import Any, NamedTuple

from ...foreign import package_of
from .actions import Action

_HTTP_METHOD = re.compile("'(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)'")
_PLACES = {
    "query_params": "query",
    "GET": "query",
    "data": "body",
    "POST": "form",
    "FILES": "files",
}


class Handed(NamedTuple):
    """A call with `data=` from the request. `to` is `None` where it goes to `get_serializer`."""

    place: str
    to: Any
    is_many: bool
    is_partial: bool


class Reading:
    """`names` says for each place, such as `query` or `body`, whether a name is read as a list."""

    def __init__(self, action: Action) -> None:
        self._action = action
        self.names: dict[str, dict[str, bool]] = defaultdict(dict)
        self.handed: list[Handed] = []
        # The view's own attributes that are used, other than on the way through `get_object`.
        self.uses: set[str] = set()
        self._reads_a_form = self._takes_any_body = self._asks_for_a_file = False
        # How often the body is used, less the times that we have understood.
        self.other_uses_of_body = 0
        self._seen: set[str] = set()
        self._pending = [action.handler]
        for is_counted in True, False:
            while self._pending:
                self._read_method(self._pending.pop(0), is_counted)
            self._pending = ["initial", *self.uses & {"get_object"}]

    @property
    def needs_a_form(self) -> bool:
        return self._reads_a_form and not self._takes_any_body

    @property
    def needs_a_file(self) -> bool:
        """Whether it takes one from `request.FILES`, and never asks whether that is there."""
        return bool(self.names["files"]) and not self._asks_for_a_file

    def _read_method(self, name: str, is_counted: bool) -> None:
        if name in self._seen:
            return
        self._seen.add(name)
        for base in self._action.view.__mro__:
            if name not in vars(base):
                continue
            function = _as_written(vars(base)[name])
            nodes = list(self._nodes(_syntax(function)))
            is_stock = package_of(base) == "rest_framework" and function is vars(base)[name]
            if not (is_stock and name == "initial"):
                request = _request_name(nodes) if name == self._action.handler else "request"
                self._read_nodes(nodes, _names_around(function), is_counted, request)
            if not any(isinstance(each, ast.Attribute) and each.attr == name for each in nodes):
                return  # It does not go on to the same method of a base class.

    def _nodes(self, node: ast.AST) -> Iterator[ast.AST]:
        """All but the branches that are for another HTTP method."""
        yield node
        children: Any = ast.iter_child_nodes(node)
        if isinstance(node, ast.If) and (holds := self._holds(node.test)) is not None:
            children = node.body if holds else node.orelse
        for child in children:
            yield from self._nodes(child)
            if (
                isinstance(child, ast.If)
                and self._holds(child.test)
                and isinstance(child.body[-1], ast.Return)
            ):
                return

    def _holds(self, test: ast.AST) -> bool | None:
        match test:
            case ast.Compare(
                ast.Attribute(_, "method"),
                [operator],
                [ast.Constant() | ast.Tuple() | ast.List() as other],
            ) if _HTTP_METHOD.search(ast.unparse(other)):
                is_named = f"'{self._action.method.upper()}'" in ast.unparse(other)
                return is_named == isinstance(operator, ast.Eq | ast.In)
        return None

    def _read_nodes(
        self, nodes: list[ast.AST], names: dict[str, Any], is_counted: bool, request: str
    ) -> None:
        aliases, names = {"kwargs": "kwargs"}, _with_local_names(names, nodes)

        def place_of(node: ast.AST) -> str | None:
            match node:
                case ast.Name(name):
                    return aliases.get(name)
                case ast.Attribute(ast.Name("self"), "kwargs"):
                    return "kwargs"
                case ast.Attribute(ast.Name(name), attribute) if name in ("request", request):
                    return _PLACES.get(attribute)
                case ast.Attribute(ast.Attribute(_, "request"), attribute):
                    return _PLACES.get(attribute)
                case ast.Call(ast.Attribute(inner, "copy" | "dict"), []) | ast.Call(
                    ast.Name("dict"), [inner]
                ):
                    return place_of(inner)
            return None

        for node in nodes:
            match node:
                case ast.Assign([ast.Name(name)], value) if place := place_of(value):
                    aliases[name] = place
                    self.other_uses_of_body -= place == "body"
                case ast.Subscript(holder, ast.Constant(str(key)), ast.Load()) | ast.Compare(
                    ast.Constant(str(key)), [ast.In() | ast.NotIn()], [holder]
                ):
                    self._note(place_of(holder), key, False)
                    is_test = isinstance(node, ast.Compare)
                    self._asks_for_a_file |= is_test and place_of(holder) == "files"
                case ast.Call(ast.Name("hasattr" | "isinstance"), [holder, kind]) if place_of(
                    holder
                ) == "body" and re.search("getlist|QueryDict", ast.unparse(kind)):
                    self._takes_any_body = True
                    self.other_uses_of_body -= 1
                case ast.Call(
                    ast.Attribute(holder, "get" | "getlist" | "pop" as how),
                    [ast.Constant(str(key)), *_],
                ):
                    if place_of(holder) != "kwargs":  # One that is optional need not be in the URL.
                        self._note(place_of(holder), key, how == "getlist")
                    self._asks_for_a_file |= place_of(holder) == "files"
                case ast.Call(called, _, keywords):
                    given = {each.arg: each.value for each in keywords}
                    if "data" in given and (place := place_of(given["data"])):
                        flags = (
                            getattr(given.get(each), "value", None) is True
                            for each in ("many", "partial")
                        )
                        self.handed.append(
                            Handed(
                                place.replace("form", "body"), self._named(called, names), *flags
                            )
                        )
                        self.other_uses_of_body -= place == "body"
                case ast.Attribute(ast.Name("self") | ast.Call(ast.Name("super")), name):
                    self.uses |= {name} if is_counted else set()
                    self._pending += [name] if name != "get_object" else []
            if isinstance(node, ast.Attribute | ast.Name) and isinstance(node.ctx, ast.Load):
                self.other_uses_of_body += place_of(node) == "body"

    def _note(self, place: str | None, key: str, is_list: bool) -> None:
        self._reads_a_form |= place == "form" or (place == "body" and is_list)
        self.other_uses_of_body -= place == "body"
        if place is not None:
            known = self.names[place.replace("form", "body")]
            known[key] = is_list or known.get(key, False)

    def _named(self, called: ast.AST, names: dict[str, Any]) -> Any:
        first, *others = ast.unparse(called).split(".")
        found = self._action.view if first == "self" else names.get(first)
        for name in others:
            found = (
                self._action.setting(name)
                if found is self._action.view
                else getattr(found, name, None)
            )
        return found if isinstance(found, type) else None


def _request_name(nodes: list[ast.AST]) -> str:
    """What a handler calls its request."""
    signature = next((each for each in nodes if isinstance(each, ast.arguments)), None)
    given = [each.arg for each in signature.args if each.arg != "self"] if signature else []
    return given[0] if given else "request"


def _names_around(function: Any) -> dict[str, Any]:
    if not inspect.isfunction(function):
        return {}
    with contextlib.suppress(ValueError):  # A name of the enclosing function may have no value yet.
        if function.__closure__:
            return function.__globals__ | dict(inspect.getclosurevars(function).nonlocals)
    return function.__globals__


def _with_local_names(names: dict[str, Any], nodes: list[ast.AST]) -> dict[str, Any]:
    """A module's names, and the classes that one of its functions imports or renames."""
    local: dict[str, Any] = {}
    for node in nodes:
        match node:
            case ast.ImportFrom(module, imported, level):
                with contextlib.suppress(ImportError, TypeError):
                    source = import_module("." * level + (module or ""), names.get("__package__"))
                    local |= {e.asname or e.name: getattr(source, e.name, None) for e in imported}
            case ast.Assign([ast.Name(name)], ast.Name(other)):
                local[name] = local.get(other, names.get(other))
    return names | local if local else names


def _as_written(member: Any) -> Any:
    """`@api_view` and `@extend_schema_view` leave the author's function in a closure."""
    function = inspect.unwrap(getattr(member, "fget", None) or getattr(member, "func", member))
    if (
        inspect.isfunction(function)
        and function.__code__.co_name == "handler"
        and function.__closure__
    ):
        return inspect.unwrap(inspect.getclosurevars(function).nonlocals.get("func", function))
    return function


def _syntax(function: Any) -> ast.AST:
    return _parsed(function.__code__) if inspect.isfunction(function) else ast.Pass()


@lru_cache(maxsize=2048)
def _parsed(code: Any) -> ast.AST:
    """One whose source is not on disk says nothing."""
    try:
        source = inspect.getsource(code)
        return ast.parse(f"if 1:\n{source}" if source[0].isspace() else source)
    except (OSError, SyntaxError):
        return ast.Pass()
