"""Requests that no client sent, for an authenticator, a form or a serializer."""

import io
from contextvars import ContextVar
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIRequest
from django.http import HttpRequest
from django.urls import get_script_prefix

from .... import Identity
from ....forwarding import Environ, at_host, origin_of, task_origin

# The caller and the request of the message in hand, for code that is given no `Context`.
current: ContextVar[tuple[Identity | None, Any]] = ContextVar("current", default=(None, None))

# Attributes of a request that come from its cookie, its body or its headers.
_NOT_COPIED = ("user", "auser", "COOKIES", "GET", "POST", "headers", "accepted_types")


def derived(original: Any, method: str) -> WSGIRequest:
    """With the original's host and headers, and whatever middleware has put on it."""
    environ = {
        **(origin_of(original) or usual_origin()),
        "REQUEST_METHOD": method,
        "PATH_INFO": "/",
        "QUERY_STRING": "",
        "CONTENT_TYPE": "application/json",
        "CONTENT_LENGTH": "0",
        "HTTP_ACCEPT": "application/json",
        "wsgi.input": io.BytesIO(),
    }
    request = WSGIRequest(environ)
    if isinstance(original, HttpRequest):
        _copy_attributes(original, request)
    return request


def _copy_attributes(original: HttpRequest, request: HttpRequest) -> None:
    """Such as `request.tenant` or `request.LANGUAGE_CODE`."""
    its_own = set(vars(request))
    for name, value in vars(original).items():
        if name in its_own or name in _NOT_COPIED or name.startswith("_"):
            continue
        if name == "session":
            value = type(value)()
        setattr(request, name, value)


def without_script_prefix(path: str) -> str:
    """From a path as `reverse` gives it, to one that `resolve` takes."""
    return "/" + path.removeprefix(get_script_prefix())


def usual_origin() -> Environ:
    """A task, a command or a test has no request, and yet links need some host."""
    return task_origin.get() or at_host(usual_host())


def usual_host() -> str:
    for host in settings.ALLOWED_HOSTS:
        if host != "*":
            return str(host).lstrip(".")
    return "localhost"
