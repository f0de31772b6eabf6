"""What a view's own code reads from its request, for the arguments that nothing declares.

An `@action` often says `CommentSerializer(data=request.data)` or `request.data["reason"]`, and a
`get_queryset` says `request.query_params.get("mine")`. Only the source tells. So the handler is
read, with each method of the view that it mentions, and so on. This decides what the assistant is
offered, and never what it is allowed: the view still checks all of it.
"""

import ast
import inspect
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
_STOCK = ("rest_framework", "django_filters")


class Handed(NamedTuple):
    """A call with `data=` from the request. `to` is `None` where it goes to `get_serializer`."""

    place: str
    to: Any
    is_many: bool
    is_partial: bool


class _Method:
    """One method that is being read: what its names stand for."""

    def __init__(
        self, function: Any, nodes: list[ast.AST], request_name: str, attributes: dict[str, str]
    ) -> None:
        self.names = syntax.names_seen_by(function, nodes)
        # Its variables that hold a place, as after `params = request.query_params`.
        self._aliases = {"kwargs": "kwargs", "request": "request", request_name: "request"}
        # The same for the attributes of `self`, which all the methods share.
        self._attributes = attributes

    def assign(self, target: ast.AST, value: ast.AST) -> list[str]:
        """Note the names that a place gets by an assignment. Returns those places."""
        match target, value:
            case ast.Tuple(targets), ast.Tuple(values) if len(targets) == len(values):
                pairs = zip(targets, values, strict=True)
                return [place for pair in pairs for place in self.assign(*pair)]
        place = self.place_of(value)
        match target:
            case ast.Name(name) if place:
                self._aliases[name] = place
            case ast.Attribute(ast.Name("self"), name) if place:
                self._attributes[name] = place
            case _:
                return []
        return [place]

    def place_of(self, node: ast.AST) -> str | None:
        """Which part of the request an expression is, such as `query` for `self.request.GET`."""
        match node:
            case ast.Name(name):
                return self._aliases.get(name)
            case ast.Attribute(ast.Name("self"), name) if name in self._attributes:
                return self._attributes[name]
            case ast.Attribute(_, "request" | "_request"):
                return "request"
            case ast.Attribute(holder, attribute) if self.place_of(holder) == "request":
                return _PLACES.get(attribute)
            case ast.Call(ast.Attribute(inner, "copy" | "dict"), []):  # request.data.copy()
                return self.place_of(inner)
            # dict(request.data), copy.deepcopy(request.data), or {**request.data}
            case (
                ast.Call(ast.Name("dict" | "copy" | "deepcopy"), [inner])
                | ast.Call(ast.Attribute(ast.Name("copy")), [inner])
                | ast.Dict([None], [inner])
                | ast.NamedExpr(_, inner)
            ):
                return self.place_of(inner)
            case ast.BoolOp(ast.Or(), [first, second]) | ast.IfExp(_, first, second):
                return self.place_of(first) or self.place_of(second)  # request.data or {}
        return None


class Reading:
    """`names` says for each place, such as `query` or `body`, whether a name is read as a list."""

    def __init__(self, action: Action, helper: Any = None) -> None:
        """With a `helper`, which is the view's paginator or a filter backend, that is
        read instead.
        """
        self._action = action
        self._helper = helper
        self._attributes = {"kwargs": "kwargs"}
        self.names: dict[str, dict[str, bool]] = defaultdict(dict)
        self.handed: list[Handed] = []
        self._reads_a_form = False
        self._takes_any_body = False
        self._asks_for_a_file = False
        self._uses_of_body = 0
        self._understood_uses_of_body = 0
        self._mentioned: list[str] = []
        self._methods_read: set[str] = set()
        if helper is not None:
            self._read_from("paginate_queryset", "filter_queryset")
            return
        self._find_attributes("initial")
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

    def _find_attributes(self, name: str) -> None:
        """What a method that runs before the handler keeps, as in `self.params = request.GET`."""
        function = syntax.as_written(getattr(self._action.view, name))
        if package_of(function) == "rest_framework":
            return
        nodes = syntax.nodes_of(function, self._action.method)
        method = _Method(function, nodes, "request", self._attributes)
        for node in nodes:
            for target, value in _assignments(node):
                method.assign(target, value)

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
        kind = self._action.view if self._helper is None else type(self._helper)
        for base in kind.__mro__:
            if name not in vars(base):
                continue
            function = syntax.as_written(vars(base)[name])
            nodes = syntax.nodes_of(function, self._action.method)
            # REST framework's own `initial` only negotiates, and checks permissions.
            if name != "initial" or package_of(function) != "rest_framework":
                request_name = None
                if name == (self._action.handler if self._helper is None else "filter_queryset"):
                    request_name = syntax.first_parameter(nodes)
                method = _Method(function, nodes, request_name or "request", self._attributes)
                # A stock helper declares its own parameters. It may still call a site's methods.
                is_stock = self._helper is not None and package_of(function) in _STOCK
                for node in nodes:
                    if not is_stock or isinstance(node, ast.Attribute):
                        self._read_node(node, method)
            if not any(isinstance(node, ast.Attribute) and node.attr == name for node in nodes):
                return  # It does not go on to the same method of a base class.

    def _read_node(self, node: ast.AST, method: _Method) -> None:
        for target, value in _assignments(node):  # data = request.data
            for renamed in method.assign(target, value):
                self._understand(renamed)
        match node:
            # request.data["reason"]
            case ast.Subscript(holder, index, ast.Load()) if key := self._text_of(index, method):
                self._note(method.place_of(holder), key)
            # "reason" in request.data
            case ast.Compare(left, [ast.In() | ast.NotIn()], [holder]) if key := self._text_of(
                left, method
            ):
                self._note(method.place_of(holder), key, is_optional=True)
            # request.data.get("reason")
            case ast.Call(ast.Attribute(holder, "get" | "getlist" | "pop" as how), [first, *_]) if (
                key := self._text_of(first, method)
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

    def _text_of(self, node: ast.AST, method: _Method) -> str | None:
        """A name that is written out, or is a constant of the module or of the class."""
        found: Any = None
        match node:
            case ast.Constant(value):
                found = value
            case ast.Name(name) if name.isupper():
                found = method.names.get(name)
            case ast.Attribute(ast.Name("self"), name):
                found = inspect.getattr_static(self._helper or self._action.view, name, None)
        return found if type(found) is str else None

    def _read_call(self, call: ast.Call, method: _Method) -> None:
        keywords = {each.arg: each.value for each in call.keywords}
        place = method.place_of(keywords["data"]) if "data" in keywords else None
        if place is None or place == "request":
            return
        self._understand(place)
        receiver = self._class_named(call.func, method)
        is_many = _is_true(keywords.get("many"))
        is_partial = _is_true(keywords.get("partial"))
        self.handed.append(Handed(_without_form(place), receiver, is_many, is_partial))

    def _note(
        self, place: str | None, key: str, is_list: bool = False, is_optional: bool = False
    ) -> None:
        if place is None or place == "request":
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


def _assignments(node: ast.AST) -> list[tuple[ast.AST, ast.AST]]:
    """Each target with its value, for `a = b = value`, `a: dict = value` and `(a := value)`."""
    match node:
        case ast.Assign(targets, value):
            return [(target, value) for target in targets]
        case ast.AnnAssign(target, _, ast.AST() as value) | ast.NamedExpr(target, value):
            return [(target, value)]
    return []


def _is_true(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is True


def _without_form(place: str) -> str:
    return "body" if place == "form" else place
