"""What tools, prompts and resources have in common as entries of a listing."""

from ..core.handler import Handler
from ..core.target import Target
from ..protocol.content import describe_icons
from ..protocol.wire import present
from .options import Options


class Entry(Target):
    def __init__(self, key: str | None, handler: Handler, options: Options) -> None:
        name = options.get("name")
        name = handler.name if name is None else str(name)
        scopes, private = options.get("scopes") or (), options.get("private", False)
        super().__init__(name if key is None else key, handler, scopes, private)
        title, description = options.get("title"), options.get("description") or handler.description
        self.described = present(
            name=name,
            title=str(title) if title else None,
            description=str(description) if description else None,
            icons=describe_icons(options.get("icons")),
        )
