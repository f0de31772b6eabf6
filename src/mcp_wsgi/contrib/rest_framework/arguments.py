"""An action's arguments, and where each goes: into the URL, the query string or the body.

They are worked out at registration, on an instance of the view that has an anonymous request. As
schema generators do, it is marked with `swagger_fake_view`.
"""

import re
from typing import Any, NamedTuple

from django.http import QueryDict
from rest_framework.request import Request
from rest_framework.serializers import BaseSerializer

from ... import ConfigurationError, NotFound
from ...jsonschema import object_schema
from ...protocol import JSONObject, encode
from ..django import fields, requests
from ..django.errors import NOTHING_FOUND
from ..django.serializers import input_schema
from . import filters, paging
from .reading import Source

_WITH_BODY = ("create", "update", "partial_update")


class Action(NamedTuple):
    """One HTTP method of one action. `settings` are those that a router would give its view."""

    viewset: Any
    name: str
    method: str
    is_detail: bool
    settings: JSONObject


class Arguments:
    """`schema` is the tool's input. `split` turns arguments that fit it into a request's parts."""

    def __init__(self, action: Action, serializer: Any = None) -> None:
        self._action, self._view = action, _sample_view(action)
        self._source = Source(*_own_versions(action.viewset, action.name))
        self._properties: JSONObject = {}
        self._required: list[str] = []
        # By the argument's name: its name in the URL, and the pattern that a router would want.
        self._in_url: dict[str, tuple[str, str]] = {}
        self._in_query: dict[str, bool] = {}  # Whether a list is joined with commas.
        # By the argument's name: the serializer's field, where the two differ.
        self.renamed: dict[str, str] = {}
        self._is_open = False
        self.paging: dict[str, JSONObject] = {}
        self.needs_fallback = False
        self._add_url()
        self._add_query()
        if action.method != "get":
            self._add_body(serializer)
        self.schema = object_schema(self._properties, self._required, open=self._is_open)

    def _queryset(self) -> Any:
        if (queryset := getattr(self._view, "queryset", None)) is not None:
            return queryset
        # An extra action's own serializer may be for another model.
        usual = getattr(self._action.viewset, "serializer_class", None)
        described = getattr(usual or self._serializer_class("retrieve"), "Meta", None)
        model = getattr(described, "model", None)
        return model and model._default_manager.none()

    def _serializer_class(self, action: str | None = None) -> Any:
        self._view.action = action or self._action.name
        try:
            return self._view.get_serializer_class()
        except Exception:  # It has none, or asks something of a user who is not there.
            return getattr(self._view, "serializer_class", None)
        finally:
            self._view.action = self._action.name

    def _add_url(self) -> None:
        view, field = self._view, getattr(self._view, "lookup_field", "pk")
        keyword = getattr(view, "lookup_url_kwarg", None) or field
        if self._action.is_detail:
            name = "id" if field == "pk" else field
            self._in_url[name] = keyword, getattr(view, "lookup_value_regex", ".+")
            self._properties[name] = fields.key_of(self._queryset(), field)
        # Those of the action's own path, and those of a nested router.
        path = getattr(getattr(view, self._action.name), "url_path", "")
        shared = _own_versions(self._action.viewset, "get_queryset", "get_object", "initial")
        shared += _own_versions(self._action.viewset, f"perform_{self._action.name}")
        read = [*Source(*shared).keys("self.kwargs", False), *self._source.keys("kwargs", False)]
        patterns = dict.fromkeys(read, "[^/]+") | dict(re.findall(r"\(\?P<(\w+)>([^()]*)\)", path))
        for name in sorted(patterns.keys() - {keyword, "format", "version"}):
            self._in_url[name], self._properties[name] = (name, patterns[name]), fields.KEY
        self._required += self._in_url

    def _add_query(self) -> None:
        action, source, view = self._action, self._source, self._view
        is_stock_list = action.name == "list" and (not source.has_any or source.mentions("list"))
        found: list[filters.Parameter] = []
        if is_stock_list or source.mentions("filter_queryset"):
            found += filters.parameters(view, self._queryset())
        shared = _own_versions(action.viewset, "get_queryset", "filter_queryset")
        readers = [source, Source(*shared)] if action.name == "list" else [source]
        for key in (key for reader in readers for key in reader.keys("query_params")):
            found.insert(0, (key, {"type": "string"}, False))
        asks_paginator = is_stock_list or source.mentions("paginate_queryset")
        own = getattr(view, "paginator", None) if asks_paginator else None
        if paging.is_bounded(own):
            self.paging = paging.parameters(own, view)
        elif (
            asks_paginator
            or action.name == "list"
            or (action.method == "get" and source.mentions("many"))
        ):
            self.paging, self.needs_fallback = (
                paging.parameters(paging.Fallback(), view),
                asks_paginator,
            )
        found += [(name, schema, False) for name, schema in self.paging.items()]
        for name, schema, has_commas in found:
            if name not in self._in_url:
                self._properties[name], self._in_query[name] = schema, has_commas

    def _add_body(self, given: Any) -> None:
        action, source = self._action, self._source
        kind = given or self._body_serializer()
        if kind is None:
            if action.name in _WITH_BODY and not source.has_any:
                raise ConfigurationError(f"Give the action {action.name} a serializer=.")
            keys = source.keys("request.data")
            self._properties |= {key: {} for key in keys if key not in self._properties}
            self._is_open = source.uses_body() and not keys
            return
        context = {"request": self._view.request, "view": self._view, "format": None}
        try:
            body = input_schema(kind(context=context), partial=action.method == "patch")
        except ConfigurationError:
            raise
        except Exception as error:
            raise ConfigurationError(
                f"The fields of {kind.__name__} cannot be read without a user ({error!r}). Give "
                f"the action {action.name} a serializer= whose fields can."
            ) from error
        for field, schema in body["properties"].items():
            name = f"new_{field}" if field in self._properties else field
            self._properties[name] = schema
            if name != field:  # Such as a slug, which both names a row and can be changed.
                self.renamed[name] = field
            elif field in body.get("required", ()):
                self._required.append(name)

    def _body_serializer(self) -> Any:
        """An extra action's default serializer is usually for its reply, and not for its body."""
        for called in self._source.given_the_body():
            is_serializer = isinstance(called, type) and issubclass(called, BaseSerializer)
            return called if is_serializer else self._serializer_class()
        chosen, action = self._serializer_class(), self._action
        is_its_own = "serializer_class" in action.settings or chosen not in (
            self._serializer_class(other) for other in ("retrieve", "create", "list")
        )
        return chosen if action.name in _WITH_BODY or is_its_own else None

    def split(self, arguments: JSONObject) -> tuple[dict[str, str], str, bytes]:
        """The URL's keywords, the query string and the body."""
        keywords, query, body = {}, QueryDict(mutable=True), {}
        for name, value in arguments.items():
            if name in self._in_url:
                keyword, pattern = self._in_url[name]
                keywords[keyword] = str(value)
                if "\0" in str(value) or not re.fullmatch(pattern, str(value)):
                    raise NotFound(NOTHING_FOUND)
            elif name in self._in_query:
                texts = list(map(_as_text, value if type(value) is list else [value]))
                query.setlist(name, [",".join(texts)] if self._in_query[name] else texts)
            else:
                body[self.renamed.get(name, name)] = value
        if self._action.method == "put":
            body = {f: arguments[f] for f in self.renamed.values() if f in self._in_url} | body
        return keywords, query.urlencode(), b"" if self._action.method == "get" else encode(body)


def _as_text(value: Any) -> str:
    return value if type(value) is str else encode(value).decode()


def _own_versions(viewset: type, *names: str) -> list[Any]:
    """The site's definitions of these methods, in every base class. REST framework's are known."""
    bases = [each for each in viewset.__mro__ if each.__module__.split(".")[0] != "rest_framework"]
    return [vars(base)[name] for base in bases for name in names if name in vars(base)]


def _sample_view(action: Action) -> Any:
    view = action.viewset(**action.settings)
    view.request = Request(requests.derived(None, action.method.upper()))
    view.request.version = view.request.versioning_scheme = view.format_kwarg = None
    view.action, view.detail, view.args, view.kwargs = action.name, action.is_detail, (), {}
    view.swagger_fake_view = True
    return view
