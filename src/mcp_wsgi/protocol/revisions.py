"""The protocol's revisions: how one is chosen, and every difference between them."""

from collections.abc import Iterable
from typing import Any

from .errors import INVALID_PARAMS, ConfigurationError, Fault, ProtocolError, clip
from .wire import JSONObject

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
CLIENT_KEY = "io.modelcontextprotocol/clientInfo"
SERVER_KEY = "io.modelcontextprotocol/serverInfo"
TASKS_EXTENSION = "io.modelcontextprotocol/tasks"


class Revision:
    def __init__(self, version: str, *, modern: bool = False, lacks: Iterable[str] = ()) -> None:
        self.version = version
        # Metadata in each request, mirrored headers, result types and cache hints; no handshake.
        self.modern = modern
        # Members and content types that came later.
        self.lacks = frozenset(lacks)

    def has_method(self, method: str) -> bool:
        if self.modern:
            return method not in ("initialize", "ping")
        return not method.startswith("tasks/")

    @property
    def resource_not_found(self) -> int:
        return INVALID_PARAMS if self.modern else -32002

    def trim(self, described: JSONObject) -> JSONObject:
        """A description of a server, tool, prompt or resource, as this revision knows it."""
        trimmed = {name: value for name, value in described.items() if name not in self.lacks}
        if "title" in self.lacks and "annotations" in described:
            trimmed["annotations"] = {**described["annotations"], "title": described["title"]}
        return trimmed

    def block(self, block: JSONObject) -> JSONObject:
        if block["type"] in self.lacks:
            return {"type": "text", "text": f"{block['name']}: {block['uri']}"}
        return block

    def cache_hints(self, ttl_ms: int, private: bool) -> str:
        if not self.modern:
            return ""
        return f',"ttlMs":{ttl_ms},"cacheScope":"{"private" if private else "public"}"'

    def structured_content(self, encoded: str, is_object: bool) -> str:
        if is_object or self.modern:
            return "" if "outputSchema" in self.lacks else f',"structuredContent":{encoded}'
        return self.structured_content(f'{{"result":{encoded}}}', True)

    def output_schema(self, schema: JSONObject) -> JSONObject:
        """The schema of what `structured_content` sends."""
        if self.modern or schema.get("type") == "object":
            return schema
        inner = schema if "$id" in schema else _moved(schema, "#/properties/result")
        return {"type": "object", "properties": {"result": inner}, "required": ["result"]}


def _moved(schema: Any, root: str) -> Any:
    """The schema with its pointers following it to a new place."""
    if type(schema) is list:
        return [_moved(item, root) for item in schema]
    if type(schema) is not dict:
        return schema
    moved = {keyword: _moved(value, root) for keyword, value in schema.items()}
    target = moved.get("$ref")
    if type(target) is str and (target == "#" or target.startswith("#/")):
        moved["$ref"] = root + target[1:]
    return moved


LATEST = Revision("2026-07-28", modern=True)
_UNVERSIONED = Revision(
    "2025-03-26", lacks={"extensions", "icons", "title", "outputSchema", "resource_link"}
)
REVISIONS = {
    revision.version: revision
    for revision in (
        LATEST,
        Revision("2025-11-25", lacks={"extensions"}),
        Revision("2025-06-18", lacks={"extensions", "icons"}),
        _UNVERSIONED,
    )
}
DEFAULT_VERSIONS = ("2026-07-28", "2025-11-25", "2025-06-18")


def named_version(message: Any) -> Any:
    """The version that a message names in its `_meta`, if it does."""
    for member in ("params", "_meta", VERSION_KEY):
        message = message.get(member) if type(message) is dict else None
    return message


class Negotiator:
    """Chooses a revision for each request, from those that the server serves."""

    def __init__(self, versions: Iterable[str]) -> None:
        wanted = set(versions)
        if not wanted or not wanted <= REVISIONS.keys():
            raise ConfigurationError(f"versions must be a list of some of {', '.join(REVISIONS)}.")
        self.served = {name: revision for name, revision in REVISIONS.items() if name in wanted}

    def choose(
        self, method: str, params: JSONObject, meta: JSONObject, declared: str | None
    ) -> Revision:
        """`declared` is the version that the transport knows, from a header or a handshake."""
        version = meta.get(VERSION_KEY)
        if version is None:
            if method == "initialize":
                return self._handshake(params.get("protocolVersion"))
            if declared is None and _UNVERSIONED.version in self.served:
                return _UNVERSIONED
            version = declared
        if type(version) is not str:
            raise Fault.MISSING_META.error(
                f'The request names no protocol version. Send "{VERSION_KEY}" in params._meta, '
                "or the MCP-Protocol-Version header after initialize."
            )
        if declared is not None and declared != version:
            raise Fault.HEADER_MISMATCH.error(
                "The MCP-Protocol-Version header differs from the version in params._meta."
            )
        revision = self.served.get(version)
        if revision is None:
            raise self._unsupported(version)
        if revision.modern and (
            type(meta.get(CAPABILITIES_KEY)) is not dict or meta.get(VERSION_KEY) is None
        ):
            raise Fault.MISSING_META.error(
                f'params._meta must hold "{VERSION_KEY}" and the object "{CAPABILITIES_KEY}".'
            )
        return revision

    def _handshake(self, requested: Any) -> Revision:
        offers = [revision for revision in self.served.values() if not revision.modern]
        if not offers:
            raise self._unsupported(requested if type(requested) is str else "")
        return next((offer for offer in offers if offer.version == requested), offers[0])

    def _unsupported(self, requested: str) -> ProtocolError:
        return Fault.UNSUPPORTED_VERSION.error(
            f"Unsupported protocol version. This server speaks {', '.join(self.served)}.",
            {"supported": list(self.served), "requested": clip(requested)},
        )
