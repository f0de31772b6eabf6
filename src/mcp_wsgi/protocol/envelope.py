"""The JSON-RPC 2.0 envelope. Replies are built as text, so that nothing is encoded twice."""

from typing import Any, NamedTuple

from .errors import Fault, ProtocolError
from .wire import JSONObject, encode, present, quote

_ID_BOUND = 10**600  # Python may refuse to print more digits.


class Interim(NamedTuple):
    """A result that is not the final answer: a question, or a task."""

    result_type: str
    members: JSONObject


# A complete result is the JSON text of its members, without the braces.
Result = str | Interim


def encoded_id(message: Any) -> str | None:
    """The message's id as JSON, if it has a usable one."""
    value = message.get("id") if type(message) is dict else None
    if type(value) is int and -_ID_BOUND < value < _ID_BOUND:
        return str(value)
    if type(value) is str:
        return quote(value)
    if type(value) is float and value.is_integer():
        return repr(value)
    return None


def read_request(message: Any, request_id: str | None) -> tuple[str, JSONObject] | None:
    """A request's method and params; `None` for a notification."""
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


def error_object(error: ProtocolError) -> JSONObject:
    return present(code=error.code, message=error.message, data=error.data)


def error_text(request_id: str | None, error: ProtocolError) -> str:
    # MCP forbids a null id, so one that could not be read is left out.
    id_member = "" if request_id is None else f'"id":{request_id},'
    return f'{{"jsonrpc":"2.0",{id_member}"error":{encode(error_object(error))}}}'
