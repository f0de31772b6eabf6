"""`Action`: one HTTP method of one REST framework view, and the words that describe it."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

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
# For each standard action: its HTTP method, whether it is for one row, and what it does.
STANDARD = {
    "list": ("get", False, "List {plural}."),
    "retrieve": ("get", True, "Get one {noun}."),
    "create": ("post", False, "Create one {noun}."),
    "update": ("put", True, "Replace one {noun}, giving all of its fields."),
    "partial_update": ("patch", True, "Change some fields of one {noun}."),
    "destroy": ("delete", True, "Delete one {noun}."),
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
    def name(self) -> str:
        """A generic view's `get` goes by what it does, as a viewset's action would."""
        if self.handler != self.method:
            return self.handler
        standard = (name for name, (method, _, _) in STANDARD.items() if method == self.method)
        return next((name for name in standard if hasattr(self.view, name)), self.method)

    @property
    def model(self) -> Any:
        described = getattr(self.view, "serializer_class", None)
        from_serializer = getattr(getattr(described, "Meta", None), "model", None)
        return getattr(self.setting("queryset"), "model", from_serializer)

    @property
    def nouns(self) -> tuple[str, str]:
        if (model := self.model) is not None:
            return str(model._meta.verbose_name_raw), str(model._meta.verbose_name_plural)
        noun = self.class_words.replace("_", " ")
        return noun, f"{noun}s"

    @property
    def class_words(self) -> str:
        return snake_case(re.sub("(?<=.)(View[sS]et|(API)?View)$", "", self.view.__name__))

    @property
    def stem(self) -> str:
        """How the names of a viewset's tools start."""
        noun = self.nouns[0].lower()
        is_usable = noun.isascii() or self.model is None
        return plain(noun) if is_usable else snake_case(self.model.__name__)

    @property
    def has_permissions(self) -> bool:
        rules = self.setting("permission_classes")
        return not isinstance(rules, list | tuple) or any(rule is not AllowAny for rule in rules)

    def description(self) -> str:
        function = getattr(self.view, self.handler)
        if function.__doc__ and package_of(function) != "rest_framework":
            return inspect.cleandoc(function.__doc__)
        is_stock = (
            package_of(self.view) == "rest_framework" and self.view.__name__ != "WrappedAPIView"
        )
        about = "" if is_stock else inspect.cleandoc(str(self.view.__doc__ or ""))
        noun, plural = self.nouns
        if self.name in STANDARD:
            text = STANDARD[self.name][2]
        elif self.name == self.method:
            return about or f"{self.class_words.replace('_', ' ').capitalize()}."
        else:
            words = self.name.replace("_", " ").capitalize()
            text = f"{words}, for " + (
                "one {noun}." if self.settings.get("detail") else "{plural}."
            )
        return f"{text.format(noun=noun, plural=plural)} {about}".strip()


def routed_actions() -> list[Action]:
    """Every one in the URLconf, without the twins that only add `.json`, and those in a shadow."""
    views = [(route, api_view_in(route.pattern.callback)) for route in all_routes()]
    found, seen, shapes = list[Action](), set[str](), set[str]()
    for route, view in views:
        # A nested router puts its index at its parent's address, under another name for the key.
        is_index = view is not None and issubclass(view.cls, APIRootView)
        shape = re.sub(r"\(\?P<\w+>[^()]*\)|<[\w:]+>", "{}", route.path).removesuffix("$")
        if view is not None and route.path not in seen and not (is_index and shape in shapes):
            found += _actions_at(route, view)
        seen.add(route.path)
        shapes.add(shape)
    suffix = f"{{{api_settings.FORMAT_SUFFIX_KWARG}}}"
    found = [e for e in found if not issubclass(e.view, APIRootView) or suffix not in e.paths[-1]]
    untwinned = {(each.view, each.handler) for each in found if suffix not in each.paths[-1]}
    for each in found:
        if (each.view, each.handler) in untwinned:
            each.paths = tuple(path for path in each.paths if suffix not in path)
    return [each for each in found if each.paths]


def _actions_at(route: Route, view: Any) -> Iterator[Action]:
    kind, spellings = view.cls, tuple(paths.spellings(route))
    handlers = getattr(view, "actions", None) or {each: each for each in METHODS}
    allowed = view.initkwargs.get("http_method_names", kind.http_method_names)
    for method in METHODS:
        if method in allowed and getattr(kind, handlers.get(method, ""), None) is not None:
            yield Action(kind, method, handlers[method], view.initkwargs, route, spellings)
