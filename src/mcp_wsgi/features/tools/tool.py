"""`tools/list` and `tools/call`.

Everything about a tool that can be worked out from its function is worked out here, once, at
registration: its schemas, their compiled checks, and its entry in the listing.
"""

import re
import warnings
from collections.abc import Sequence
from copy import copy
from typing import TYPE_CHECKING, Any

from ...access import READ
from ...engine import Call, Engine, ErrorResult, Lookup, Settings
from ...jsonschema import Budget, Mirrored, TooMuchWork, mirrored_arguments
from ...protocol import (
    LATEST,
    ConfigurationError,
    JSONObject,
    Result,
    Revision,
    ToolError,
    clone,
    has_files,
    without_none,
)
from ...registry import Catalogue, Entry, ToolOptions
from ...signatures import Arguments, Handler, Shapes
from .output import Output

if TYPE_CHECKING:
    from ..files.arguments import FileArguments

PORTABLE_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_LEGAL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")


def tools_of(engine: Engine) -> "Catalogue[Tool]":
    """For `Engine.feature`."""
    return Catalogue("tools", "tool", engine.settings)


def offer_tools(engine: Engine) -> "Catalogue[Tool]":
    tools = engine.feature(tools_of)
    if "tools/call" not in engine.methods:
        call = Lookup(tools.find, tools.not_found)
        engine.offer({"tools": {}}, {"tools/list": tools.list_page, "tools/call": call})
    return tools


class Tool(Entry):
    """A function with an input schema, and perhaps an output schema."""

    kind = "tool"
    _mirrored: Sequence[Mirrored] = ()
    # Loads the arguments, if the tool takes files.
    files: "FileArguments | None" = None
    # Whether something other than its scopes and `when` decides who may use it.
    has_own_permissions = False
    # Whether it sends the site requests, which take the client's headers along.
    calls_the_site = False
    # Whether those requests take the client's token along too.
    needs_token = False
    # Whether the library has added it, to search with or to follow a task.
    is_the_librarys = False
    # For a tool of an API.
    http_method = ""
    http_path = ""
    tags: tuple[str, ...] = ()

    def __init__(
        self, key: str, handler: Handler, options: ToolOptions, settings: Settings
    ) -> None:
        super().__init__(key, handler, options, settings)
        _check_name(self.key)
        title = self.described.setdefault("title", _title(self.key))
        self.described["annotations"] = {"title": title, **_hints(options)}
        if options.get("read_only"):
            self.standard_scope = READ
        if self.is_the_librarys:
            self.standard_scope = None
        self._read_function()

    def _read_function(self) -> None:
        handler, settings = self.handler, self.settings
        repairs, written = settings.repairs_quoted_arguments, self.options.get("input_schema")
        shapes = Shapes(settings.encoder, repairs_quoted_arguments=repairs)
        shape = (
            handler.generated_input(shapes)
            if written is None
            else handler.handwritten_input(shapes, written)
        )
        self.arguments = Arguments(shape, repairs, settings.ignored_arguments)
        if has_files(self.arguments.schema):
            from ..files.arguments import FileArguments

            self.files = FileArguments(self.arguments)
        self._mirrored = mirrored_arguments(self.arguments.schema)
        if self._mirrored and self.is_deferred:
            raise ConfigurationError("a client sends no x-mcp-header for a tool that is deferred.")
        self.has_plain_arguments = not (self.files or self._mirrored)
        self._output = Output(handler, self.options.get("output_schema"), settings)
        self.render = self._output.render

    def join(self, engine: Engine) -> None:
        offer_tools(engine).add(self)

    def load(self, call: Call, budget: Budget | None = None) -> Any:
        if self.files is None:
            return self.arguments.load(call.arguments, budget)
        call.target = self
        return self.files.load(call, budget)

    def try_out(self, call: Call) -> bool | None:
        """Whether a call would find its route, if that can be known without running a view."""
        return None

    def topics(self) -> str:
        """More words by which a search may find it."""
        return " ".join(self.input_schema().get("properties", ()))

    def input_schema(self) -> JSONObject:
        return self.arguments.schema

    def describe_in_full(self) -> JSONObject | None:
        """For `Server.describe_tools`."""
        more = without_none(when=self.when, rate_limit=self.options.get("rate_limit"))
        more |= without_none(defer_loading=self.is_deferred or None)
        more |= without_none(has_own_permissions=self.has_own_permissions or None)
        about = {"scopes": sorted(self.scopes), "function": self.handler.function}
        return {**clone(self.describe(LATEST)), **about, **more}

    def output_schema(self) -> JSONObject | None:
        return self._output.schema

    def describe(self, revision: Revision) -> JSONObject:
        schema = self.output_schema()
        output = {} if schema is None else {"outputSchema": revision.output_schema(schema)}
        return revision.trim(self.described | {"inputSchema": self.input_schema()} | output)

    def check_arguments(self, call: Call) -> None:
        """A proxy may have routed on headers, so they must say what the handler will be given."""
        if self.files is not None:
            call.recorded_arguments = self.files.recorded(call.arguments)
        if self._mirrored:
            given = {m.path[0]: call.arguments.get(m.path[0]) for m in self._mirrored}
            try:
                repaired = self.arguments.repaired(given, copy(call.channel.budget) or Budget())
            except TooMuchWork:  # The call is about to be refused for that.
                return
            by_header = {each.header: each.value_in(repaired) for each in self._mirrored}
            call.channel.check_arguments(by_header, call.revision.mirrors_headers)

    def render_failure(self, error: ToolError, call: Call) -> Result:
        return error.result if isinstance(error, ErrorResult) else text_result(str(error), True)


def text_result(text: str, is_error: bool) -> Result:
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


def _check_name(name: str) -> None:
    if not _LEGAL_NAME.fullmatch(name):
        raise ConfigurationError(
            f"{name!r} cannot name a tool. Give a name= of up to 128 letters, digits, _, - and ."
        )
    if not PORTABLE_NAME.fullmatch(name):
        message = f"Several clients refuse the tool name {name!r}: use up to 64 of A-Z a-z 0-9 _ -."
        warnings.warn(message, stacklevel=2)


def _title(name: str) -> str:
    words = re.sub(r"[_.-]+", " ", name).strip() or name
    return words[0].upper() + words[1:]


def _hints(options: ToolOptions) -> JSONObject:
    """All four, assuming the worst of a tool that says nothing."""
    read_only = bool(options.get("read_only"))
    destructive, idempotent = options.get("destructive"), options.get("idempotent")
    if read_only and destructive:
        raise ConfigurationError("a tool cannot be both read_only and destructive.")
    return {
        "readOnlyHint": read_only,
        "destructiveHint": not read_only if destructive is None else bool(destructive),
        "idempotentHint": read_only if idempotent is None else bool(idempotent),
        "openWorldHint": bool(options.get("open_world", True)),
    }
