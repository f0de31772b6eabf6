"""Requests that no client sent, for an authenticator, a form or a serializer."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta
from datetime import timezone as fixed_zone
from typing import Any

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.core.handlers.wsgi import WSGIRequest
from django.http import HttpRequest
from django.utils import timezone, translation

from .... import Identity
from ....protocol import JSONObject

# The caller and the request of the message in hand, for code that is given no `Context`.
current: ContextVar[tuple[Identity | None, Any]] = ContextVar("current", default=(None, None))
# In a task: the scheme and host of the request that started it.
task_origin: ContextVar[str | None] = ContextVar("task_origin", default=None)

# A cookie is never the caller's, and the rest were about the MCP message.
_DROPPED = ("HTTP_COOKIE", "HTTP_IF_", "HTTP_CONTENT_", "HTTP_RANGE", "HTTP_X_HTTP_METHOD")
_NOT_COPIED = ("user", "auser", "COOKIES", "GET", "POST", "headers", "accepted_types")


def origin() -> str | None:
    """The scheme and host of the request in hand, if there is one."""
    request = current.get()[1]
    try:
        return (
            f"{request.scheme}://{request.get_host()}" if isinstance(request, HttpRequest) else None
        )
    except DisallowedHost:
        return None


def locale() -> JSONObject:
    """The language and time zone that middleware has activated, unless they are the usual."""
    language, zone = translation.get_language(), timezone.get_current_timezone()
    found: JSONObject = {} if language in (None, settings.LANGUAGE_CODE) else {"language": language}
    if zone != timezone.get_default_timezone():
        found["zone"] = getattr(zone, "key", None) or datetime.now(zone).utcoffset().total_seconds()  # type: ignore[union-attr]
    return found


@contextmanager
def as_in_the_request(carried: JSONObject) -> Iterator[None]:
    """So that a task has the links, the words and the times that its request would have had."""
    zone = carried.get("zone")
    zone = fixed_zone(timedelta(seconds=zone)) if isinstance(zone, (int, float)) else zone
    token = task_origin.set(carried.get("origin"))
    try:
        with (
            translation.override(carried.get("language", settings.LANGUAGE_CODE)),
            timezone.override(zone),
        ):
            yield
    finally:
        task_origin.reset(token)


def derived(original: Any, method: str) -> WSGIRequest:
    """With the original's host and headers, and whatever middleware has put on it."""
    empty = {
        "PATH_INFO": "/",
        "QUERY_STRING": "",
        "CONTENT_LENGTH": "0",
        "wsgi.input": io.BytesIO(),
    }
    json = {"CONTENT_TYPE": "application/json", "HTTP_ACCEPT": "application/json"}
    request = WSGIRequest(_environ_of(original) | empty | json | {"REQUEST_METHOD": method})
    if isinstance(original, HttpRequest):
        own = vars(request)
        for name, value in vars(original).items():
            if name not in own and name[0] != "_" and name not in _NOT_COPIED:
                own[name] = type(value)() if name == "session" else value
    return request


def _environ_of(original: Any) -> dict[str, Any]:
    given = original.META if isinstance(original, HttpRequest) else original
    if isinstance(given, dict) and given:
        environ = {key: value for key, value in given.items() if not key.startswith(_DROPPED)}
        environ.setdefault("wsgi.url_scheme", getattr(original, "scheme", "http"))
        return environ
    # A task, a command or a test has no request, and yet links need some host.
    return usual_origin()


def usual_origin() -> dict[str, Any]:
    from ....bridge.door import at_host
    from ..door.thread_state import usual_host

    scheme, _, host = (task_origin.get() or f"https://{usual_host()}").partition("://")
    return at_host(host, scheme)
