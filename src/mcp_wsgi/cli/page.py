"""The page for development, which only `mcp-wsgi serve` offers.

The page lets its user be any caller, so three things keep others out. Its path holds a random key,
which only the terminal shows. A request must name the loopback address as its `Host`, which a
rebound DNS name cannot. And an `Origin`, if there is one, must be the page's own.

The browser knows nothing of MCP. It asks for a list or a call, and `testing.Client` makes it. At a
question the call ends, and the page repeats it with all the answers so far.
"""

import json
import secrets
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from ..access import Identity, matches
from ..http.app import WSGIApp
from ..http.body import read_body
from ..http.responses import SAFETY, Refusal
from ..protocol import (
    MAX_MESSAGE_BYTES,
    Fault,
    JSONObject,
    ProtocolError,
    decode,
    encode,
    to_bytes,
)
from ..testing.client import Answer, Client
from .check import findings

Send = Callable[[JSONObject], object]

_FOLDER = Path(__file__).with_name("static")
_FILES = {"": "text/html", "page.js": "text/javascript", "page.css": "text/css"}
_HEADERS = [
    *SAFETY,
    ("Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'"),
    ("Referrer-Policy", "same-origin"),
]


class _Unanswered(BaseException):
    """Ends a call at a question that the page has yet to show."""


class _Forwarded(list[JSONObject]):
    """In place of a client's list of reports: sends each on to the page."""

    def __init__(self, send: Send, label: str) -> None:
        self._send, self._label = send, label

    def append(self, report: JSONObject) -> None:
        self._send({self._label: report})


class Page:
    """Serves the page at `path`, and passes every other request to `endpoint`."""

    def __init__(self, app: WSGIApp, endpoint: WSGIApplication) -> None:
        self._app, self._endpoint, self._key = app, endpoint, secrets.token_urlsafe(16)
        self.path = f"/dev/{self._key}/"

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ.get("PATH_INFO", "")
        if not path.startswith("/dev/"):
            return self._endpoint(environ, start_response)
        key, slash, name = path.removeprefix("/dev/").partition("/")
        is_ours = slash and matches(self._key.encode(), to_bytes(key)) and _is_local(environ)
        if is_ours and name in _FILES and environ["REQUEST_METHOD"] == "GET":
            start_response(
                "200 OK", [("Content-Type", f"{_FILES[name]}; charset=utf-8"), *_HEADERS]
            )
            return [(_FOLDER / (name or "index.html")).read_bytes()]
        if is_ours and name in ("list", "call") and environ["REQUEST_METHOD"] == "POST":
            write = start_response("200 OK", [("Content-Type", "application/jsonl"), *_HEADERS])
            self._answer(name, environ, lambda line: write(encode(line) + b"\n"))
            return []
        start_response("403 Forbidden", [("Content-Type", "text/plain"), *_HEADERS])
        return [b"Open the address that `mcp-wsgi serve` has printed.\n"]

    def _answer(self, name: str, environ: WSGIEnvironment, send: Send) -> None:
        try:
            asked = decode(read_body(environ, None, MAX_MESSAGE_BYTES))
            with self._app.server.integration.outside_request():
                send(self._list(asked) if name == "list" else self._call(asked, send))
        except _Unanswered as stopped:
            send({"question": stopped.args[0]})
        except Refusal as refused:
            send({"error": json.loads(refused.body)["error"]["message"]})
        except (ProtocolError, AssertionError, TimeoutError) as error:
            send({"error": str(error)})

    def _list(self, asked: JSONObject) -> JSONObject:
        server = self._app.server
        every = server.describe_tools()
        return {
            "name": server.name,
            "tools": self._client(asked).list_tools() if every else [],
            "total": len(every),
            "scopes": sorted({scope for tool in every for scope in tool["scopes"]}),
            "takesTokens": self._app.authenticator is not None,
            "warnings": findings(every),
        }

    def _call(self, asked: JSONObject, send: Send) -> JSONObject:
        def attempt(tasks: bool) -> JSONObject:
            answers = list(asked.get("answers", ()))

            def answer(question: JSONObject) -> Any:
                if not answers:
                    raise _Unanswered(question)
                return answers.pop(0)

            client = self._client(asked, answer, tasks)
            client.progress, client.logs = _Forwarded(send, "progress"), _Forwarded(send, "log")
            return {"result": client.call_tool(asked["name"], asked["arguments"])}

        try:
            return attempt(tasks=False)  # In the request, where its progress can be watched.
        except ProtocolError as error:
            if error.fault is not Fault.MISSING_CAPABILITY:
                raise
        return attempt(tasks=True)

    def _client(
        self, asked: JSONObject, answer: Answer | None = None, tasks: bool = False
    ) -> Client:
        server, scopes = self._app.server, asked.get("scopes", "").replace(",", " ").split()
        options: JSONObject = {"protocol_version": server.versions[0], "answer": answer}
        if asked.get("token"):
            return Client(self._app, token=asked["token"], tasks=tasks, **options)
        return Client(server, Identity("local", scopes=scopes), tasks=tasks, **options)


def _is_local(environ: WSGIEnvironment) -> bool:
    host = environ.get("HTTP_HOST", "")
    is_loopback = host.rpartition(":")[0] in ("127.0.0.1", "localhost")
    return is_loopback and environ.get("HTTP_ORIGIN", f"http://{host}") == f"http://{host}"
