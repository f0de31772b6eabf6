"""Tells a REST framework view who is calling. This is imported only once that package is loaded.

A view with the default authentication classes gets the caller. One that names its own has done so
to keep somebody out. It gets the caller only if one of those classes admitted it at the endpoint,
or if the author trusts the caller. Otherwise it runs with nobody, so a public view stays public.

REST framework has no hook for this, so `APIView.initialize_request` is wrapped, once. The wrapper
acts only on a request whose environ has our key, which no HTTP header can set.
"""

import functools
import inspect
import sys
from collections.abc import Sequence
from typing import Any

from rest_framework.authentication import SessionAuthentication
from rest_framework.request import Request
from rest_framework.settings import api_settings
from rest_framework.views import APIView

from .... import Identity
from ....foreign import inherits, package_of
from ..callers import credentials, requests

_IDENTITY, _CHOOSE = "mcp_wsgi.identity", "mcp_wsgi.authenticators"
# Their `authenticate` looks at nothing but the token, which has been checked already.
_STOCK = ("rest_framework", "rest_framework_simplejwt", "oauth2_provider")


def api_view_in(view: Any, depth: int = 4) -> Any:
    """What `as_view` returned, if this is one, or is a decorator around one. Otherwise `None`."""
    kind = getattr(view, "cls", None)
    if isinstance(kind, type) and issubclass(kind, APIView):
        return view
    if not depth or not callable(view) or isinstance(view, type):
        return None
    # A decorator that does not use `functools.wraps` keeps the view in its closure or its instance.
    inner = (
        [getattr(view, "func", None), *getattr(view, "args", ())]
        if isinstance(view, functools.partial)
        else []
    )
    holder = getattr(view, "__self__", view)
    if not inspect.isfunction(holder):
        inner += getattr(holder, "__dict__", {}).values()
    for cell in getattr(view, "__closure__", None) or ():
        try:
            inner.append(cell.cell_contents)
        except ValueError:  # It is empty.
            continue
    return next(filter(None, (api_view_in(each, depth - 1) for each in inner)), None)


def put_token(environ: dict[str, Any], kind: Any, token: str, request: Request) -> None:
    """Clients send `Bearer`, whatever keyword and header the authentication class expects."""
    keyword = (kind().authenticate_header(request) or "Bearer").split()[0]
    header = "HTTP_AUTHORIZATION"
    if inherits(kind, ("rest_framework_simplejwt",), "JWTAuthentication"):
        header = sys.modules["rest_framework_simplejwt.settings"].api_settings.AUTH_HEADER_NAME
    environ[header] = f"{keyword} {token}"


def introduce(
    environ: dict[str, Any], callback: Any, is_live: bool, is_from_document: bool
) -> None:
    """Prepare the request for this view. `is_live` says that it has the client's own headers."""
    _wrap_initialize_request()
    caller: Identity | None = environ[_IDENTITY]
    kinds: Any = ()  # A plain view may still hand the request over to one of REST framework's.
    if (view := api_view_in(callback)) is not None:
        kinds = view.initkwargs.get("authentication_classes", view.cls.authentication_classes)
    admitting = _admitting_class(caller)
    scheme, _, token = environ.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
    is_listed = isinstance(kinds, Sequence) and admitting in kinds
    if not is_listed and not is_from_document:
        environ.pop("HTTP_AUTHORIZATION", None)
    elif is_listed and scheme.lower() == "bearer":
        put_token(environ, admitting, token.strip(), _empty_request())

    def choose(own: Sequence[Any]) -> list[Any]:
        classes = list(map(type, own))
        if admitting in classes and is_listed and is_live and _looks_at_the_request(admitting):
            return [own[classes.index(admitting)]]
        defaults: Any = [
            APIView.authentication_classes,
            api_settings.DEFAULT_AUTHENTICATION_CLASSES,
        ]
        is_default = any(classes == list(each) for each in defaults)
        is_welcome = admitting in classes or is_default or environ["mcp_wsgi.trust_caller"]
        if is_from_document and not (is_welcome and caller and (admitting or caller.user)):
            # It has the client's `Authorization`, and judges that for itself.
            return [each for each in own if not isinstance(each, SessionAuthentication)]
        return [credentials.as_caller(caller if is_welcome else None)]

    environ[_CHOOSE] = choose


@functools.cache
def _empty_request() -> Request:
    return Request(requests.derived(None, "POST"))


def _admitting_class(caller: Identity | None) -> Any:
    return credentials.class_that_checked(caller) if caller else None


def _looks_at_the_request(kind: Any) -> bool:
    """A site's own `authenticate` may judge by the path, or leave something on the request."""
    return package_of(kind.authenticate) not in _STOCK


@functools.cache
def _wrap_initialize_request() -> None:
    original = APIView.initialize_request

    @functools.wraps(original)
    def initialize_request(view: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        made = original(view, request, *args, **kwargs)
        if (choose := request.META.get(_CHOOSE)) is not None:
            made.authenticators = choose(made.authenticators)
        return made

    APIView.initialize_request = initialize_request  # type: ignore[method-assign,assignment]
