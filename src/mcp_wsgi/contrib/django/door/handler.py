"""`DjangoDoor`: sends this Django site a request, from inside another request or from a task.

Calling the handler as a WSGI application would send `request_started` and `request_finished`, which
close the database connection of the request that we are in. `get_response` is all the rest:
middleware, URLconf and view.

The door adds two things to the bridge's own. A path must lead to the very route that its tool
stands for, and a REST framework view is told who is calling.
"""

import sys
from functools import cache
from typing import Any, NamedTuple

from django import urls
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import got_request_exception, setting_changed
from django.db import connection
from django.dispatch import receiver

from .... import Identity, ToolError
from ....bridge.door import IDENTITY, REPORT, Door, SiteResponse, header_table, read_body
from ....bridge.operation import PARAMETER
from ....bridge.requests.paths import another_route
from ....bridge.requests.request import BuiltPath, Request
from ....engine import Settings
from ....forwarding import Environ, at_host
from ....protocol import to_bytes
from ..callers import credentials, requests
from ..callers.cookies import let_middleware_find
from ..routes import Route
from .thread_state import in_the_usual_language, restoring_the_thread

# Our keys in an environ: another URLconf than the site's, and the option `trust_caller`.
_URLCONF = "mcp_wsgi.urlconf"
_TRUSTS_CALLER = "mcp_wsgi.trust_caller"


class Destination(NamedTuple):
    """Where an operation from the URLconf must lead. `urlconf` is for a view that has no route."""

    route: Route
    # Those that some spelling of the route's path has.
    parameters: frozenset[str]
    urlconf: Any = None

    def is_reached(self, match: Any, template: str) -> bool:
        """The same view is not enough. At `/notes/all/` or `/notes/a.json` it does other things."""
        if match is None or match.tried[-1] != [*self.route.includers, self.route.pattern]:
            return False
        expected = set(PARAMETER.findall(template)) - match.extra_kwargs.keys()
        arrived = self.parameters.intersection(_captured_in(match))
        return bool(arrived == expected)


class DjangoDoor(Door):
    """`app` is a `WSGIHandler`. If it is `None`, one of our own loads the same middleware."""

    routes_slashes = True

    def describing(self) -> Any:
        return in_the_usual_language()

    def taken_from(self, origin: Environ) -> Environ:
        return origin  # WSGI middleware around Django does not run again, so its keys must stay.

    def usual_origin(self, tenant: str | None) -> Environ:
        if tenant is None:
            return at_host(requests.usual_host())
        # The host chooses the tenant, so another host might choose another.
        current: Any = getattr(connection, "tenant", None)
        domain = hasattr(current, "get_primary_domain") and current.get_primary_domain()
        if not domain:
            raise ToolError("This call has no request, so its tenant's address is not known.")
        return at_host(domain.domain)

    def prepare(
        self, request: Request, origin: Environ, caller: Identity | None, trusts_caller: bool
    ) -> Environ:
        destination: Destination | None = request.destination
        if destination is not None and destination.urlconf is not None:
            origin = origin | {_URLCONF: destination.urlconf}
        environ = super().prepare(request, origin, caller, trusts_caller)
        environ[_TRUSTS_CALLER] = trusts_caller
        match = _resolve(environ)
        built = request.built
        if destination and built and not destination.is_reached(match, built.template):
            raise another_route(built)
        if match is not None and "rest_framework.views" in sys.modules:
            from .api_views import Introduction

            Introduction(
                caller,
                trusts_caller,
                has_clients_headers="REQUEST_METHOD" in origin,
                is_from_document=destination is None,
            ).add_to(environ, match.func)
        return environ

    def check_path(
        self, request: Request, built: BuiltPath, environ: Environ, left_out: str
    ) -> None:
        if request.destination is None:
            super().check_path(request, built, environ, left_out)
        elif "\0" in request.path:  # For the rest, `prepare` compares the route itself.
            raise another_route(built)

    def captured(self, environ: Environ) -> dict[str, Any] | None:
        match = _resolve(environ)
        if match is None:
            return None
        return _captured_in(match)

    def secret(self) -> bytes:
        return to_bytes(str(settings.SECRET_KEY))

    def send(self, environ: Environ, settings: Settings) -> SiteResponse:
        self.tell_callers_apart(environ, settings)
        handler = self.app or _own_handler()
        request = handler.request_class(environ)
        # No cookie stands behind it. Django's test client sets this too, and has no public way.
        request._dont_enforce_csrf_checks = True  # type: ignore[union-attr]
        user = _user_for_middleware(environ)
        if user is not None:
            let_middleware_find(request, user)
        if _URLCONF in environ:
            request.urlconf = environ[_URLCONF]
        with restoring_the_thread(request.META["SCRIPT_NAME"]):
            response = handler.get_response(request)
            try:
                body = read_body(response)
            finally:
                # That is what `response.close()` does, before it sends `request_finished`.
                for close in response._resource_closers:  # type: ignore[union-attr]
                    close()
        return SiteResponse(response.status_code, header_table(response.items()), body, response)


def _user_for_middleware(environ: Environ) -> Any:
    """Over REST, middleware and decorators see an anonymous user for a REST framework token."""
    caller: Identity | None = environ[IDENTITY]
    if caller is None or not hasattr(caller.user, "is_authenticated"):
        return None
    if environ[_TRUSTS_CALLER] or credentials.checked_by(caller) is None:
        return caller.user
    return None


def _resolve(environ: Environ) -> Any:
    path = environ["PATH_INFO"].encode("latin-1").decode()
    try:
        return urls.resolve(path, environ.get(_URLCONF, settings.ROOT_URLCONF))
    except urls.Resolver404:
        pass
    # Under `i18n_patterns`, a path resolves only in the language that it names.
    try:
        with in_the_usual_language():
            return urls.resolve(path, settings.ROOT_URLCONF)
    except urls.Resolver404:
        return None


def _captured_in(match: Any) -> dict[str, Any]:
    """A parameter that has no name is called `arg1`, `arg2` and so on."""
    captured = {}
    for number, value in enumerate(match.args, start=1):
        if value is not None:
            captured[f"arg{number}"] = value
    for name, value in match.kwargs.items():
        if name not in match.extra_kwargs:  # Those come from the URLconf, and not from the path.
            captured[name] = value
    return captured


@cache
def _own_handler() -> WSGIHandler:
    return WSGIHandler()


@receiver(setting_changed)
def _forget_handler(**_: Any) -> None:
    _own_handler.cache_clear()


@receiver(got_request_exception)
def _report(request: Any = None, **_: Any) -> None:
    report = getattr(request, "META", {}).get(REPORT)
    if report is not None and sys.exception() is not None:
        report(sys.exception())
