"""`Action`: one HTTP method of one REST framework view, and the words that describe it."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from rest_framework.permissions import AllowAny
from rest_framework.routers import APIRootView
from rest_framework.settings import api_settings

from ...bridge.names import plain, snake_case
from ...foreign import package_of
from ...protocol import JSONObject
from ..django.door.api_views import api_view_in
from ..django.routes import Route, all_routes
from . import paths

METHODS = ("get", "post", "put", "patch", "delete")


class Standard(NamedTuple):
    """One of the six actions that a router knows."""

    method: str
    is_for_one_row: bool
    description: str


STANDARD = {
    "list": Standard("get", False, "List {plural}."),
    "retrieve": Standard("get", True, "Get one {noun}."),
    "create": Standard("post", False, "Create one {noun}."),
    "update": Standard("put", True, "Replace one {noun}, giving all of its fields."),
    "partial_update": Standard("patch", True, "Change some fields of one {noun}."),
    "destroy": Standard("delete", True, "Delete one {noun}."),
}


@dataclass
class Action:
    """`handler` names the view's method. `settings` are what `as_view` was given."""

    view: Any
    method: str
    handler: str
    settings: JSONObject
    route: Route | None = None
    paths: tuple[str, ...] = ()

    def setting(self, name: str, default: Any = None) -> Any:
        return self.settings.get(name, getattr(self.view, name, default))

    @property
    def is_of_a_viewset(self) -> bool:
        return self.handler != self.method

    @property
    def name(self) -> str:
        """A generic view's `get` goes by what it does, as a viewset's action would."""
        if self.is_of_a_viewset:
            return self.handler
        for name, standard in STANDARD.items():
            if standard.method == self.method and hasattr(self.view, name):
                return name
        return self.method

    @property
    def model(self) -> Any:
        described = getattr(self.view, "serializer_class", None)
        from_serializer = getattr(getattr(described, "Meta", None), "model", None)
        return getattr(self.setting("queryset"), "model", from_serializer)

    @property
    def nouns(self) -> tuple[str, str]:
        model = self.model
        if model is not None:
            return str(model._meta.verbose_name_raw), str(model._meta.verbose_name_plural)
        noun = self.class_words.replace("_", " ")
        return noun, f"{noun}s"

    @property
    def class_words(self) -> str:
        """`OrderLineViewSet` and `OrderLineAPIView` both give `order_line`."""
        return snake_case(re.sub("(?<=.)(View[sS]et|(API)?View)$", "", self.view.__name__))

    @property
    def stem(self) -> str:
        """How the names of a viewset's tools start."""
        noun = self.nouns[0].lower()
        if noun.isascii() or self.model is None:
            return plain(noun)
        return snake_case(self.model.__name__)

    @property
    def has_permissions(self) -> bool:
        rules = self.setting("permission_classes")
        if not isinstance(rules, list | tuple):  # It is a property, which may return anything.
            return True
        return any(rule is not AllowAny for rule in rules)

    def description(self) -> str:
        """The handler's own docstring. Otherwise what it does, and then the view's docstring."""
        function = getattr(self.view, self.handler)
        if function.__doc__ and package_of(function) != "rest_framework":
            return inspect.cleandoc(function.__doc__)
        about_the_view = self._docstring_of_the_view()
        if self.name == self.method:  # A plain `APIView`, of which we know nothing more.
            return about_the_view or f"{_as_words(self.class_words)}."
        if self.name in STANDARD:
            template = STANDARD[self.name].description
        elif self.settings.get("detail"):
            template = _as_words(self.name) + ", for one {noun}."
        else:
            template = _as_words(self.name) + ", for {plural}."
        noun, plural = self.nouns
        return f"{template.format(noun=noun, plural=plural)} {about_the_view}".strip()

    def _docstring_of_the_view(self) -> str:
        is_from_api_view = self.view.__name__ == "WrappedAPIView"  # It has its function's.
        if package_of(self.view) == "rest_framework" and not is_from_api_view:
            return ""
        return inspect.cleandoc(str(self.view.__doc__ or ""))


def _as_words(name: str) -> str:
    return name.replace("_", " ").capitalize()


def routed_actions() -> list[Action]:
    """Every one in the URLconf that a request can reach, once."""
    found: list[Action] = []
    earlier_paths = set()
    earlier_shapes = set()
    for route in all_routes():
        view = api_view_in(route.pattern.callback)
        shape = re.sub(r"\(\?P<\w+>[^()]*\)|<[\w:]+>", "{}", route.path).removesuffix("$")
        is_shadowed = route.path in earlier_paths
        # A nested router puts its index at its parent's address, under another name for the key.
        if view is not None and issubclass(view.cls, APIRootView) and shape in earlier_shapes:
            is_shadowed = True
        if view is not None and not is_shadowed:
            found.extend(_actions_at(route, view))
        earlier_paths.add(route.path)
        earlier_shapes.add(shape)
    return _without_format_twins(found)


def _without_format_twins(actions: list[Action]) -> list[Action]:
    """A router also serves `/books/` as `/books.json`. That stays only if it is the only way."""
    suffix = f"{{{api_settings.FORMAT_SUFFIX_KWARG}}}"
    served_without = {(each.view, each.handler) for each in actions if suffix not in each.paths[-1]}
    kept = []
    for action in actions:
        is_index = issubclass(action.view, APIRootView)
        if is_index or (action.view, action.handler) in served_without:
            action.paths = tuple(path for path in action.paths if suffix not in path)
        if action.paths:
            kept.append(action)
    return kept


def _actions_at(route: Route, view: Any) -> Iterator[Action]:
    kind = view.cls
    spellings = tuple(paths.spellings(route))
    handlers = getattr(view, "actions", None) or {each: each for each in METHODS}
    allowed = view.initkwargs.get("http_method_names", kind.http_method_names)
    for method in METHODS:
        if method in allowed and getattr(kind, handlers.get(method, ""), None) is not None:
            yield Action(kind, method, handlers[method], view.initkwargs, route, spellings)
