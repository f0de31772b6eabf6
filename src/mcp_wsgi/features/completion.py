"""`completion/complete`: suggests values while a user types an argument of a prompt or template.

Each argument gets a `Completer`. That is a target with the scopes of its prompt or template, so
suggestions reveal nothing to a caller who could not use the thing itself.
"""

from collections.abc import Callable, Iterable, Mapping, Sized
from itertools import islice
from typing import Any

from ..engine import Call, Context, Engine, Lookup, Target
from ..protocol import (
    INVALID_PARAMS,
    ConfigurationError,
    JSONObject,
    ProtocolError,
    Result,
    clip,
    encode,
    object_param,
    text_param,
    without_none,
)
from ..registry import Entry
from ..signatures import Arguments, Handler, Shape

MAX_VALUES = 100

# By the type of a reference: its member that holds the key.
_KEY_MEMBERS = {"ref/prompt": "name", "ref/resource": "uri"}


class Completer(Target):
    """The first parameter receives what was typed, and one named `arguments` the other values."""

    kind = "completion"

    def __init__(self, owner: Entry, function: Callable[..., Any]) -> None:
        handler = Handler(function, Context)
        super().__init__(owner.key, handler, owner.options, owner.settings)
        self.standard_scope = owner.standard_scope
        typed, *others = [parameter.name for parameter in handler.parameters] or [""]
        if not typed or others not in ([], ["arguments"]):
            raise ConfigurationError(
                "a completer takes the typed text, and may take `arguments` and a Context."
            )

        def load(given: JSONObject) -> JSONObject:
            return {typed: given["value"]} | {name: dict(given[name]) for name in others}

        self.arguments = Arguments(Shape({}, load))

    def render(self, value: Iterable[Any], call: Call) -> Result:
        found = [_as_text(self.settings.encoder.plain(v)) for v in islice(value, MAX_VALUES + 1)]
        has_more = len(found) > MAX_VALUES
        total = len(value) if isinstance(value, Sized) else None if has_more else len(found)
        return {
            "completion": without_none(values=found[:MAX_VALUES], total=total, hasMore=has_more)
        }


def completers_for(
    owner: Entry, given: Mapping[str, Callable[..., Any]]
) -> dict[str | None, Completer]:
    """By argument: the given function, or else its fixed choices. `None` stands for any other."""
    properties = owner.arguments.schema["properties"]
    for name in given.keys() - properties.keys():
        raise ConfigurationError(f"complete= names {name!r}, which is not a parameter.")
    functions = {name: _among(_choices(s)) for name, s in properties.items() if _choices(s)}
    named = {name: Completer(owner, function) for name, function in {**functions, **given}.items()}
    return {None: Completer(owner, _among([])), **named}


class Completions:
    """The completers of all of a server's prompts and templates."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._completers: dict[tuple[str, str], dict[str | None, Completer]] = {}

    def add(self, owner: Entry, completers: dict[str | None, Completer]) -> None:
        self._completers[f"ref/{owner.kind}", owner.key] = completers
        if len(completers) > 1:
            methods = {"completion/complete": Lookup(self._find, _not_found)}
            self._engine.offer({"completions": {}}, methods)

    def _find(self, params: JSONObject) -> tuple[str, JSONObject, list[Completer]]:
        reference, argument = object_param(params, "ref"), object_param(params, "argument")
        kind = text_param(reference, "type")
        if kind not in _KEY_MEMBERS:
            raise ProtocolError(INVALID_PARAMS, '"type" must be "ref/prompt" or "ref/resource".')
        key, name = text_param(reference, _KEY_MEMBERS[kind]), text_param(argument, "name")
        others = object_param(object_param(params, "context"), "arguments")
        given = {"name": name, "value": text_param(argument, "value"), "arguments": others}
        if not all(type(value) is str for value in others.values()):
            raise ProtocolError(INVALID_PARAMS, 'The values of "arguments" must be strings.')
        completers = self._completers.get((kind, key))
        return key, given, [completers.get(name, completers[None])] if completers else []


def _not_found(call: Call) -> ProtocolError:
    noun = call.params["ref"]["type"].removeprefix("ref/")
    return ProtocolError(INVALID_PARAMS, f"Unknown {noun}: {clip(call.name, 128)}")


def _choices(schema: JSONObject) -> list[str]:
    branches = [schema, *schema.get("anyOf", ())]
    return [_as_text(choice) for branch in branches for choice in branch.get("enum", ())]


def _among(choices: list[str]) -> Callable[[str], list[str]]:
    by_folded = [(choice.casefold(), choice) for choice in choices]

    def complete(typed: str) -> list[str]:
        start = typed.casefold()
        return [choice for folded, choice in by_folded if folded.startswith(start)]

    return complete


def _as_text(plain: Any) -> str:
    return plain if type(plain) is str else encode(plain).decode()
