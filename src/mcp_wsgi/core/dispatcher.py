"""The one path of every message: envelope, revision, the transport's check, the method."""

from collections.abc import Callable, Mapping
from typing import Any

from ..protocol.envelope import Interim, Result, encoded_id, error_text, read_request
from ..protocol.errors import Fault, ProtocolError, clip
from ..protocol.revisions import SERVER_KEY, Negotiator
from ..protocol.wire import JSONObject, members
from .identity import ScopeHierarchy
from .logs import log_failure
from .request import Channel, Request

Method = Callable[[Request], Result]


class Reply:
    """A JSON-RPC response as text, with what a transport needs to know about it."""

    __slots__ = ("error", "request", "text")

    def __init__(self, text: str, request: Request | None, error: ProtocolError | None) -> None:
        self.text = text
        self.request = request
        self.error = error


class Dispatcher:
    def __init__(
        self,
        negotiator: Negotiator,
        server_info: JSONObject,
        hierarchy: ScopeHierarchy | None,
        log_tracebacks: bool,
    ) -> None:
        self.negotiator = negotiator
        self.hierarchy = hierarchy
        self.methods: dict[str, Method] = {}
        self.capabilities: JSONObject = {}
        self._introduction = members({"_meta": {SERVER_KEY: server_info}})
        # Icons can be whole images, which every result should not have to carry.
        brief = {name: value for name, value in server_info.items() if name != "icons"}
        self._signature = members({"_meta": {SERVER_KEY: brief}})
        self._log_tracebacks = log_tracebacks

    def offer(self, capability: JSONObject, methods: Mapping[str, Method]) -> None:
        """A feature calls this when it is first used, so nothing idle is advertised."""
        self.capabilities.update(capability)
        self.methods.update(methods)

    def answer(self, message: Any, channel: Channel) -> Reply | None:
        """Never raises. `None` answers a notification."""
        request_id = encoded_id(message)
        request = None
        try:
            envelope = read_request(message, request_id)
            if envelope is None:
                return None
            name, params = envelope
            meta = params.get("_meta")
            if type(meta) is not dict:
                meta = {}
            revision = self.negotiator.choose(name, params, meta, channel.version)
            identity = channel.identity
            if identity is not None and self.hierarchy is not None:
                identity = self.hierarchy.expand(identity)
            request = Request(name, params, meta, revision, identity, channel)
            channel.verify(request)
            method = self.methods.get(name)
            if method is None or not revision.has_method(name):
                raise Fault.UNKNOWN_METHOD.error(f"Method not found: {clip(name)}")
            result = method(request)
            if isinstance(result, Interim):
                kind, body = result.result_type, members(result.members)
            else:
                kind, body = "complete", result
            head = f'{{"jsonrpc":"2.0","id":{request_id},"result":{{'
            if not revision.modern:
                return Reply(f"{head}{body}}}}}", request, None)
            comma = "," if body else ""
            signature = self._introduction if name == "server/discover" else self._signature
            text = f'{head}"resultType":"{kind}",{body}{comma}{signature}}}}}'
            return Reply(text, request, None)
        except ProtocolError as error:
            return Reply(error_text(request_id, error), request, error)
        except Exception as error:
            log_failure("the server", error, self._log_tracebacks)
            internal = Fault.INTERNAL.error("Internal error.")
            return Reply(error_text(request_id, internal), request, internal)
