"""`completion/complete`, for the arguments of prompts and resource templates."""

from collections.abc import Callable, Iterable, Mapping, Sized
from itertools import islice
from typing import Any

from ..core.catalogue import Catalogue
from ..core.handler import Handler
from ..core.parts import Parts
from ..core.request import Request, object_param, text_param
from ..core.target import Target
from ..protocol.envelope import Result
from ..protocol.errors import INVALID_PARAMS, ConfigurationError, ProtocolError
from ..protocol.wire import JSONObject, encode, members, present
from ..schema.arguments import Arguments
from ..schema.encoding import Encoder
from ..schema.shape import Shape

MAX_VALUES = 100


class Completer(Target):
    """The first parameter receives what was typed, and one named `arguments` the other values."""

    kind = "completion"

    def __init__(self, owner: Target, function: Callable[..., Any], encoder: Encoder) -> None:
        handler = Handler(function)
        super().__init__(owner.key, handler, owner.scopes, owner.private)
        typed, *others = [parameter.name for parameter in handler.parameters] or [""]
        if not typed or others not in ([], ["arguments"]):
            raise ConfigurationError(
                "a completer takes the typed text, and may take `arguments` and a Context."
            )

        def load(given: JSONObject) -> JSONObject:
            return {typed: given["value"]} | {name: dict(given[name]) for name in others}

        self.arguments = Arguments(Shape({}, load))
        self._encoder = encoder

    def render(self, value: Iterable[Any], request: Request) -> str:
        found = [_spelled(self._encoder.plain(item)) for item in islice(value, MAX_VALUES + 1)]
        has_more = len(found) > MAX_VALUES
        total = len(value) if isinstance(value, Sized) else None if has_more else len(found)
        return members(
            {"completion": present(values=found[:MAX_VALUES], total=total, hasMore=has_more)}
        )


class Completions:
    def __init__(self, parts: Parts) -> None:
        # By the type of a reference: its member that holds the key, its noun, and where to look.
        self.sources: dict[str, tuple[str, str, Catalogue[Any]]] = {}
        self._parts = parts
        self._completers: dict[Target, dict[str, Completer]] = {}

    def prepare(
        self, owner: Target, given: Mapping[str, Callable[..., Any]]
    ) -> dict[str, Completer]:
        properties = owner.arguments.schema["properties"]
        for name in given.keys() - properties.keys():
            raise ConfigurationError(f"complete= names {name!r}, which is not a parameter.")
        functions = {
            name: _among(choices)
            for name, schema in properties.items()
            if (choices := _choices(schema))
        }
        return {
            name: Completer(owner, function, self._parts.encoder)
            for name, function in {**functions, **given}.items()
        }

    def add(self, owner: Target, completers: dict[str, Completer]) -> None:
        self._completers[owner] = completers
        if completers:
            self._parts.dispatcher.offer(
                {"completions": {}}, {"completion/complete": self._complete}
            )

    def _complete(self, request: Request) -> Result:
        reference = object_param(request.params, "ref")
        argument = object_param(request.params, "argument")
        source = self.sources.get(text_param(reference, "type"))
        if source is None:
            raise ProtocolError(INVALID_PARAMS, '"type" must be "ref/prompt" or "ref/resource".')
        member, noun, catalogue = source
        key = text_param(reference, member)
        given = {
            "name": text_param(argument, "name"),
            "value": text_param(argument, "value"),
            "arguments": object_param(object_param(request.params, "context"), "arguments"),
        }
        if not all(type(value) is str for value in object_param(given, "arguments").values()):
            raise ProtocolError(INVALID_PARAMS, 'The values of "arguments" must be strings.')
        owner = catalogue.find(key, request.identity)
        if owner is None:
            self._parts.calls.audit_unknown(request, key, given, key in catalogue.entries)
            raise catalogue.unknown(noun, key)
        completer = self._completers[owner].get(argument["name"])
        if completer is None:
            return '"completion":{"values":[],"total":0,"hasMore":false}'
        return self._parts.calls.run(request, completer, key, given)


def _choices(schema: JSONObject) -> list[str]:
    branches = [schema, *schema.get("anyOf", ())]
    return [_spelled(choice) for branch in branches for choice in branch.get("enum", ())]


def _among(choices: list[str]) -> Callable[[str], list[str]]:
    return lambda typed: [c for c in choices if c.casefold().startswith(typed.casefold())]


def _spelled(plain: Any) -> str:
    return plain if type(plain) is str else encode(plain)
