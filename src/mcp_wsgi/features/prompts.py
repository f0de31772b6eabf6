"""`prompts/list` and `prompts/get`. A prompt is a template of messages that the user picks."""

from collections.abc import Iterator
from typing import Any

from ..access import READ
from ..encoding import render_block, unpacked
from ..engine import Call, Engine, Lookup, Settings
from ..foreign import is_ported
from ..protocol import Message, Result, without_none
from ..registry import Catalogue, Entry, PromptOptions
from ..signatures import Arguments, Handler, Shapes
from .completion import Completions, completers_for


class Prompt(Entry):
    """A function that returns messages."""

    kind = "prompt"
    standard_scope = READ

    def __init__(
        self, key: str, handler: Handler, options: PromptOptions, settings: Settings
    ) -> None:
        super().__init__(key, handler, options, settings)
        # Clients send every argument of a prompt as a string, so "12" is always repaired to 12.
        shape = handler.generated_input(Shapes(settings.encoder), unannotated=str)
        self.arguments = Arguments(shape)
        required = self.arguments.schema.get("required", ())
        fields = self.arguments.validator.root.named("properties")
        self._unset_if_blank = {
            name for name, node in fields.items() if name not in required and not node.accepts("")
        }
        self.described["arguments"] = [
            without_none(name=name, title=node.schema.get("title"), required=name in required)
            | without_none(description=node.schema.get("description"))
            for name, node in fields.items()
        ]
        self._completers = completers_for(self, options.get("complete", {}))

    def join(self, engine: Engine) -> None:
        prompts = engine.feature(_prompts_of)
        prompts.add(self)
        engine.feature(Completions).add(self, self._completers)
        get = Lookup(prompts.find, prompts.not_found)
        engine.offer({"prompts": {}}, {"prompts/list": prompts.list_page, "prompts/get": get})

    def check_arguments(self, call: Call) -> None:
        """Clients show a form, and send its empty boxes too."""
        blanks = {name for name in self._unset_if_blank if call.arguments.get(name) == ""}
        call.arguments = {k: v for k, v in call.arguments.items() if k not in blanks}

    def render(self, value: Any, call: Call) -> Result:
        value, others = unpacked(value)
        items = value if isinstance(value, (list, tuple, Iterator)) else [value]
        encoder = self.settings.encoder
        messages = [
            {"role": each.role, "content": render_block(each.content, encoder, call.revision)}
            for each in map(_as_message, items)
        ]
        usual = without_none(description=self.described.get("description"), messages=messages)
        return {**usual, **encoder.plain(others)}


def _prompts_of(engine: Engine) -> Catalogue[Prompt]:
    return Catalogue("prompts", "prompt", engine.settings)


def _as_message(item: Any) -> Message:
    """The SDK and fastmcp also take a dict of `role` and `content`."""
    kind: Any = type(item)
    if is_ported(kind):
        from ..porting import as_message

        return as_message(item)
    if kind is dict and item.keys() == {"role", "content"}:
        return Message(item["role"], item["content"])
    return item if isinstance(item, Message) else Message("user", item)
