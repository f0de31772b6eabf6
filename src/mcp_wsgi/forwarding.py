"""What a request that we make takes from the client's own: the host, the address and the headers.

We make requests for the tools of an API, and for Django's forms, serializers and authentication
classes. What they take over is called the call's *origin*.

A task has no request. So its origin is stored with it, in the `_meta` of its call, where whatever
the client wrote under that key is overwritten. Format 1 is `{"format": 1, "environ": {...}}`. It
never holds a credential. An OpenAPI tool needs the client's token all the same, so that is held in
the memory of the process that started the task, under a random key that is stored as `held`.
"""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from .protocol import JSONObject, ToolError

Environ = dict[str, Any]

# While a task runs: the origin that was stored with it. It is empty if the call had no request.
task_origin: ContextVar[Environ | None] = ContextVar("task_origin", default=None)

# In a task's origin: its request had a token, and this process does not hold it.
TOKEN_IS_GONE = "mcp_wsgi.token_is_gone"
# The keys of the headers that an authenticator of ours reads a secret from.
secret_headers: set[str] = set()

_META_KEY = "mcp-wsgi/origin"
_SECONDS_HELD = 3600
_MOST_HELD = 10_000
# By key, the oldest first: until when a token is held, and the token.
_held: dict[str, tuple[float, str]] = {}
_holding = threading.Lock()

# The keys of an environ that are never passed on, by how they start.
_DROPPED = (
    # They describe the MCP message, or what its reply should be like.
    "CONTENT_", "HTTP_CONTENT_", "HTTP_TRANSFER_ENCODING", "HTTP_EXPECT", "HTTP_MCP_",
    "HTTP_LAST_EVENT_ID", "HTTP_IF_", "HTTP_RANGE", "HTTP_ACCEPT_ENCODING", "wsgi.input",
    "wsgi.file_wrapper", "mcp_wsgi.",
    # They could give the request another method or path.
    "HTTP_X_HTTP_METHOD", "HTTP_X_METHOD_OVERRIDE", "HTTP_X_ORIGINAL_UR", "HTTP_X_REWRITE_URL",
    "RAW_URI", "REQUEST_URI", "SCRIPT_UR", "REDIRECT_", "PATH_TRANSLATED",
    # They could give it another user than the caller.
    "HTTP_COOKIE", "CSRF_", "REMOTE_USER",
)  # fmt: skip

_CREDENTIAL = re.compile(
    r"""
    auth(?!or(?!i[sz]))  # "authorization" and "oauth", but not "author".
    | token | secret | cookie | session | passw | signature | jwt | assertion | credential
    | csrf | xsrf | sudo | (?<!con)cert
    | ^key$ | (api|access|private|subscription|consumer|client|app|user|license|master).?key
    """,
    re.IGNORECASE | re.VERBOSE,
)
_STEERS_THE_REQUEST = re.compile(
    r"""
    ^content-(type|length|encoding)$ | ^(accept|host|x-real-ip)$ | ^(x-)?(http-)?method$
    | method-override | forwarded | original-ur | rewrite | remote- | (^|-)user(name)?$
    """,
    re.IGNORECASE | re.VERBOSE,
)
# What a gateway says of who has signed in, or sends to prove that the request came through it.
_VOUCHES = re.compile(
    r"user|login|mail|identity|principal|subject|oidc|saml|claim|group|role|verif|access|key|sig|_ssl_",
    re.IGNORECASE,
)
_NAMES_A_TENANT = re.compile(r"tenant|org|workspace|account|team|company|project", re.IGNORECASE)
# No word is as long as this, and every generated secret is.
_LOOKS_RANDOM = re.compile(r"[A-Za-z0-9+/=_-]{20}")
# Where a request came from and went to. None of these can be a credential.
_PLACE = frozenset({
    "SERVER_NAME", "SERVER_PORT", "SCRIPT_NAME", "REMOTE_ADDR", "wsgi.url_scheme", "HTTP_HOST",
    "HTTP_FORWARDED", "HTTP_X_REAL_IP", "HTTP_X_FORWARDED_FOR", "HTTP_X_FORWARDED_HOST",
    "HTTP_X_FORWARDED_PORT", "HTTP_X_FORWARDED_PROTO", "HTTP_X_FORWARDED_PREFIX",
    "HTTP_ACCEPT_LANGUAGE", "HTTP_USER_AGENT",
})  # fmt: skip


def may_be_a_credential(name: str) -> bool:
    """A guess from the name of a header, a cookie or a query parameter.

    It takes `X-Api-Key`, `access_token` and `sessionid`. It leaves `author` and `Idempotency-Key`.
    """
    return _CREDENTIAL.search(name) is not None


def is_reserved(header: str) -> bool:
    """Whether no argument may set this header, as it says who calls or where the request goes."""
    with_hyphens = header.replace("_", "-")
    return may_be_a_credential(header) or _STEERS_THE_REQUEST.search(with_hyphens) is not None


def origin_of(request: Any) -> Environ:
    """`request` is as for `ctx.request`: Django's, Flask's, an environ, or none of them."""
    given = getattr(request, "META", None) or getattr(request, "environ", request)
    if not isinstance(given, dict):
        return {}
    origin = {key: value for key, value in given.items() if _is_passed_on(key)}
    if not origin:
        return {}
    # The framework's own answer may come from a proxy's header.
    scheme = getattr(request, "scheme", None)
    origin["wsgi.url_scheme"] = scheme or given.get("wsgi.url_scheme", "http")
    return origin


def of_the_site(origin: Environ) -> Environ:
    """An origin, with the script name that the rest of the site has.

    An endpoint that is mounted at `/shop/mcp` has that as its script name, and no path. The site
    around it has `/shop`.
    """
    if "REQUEST_METHOD" not in origin:
        return {}
    if origin.get("PATH_INFO", "") not in ("", "/"):
        return origin
    above_the_endpoint, _, _ = origin.get("SCRIPT_NAME", "").rpartition("/")
    return origin | {"SCRIPT_NAME": above_the_endpoint}


@lru_cache(maxsize=256)
def _is_passed_on(key: str) -> bool:
    return not key.startswith(_DROPPED)


def at_host(host: str, scheme: str = "https") -> Environ:
    """An origin for a call that has no request."""
    return {
        "HTTP_HOST": host,
        "SERVER_NAME": host,
        "SERVER_PORT": "443" if scheme == "https" else "80",
        "REMOTE_ADDR": "127.0.0.1",
        "wsgi.url_scheme": scheme,
    }


def with_stored_origin(
    meta: JSONObject,
    request: Any,
    with_headers: bool,
    holds_token: bool = False,
    link_address: str | None = None,
) -> JSONObject:
    """The `_meta` to store with a task that this request starts.

    `with_headers` is for a task that will call an API, where a header may choose the tenant.
    """
    origin = of_the_site(origin_of(request))
    # With no `Authorization`, any other header might be what the caller signed in with.
    has_token = "HTTP_AUTHORIZATION" in origin
    kept = {}
    for key, value in origin.items():
        if key in _PLACE or (with_headers and has_token and _is_harmless_header(key, value)):
            kept[key] = value
    stored = {"format": 1, "environ": kept}
    if holds_token and has_token:
        stored["held"] = _hold(origin["HTTP_AUTHORIZATION"])
    if link_address is not None:
        stored["links"] = link_address
    return meta | {_META_KEY: stored}


def stored_link_address(meta: JSONObject) -> str | None:
    """Where the links of a task's files lead."""
    address: str | None = meta.get(_META_KEY, {}).get("links")
    return address


def _is_harmless_header(key: str, value: Any) -> bool:
    """It takes `X-Shop: north`, and `X-Tenant` with a UUID. It leaves `X-Forwarded-Email`, and any
    other header whose value could be a secret."""
    if not key.startswith("HTTP_") or key in secret_headers:
        return False
    if may_be_a_credential(key) or _VOUCHES.search(key):
        return False
    return bool(_NAMES_A_TENANT.search(key)) or not _LOOKS_RANDOM.search(str(value))


def _hold(token: str) -> str:
    key = os.urandom(16).hex()
    now = time.monotonic()
    with _holding:
        while _held:
            oldest = next(iter(_held))
            if len(_held) < _MOST_HELD and _held[oldest][0] > now:
                break
            del _held[oldest]
        _held[key] = now + _SECONDS_HELD, token
    return key


def _token_held_as(key: str) -> Environ:
    until, token = _held.get(key, (0, ""))
    if token and until > time.monotonic():
        return {"HTTP_AUTHORIZATION": token}
    return {TOKEN_IS_GONE: True}


@contextmanager
def in_stored_origin(meta: JSONObject) -> Iterator[JSONObject]:
    """Encloses a task, given its stored `_meta`. Yields the part of that which the client sent."""
    sent = dict(meta)
    stored = sent.pop(_META_KEY, {"format": 1, "environ": {}})
    match stored:
        case {"format": 1, "environ": dict(environ)}:
            if "held" in stored:
                environ = environ | _token_held_as(stored["held"])
            token = task_origin.set(environ)
        case _:
            raise ToolError("A newer release stored this task. Start it again.")
    try:
        yield sent
    finally:
        task_origin.reset(token)
