"""`Client`: what a real MCP client does, for tests.

It initializes, builds `_meta` and the headers, follows pages, answers questions and waits for
tasks. It runs on the test's own thread and opens no socket, so it sees the test's transaction.
"""

import itertools
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from wsgiref.types import WSGIApplication

from ..access import Identity
from ..auth.authenticator import as_check, environ_key
from ..encoding import Encoder
from ..http.app import WSGIApp
from ..http.mirroring import NAME_MEMBERS, header_value
from ..jsonschema import Mirrored, mirrored_arguments
from ..protocol import (
    CAPABILITIES_KEY,
    CLIENT_KEY,
    LATEST,
    LOG_LEVEL_KEY,
    REVISIONS,
    TASKS_EXTENSION,
    UI_EXTENSION,
    VERSION_KEY,
    ConfigurationError,
    Fault,
    File,
    JSONObject,
    ProtocolError,
    without_none,
)
from ..server import Server
from . import approving, files
from .transports import Direct, OverWSGI

Answer = Callable[[JSONObject], bool | Mapping[str, Any]]

_CLIENT = {"name": "mcp_wsgi.testing", "version": "1"}
_MAX_ROUNDS = 20
_TASK_SECONDS = 30


class CallResult(dict[str, Any]):
    """A tool's result as it was sent, with short ways to its parts."""

    def __init__(self, result: JSONObject, download: Callable[[str], bytes]) -> None:
        super().__init__(result)
        self._download = download

    @property
    def files(self) -> list[File]:
        """The files that it holds or links to."""
        return files.files_in(self["content"], self._download)

    @property
    def text(self) -> str:
        """Its text blocks, joined by newlines."""
        return "\n".join(block["text"] for block in self["content"] if block["type"] == "text")

    @property
    def structured(self) -> Any:
        """Its `structuredContent`, or `None`."""
        return self.get("structuredContent")

    @property
    def is_error(self) -> bool:
        """Whether it is a tool error."""
        return bool(self.get("isError"))


class Client:
    """A client for tests. It raises a JSON-RPC error as `ProtocolError`.

    Args:
        server_or_app: A `Server`, or any WSGI application that has one mounted.
        identity: With a `Server`, the caller. By default it is anonymous.
        token: With an application, the bearer token to send.
        protocol_version: The revision of the protocol to use.
        answer: A function that plays the user. It is given a question's `params`, and returns
            `True`, `False` or a form's values. For sampling and roots it returns the whole
            response. Without it, the client says that it cannot be asked.
        tasks: Accept tasks, and wait up to 30 seconds for the result of each.
        path, headers: With an application, the endpoint's path and more HTTP headers.
    """

    progress: list[JSONObject]
    """The progress reports so far."""
    logs: list[JSONObject]
    """The messages from `ctx.log` so far, each with its `level` and `data`."""

    def __init__(
        self,
        server_or_app: Server | WSGIApplication,
        identity: Identity | None = None,
        *,
        token: str | None = None,
        protocol_version: str = LATEST.version,
        answer: Answer | None = None,
        tasks: bool = False,
        path: str = "/mcp",
        headers: Mapping[str, str] | None = None,
    ) -> None:
        if (token or headers) if isinstance(server_or_app, Server) else identity:
            raise ConfigurationError(
                "Give identity= with a Server, and token= with an application."
            )
        if not isinstance(identity, Identity | None):
            raise ConfigurationError("identity must be an Identity; Django has identity_for(user).")
        if isinstance(server_or_app, Server):
            server_or_app.check()
        self.progress, self.logs = [], []
        self._target, self._identity = server_or_app, identity
        self._transport = (
            Direct(server_or_app, identity, protocol_version, self._hear)
            if isinstance(server_or_app, Server)
            else OverWSGI(server_or_app, path)
        )
        self._version = protocol_version
        self._revision = REVISIONS.get(protocol_version, LATEST)
        self._answer = answer
        self._capabilities: JSONObject = {
            "extensions": {UI_EXTENSION: {"mimeTypes": ["text/html;profile=mcp-app"]}}
        }
        if tasks:
            self._capabilities["extensions"][TASKS_EXTENSION] = {}
        if answer is not None:
            self._capabilities |= {
                "elicitation": {"form": {}, "url": {}},
                "sampling": {"tools": {}},
                "roots": {},
            }
        self._headers = without_none(Authorization=token and f"Bearer {token}") | dict(
            headers or {}
        )
        self._must_initialize = self._revision.has_handshake
        self._mirrored: dict[str, list[Mirrored]] = {}
        self._ids = itertools.count(1)

    def list_tools(self) -> list[JSONObject]:
        """Every tool that this caller sees."""
        return self._list("tools/list", "tools")

    def list_prompts(self) -> list[JSONObject]:
        """Every prompt that this caller sees."""
        return self._list("prompts/list", "prompts")

    def list_resources(self) -> list[JSONObject]:
        """Every resource that this caller sees."""
        return self._list("resources/list", "resources")

    def list_resource_templates(self) -> list[JSONObject]:
        """Every resource template that this caller sees."""
        return self._list("resources/templates/list", "resourceTemplates")

    def call_tool(
        self, name: str, arguments: Mapping[str, Any] | None = None, /, **named: Any
    ) -> CallResult:
        """Call a tool. Dates, enums and dataclasses are sent in their JSON form.

        A `File` is sent inside the message. Given an application, a large one goes through its
        link.
        """
        given = {**(arguments or {}), **named}
        upload = None if isinstance(self._transport, Direct) else self._upload
        return files.call_with_files(partial(self._call_tool, name), given, upload)

    def _upload(self, link: str, data: bytes) -> None:
        self._transport.to_link("PUT", link, data, self._headers)

    def _call_tool(self, name: str, arguments: JSONObject) -> CallResult:
        params = {"name": name, "arguments": Encoder().plain(arguments)}
        try:
            result = self._request_and_answer("tools/call", params)
        except ProtocolError as error:
            if error.fault is Fault.MISSING_CAPABILITY:
                error.add_note("Client(answer=...) answers questions, and tasks=True takes tasks.")
            if error.fault is not Fault.HEADER_MISMATCH or name in self._mirrored:
                raise
            # As a real client does: learn which arguments are wanted in headers, and try again.
            for listed in self.list_tools():
                self._mirrored[listed["name"]] = mirrored_arguments(listed["inputSchema"])
            result = self._request_and_answer("tools/call", params)
        if result.get("resultType") == "task":
            result = self._wait(result)
        return CallResult(
            result, lambda link: self._transport.to_link("GET", link, b"", self._headers)
        )

    def approve(self, result: CallResult, browser: Any = None) -> None:
        """Play the user who opens a result's link to the approval page, and approves.

        Then repeat the call. If this client was given your whole site, also give `browser`:
        Django's or Flask's test client, signed in as the user.
        """
        self._decide(result, browser, "approve")

    def decline(self, result: CallResult, browser: Any = None) -> None:
        """Like `approve`, for the user who declines."""
        self._decide(result, browser, "decline")

    def _decide(self, result: CallResult, browser: Any, decision: str) -> None:
        path, target, caller = approving.link_in(result.text), self._target, self._identity
        if browser is not None:
            return approving.decide_in(browser, path, decision)
        if isinstance(target, WSGIApp) and target.authenticator is not None:
            check = as_check(target.authenticator)
            token = self._headers.get("Authorization", "").partition(" ")[2] or None
            environ = {environ_key(name): value for name, value in self._headers.items()}
            target, caller = target.server, check(token, environ)
        if not isinstance(target, Server):
            raise ConfigurationError("Give browser=: your framework's test client, signed in.")
        return approving.decide_as(caller, target, path, decision)

    def read_resource(self, uri: str) -> JSONObject:
        """A resource's contents: `uri`, `mimeType`, and `text` or `blob`."""
        return dict(self._request_and_answer("resources/read", {"uri": uri})["contents"][0])

    def get_prompt(
        self, name: str, arguments: Mapping[str, str] | None = None, /, **named: str
    ) -> list[JSONObject]:
        """A prompt's messages."""
        params = {"name": name, "arguments": {**(arguments or {}), **named}}
        return list(self._request_and_answer("prompts/get", params)["messages"])

    def complete(self, target: str, argument: str, typed: str = "", /, **others: str) -> list[str]:
        """Suggestions for an argument of a prompt (by its name) or of a template (by its URI)."""
        kind, member = ("ref/resource", "uri") if "{" in target else ("ref/prompt", "name")
        params = {
            "ref": {"type": kind, member: target},
            "argument": {"name": argument, "value": typed},
            "context": {"arguments": others},
        }
        return list(self.request("completion/complete", params)["completion"]["values"])

    def call_method(
        self, method: str, params: Mapping[str, Any] | None = None, /, **named: Any
    ) -> JSONObject:
        """Call a method of your own, answer its questions, and return its result."""
        return self._request_and_answer(method, Encoder().plain({**(params or {}), **named}))

    def request(self, method: str, params: Mapping[str, Any] | None = None) -> JSONObject:
        """Send one request, and return its result as it came."""
        request_id, params = next(self._ids), dict(params or {})
        meta: JSONObject = {"progressToken": request_id}
        if not self._revision.has_handshake:
            meta[VERSION_KEY], meta[CAPABILITIES_KEY] = self._version, self._capabilities
            meta[LOG_LEVEL_KEY] = "debug"
            meta[CLIENT_KEY] = _CLIENT
        params["_meta"] = meta | params.get("_meta", {})
        reply = self._send({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        if "error" in reply:
            raise ProtocolError(**reply["error"])
        return dict(reply["result"])

    def _send(self, message: JSONObject) -> JSONObject:
        """The reply to a request. On the way, the server's own requests are answered."""
        headers = {"MCP-Protocol-Version": self._version}
        if self._revision.mirrors_headers:
            headers |= self._mirror(message["method"], message["params"])
        headers |= self._headers
        if self._must_initialize and message["method"] != "initialize":
            self._initialize(headers)
        self._must_initialize = False
        received = self._transport.send(message, headers)
        for _ in range(2 * _MAX_ROUNDS):
            for each in received:
                if "method" not in each and each.get("id", message["id"]) == message["id"]:
                    return dict(each)
                if each.get("method") == "notifications/subscriptions/acknowledged":
                    return {"result": each["params"]}
                if "id" not in each:
                    self._hear(each)
                elif "method" in each:
                    response = {"jsonrpc": "2.0", "id": each["id"], "result": self._response(each)}
                    self._transport.send(response, headers)
            received = self._transport.more(headers)
        raise AssertionError("The server keeps asking; is the answer valid?")

    def _initialize(self, headers: Mapping[str, str]) -> None:
        about = {"capabilities": self._capabilities, "clientInfo": _CLIENT}
        params = {"protocolVersion": self._version, **about}
        hello = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}
        self._transport.send(hello, headers)

    def _hear(self, notification: JSONObject) -> None:
        report = {k: v for k, v in notification["params"].items() if k != "progressToken"}
        if notification["method"] == "notifications/message":
            self.logs.append(report)
        elif notification["method"] == "notifications/progress":
            self.progress.append(report)

    def _mirror(self, method: str, params: JSONObject) -> dict[str, str]:
        values = {"Mcp-Method": method, "Mcp-Name": params.get(NAME_MEMBERS.get(method, ""))}
        if method == "tools/call":
            for mirrored in self._mirrored.get(str(values["Mcp-Name"]), ()):
                values[mirrored.header] = mirrored.value_in(params.get("arguments"))
        return {name: header_value(value) for name, value in without_none(**values).items()}

    def _list(self, method: str, member: str) -> list[JSONObject]:
        page = self.request(method)
        entries = list(page[member])
        while "nextCursor" in page:
            page = self.request(method, {"cursor": page["nextCursor"]})
            entries += page[member]
        return entries

    def _request_and_answer(self, method: str, params: JSONObject) -> JSONObject:
        retry: JSONObject = {}
        for _ in range(_MAX_ROUNDS):
            result = self.request(method, params | retry)
            if result.get("resultType") != "input_required":
                return result
            responses = self._responses(result["inputRequests"])
            retry = without_none(inputResponses=responses, requestState=result.get("requestState"))
        raise AssertionError(
            f"The server keeps asking; is the answer valid? {retry['inputResponses']}"
        )

    def _responses(self, requests: JSONObject) -> JSONObject:
        return {key: self._response(request) for key, request in requests.items()}

    def _response(self, request: JSONObject) -> Any:
        assert self._answer is not None, "The server asked a client that cannot be asked."
        given = Encoder().plain(self._answer(request["params"]))
        if request["method"] != "elicitation/create":
            return given
        if given is None or given is False:
            return {"action": "decline"}
        return without_none(action="accept", content=None if given is True else given)

    def _wait(self, task: JSONObject) -> JSONObject:
        which, deadline = {"taskId": task["taskId"]}, time.monotonic() + _TASK_SECONDS
        server = self._target.server if isinstance(self._target, WSGIApp) else self._target
        while time.monotonic() < deadline:
            if isinstance(server, Server) and server.integration.in_transaction():
                server.run_task(task["taskId"])  # Its queue waits for a commit that never comes.
            task = self.request("tasks/get", which)
            if task["status"] == "completed":
                return dict(task["result"])
            if task["status"] == "failed":
                raise ProtocolError(**task["error"])
            if task["status"] == "cancelled":
                raise Fault.CANCELLED.error("The task was cancelled.")
            if task["status"] == "input_required":
                responses = self._responses(task["inputRequests"])
                self.request("tasks/update", which | {"inputResponses": responses})
            time.sleep(0.01)
        raise TimeoutError(f"The task has not ended after {_TASK_SECONDS} seconds.")
