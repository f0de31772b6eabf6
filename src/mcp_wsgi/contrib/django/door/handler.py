"""`DjangoDoor`: sends this Django site a request, from inside another request or from a task.

Calling the handler as a WSGI application would send `request_started` and `request_finished`, which
close the database connection of the request that we are in. `get_response` is all the rest:
middleware, URLconf and view.

The door adds two things to the bridge's own. A path must lead to the very route that its tool
stands for, and a REST framework view is told who is calling.
"""

import asyncio
import sys
from collections.abc import Hashable
from functools import cache
from typing import Any, NamedTuple

from asgiref.sync import async_to_sync
from django import urls
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import got_request_exception, setting_changed
from django.db import connection
from django.dispatch import receiver

from .... import Identity, ToolError
from ....bridge import responses
from ....bridge.door import IDENTITY, REPORT, Door
from ....bridge.operation import PARAMETER
from ....bridge.requests.paths import another_route
from ....bridge.requests.request import BuiltPath, Request
from ....bridge.responses import BodyReader, SiteResponse, header_table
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
# For a route to a REST framework view: the `Introduction`, which learns whether that view ran.
_AWAITS_API_VIEW = "mcp_wsgi.awaits_api_view"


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
    handler_class: Any = WSGIHandler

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
            from .api_views import Introduction, api_view_in

            introduction = Introduction(
                caller,
                trusts_caller,
                has_clients_headers="REQUEST_METHOD" in origin,
                is_from_document=destination is None,
            )
            introduction.add_to(environ, match.func)
            if api_view_in(match.func) is not None:
                environ[_AWAITS_API_VIEW] = introduction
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

    def site_key(self) -> Hashable:
        return "django"

    def knows_routes(self) -> bool:
        return True

    def conveys_caller(self, environ: Environ) -> bool:
        return _AWAITS_API_VIEW in environ and environ[IDENTITY].user is not None

    def secret(self) -> bytes:
        return to_bytes(str(settings.SECRET_KEY))

    def send(self, environ: Environ, settings: Settings) -> SiteResponse:
        self.tell_callers_apart(environ, settings)
        handler = self.app or _own_handler(self.handler_class)
        kind: Any = handler.request_class
        if environ[IDENTITY] is not None:
            kind = _never_cached(kind)
        request = kind(environ)
        # No cookie stands behind it. Django's test client sets this too, and has no public way.
        request._dont_enforce_csrf_checks = True
        user = _user_for_middleware(environ)
        if user is not None:
            let_middleware_find(request, user)
        if _URLCONF in environ:
            request.urlconf = environ[_URLCONF]
        with restoring_the_thread(request.META["SCRIPT_NAME"]):
            response = handler.get_response(request)
            headers = header_table(response.items())
            try:
                body = _body_of(response, headers)
            finally:
                # That is what `response.close()` does, before it sends `request_finished`.
                for close in response._resource_closers:  # type: ignore[union-attr]
                    close()
        return SiteResponse(response.status_code, headers, body, response, _has_run(request))


@cache
def _never_cached(kind: type) -> type:
    """A request whose response Django's cache does not store.

    A site that knows its users by their sessions relies on `Vary: Cookie`, which Django adds when
    the session is read. Our request has a user and reads no session, so the cache would give its
    response to everybody. The cache stores a response only if it finds this attribute true.
    """
    never = property(lambda self: False, lambda self, value: None)
    return type(
        kind.__name__, (kind,), {"_cache_update_cache": never, "__module__": kind.__module__}
    )


def _has_run(request: Any) -> bool | None:
    """Whether the view has. Django finds it only once all middleware has let the request by."""
    if _AWAITS_API_VIEW in request.META:
        return bool(request.META[_AWAITS_API_VIEW].has_met_a_view)
    return False if request.resolver_match is None else None


def _body_of(response: Any, headers: dict[str, str]) -> bytes:
    responses.refuse_events(headers)
    reader = BodyReader()
    if getattr(response, "is_async", False):  # Django itself would first gather all of it.
        async_to_sync(_read_async)(response, reader)
    else:
        reader.add_all(response)
    return reader.body(headers)


async def _read_async(response: Any, reader: BodyReader) -> None:
    try:
        async with asyncio.timeout(responses.MAX_SECONDS):
            async for piece in response:
                if not reader.add(piece):
                    return
    except TimeoutError:
        raise responses.took_too_long() from None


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
def _own_handler(kind: type[WSGIHandler]) -> WSGIHandler:
    return kind()


@receiver(setting_changed)
def _forget_handler(**_: Any) -> None:
    _own_handler.cache_clear()


@receiver(got_request_exception)
def _report(request: Any = None, **_: Any) -> None:
    report = getattr(request, "META", {}).get(REPORT)
    if report is not None and sys.exception() is not None:
        report(sys.exception())
