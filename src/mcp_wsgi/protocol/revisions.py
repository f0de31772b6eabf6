"""The protocol's revisions, every difference between them, and the choice of one.

Other code asks a `Revision` what it can do, and never which one it is. To support a new revision,
add it here.

There are two families. In 2026-07-28 each request stands alone, and names its version and its
client's capabilities in `_meta`. The earlier ones state those once, in an `initialize` handshake.
"""

import os
from collections.abc import Iterable
from typing import Any

from .envelope import Result, encode_object
from .errors import INVALID_PARAMS, ConfigurationError, Fault, ProtocolError, clip
from .wire import JSONObject

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
CLIENT_KEY = "io.modelcontextprotocol/clientInfo"
LOG_LEVEL_KEY = "io.modelcontextprotocol/logLevel"
SERVER_KEY = "io.modelcontextprotocol/serverInfo"
SUBSCRIPTION_KEY = "io.modelcontextprotocol/subscriptionId"
UI_EXTENSION = "io.modelcontextprotocol/ui"
TASKS_EXTENSION = "io.modelcontextprotocol/tasks"


MAX_BATCH = 20


class Revision:
    """What 2026-07-28 can do. `HandshakeRevision` says how the earlier ones differ."""

    has_handshake = allows_batches = False
    # HTTP headers repeat parts of the body, so that a proxy can route on them.
    mirrors_headers = True
    # Each result has a `resultType`, and names the server in `_meta`.
    labels_results = True
    # A question to the user is a kind of result, which the client answers by calling again.
    asks_in_results = True
    # A client returns to a stream that ends before its result, and expects events with no data.
    resumes_streams: bool
    # Closing a call's stream cancels it. Earlier clients send `notifications/cancelled` for that.
    disconnect_cancels = True
    # A client of an earlier revision would read a 404 as a dead session.
    unknown_method_is_404 = True
    # Earlier clients list what was never advertised, and show a refusal as a broken server.
    lists_anything = False
    resource_not_found = INVALID_PARAMS
    missing_methods = frozenset(
        {"initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"}
    )

    def __init__(self, version: str, lacks: Iterable[str] = ()) -> None:
        self.version = version
        self._lacks = frozenset(lacks)  # Members and types of content that came later.
        self.resumes_streams = "resuming" not in self._lacks

    def trim(self, described: JSONObject) -> JSONObject:
        """A description of a server, tool, prompt or resource, less what this revision lacks."""
        return {name: value for name, value in described.items() if name not in self._lacks}

    def block(self, block: JSONObject) -> JSONObject:
        """A content block as this revision can carry it. Only links were ever missing."""
        if block["type"] in self._lacks:
            meta = {"_meta": block["_meta"]} if "_meta" in block else {}
            return {"type": "text", "text": f"{block['name']}: {block['uri']}", **meta}
        return block

    def question(self, request: JSONObject) -> JSONObject:
        """A request for the client, as this revision words it."""
        return request

    def cache_hints(self, ttl_ms: int, private: bool) -> Result:
        """The members that tell a client how long it may keep a result, and for whom."""
        return {"ttlMs": b"%d" % ttl_ms, "cacheScope": b'"private"' if private else b'"public"'}

    def structured_content(self, encoded: bytes, is_object: bool) -> bytes | None:
        """The `structuredContent` for a value's JSON. `None` if the revision has no such member."""
        return encoded

    def output_schema(self, schema: JSONObject) -> JSONObject:
        """The schema of what `structured_content` sends."""
        return schema


class HandshakeRevision(Revision):
    """A revision before 2026-07-28. Its structured content must be an object."""

    has_handshake = allows_batches = lists_anything = True
    mirrors_headers = labels_results = asks_in_results = unknown_method_is_404 = False
    disconnect_cancels = False
    resource_not_found = -32002
    missing_methods = frozenset({"tasks/get", "tasks/update", "tasks/cancel"})

    def question(self, request: JSONObject) -> JSONObject:
        params = request["params"]
        if params.get("mode") == "url":
            params = {"elicitationId": os.urandom(16).hex(), **params}
        elif "requestedSchema" in params and "mode" in self._lacks:
            form = params["requestedSchema"]
            fields = {name: self._field(name, s) for name, s in form["properties"].items()}
            params = {
                "message": params["message"],
                "requestedSchema": form | {"properties": fields},
            }
        return request | {"params": params}

    def _field(self, name: str, field: JSONObject) -> JSONObject:
        """The first forms had no multiple choice, no `oneOf`, and defaults only for booleans."""
        if field.get("type") == "array":
            raise ConfigurationError(
                f"The form field {name!r} is a multiple choice, which MCP {self.version} cannot "
                "show. Ask for one boolean for each choice."
            )
        kept = {k: v for k, v in field.items() if k != "default" or type(v) is bool}
        if options := kept.pop("oneOf", None):
            kept["enum"] = [option["const"] for option in options]
            kept["enumNames"] = [option.get("title", option["const"]) for option in options]
        return kept

    def cache_hints(self, ttl_ms: int, private: bool) -> Result:
        return {}

    def structured_content(self, encoded: bytes, is_object: bool) -> bytes | None:
        if "outputSchema" in self._lacks:
            return None
        return encoded if is_object else encode_object({"result": encoded})

    def output_schema(self, schema: JSONObject) -> JSONObject:
        if schema.get("type") == "object":
            return schema
        inner = schema if "$id" in schema else _moved(schema, "#/properties/result")
        return {"type": "object", "properties": {"result": inner}, "required": ["result"]}


def _moved(schema: Any, root: str) -> Any:
    """The schema with each `$ref` into itself rewritten to follow it to a new place."""
    if type(schema) is list:
        return [_moved(item, root) for item in schema]
    if type(schema) is not dict:
        return schema
    moved = {keyword: _moved(value, root) for keyword, value in schema.items()}
    target = moved.get("$ref")
    if type(target) is str and (target == "#" or target.startswith("#/")):
        moved["$ref"] = root + target[1:]
    return moved


_SINCE_NOVEMBER = {"extensions", "icons", "mode", "resuming", "websiteUrl"}
LATEST = Revision("2026-07-28")
# The last revision without a version header, and so the one for a request that names none.
UNVERSIONED = HandshakeRevision(
    "2025-03-26",
    lacks=_SINCE_NOVEMBER | {"title", "outputSchema", "resource_link"},
)
REVISIONS = {
    revision.version: revision
    for revision in (
        LATEST,
        HandshakeRevision("2025-11-25", lacks={"extensions"}),
        HandshakeRevision("2025-06-18", lacks=_SINCE_NOVEMBER),
        UNVERSIONED,
    )
}
DEFAULT_VERSIONS = tuple(REVISIONS)


def named_version(message: Any) -> Any:
    """The version that a message names in its `_meta`, or `None`. The message may be malformed."""
    for member in ("params", "_meta", VERSION_KEY):
        message = message.get(member) if type(message) is dict else None
    return message


class Negotiator:
    """Chooses among the revisions that one server serves.

    The choice is made anew for each request, from the request alone, so any worker can answer it. A
    version may be named in the message's `_meta`, in the params of `initialize`, or by the
    transport: in an HTTP header, or in an earlier handshake over stdio.
    """

    def __init__(self, versions: Iterable[str]) -> None:
        wanted = set(versions)
        if not wanted or not wanted <= REVISIONS.keys():
            raise ConfigurationError(f"versions must be a list of some of {', '.join(REVISIONS)}.")
        self.served = {name: revision for name, revision in REVISIONS.items() if name in wanted}

    def choose(
        self, method: str, params: JSONObject, meta: JSONObject, declared: str | None
    ) -> Revision:
        """The revision of a request. `declared` is the version that the transport knows."""
        version = meta.get(VERSION_KEY)
        if version is None:
            if method == "initialize":
                return self._handshake(params.get("protocolVersion"))
            return self.from_transport(declared)
        if type(version) is not str:
            raise _no_version()
        if declared is not None and declared != version:
            raise Fault.HEADER_MISMATCH.error(
                "The MCP-Protocol-Version header differs from the version in params._meta."
            )
        revision = self.served.get(version)
        if revision is None:
            raise self._unsupported(version)
        if not revision.has_handshake and type(meta.get(CAPABILITIES_KEY)) is not dict:
            raise _incomplete_meta()
        return revision

    def from_transport(self, declared: str | None) -> Revision:
        """The revision of a message, or of a batch, that names no version itself."""
        revision = self.served.get(UNVERSIONED.version if declared is None else declared)
        if revision is None:
            raise _no_version() if declared is None else self._unsupported(declared)
        if not revision.has_handshake:
            raise _incomplete_meta()
        return revision

    def check_batch(self, messages: list[Any], declared: str | None, limit: int) -> None:
        """A batch is refused whole, before any of it runs."""
        named = [declared, *map(named_version, messages[:limit])]
        revisions = [revision for revision in REVISIONS.values() if revision.version in named]
        if not limit or not all(revision.allows_batches for revision in revisions):
            message = "Batches are not accepted. Send one message at a time."
            raise Fault.MALFORMED_REQUEST.error(message)
        if not 0 < len(messages) <= limit:
            raise Fault.MALFORMED_REQUEST.error(f"A batch must hold 1 to {limit} messages.")
        self.from_transport(declared)  # Raises unless the version is served.

    def _handshake(self, requested: Any) -> Revision:
        """A client that asks for a revision we do not know is offered the newest that we do."""
        offers = [revision for revision in self.served.values() if revision.has_handshake]
        if not offers:
            raise self._unsupported(requested if type(requested) is str else "")
        return next((offer for offer in offers if offer.version == requested), offers[0])

    def _unsupported(self, requested: str) -> ProtocolError:
        return Fault.UNSUPPORTED_VERSION.error(
            f"Unsupported protocol version. This server speaks {', '.join(self.served)}.",
            {"supported": list(self.served), "requested": clip(requested)},
        )


def _no_version() -> ProtocolError:
    return Fault.MISSING_META.error(
        f'The request names no protocol version. Send "{VERSION_KEY}" in params._meta, '
        "or the MCP-Protocol-Version header after initialize."
    )


def _incomplete_meta() -> ProtocolError:
    return Fault.MISSING_META.error(
        f'params._meta must hold "{VERSION_KEY}" and the object "{CAPABILITIES_KEY}".'
    )
