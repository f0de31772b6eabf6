"""One call to an action, through the viewset's own `dispatch`.

So its permissions, throttles, querysets and validation apply just as they do to a REST request, and
none of them is written again here. Only two things are replaced: who the caller is has been
settled already, and both the body and the reply are plain JSON.
"""

import json
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from django import urls
from django.http import HttpResponseBase
from rest_framework.parsers import JSONParser
from rest_framework.renderers import JSONRenderer

from ... import Context, EmbeddedResource, ToolError
from ...protocol import MAX_MESSAGE_BYTES, JSONObject
from ..django import requests
from ..django.credentials import as_caller
from ..django.errors import for_response
from ..django.routes import Route, all_routes
from ..django.users import set_user
from . import paging
from .arguments import Action, Arguments


class Dispatch:
    """Calls one action for the tool `name`."""

    def __init__(self, name: str, action: Action, arguments: Arguments) -> None:
        self._name, self._action, self._arguments = name, action, arguments

    def __call__(self, ctx: Context, given: JSONObject) -> Any:
        action, route = self._action, self._route
        keywords, query, body = self._arguments.split(given)
        path = self._path(keywords)
        request = requests.derived(ctx.request, action.method.upper(), path, query, body)
        set_user(request, ctx.identity and ctx.identity.user)
        vars(request)["mcp_caller"] = ctx.identity
        if route is not None:
            keywords |= route.pattern.default_args
            names: list[str | None] = list(route.namespaces)
            request.resolver_match = urls.ResolverMatch(
                self._view, (), keywords, route.pattern.name, names, names
            )
        response = self._view(request, **keywords)
        if 300 <= response.status_code < 400:
            raise ToolError("The API answered with a redirect, which a tool cannot follow.")
        if response.status_code >= 400:  # Raised, so that the transaction rolls back.
            is_told = hasattr(response, "data") or "json" in response.get("Content-Type", "")
            errors = self._data(response) if is_told else None
            if isinstance(errors, dict):
                shown = {field: name for name, field in self._arguments.renamed.items()}
                errors = {shown.get(field, field): texts for field, texts in errors.items()}
            raise for_response(response.status_code, errors)
        data, view = self._data(response), getattr(response, "renderer_context", {}).get("view")
        if data is None:
            return "Done."
        return paging.page(data, view, self._name, self._arguments.paging, given)

    @cached_property
    def _route(self) -> Route | None:
        """Where the site serves this action. It is looked for late, once the URLconf is whole."""
        action = self._action
        for route in all_routes():
            view: Any = route.pattern.callback
            is_ours = getattr(view, "cls", None) is action.viewset
            if is_ours and view.actions.get(action.method) == action.name:
                return route
        return None

    @cached_property
    def _view(self) -> Any:
        action = self._action
        settings = action.settings | {"detail": action.is_detail}
        if self._route is not None:  # Its `as_view` may have been given stricter permissions.
            settings |= vars(self._route.pattern.callback)["initkwargs"]
        settings |= {"parser_classes": [JSONParser], "renderer_classes": [JSONRenderer]}
        settings["content_negotiation_class"] = _OnlyJSON
        if self._arguments.needs_fallback:
            settings["pagination_class"] = paging.Fallback
        # `as_view` resets attributes of the class, and so gets a subclass that nobody else uses.
        members = {"get_authenticators": _authenticators, "__module__": action.viewset.__module__}
        subclass: Any = type(action.viewset.__name__, (action.viewset,), members)
        return subclass.as_view({action.method: action.name}, **settings)

    def _path(self, keywords: JSONObject) -> str:
        if self._route is None or self._route.pattern.name is None:
            return f"/{self._name}/"
        try:
            name = ":".join([*self._route.namespaces, self._route.pattern.name])
            path = urls.reverse(name, kwargs=keywords)
        except urls.NoReverseMatch:
            return f"/{self._name}/"
        return "/" + unquote(path).removeprefix(urls.get_script_prefix())

    def _data(self, response: Any) -> Any:
        if hasattr(response, "data"):
            return response.data
        content, media_type = _content(response), response.get("Content-Type", "").partition(";")[0]
        if media_type.endswith("json") and content:
            return json.loads(content)
        if media_type.startswith("text/") or not content:
            return content.decode(response.charset) or None
        return EmbeddedResource(f"file:///{self._name}", content, media_type)


class _OnlyJSON:
    """With one parser and one renderer there is nothing to negotiate, and trying to is slow."""

    def select_parser(self, request: Any, parsers: list[Any]) -> Any:
        return parsers[0]

    def select_renderer(self, request: Any, renderers: list[Any], suffix: Any = None) -> Any:
        return renderers[0], "application/json"


def _authenticators(view: Any) -> list[Any]:
    return [as_caller(view.request.mcp_caller)]


def _content(response: HttpResponseBase) -> bytes:
    content = b""
    try:
        for chunk in response:
            content += chunk
            if len(content) > MAX_MESSAGE_BYTES:
                raise ToolError(f"The reply has more than {MAX_MESSAGE_BYTES} bytes. Ask for less.")
    finally:  # Not `response.close()`, which tells Django that the whole request has finished.
        for close in vars(response).get("_resource_closers", ()):
            close()
    return content
