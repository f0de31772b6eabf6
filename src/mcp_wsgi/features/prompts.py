"""`prompts/list` and `prompts/get`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from ..core.catalogue import Catalogue
from ..core.handler import Handler
from ..core.parts import Parts
from ..core.request import Request, object_param, text_param
from ..protocol.content import ContentBlock
from ..protocol.envelope import Result
from ..protocol.wire import JSONObject, members, present
from ..schema.arguments import Arguments
from ..schema.types import Shapes
from .blocks import render_block
from .completion import Completions
from .entry import Entry
from .options import PromptOptions


@dataclass(frozen=True)
class Message:
    """One message of a prompt. A bare string or block is a message from the user."""

    role: Literal["user", "assistant"]
    content: ContentBlock | str

    def __post_init__(self) -> None:
        if self.role not in ("user", "assistant"):
            raise ValueError('The role of a message is "user" or "assistant".')


class Prompt(Entry):
    kind = "prompt"

    def __init__(self, handler: Handler, options: PromptOptions, parts: Parts) -> None:
        super().__init__(None, handler, options)
        self._encoder = parts.encoder
        # The protocol sends every argument as a string, so numbers are always unquoted.
        self.arguments = Arguments(handler.generated_input(Shapes(parts.encoder), unannotated=str))
        required = self.arguments.schema.get("required", ())
        fields = self.arguments.validator.root.named("properties")
        self._unset_if_blank = {
            name for name, node in fields.items() if name not in required and not node.accepts("")
        }
        self.described["arguments"] = [
            present(
                name=name, description=node.schema.get("description"), required=name in required
            )
            for name, node in fields.items()
        ]

    def filled_in(self, arguments: JSONObject) -> JSONObject:
        """Clients show a form, and send its empty boxes too."""
        return {k: v for k, v in arguments.items() if v != "" or k not in self._unset_if_blank}

    def render(self, value: Any, request: Request) -> str:
        items = value if isinstance(value, (list, tuple, Iterator)) else [value]
        messages = [
            {"role": m.role, "content": render_block(m.content, self._encoder, request.revision)}
            for m in (i if isinstance(i, Message) else Message("user", i) for i in items)
        ]
        return members(present(description=self.described.get("description"), messages=messages))


class Prompts:
    def __init__(self, parts: Parts, completions: Completions) -> None:
        self._parts = parts
        self._completions = completions
        self._catalogue: Catalogue[Prompt] = Catalogue("prompts", parts.listing)
        completions.sources["ref/prompt"] = ("name", "prompt", self._catalogue)

    def add(self, function: Callable[..., Any], options: PromptOptions) -> None:
        handler = Handler(function)
        with handler.explaining():
            prompt = Prompt(handler, options, self._parts)
            completers = self._completions.prepare(prompt, options.get("complete", {}))
        self._catalogue.add(prompt)
        self._completions.add(prompt, completers)
        methods = {"prompts/list": self._catalogue.list_page, "prompts/get": self._get}
        self._parts.dispatcher.offer({"prompts": {}}, methods)
        self._parts.finders["prompts/get"] = lambda params: self._catalogue.named(
            params.get("name")
        )

    def _get(self, request: Request) -> Result:
        name = text_param(request.params, "name")
        arguments = object_param(request.params, "arguments")
        prompt = self._catalogue.find(name, request.identity)
        if prompt is None:
            self._parts.calls.audit_unknown(
                request, name, arguments, name in self._catalogue.entries
            )
            raise self._catalogue.unknown("prompt", name)
        return self._parts.calls.run(request, prompt, name, prompt.filled_in(arguments))
