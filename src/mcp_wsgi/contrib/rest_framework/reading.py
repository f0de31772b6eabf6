"""What a view's own code reads from its request, for the arguments that nothing declares.

An `@action` often says `CommentSerializer(data=request.data)` or `request.data["reason"]`, and a
`get_queryset` says `request.query_params.get("mine")`. Only the source tells. So the handler is
read, with each method of the view that it mentions, and so on. This decides what the assistant is
offered, and never what it is allowed: the view still checks all of it.
"""

import ast
import re
from collections import defaultdict
from typing import Any, NamedTuple

from ...foreign import package_of
from . import syntax
from .actions import Action

# From an attribute of the request to the place that it reads. A `form` is a body too.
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


class _Method:
    """One method that is being read: what its names stand for."""

    def __init__(self, function: Any, nodes: list[ast.AST], request_name: str) -> None:
        self.names = syntax.names_seen_by(function, nodes)
        self._request_names = ("request", request_name)
        # Its variables that hold a place, as after `params = request.query_params`.
        self.aliases = {"kwargs": "kwargs"}

    def place_of(self, node: ast.AST) -> str | None:
        """Which part of the request an expression is, such as `query` for `self.request.GET`."""
        match node:
            case ast.Name(name):
                return self.aliases.get(name)
            case ast.Attribute(ast.Name("self"), "kwargs"):
                return "kwargs"
            case ast.Attribute(ast.Name(name), attribute) if name in self._request_names:
                return _PLACES.get(attribute)
            case ast.Attribute(ast.Attribute(_, "request"), attribute):
                return _PLACES.get(attribute)
            case ast.Call(ast.Attribute(inner, "copy" | "dict"), []):  # request.data.copy()
                return self.place_of(inner)
            case ast.Call(ast.Name("dict"), [inner]):  # dict(request.data)
                return self.place_of(inner)
        return None


class Reading:
    """`names` says for each place, such as `query` or `body`, whether a name is read as a list."""

    def __init__(self, action: Action) -> None:
        self._action = action
        self.names: dict[str, dict[str, bool]] = defaultdict(dict)
        self.handed: list[Handed] = []
        self._reads_a_form = False
        self._takes_any_body = False
        self._asks_for_a_file = False
        self._uses_of_body = 0
        self._understood_uses_of_body = 0
        self._mentioned: list[str] = []
        self._methods_read: set[str] = set()
        self._read_from(action.handler)
        # The view's own attributes that are used, other than on the way through `get_object`. That
        # calls `filter_queryset` too, and yet one row has no use for a list's filters.
        self.uses = set(self._mentioned)
        if "get_object" in self.uses:
            self._read_from("initial", "get_object")
        else:
            self._read_from("initial")

    @property
    def needs_a_form(self) -> bool:
        return self._reads_a_form and not self._takes_any_body

    @property
    def needs_a_file(self) -> bool:
        """Whether it takes one from `request.FILES`, and never asks whether that is there."""
        return bool(self.names["files"]) and not self._asks_for_a_file

    @property
    def uses_body_otherwise(self) -> bool:
        """Whether it does something with the body that we cannot follow, as in
        `save(request.data)`.
        """
        return self._uses_of_body > self._understood_uses_of_body

    def _read_from(self, *first: str) -> None:
        """Read these methods, then those that they mention, and so on."""
        pending = list(first)
        while pending:
            known = len(self._mentioned)
            self._read_method(pending.pop(0))
            pending += [name for name in self._mentioned[known:] if name != "get_object"]

    def _read_method(self, name: str) -> None:
        if name in self._methods_read:
            return
        self._methods_read.add(name)
        for base in self._action.view.__mro__:
            if name not in vars(base):
                continue
            function = syntax.as_written(vars(base)[name])
            nodes = syntax.nodes_of(function, self._action.method)
            # REST framework's own `initial` only negotiates, and checks permissions.
            if name != "initial" or package_of(function) != "rest_framework":
                request_name = None
                if name == self._action.handler:
                    request_name = syntax.first_parameter(nodes)
                method = _Method(function, nodes, request_name or "request")
                for node in nodes:
                    self._read_node(node, method)
            if not any(isinstance(node, ast.Attribute) and node.attr == name for node in nodes):
                return  # It does not go on to the same method of a base class.

    def _read_node(self, node: ast.AST, method: _Method) -> None:
        match node:
            # data = request.data
            case ast.Assign([ast.Name(name)], value) if place := method.place_of(value):
                method.aliases[name] = place
                self._understand(place)
            # request.data["reason"]
            case ast.Subscript(holder, ast.Constant(str(key)), ast.Load()):
                self._note(method.place_of(holder), key)
            # "reason" in request.data
            case ast.Compare(ast.Constant(str(key)), [ast.In() | ast.NotIn()], [holder]):
                self._note(method.place_of(holder), key, is_optional=True)
            # request.data.get("reason")
            case ast.Call(
                ast.Attribute(holder, "get" | "getlist" | "pop" as how),
                [ast.Constant(str(key)), *_],
            ):
                place = method.place_of(holder)
                if place != "kwargs":  # One that is optional need not be in the URL.
                    self._note(place, key, is_list=how == "getlist", is_optional=True)
            # hasattr(request.data, "getlist"), or isinstance(request.data, QueryDict)
            case ast.Call(ast.Name("hasattr" | "isinstance"), [holder, kind]):
                asks_if_a_form = re.search("getlist|QueryDict", ast.unparse(kind))
                if asks_if_a_form and method.place_of(holder) == "body":
                    self._takes_any_body = True
                    self._understand("body")
            # CommentSerializer(data=request.data)
            case ast.Call():
                self._read_call(node, method)
            # self.get_queryset, or super().list
            case ast.Attribute(ast.Name("self") | ast.Call(ast.Name("super")), name):
                self._mentioned.append(name)
        is_read = isinstance(node, ast.Attribute | ast.Name) and isinstance(node.ctx, ast.Load)
        if is_read and method.place_of(node) == "body":
            self._uses_of_body += 1

    def _read_call(self, call: ast.Call, method: _Method) -> None:
        keywords = {each.arg: each.value for each in call.keywords}
        place = method.place_of(keywords["data"]) if "data" in keywords else None
        if place is None:
            return
        self._understand(place)
        receiver = self._class_named(call.func, method)
        is_many = _is_true(keywords.get("many"))
        is_partial = _is_true(keywords.get("partial"))
        self.handed.append(Handed(_without_form(place), receiver, is_many, is_partial))

    def _note(
        self, place: str | None, key: str, is_list: bool = False, is_optional: bool = False
    ) -> None:
        if place is None:
            return
        self._understand(place)
        if place == "form" or (place == "body" and is_list):  # Only a form has `getlist`.
            self._reads_a_form = True
        if place == "files" and is_optional:
            self._asks_for_a_file = True
        known = self.names[_without_form(place)]
        known[key] = is_list or known.get(key, False)

    def _understand(self, place: str) -> None:
        if place == "body":
            self._understood_uses_of_body += 1

    def _class_named(self, called: ast.AST, method: _Method) -> type | None:
        """For `CommentSerializer`, `serializers.Comment` or `self.serializer_class`."""
        first, *others = ast.unparse(called).split(".")
        if first == "self" and others:
            found = self._action.setting(others.pop(0))
        else:
            found = method.names.get(first)
        for name in others:
            found = getattr(found, name, None)
        return found if isinstance(found, type) else None


def _is_true(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is True


def _without_form(place: str) -> str:
    return "body" if place == "form" else place
