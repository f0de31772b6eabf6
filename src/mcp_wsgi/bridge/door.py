"""`Door`: sends a request to a WSGI application, in this process. Frameworks' doors extend it."""

import contextvars
import io
import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple
from uuid import UUID

from ..access import Identity, Signer, caller_key
from ..auth.authenticator import environ_key
from ..engine import Settings
from ..protocol import NotFound, to_bytes
from ..signatures import Invalid
from .operation import PARAMETER
from .requests.building import Request, query_string

Environ = dict[str, Any]

IDENTITY = "mcp_wsgi.identity"
# Holds a function for an exception that the framework is about to answer with a 500.
REPORT = "mcp_wsgi.report"
# A response is read up to this many bytes.
MAX_BYTES = 32 * 1024 * 1024
# These were about the MCP message, or could give the request another method, path or user.
_NOT_PASSED = re.compile(
    r"HTTP_(COOKIE|IF_|CONTENT_|RANGE|ACCEPT_ENCODING|TRANSFER_ENCODING|EXPECT|MCP_|LAST_EVENT_ID|"
    r"X_HTTP_METHOD|X_METHOD_OVERRIDE|X_ORIGINAL_UR|X_REWRITE_URL)|CONTENT_|CSRF_|REMOTE_USER|"
    r"RAW_URI|REQUEST_URI|SCRIPT_UR|REDIRECT_|PATH_TRANSLATED|wsgi\.(input|file_wrapper)|mcp_wsgi\."
)
_PROBES = ("a-word", "7", str(UUID(int=7)))
_PROCESS_KEY = os.urandom(32)


class Response(NamedTuple):
    """The names of `headers` are in lower case. `body` stops soon after `MAX_BYTES`."""

    status: int
    headers: dict[str, str]
    body: bytes


class Door:
    """`prepare` makes the environ, and refuses what could reach another route. `send` sends it."""

    # Whether a parameter may span several steps of the path, if the route takes it whole.
    routes_slashes = False

    def __init__(self, app: Any) -> None:
        self.app = app

    def describing(self) -> AbstractContextManager[Any]:
        """Encloses the making of a document or a schema, which all callers will share."""
        return nullcontext()

    def origin_of(self, request: Any) -> Environ:
        """What is passed on of the client's request, given as `ctx.request`. It may have none."""
        given = getattr(request, "META", None) or getattr(request, "environ", request)
        if not isinstance(given, dict) or "REQUEST_METHOD" not in given:
            return {}
        environ = {k: v for k, v in given.items() if _may_pass(k) and self.passes(k)}
        environ["wsgi.url_scheme"] = getattr(request, "scheme", None) or given["wsgi.url_scheme"]
        if given.get("PATH_INFO", "") in (
            "",
            "/",
        ):  # The endpoint is mounted, and is the last step.
            environ["SCRIPT_NAME"] = given.get("SCRIPT_NAME", "").rpartition("/")[0]
        return environ

    def passes(self, key: str) -> bool:
        """Any other key may be where a framework keeps its view of the client's own request."""
        return key.isupper() or key.startswith("wsgi.")

    def usual_origin(self, tenant: str | None) -> Environ:
        """For a call that has no request, as over stdio or in a test."""
        return at_host("localhost")

    def prepare(
        self, request: Request, origin: Environ, caller: Identity | None, options: Mapping[str, Any]
    ) -> Environ:
        script, path = origin.get("SCRIPT_NAME", ""), to_bytes(request.path).decode("latin-1")
        environ = {
            "SERVER_PROTOCOL": "HTTP/1.1",
            "wsgi.version": (1, 0),
            "wsgi.errors": sys.stderr,
            "wsgi.multithread": True,
            "wsgi.multiprocess": True,
            "wsgi.run_once": False,
            **origin,
            "REQUEST_METHOD": request.operation.method,
            "SCRIPT_NAME": script,
            "PATH_INFO": path,
            "QUERY_STRING": query_string(request.query),
            "HTTP_ACCEPT": request.inputs.accept,
            "wsgi.input": io.BytesIO(request.body),
            IDENTITY: caller,
        }
        if request.media_type is not None:
            environ.update(CONTENT_TYPE=request.media_type, CONTENT_LENGTH=str(len(request.body)))
        for name, value in request.headers.items():
            # A proxy may have set it, to say who is calling.
            if environ.setdefault(environ_key(name), value) != value:
                raise Invalid(
                    [((name,), "the client's request has this header, with another value")]
                )
        if script and path.startswith(script + "/") and self.captured(environ) is None:
            environ["PATH_INFO"] = path.removeprefix(script)  # A document has the whole path.
        self.check_path(request, environ)
        return environ

    def check_path(self, request: Request, environ: Environ) -> None:
        for name, text in request.in_path.items():
            steps = text.split("/")
            if not text or "\0" in text or "." in steps or ".." in steps:
                raise Invalid([((name,), "a path cannot hold this value")])
            if len(steps) > 1 and not self.routes_slashes:
                raise Invalid([((name,), "a path cannot hold a value that has a /")])
        if request.in_path:
            captured = self.captured(environ)
            is_lost = captured is not None and (
                not _all_arrive(request.in_path.values(), list(captured.values()))
                or self._is_a_siblings(request, environ, captured)
            )
            if is_lost or request.operation.is_anothers(request.path):
                raise another_route(request)

    def _is_a_siblings(self, request: Request, environ: Environ, captured: Iterable[str]) -> bool:
        """With `/u/<int:id>` before `/u/<name>`, the name `7` would run the other view.

        A document need not call its parameters what the router does. But if some other value leads
        to a route that does, then that is the document's route, and this one is not.
        """
        ours = _names(PARAMETER.findall(request.template))
        if _names(captured) == ours:
            return False
        texts = list(request.in_path.values())
        for place, probe in product(range(len(texts)), _PROBES):
            tried = [*texts[:place], probe, *texts[place + 1 :]]
            path = PARAMETER.sub("{}", request.template).format(*tried)
            # As the real path may have, it loses the script's prefix.
            path = to_bytes(path).decode("latin-1")
            start = len(to_bytes(request.path)) - len(environ["PATH_INFO"])
            if _names(self.captured(environ | {"PATH_INFO": path[start:]}) or ()) == ours:
                return True
        return False

    def captured(self, environ: Environ) -> dict[str, Any] | None:
        """What the application's router takes from this path, if that can be known."""
        return None

    def send(self, environ: Environ, settings: Settings) -> Response:
        self.tell_callers_apart(environ, settings)
        # The application must not find the MCP request's context, nor leave its own behind.
        return contextvars.Context().run(self._run, environ)

    def tell_callers_apart(self, environ: Environ, settings: Settings) -> None:
        """Caches and rate limits go by these two headers. Without them, all would be one caller."""
        if (caller := environ[IDENTITY]) is not None:
            name, key = caller_key(caller), settings.signer or self.secret()
            environ["HTTP_COOKIE"] = f"mcp_caller={_keyed_hash(name, key)}"
            if "HTTP_AUTHORIZATION" not in environ:
                with_scopes = " ".join([name, *sorted(caller.scopes)])
                environ["HTTP_AUTHORIZATION"] = f"MCP-Caller {_keyed_hash(with_scopes, key)}"

    def secret(self) -> bytes:
        """If it is the site's own, all workers make the same hash."""
        return _PROCESS_KEY

    def _run(self, environ: Environ) -> Response:
        started: list[Any] = []
        written: list[bytes] = []

        def start_response(status: str, headers: Any, exc_info: Any = None) -> Any:
            started[:] = int(status[:3]), headers
            return written.append

        output = self.app(environ, start_response)
        try:
            body = read_body(output)
        finally:
            getattr(output, "close", tuple)()
        return Response(started[0], header_table(started[1]), b"".join([*written, body]))


@lru_cache(maxsize=256)
def _keyed_hash(text: str, key: Signer | bytes) -> str:
    import hmac

    if isinstance(key, Signer):
        return key.sign("caller", text)[:32]
    return hmac.digest(key, b"mcp-wsgi caller " + to_bytes(text), "sha256").hex()[:32]


@lru_cache(maxsize=256)
def _may_pass(key: str) -> bool:
    return not _NOT_PASSED.match(key)


def at_host(host: str, scheme: str = "https") -> Environ:
    place = {"HTTP_HOST": host, "SERVER_NAME": host, "REMOTE_ADDR": "127.0.0.1"}
    return place | {"SERVER_PORT": "443" if scheme == "https" else "80", "wsgi.url_scheme": scheme}


def another_route(request: Request) -> NotFound:
    names = " and ".join(request.in_path) or "path"
    return NotFound(f"Nothing was found: this operation's address cannot have that {names}.")


def _names(parameters: Iterable[str]) -> set[str]:
    return {re.sub("pk$", "id", each) for each in parameters}  # Generators rename Django's `pk`.


def _all_arrive(texts: Iterable[str], captured: list[Any]) -> bool:
    """Whether each is part of a value. Otherwise the router took it for a word of another route."""
    rest = [str(each) if isinstance(each, int | float | UUID) else each for each in captured]
    for text in texts:
        while rest and isinstance(rest[0], str) and text.lower() not in rest[0].lower():
            del rest[0]
        if not rest or ("/" in text and not isinstance(rest[0], str)):
            return False
        # A converter's own object, such as a date, stands for one value.
        rest[:1] = [rest[0].lower().partition(text.lower())[2]] if isinstance(rest[0], str) else []
    return True


def header_table(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    table: dict[str, str] = {}
    for name, value in headers:
        table[name.lower()] = f"{table[name.lower()]}, {value}" if name.lower() in table else value
    return table


def read_body(chunks: Iterable[bytes]) -> bytes:
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > MAX_BYTES:
            break
    return bytes(body)
