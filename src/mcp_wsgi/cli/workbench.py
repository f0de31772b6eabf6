"""The workbench: a page for trying a server, which only the `serve` command offers.

The page is an ordinary MCP client. What it sends to `mcp` under its own path is passed to the real
endpoint, and nothing here can call a tool. It differs from another client in one way: it may say
who is calling. So three things keep others out. Its path holds a random key, which only the
terminal shows. A request must name the loopback address as its `Host`, which a rebound DNS name
cannot. And an `Origin`, if there is one, must be the page's own.
"""

import json
import logging
import os
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl, unquote
from wsgiref.types import StartResponse, WSGIEnvironment

from ..access import Identity, matches
from ..engine import Channel
from ..http.responses import SAFETY
from ..logs import logger
from ..pages.client_settings import FROM_THE_ENVIRONMENT, configurations
from ..protocol import ConfigurationError, JSONObject, encode, to_bytes
from .check import findings
from .sites import Site
from .targets import UsageError, owner_of

_FOLDER = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_POLICY = "default-src 'self'; img-src data:; media-src data:; frame-ancestors 'none'"
# It holds an MCP App, which must not learn the key. It has no origin, and so can call nothing here.
_FRAME_PATH = "/dev/frame.html"
_FRAME_POLICY = "sandbox allow-scripts allow-forms; frame-ancestors 'self'"


_RELOADING = "The source has changed, and the server is reloading. Nothing was run. Try again."


class _Log(logging.Handler):
    """Keeps the latest warnings and tracebacks, so that the page can show those of a call."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: deque[tuple[float, str]] = deque(maxlen=100)

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append((record.created, self.format(record)))


class Workbench:
    """`caller` is the one that the command line has described, with which the page starts."""

    def __init__(self, site: Site, key: str, caller: JSONObject) -> None:
        self._site, self._key, self._first_caller = site, key, caller
        self._log, self._generation = _Log(), os.urandom(8).hex()
        self.path, self.url, self.needs_token = f"/dev/{key}/", "", False
        self.problem: Callable[[], str] = str
        self.is_reloading: Callable[[], bool] = bool
        logger.addHandler(self._log)
        logger.disabled = False  # A site's `disable_existing_loggers` would hide every cause.

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        def send(status: str, kind: str, body: bytes, policy: str = _POLICY) -> list[bytes]:
            headers = [("Content-Security-Policy", policy), ("Referrer-Policy", "same-origin")]
            start_response(status, [("Content-Type", f"{kind}; charset=utf-8"), *SAFETY, *headers])
            return [body]

        key, slash, name = environ["PATH_INFO"].removeprefix("/dev/").partition("/")
        if environ["PATH_INFO"] == _FRAME_PATH:
            return send("200 OK", "text/html", (_FOLDER / key).read_bytes(), _FRAME_POLICY)
        if not (slash and matches(self._key.encode(), to_bytes(key)) and is_local(environ)):
            return send(
                "403 Forbidden", "text/plain", b"Open the address that `serve` has printed."
            )
        if name == "mcp" and self.is_reloading():
            refusal = encode({"jsonrpc": "2.0", "error": {"code": -32603, "message": _RELOADING}})
            return send("503 Service Unavailable", "application/json", refusal)
        if name == "mcp":
            environ.pop("HTTP_ORIGIN", None)  # It is ours, which the endpoint does not list.
            environ.pop("HTTP_COOKIE", None)  # Another client would have none.
            return self._site.as_caller(self._chosen_caller(environ))(environ, start_response)
        reports = {"status": self._status, "about": self._about, "log": self._logged}
        if name in reports:
            return send("200 OK", "application/json", encode(self._report(reports[name], environ)))
        if (name := name or "index.html") not in os.listdir(_FOLDER) or name == "frame.html":
            return send("404 Not Found", "text/plain", b"Not found.")
        return send("200 OK", _TYPES[Path(name).suffix], (_FOLDER / name).read_bytes())

    def _chosen_caller(self, environ: WSGIEnvironment) -> Callable[[], Identity] | None:
        if "HTTP_X_WORKBENCH_CALLER" not in environ:
            return None
        chosen = json.loads(unquote(environ.pop("HTTP_X_WORKBENCH_CALLER")))
        scopes = chosen["scopes"].replace(",", " ").split()
        if chosen["user"] and self._site.find_user is not None:
            return partial(self._site.find_user, chosen["user"], scopes)
        return partial(Identity, "local", scopes=scopes)

    def _report(
        self, report: Callable[[WSGIEnvironment], JSONObject], environ: WSGIEnvironment
    ) -> JSONObject:
        try:
            with self._site.endpoint.server.integration.outside_request():
                return report(environ)
        except Exception as error:  # Such as a table that is missing, before `migrate`.
            return {"failure": f"The application raised {type(error).__name__}: {error}"}

    def _status(self, environ: WSGIEnvironment) -> JSONObject:
        status = {"generation": self._generation, "isReloading": self.is_reloading()}
        return status | {"problem": self.problem()}

    def _logged(self, environ: WSGIEnvironment) -> JSONObject:
        """What was logged since a time, or under an incident's id."""
        query = dict(parse_qsl(environ["QUERY_STRING"]))
        since, incident = float(query.get("since", "inf")), f"(incident {query.get('incident')})"
        lines = [text for time, text in list(self._log.lines) if time >= since or incident in text]
        return {"text": "\n".join(lines)}

    def _about(self, environ: WSGIEnvironment) -> JSONObject:
        site, server = self._site, self._site.endpoint.server
        try:
            tools = server.describe_tools()
            warnings = findings(tools, site.endpoint)
        except ConfigurationError as error:
            tools, warnings = [], [str(error)]
        token = FROM_THE_ENVIRONMENT if self.needs_token else None
        return {
            "name": server.name,
            "versions": server.versions,
            "toolCount": len(tools),
            "knownScopes": sorted({scope for tool in tools for scope in tool["scopes"]}),
            "takesTokens": site.endpoint.authenticator is not None,
            "users": site.users and site.users(),
            "firstCaller": self._first_caller,
            "caller": self._describe_caller(environ),
            "warnings": warnings,
            "configurations": [
                each._asdict() for each in configurations(server.name, self.url, token)
            ],
        }

    def _describe_caller(self, environ: WSGIEnvironment) -> JSONObject:
        """As the endpoint would see it, with the scopes that its broad ones imply."""
        endpoint, token = self._site.endpoint, environ.get("HTTP_AUTHORIZATION", "")[7:]
        try:
            chosen = self._chosen_caller(environ)
            caller = chosen() if chosen else owner_of(token, endpoint) if token else None
        except UsageError as error:
            return {"error": str(error)}
        caller = endpoint.server.engine.identify(Channel(caller))
        return {"label": caller.label, "scopes": sorted(caller.scopes)} if caller else {}


def is_local(environ: WSGIEnvironment) -> bool:
    host = environ.get("HTTP_HOST", "")
    is_loopback = host.rpartition(":")[0] in ("127.0.0.1", "localhost")
    return is_loopback and environ.get("HTTP_ORIGIN", f"http://{host}") == f"http://{host}"
