"""The door to this Django site, for tools that are made from its API.

It adds two things to the bridge's own: a path must lead to the very route that the tool stands for,
and a REST framework view is told who is calling.
"""

import sys
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import setting_changed

from .... import Identity
from ....bridge.door import IDENTITY, Environ, another_route
from ....bridge.operation import PARAMETER
from ....bridge.requests.building import Request
from ..callers import credentials, requests
from ..routes import Route
from .thread_state import URLCONF, DjangoDoor, captured_in

TRUSTED = "mcp_wsgi.trust_caller"


class Destination(NamedTuple):
    """The `target` of an operation from the URLconf. `urlconf` is for a view that has no route."""

    route: Route
    # Those that some spelling of the route's path has.
    parameters: frozenset[str]
    urlconf: Any = None

    def is_reached(self, match: Any, template: str) -> bool:
        """The same view is not enough. At `/notes/all/` or `/notes/a.json` it does other things."""
        if match is None or match.tried[-1] != [*self.route.includers, self.route.pattern]:
            return False
        expected = set(PARAMETER.findall(template)) - match.extra_kwargs.keys()
        return bool(self.parameters & captured_in(match).keys() == expected)


class SiteDoor(DjangoDoor):
    """`app` may be `None`. A handler of our own then loads the same middleware."""

    def handler(self) -> Any:
        return self.app or _own_handler()

    def usual_origin(self, tenant: str | None) -> Environ:
        return (
            requests.usual_origin() if requests.task_origin.get() else super().usual_origin(tenant)
        )

    def prepare(
        self, request: Request, origin: Environ, caller: Identity | None, options: Mapping[str, Any]
    ) -> Environ:
        target, is_live = request.inputs.target, "REQUEST_METHOD" in origin
        if target is not None and target.urlconf is not None:
            origin = origin | {URLCONF: target.urlconf}
        environ = super().prepare(request, origin, caller, options)
        environ[TRUSTED] = bool(options.get("trust_caller"))
        found = self.resolve(environ)
        if target is not None and not target.is_reached(found, request.template):
            raise another_route(request)
        if found is not None and "rest_framework.views" in sys.modules:
            from . import api_views

            api_views.introduce(environ, found.func, is_live, is_from_document=target is None)
        return environ

    def check_path(self, request: Request, environ: Environ) -> None:
        if request.inputs.target is None:
            super().check_path(request, environ)
        elif "\0" in request.path:
            raise another_route(request)

    def shows_user(self, environ: Environ) -> bool:
        """Over REST, middleware and decorators see nobody for a REST framework token."""
        return environ[TRUSTED] or credentials.checked_by(environ[IDENTITY]) is None


@cache
def _own_handler() -> WSGIHandler:
    return WSGIHandler()


def _forget_handler(**_: Any) -> None:
    _own_handler.cache_clear()


setting_changed.connect(_forget_handler)
