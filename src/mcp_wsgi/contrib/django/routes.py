"""Reads the URLconf: which endpoints it serves, and whether another pattern gets in their way."""

import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any, NamedTuple

from django import urls
from django.apps import apps
from django.conf import settings

from ... import Server, WSGIApp
from ...logs import logger


class Route(NamedTuple):
    """A pattern, with the resolvers that include it, the outermost first."""

    pattern: urls.URLPattern
    includers: tuple[urls.URLResolver, ...]

    @property
    def parts(self) -> list[Any]:
        return [*(each.pattern for each in self.includers), self.pattern.pattern]

    @property
    def extra_arguments(self) -> dict[str, Any]:
        """What `path(route, view, {...})` passes to the view, at any level."""
        found: dict[str, Any] = {}
        for each in self.includers:
            found |= each.default_kwargs
        return found | self.pattern.default_args

    @property
    def path(self) -> str:
        """As it is written, converters and regular expressions included."""
        return "/" + "".join(str(each).removeprefix("^") for each in self.parts)


def load_urlconf() -> bool:
    """Import it, as the first request would. Returns whether that could be done."""
    if not apps.ready:
        return False
    name = getattr(settings, "ROOT_URLCONF", None)
    if not isinstance(name, str):
        return True
    try:
        import_module(name)
    except Exception as error:
        # Most likely it imports a module that is itself being imported, and has brought us here.
        # A worker that has no use for the URLconf must not fail for that.
        logger.warning("skipped: the URLconf cannot be loaded yet: %r", error)
        return False
    return True


def all_routes() -> Iterator[Route]:
    if getattr(settings, "ROOT_URLCONF", None):
        yield from _routes_in(urls.get_resolver(), includers=())


def _routes_in(
    resolver: urls.URLResolver, includers: tuple[urls.URLResolver, ...]
) -> Iterator[Route]:
    for each in resolver.url_patterns:
        if isinstance(each, urls.URLPattern):
            yield Route(each, includers)
        else:
            yield from _routes_in(each, (*includers, each))


def serves_approvals_of(server: Server) -> bool:
    views = (route.pattern.callback for route in all_routes())
    return any(getattr(view, "mcp_approvals_of", None) is server for view in views)


def endpoints() -> dict[WSGIApp, str]:
    """Each one that `mcp_urls` has routed, with its path."""
    found: dict[WSGIApp, str] = {}
    for route in all_routes():
        app = getattr(route.pattern.callback, "mcp_endpoint", None)
        if app is not None:
            found.setdefault(app, route.path)
    return found


def shadows(app: WSGIApp) -> Iterator[str]:
    """A sentence for each path of the endpoint that never reaches it."""
    path = endpoints().get(app, "")
    if re.search(r"[<(\[\\]", path):  # It has parameters, so only its metadata can be tried.
        path = ""
    stems = [route for route in app.routes(path) if not route.endswith("/")]
    for stem in stems:
        try:
            view = urls.resolve(stem).func
        except urls.Resolver404:
            yield f"Nothing serves {stem}. Put mcp_urls(...) in the root URLconf, with no prefix."
            continue
        if getattr(view, "mcp_endpoint", None) is not app:
            owner = getattr(view, "view_class", view)
            is_toolkit = owner.__module__.startswith("oauth2_provider")
            name = "django-oauth-toolkit" if is_toolkit else owner.__module__
            yield f"A view of {name} answers {stem} first. Move mcp_urls(...) above its pattern."
