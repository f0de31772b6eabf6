"""An application's own JSON-RPC methods, advertised as an extension of the protocol.

This is also the smallest example of a feature: one `Target`, and one entry in the method table.
"""

import re
from typing import Any

from ..engine import Call, Engine, Lookup, Settings, Target
from ..protocol import (
    ConfigurationError,
    JSONObject,
    Result,
    Unsendable,
    unknown_method,
)
from ..registry import MethodOptions, Registered
from ..signatures import Arguments, Handler, Returns, Shapes

# A reversed domain name and a slash, which no method of the protocol's own can have.
_PREFIXED = re.compile(r"[A-Za-z][\w-]*(\.[\w-]+)+/[\w./-]+", re.ASCII)
# An official extension that we lack names its methods as the protocol does, as in `events/list`.
_OF_AN_EXTENSION = re.compile(r"([a-z]+)/[\w/]+", re.ASCII)
_GROUPS_THAT_ARE_TAKEN = (
    "completion", "elicitation", "logging", "notifications", "prompts", "resources", "roots",
    "sampling", "server", "skills", "subscriptions", "tasks", "tools",
)  # fmt: skip
_NOT_ARGUMENTS = ("_meta", "requestState", "inputResponses")


def _check_name(name: object) -> None:
    if isinstance(name, str) and _PREFIXED.fullmatch(name):
        return
    found = _OF_AN_EXTENSION.fullmatch(name) if isinstance(name, str) else None
    if found is None or found[1] in _GROUPS_THAT_ARE_TAKEN:
        raise ConfigurationError('a method needs a prefix of your own, as in "com.example/search".')


class CustomMethod(Registered):
    """A function whose arguments are the request's params, and whose value is the result."""

    kind = "method"

    def __init__(
        self, key: str, handler: Handler, options: MethodOptions, settings: Settings
    ) -> None:
        super().__init__(key, handler, options, settings)
        _check_name(key)
        self._extension = options.get("extension", key if _PREFIXED.fullmatch(key) else None)
        if self._extension is not None and not _PREFIXED.fullmatch(str(self._extension)):
            raise ConfigurationError('an extension needs a prefix, as in "com.example/search".')
        self.arguments = Arguments(handler.generated_input(Shapes(settings.encoder)))
        self._returns = Returns(handler, settings.encoder)
        kind = (self._returns.output_schema() or {}).get("type", "object")
        if kind != "object":
            raise ConfigurationError(f"a method returns a dict or a dataclass, not a JSON {kind}.")

    @classmethod
    def with_prefix(cls, options: Any, function: Any, prefix: str) -> dict[str, Any]:
        return dict(options)  # Its name is a domain's already.

    def join(self, engine: Engine) -> None:
        if self.key in engine.methods:
            raise ConfigurationError(f"The method {self.key!r} is registered twice.")
        lookup = Lookup(self.find, lambda call: unknown_method(call.method))
        advertised: JSONObject = {"extensions": {self._extension: {}}} if self._extension else {}
        engine.offer(advertised, {self.key: lookup})

    def find(self, params: JSONObject) -> tuple[str, JSONObject, list[Target]]:
        return self.key, {k: v for k, v in params.items() if k not in _NOT_ARGUMENTS}, [self]

    def render(self, value: Any, call: Call) -> Result:
        result: Result = {} if value is None else self._returns.checked(value)
        is_object = type(result) is dict and type(result.get("_meta", {})) is dict
        if not is_object or "resultType" in result:
            raise Unsendable("A method returns a dict with no resultType. Any _meta is a dict too.")
        return result
