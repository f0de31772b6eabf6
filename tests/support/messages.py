"""Builds messages by hand, and holds every reply to its revision's official schema."""

import functools
import json

from jsonschema.validators import validator_for

from .places import DATA

MODERN = "2026-07-28"
OLDER = ["2025-11-25", "2025-06-18"]
VERSIONS = [MODERN, *OLDER]
OLDEST = "2025-03-26"
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
SERVER_KEY = "io.modelcontextprotocol/serverInfo"
WITH_TASKS = {"extensions": {"io.modelcontextprotocol/tasks": {}}}
SECRET = "a secret of thirty-two characters or more"

RESULT_SCHEMAS = {
    "initialize": "InitializeResult",
    "server/discover": "DiscoverResult",
    "tools/list": "ListToolsResult",
    "tools/call": "CallToolResult",
    "prompts/list": "ListPromptsResult",
    "prompts/get": "GetPromptResult",
    "resources/list": "ListResourcesResult",
    "resources/templates/list": "ListResourceTemplatesResult",
    "resources/read": "ReadResourceResult",
    "completion/complete": "CompleteResult",
}


def request(method, params=None, version=MODERN, *, id=1, capabilities=None, meta=None):
    params = dict(params or {})
    if version == MODERN:
        meta = {VERSION_KEY: version, CAPABILITIES_KEY: capabilities or {}, **(meta or {})}
    if meta:
        params["_meta"] = meta
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def call(name, arguments=None, version=MODERN, **options):
    return request("tools/call", {"name": name, "arguments": arguments or {}}, version, **options)


def answer(server, message, identity=None, version=None, **options):
    """The reply of `handle`, once it has passed the official schema."""
    reply = server.handle(message, identity, protocol_version=version, **options)
    check_reply(reply, message, version)
    return reply


def result(server, method, params=None, version=MODERN, identity=None, **options):
    reply = answer(server, request(method, params, version, **options), identity, version)
    assert "result" in reply, reply
    return reply["result"]


def error(server, method, params=None, version=MODERN, identity=None, **options):
    reply = answer(server, request(method, params, version, **options), identity, version)
    assert "error" in reply, reply
    return reply["error"]


def check_reply(reply, message, version):
    if reply is None or DATA is None:
        return
    if "error" in reply:
        version = version if version in OLDER and "id" in reply else MODERN
        _check(reply, version, "JSONRPCErrorResponse", "JSONRPCError")
        return
    found = reply["result"]
    version = MODERN if "resultType" in found else found.get("protocolVersion", version or OLDEST)
    _check(reply, version, "JSONRPCResultResponse", "JSONRPCResponse")
    others = {"input_required": "InputRequiredResult", "task": "Result"}
    name = others.get(found.get("resultType")) or RESULT_SCHEMAS.get(message["method"], "Result")
    _check(found, version, name, "Result")


def _check(value, version, *names):
    _validator(version, names).validate(value)


@functools.cache
def _validator(version, names):
    """For the first of these definitions that the revision has."""
    document = json.loads((DATA / "mcp-schema" / f"{version}.json").read_text("utf-8"))
    section = "$defs" if "$defs" in document else "definitions"
    name = next(name for name in names if name in document[section])
    return validator_for(document)(document | {"$ref": f"#/{section}/{name}"})
