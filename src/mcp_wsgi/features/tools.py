"""`tools/list` and `tools/call`."""

import re
import warnings
from collections.abc import Callable
from typing import Any

from ..core.calls import Work
from ..core.catalogue import Catalogue
from ..core.handler import Handler
from ..core.parts import Parts
from ..core.rate_limit import Limiter
from ..core.request import Request, object_param, text_param
from ..protocol.envelope import Result
from ..protocol.errors import ConfigurationError, ToolError
from ..protocol.revisions import Revision
from ..protocol.wire import JSONObject, quote
from ..schema.arguments import Arguments
from ..schema.mirrored import mirrored_arguments
from ..schema.types import Shapes
from .entry import Entry
from .options import ToolOptions
from .tool_output import Output, text_result

PORTABLE_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_LEGAL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")


class Tool(Entry):
    kind = "tool"
    # What to do in place of the plain call.
    work: Work | None = None

    def __init__(self, handler: Handler, options: ToolOptions, parts: Parts) -> None:
        super().__init__(None, handler, options)
        _check_name(self.key)
        shapes, written = Shapes(parts.encoder), options.get("input_schema")
        self.arguments = Arguments(
            handler.generated_input(shapes)
            if written is None
            else handler.handwritten_input(shapes, written),
            parts.repairs_quoted_arguments,
            parts.ignored_arguments,
        )
        self.mirrored = mirrored_arguments(self.arguments.schema)
        self._output = Output(handler, options.get("output_schema"), parts.encoder)
        self.described.setdefault("title", _title(self.key))
        self.described |= {"inputSchema": self.arguments.schema, "annotations": _hints(options)}
        rule = options.get("rate_limit")
        if rule is not None:
            self.limiter = Limiter(rule, [parts.name, self.key], parts.calls.counters)

    def describe(self, revision: Revision) -> JSONObject:
        schema = self._output.schema
        output = {} if schema is None else {"outputSchema": revision.output_schema(schema)}
        return revision.trim(self.described | output)

    def render(self, value: Any, request: Request) -> str:
        return self._output.render(value, request.revision)

    def render_failure(self, error: ToolError, request: Request) -> str:
        return text_result(quote(str(error)), is_error="true")


class Tools:
    def __init__(self, parts: Parts) -> None:
        self.catalogue: Catalogue[Tool] = Catalogue("tools", parts.listing)
        self._parts = parts
        self._calls = parts.calls

    def add(self, function: Callable[..., Any], options: ToolOptions) -> Tool:
        handler = Handler(function)
        with handler.explaining():
            tool = Tool(handler, options, self._parts)
        self.catalogue.add(tool)
        methods = {"tools/list": self.catalogue.list_page, "tools/call": self._call}
        self._parts.dispatcher.offer({"tools": {}}, methods)
        self._parts.finders["tools/call"] = lambda params: self.catalogue.named(params.get("name"))
        return tool

    def _call(self, request: Request) -> Result:
        name, arguments = request.params.get("name"), request.params.get("arguments")
        if type(name) is not str or type(arguments) is not dict:
            name = text_param(request.params, "name")
            arguments = object_param(request.params, "arguments")
        tool = self.catalogue.find(name, request.identity)
        if tool is None:
            self._calls.audit_unknown(request, name, arguments, name in self.catalogue.entries)
            raise self.catalogue.unknown("tool", name)
        if tool.mirrored and request.revision.modern:
            request.channel.verify_arguments(tool.mirrored, tool.arguments.mended(arguments))
        return self._calls.run(request, tool, name, arguments, tool.work)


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
