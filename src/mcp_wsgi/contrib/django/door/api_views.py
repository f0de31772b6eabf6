"""Tells a REST framework view who is calling. This is imported only once that package is loaded.

A view with the default authentication classes gets the caller. One that names its own has done so
to keep somebody out. It gets the caller only if one of those classes admitted it at the endpoint,
or if the author trusts the caller. Otherwise it runs with nobody, so a public view stays public.

REST framework has no hook for this, so `APIView.initialize_request` is wrapped, once. The wrapper
acts only on a request whose environ has our key, which no HTTP header can set.
"""

import contextlib
import functools
import inspect
from collections.abc import Iterator, Sequence
from typing import Any

from rest_framework.authentication import SessionAuthentication
from rest_framework.request import Request
from rest_framework.settings import api_settings
from rest_framework.views import APIView

from .... import Identity
from ....foreign import inherits, package_of
from ....logs import logger
from ..callers import credentials, requests

_INTRODUCTION = "mcp_wsgi.introduction"
_NEEDS_A_TOKEN = (
    "This view has authentication_classes of its own, so it has run as an anonymous user. To call "
    "it as a user, give a token that one of those classes accepts."
)
# Their `authenticate` looks at nothing but the token, which has been checked already.
_STOCK = ("rest_framework", "rest_framework_simplejwt", "oauth2_provider")


def api_view_in(view: Any, depth: int = 4) -> Any:
    """What `as_view` returned, if this is one, or is a decorator around one. Otherwise `None`."""
    kind = getattr(view, "cls", None)
    if isinstance(kind, type) and issubclass(kind, APIView):
        return view
    if depth == 0 or not callable(view) or isinstance(view, type):
        return None
    for held in _held_by(view):
        found = api_view_in(held, depth - 1)
        if found is not None:
            return found
    return None


def _held_by(decorator: Any) -> Iterator[Any]:
    """One that does not use `functools.wraps` keeps the view in its instance or its closure."""
    if isinstance(decorator, functools.partial):
        yield decorator.func
        yield from decorator.args
    instance = getattr(decorator, "__self__", decorator)
    if not inspect.isfunction(instance):
        yield from getattr(instance, "__dict__", {}).values()
    for cell in getattr(decorator, "__closure__", None) or ():
        with contextlib.suppress(ValueError):  # The cell is empty.
            yield cell.cell_contents


def put_token(environ: dict[str, Any], kind: Any, token: str, request: Request) -> None:
    """Clients send `Bearer`, whatever keyword and header the authentication class expects."""
    challenge = kind().authenticate_header(request) or "Bearer"
    keyword = challenge.split()[0]
    header = "HTTP_AUTHORIZATION"
    if inherits(kind, ("rest_framework_simplejwt",), "JWTAuthentication"):
        from rest_framework_simplejwt.settings import api_settings as jwt_settings

        header = jwt_settings.AUTH_HEADER_NAME
    environ[header] = f"{keyword} {token}"


class Introduction:
    """Introduces the caller to the views that one request reaches.

    `has_clients_headers` is false in a task. `is_from_document` is true for `include_openapi`,
    whose application always gets the client's `Authorization`.
    """

    def __init__(
        self,
        caller: Identity | None,
        trusts_caller: bool,
        has_clients_headers: bool,
        is_from_document: bool,
    ) -> None:
        self._caller = caller
        self._trusts_caller = trusts_caller
        self._has_clients_headers = has_clients_headers
        self._is_from_document = is_from_document
        # The authentication class that admitted the caller at the endpoint, if one did.
        self._admitted_by: Any = credentials.class_that_checked(caller) if caller else None
        self._route_takes_token = False
        self.has_met_a_view = False

    def add_to(self, environ: dict[str, Any], callback: Any) -> None:
        """`callback` is what the URLconf has for this request."""
        _wrap_initialize_request()
        environ[_INTRODUCTION] = self
        self._route_takes_token = self._admitted_by in _authentication_classes(callback)
        scheme, _, token = environ.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
        if self._route_takes_token:
            if scheme.lower() == "bearer":
                put_token(environ, self._admitted_by, token.strip(), _empty_request())
        elif not self._is_from_document:
            environ.pop("HTTP_AUTHORIZATION", None)

    def authenticators_for(self, own: Sequence[Any]) -> list[Any]:
        """What a view is to use in place of its own authentication objects."""
        self.has_met_a_view = True
        classes = list(map(type, own))
        has_admitting_class = self._admitted_by in classes
        if has_admitting_class and self._must_ask_again():
            return [own[classes.index(self._admitted_by)]]
        is_welcome = has_admitting_class or _are_the_defaults(classes) or self._trusts_caller
        caller = self._caller if is_welcome else None
        if not is_welcome and self._caller and credentials.CHOSEN_BY_NAME in self._caller.claims:
            logger.warning(_NEEDS_A_TOKEN)
        is_known_to_django = caller is not None and bool(self._admitted_by or caller.user)
        if self._is_from_document and not is_known_to_django:
            # It has the client's `Authorization`, and judges that for itself.
            return [each for each in own if not isinstance(each, SessionAuthentication)]
        return [credentials.as_caller(caller)]

    def _must_ask_again(self) -> bool:
        """A site's own `authenticate` may judge by the path, or leave something on the request."""
        if not self._route_takes_token or not self._has_clients_headers:
            return False
        return package_of(self._admitted_by.authenticate) not in _STOCK


def _authentication_classes(callback: Any) -> Sequence[Any]:
    """A plain view has none, and may still hand the request over to one of REST framework's."""
    view = api_view_in(callback)
    if view is None:
        return ()
    classes = view.initkwargs.get("authentication_classes", view.cls.authentication_classes)
    if not isinstance(classes, Sequence):  # It is a property, which only a request can read.
        return ()
    return classes


def _are_the_defaults(classes: list[type]) -> bool:
    """`APIView` read the setting when it was imported, and the setting may have changed since."""
    as_imported: Any = APIView.authentication_classes
    as_set_now: Any = api_settings.DEFAULT_AUTHENTICATION_CLASSES
    return classes in (list(as_imported), list(as_set_now))


@functools.cache
def _empty_request() -> Request:
    return Request(requests.derived(None, "POST"))


@functools.cache
def _wrap_initialize_request() -> None:
    original = APIView.initialize_request

    @functools.wraps(original)
    def initialize_request(view: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        made = original(view, request, *args, **kwargs)
        introduction = request.META.get(_INTRODUCTION)
        if introduction is not None:
            made.authenticators = introduction.authenticators_for(made.authenticators)
        return made

    APIView.initialize_request = initialize_request  # type: ignore[method-assign,assignment]
