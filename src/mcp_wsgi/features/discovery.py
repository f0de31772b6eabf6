"""The methods that every server has, by which a client learns what the server offers.

Under 2026-07-28 that is `server/discover`. Earlier revisions have `initialize`, `ping` and
`logging/setLevel`.
"""

from functools import partial

from ..engine import LOG_LEVELS, Call, Engine, unknown_log_level
from ..protocol import SERVER_KEY, JSONObject, Result, unknown_method, without_none

_LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}


class Discovery:
    """`info` is the server's name, version, title and icons."""

    def __init__(self, engine: Engine, info: JSONObject, instructions: str | None) -> None:
        self._engine, self._info, self._instructions = engine, info, instructions
        engine.offer({}, {"server/discover": self._discover, "initialize": self._initialize})
        engine.offer({}, {"ping": lambda call: {}, "logging/setLevel": _set_level})
        # Each is replaced by its feature, if that is used.
        engine.offer({}, {method: partial(_empty, member) for method, member in _LISTS.items()})

    def _initialize(self, call: Call) -> Result:
        return {"protocolVersion": call.revision.version, **self._about(call)}

    def _discover(self, call: Call) -> Result:
        settings = self._engine.settings
        hints = settings.cache_hints(call, settings.cache_ttl_ms, depends_on_caller=False)
        served = list(self._engine.negotiator.served)
        return {"supportedVersions": served, **self._about(call), **hints}

    def _about(self, call: Call) -> Result:
        revision = call.revision
        about = without_none(
            capabilities=revision.trim(self._engine.capabilities), instructions=self._instructions
        )
        if revision.labels_results:
            return about | {"_meta": {SERVER_KEY: self._info}}
        return about | {"serverInfo": revision.trim(self._info)}


def _set_level(call: Call) -> Result:
    """A session remembers the level. Without one there is nowhere to."""
    if call.params.get("level") not in LOG_LEVELS:
        raise unknown_log_level()
    return {}


def _empty(member: str, call: Call) -> Result:
    if not call.revision.lists_anything:
        raise unknown_method(call.method)
    return {member: []}
