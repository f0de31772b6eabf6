"""The methods that every server has: `server/discover`, and the older `initialize` and `ping`."""

from ..core.parts import Parts
from ..core.request import Request
from ..protocol.wire import JSONObject, members, present


class Lifecycle:
    def __init__(self, parts: Parts, info: JSONObject, instructions: str | None) -> None:
        self._parts = parts
        self._info = info
        self._instructions = instructions
        methods = {"server/discover": self._discover, "initialize": self._initialize}
        parts.dispatcher.offer({}, {**methods, "ping": lambda _: ""})

    def _initialize(self, request: Request) -> str:
        return members({"protocolVersion": request.revision.version, **self._about(request)})

    def _discover(self, request: Request) -> str:
        listing, served = self._parts.listing, self._parts.dispatcher.negotiator.served
        hints = request.revision.cache_hints(listing.ttl_ms, listing.is_private(request, False))
        return members({"supportedVersions": list(served), **self._about(request)}) + hints

    def _about(self, request: Request) -> JSONObject:
        revision = request.revision
        return present(
            capabilities=revision.trim(self._parts.dispatcher.capabilities),
            serverInfo=None if revision.modern else revision.trim(self._info),
            instructions=self._instructions,
        )
