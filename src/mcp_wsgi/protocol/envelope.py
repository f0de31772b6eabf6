"""The JSON-RPC 2.0 envelope: reads a request's, and writes a reply's.

Whatever is malformed raises the `ProtocolError` that says so. Code further in may therefore take
for granted that the method is a string and that the params are a dict.

A feature answers with a `Result`: a dict of the members that the reply's `result` should have. A
member is either a plain JSON value or `bytes`, which stands for JSON that is already encoded and
is copied in as it is. So a listing is encoded once however often it is sent, and a large return
value once although it appears twice in the reply. A result may be cached and shared between
threads, so nothing here changes one.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from .errors import INVALID_PARAMS, Fault, ProtocolError
from .wire import JSONObject, encode, without_none

Result = dict[str, Any]

_START = b'{"jsonrpc":"2.0","id":'
_TO_CONTENT = b',"result":{"content":'
_NO_DATA = b',"isError":false'
_TO_DATA = _NO_DATA + b',"structuredContent":'
_ID_BOUND = 10**600  # Python may refuse to print more digits.


class Reused(Result):
    """A result that one server sends again and again, such as a page of a listing."""

    def __init__(self, members: Result) -> None:
        super().__init__(members)
        self.after_id: dict[bool, bytes] = {}  # The rest of its reply, once that has been written.


def encoded_id(message: Any) -> bytes | None:
    """The message's id as JSON, ready to be echoed. `None` if it has no usable id."""
    value = message.get("id") if type(message) is dict else None
    if type(value) is int and abs(value) < _ID_BOUND:
        return f"{value}".encode()
    if type(value) is str or (type(value) is float and value.is_integer()):
        return encode(value)
    return None


def read_request(message: Any, request_id: bytes | None) -> tuple[str, JSONObject] | None:
    """A request's method and params. `None` for a notification, which gets no reply."""
    if type(message) is not dict:
        raise Fault.MALFORMED_REQUEST.error("A message must be one JSON object.")
    if message.get("jsonrpc") != "2.0":
        raise Fault.MALFORMED_REQUEST.error('"jsonrpc" must be "2.0".')
    method = message.get("method")
    if type(method) is not str:
        raise Fault.MALFORMED_REQUEST.error('"method" must be a string.')
    if request_id is None:
        if "id" in message:
            raise Fault.MALFORMED_REQUEST.error('"id" must be a string or an integer.')
        return None
    params = message.get("params")
    if type(params) is dict:
        return method, params
    if params is None:
        return method, {}
    raise Fault.MALFORMED_REQUEST.error('"params" must be an object.')


def text_param(params: JSONObject, name: str) -> str:
    """A member that must be a string."""
    value = params.get(name)
    if type(value) is not str:
        raise ProtocolError(INVALID_PARAMS, f'"{name}" must be a string.')
    return value


def object_param(params: JSONObject, name: str) -> JSONObject:
    """A member that must be an object. Clients leave out an empty one, or send null for it."""
    value = params.get(name)
    if type(value) is dict:
        return value
    if value is None:
        return {}
    raise ProtocolError(INVALID_PARAMS, f'"{name}" must be an object.')


def error_object(error: ProtocolError) -> JSONObject:
    return without_none(code=error.code, message=error.message, data=error.data)


class Pause(NamedTuple):
    """A call that waits for its user, where the server itself keeps the answers meanwhile."""

    # What to ask the client, by the handler's key for each question.
    questions: JSONObject
    # What the next run of the handler needs, to get as far as this one did.
    answers: JSONObject
    # How many seconds the user has.
    ttl: float


class Reply:
    """What `Server.exchange` answers, with what a transport needs to know to deliver it."""

    body: bytes
    """The JSON-RPC response, as UTF-8."""
    error: ProtocolError | None
    """The error that `body` holds, if it holds one."""
    fault: Fault | None
    """The kind of that error, where its code alone does not say how to deliver it."""
    method: str | None
    """The method that was called, if the server has it. It is never a client's own text."""
    protocol_version: str | None
    """The revision that was chosen, unless the request failed before that."""

    outcome: str | None
    """For `Integration.observe`: how the call ended, as in an `AuditRecord`, if it had a target."""

    def __init__(
        self,
        body: bytes,
        method: str | None = None,
        version: str | None = None,
        result: Result | None = None,
        outcome: str | None = None,
    ) -> None:
        self.body = body
        self.method = method
        self.protocol_version = version
        self.outcome = outcome
        self.error = self.fault = None
        self.result = result  # Before it was encoded, for a task or a session to keep.
        # If this is set, a task or a session stores the call, and `body` is not sent.
        self.pause: Pause | None = None
        # What a span may hold in place of the client's own arguments, if those have files.
        self.recorded_arguments: JSONObject | None = None

    @classmethod
    def failure(cls, error: ProtocolError, request_id: bytes | None = None) -> Self:
        """The reply that reports an error. `request_id` is the bytes of the id's JSON."""
        # MCP forbids a null id, so one that could not be read is left out.
        named = {} if request_id is None else {"id": request_id}
        reply = cls(encode_object({"jsonrpc": "2.0", **named, "error": error_object(error)}))
        reply.error, reply.fault = error, error.fault
        return reply


class ResultWriter:
    """Writes every successful reply of one server.

    All of them carry `meta` in their `_meta`. A labelled one also carries `label` there.
    """

    def __init__(self, meta: JSONObject, label: JSONObject) -> None:
        self._meta, self._labelled_meta = meta, meta | label
        # What follows a result's own members, without a label and with one.
        samples = (self._write(b"", {"": 0}, labelled) for labelled in (False, True))
        self._ends = [sample.partition(b'"":0')[2] for sample in samples]

    def write(self, request_id: bytes, result: Result, labelled: bool) -> bytes:
        """`labelled` adds `resultType` and our `_meta`, where the result has not set its own."""
        if type(result) is Reused:
            if labelled not in result.after_id:
                result.after_id[labelled] = self._write(b"", result, labelled).removeprefix(_START)
            return _START + request_id + result.after_id[labelled]
        content, data = result.get("content"), result.get("structuredContent")
        if type(content) is bytes and result.get("isError") == b"false":  # As most tools answer.
            end = self._ends[labelled]
            if type(data) is bytes and len(result) == 3:
                return b"".join((_START, request_id, _TO_CONTENT, content, _TO_DATA, data, end))
            if len(result) == 2:
                return b"".join((_START, request_id, _TO_CONTENT, content, _NO_DATA, end))
        return self._write(request_id, result, labelled)

    def _write(self, request_id: bytes, result: Result, labelled: bool) -> bytes:
        if labelled:
            meta = self._labelled_meta | result.get("_meta", {})
            result = {**result, "resultType": result.get("resultType", "complete"), "_meta": meta}
        elif self._meta:
            result = result | {"_meta": self._meta | result.get("_meta", {})}
        return b'%b%b,"result":%b}' % (_START, request_id, encode_object(result))


def encode_object(members: Result) -> bytes:
    """The JSON of an object, some of whose members may be encoded already."""
    pairs = ((encode(k), v if type(v) is bytes else encode(v)) for k, v in members.items())
    return b"{%b}" % b",".join(b"%b:%b" % pair for pair in pairs)


def encode_array(encoded_items: Iterable[bytes]) -> bytes:
    return b"[%b]" % b",".join(encoded_items)
