"""`search_tools`, `call_read_tool` and `call_write_tool`.

The last two never run. A call to one is turned into a call to the tool that it names, in the
look-up, before the engine has done anything else. So scopes, `when`, limits, confirmations, tasks,
hooks and the audit all meet the real tool under its own name, and none of them knows of this file.
"""

import threading
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from typing import Annotated, Any

from ...engine import Call, Context, Engine, Lookup, Target
from ...protocol import (
    MAX_RESULT_CHARACTERS,
    ConfigurationError,
    JSONObject,
    ProtocolError,
    Result,
    ToolError,
    clip,
    encode,
)
from ...registry import ToolOptions
from ...signatures import Handler, Invalid
from ..tools.output import ToolResult
from ..tools.tool import Tool, offer_tools, text_result
from .index import Index, topic_of

_MOST_RESULTS, _LONGEST_QUERY = 50, 1000
_MOST_TOPICS = 60
Name = Annotated[str, "The name of a tool that search_tools has returned."]
Given = Annotated[
    dict[str, Any] | None, "That tool's arguments, as its inputSchema describes them."
]


def search_tools(
    query: Annotated[str, 'What you want to do, in a few words, such as "list open orders".'],
    limit: Annotated[int, "The most tools to return."] = 5,
) -> None:
    """Find the tool for a job. This server has more tools than it lists, so search before you give
    up. It returns the best matches, with their arguments. Search for one step at a time. Then use
    call_read_tool if a tool's readOnlyHint is true, and call_write_tool if it is not."""


def call_read_tool(name: Name, arguments: Given = None) -> None:
    """Call a tool that search_tools has returned, and that only reads."""


def call_write_tool(name: Name, arguments: Given = None) -> None:
    """Call a tool that search_tools has returned, and that may create, change or delete data."""


class DeferredTool(Tool):
    """A tool that has `defer_loading=True`."""

    is_deferred = True

    def join(self, engine: Engine) -> None:
        if self.options.get("ui") or self.options.get("ui_only"):
            raise ConfigurationError(
                f"{self.key} cannot be deferred: clients find a page in the listing."
            )
        deferred = engine.feature(Deferred)
        super().join(engine)
        deferred.add(self)


class Deferred:
    """One server's deferred tools."""

    def __init__(self, engine: Engine) -> None:
        self._tools, self._step_up = offer_tools(engine), engine.settings.step_up
        self._deferred: list[Tool] = []
        self._index: Index | None = None
        self._indexing = threading.Lock()
        # A thousand tools often have the same rules. One of them then answers for all.
        self._audiences: dict[Hashable, Tool] = {}
        self._callers: dict[str, Tool] = {}
        for function in search_tools, call_read_tool, call_write_tool:
            options: ToolOptions = {"read_only": function is not call_write_tool}
            options["description"] = " ".join(str(function.__doc__).split())
            tool = _Own("", Handler(function, Context), options, engine.settings)
            tool.deferred = self
            self._tools.add(tool)
            if function is not search_tools:
                self._callers[tool.key] = tool
        engine.offer({}, {"tools/call": Lookup(self._find, self._not_found)})

    def add(self, tool: Tool) -> None:
        self._deferred.append(tool)
        self._audiences.setdefault(_audience(tool), tool)

    def open_to(self, call: Call) -> Iterator[Hashable]:
        audiences = list(self._audiences.items())
        return (key for key, tool in audiences if tool.is_visible(call.identity, self._step_up))

    def _find(self, params: JSONObject) -> tuple[str, JSONObject, Iterable[Target]]:
        name, arguments, found = self._tools.find(params)
        if name not in self._callers:
            return name, arguments, found
        try:
            given = self._callers[name].arguments.load(arguments)
        except Invalid:
            return name, arguments, found  # It says itself what is wrong.
        tool: Target | None = self._tools.entries.get(given["name"])
        if not isinstance(tool, Tool) or not tool.is_deferred:
            tool = None
        elif name == "call_read_tool" and not tool.described["annotations"]["readOnlyHint"]:
            tool = _NotReadOnly(tool)
        return given["name"], given.get("arguments") or {}, [tool] if tool else []

    def _not_found(self, call: Call) -> ProtocolError | Result:
        inner, call.name = call.name, call.params["name"]
        if call.name not in self._callers or not any(self.open_to(call)):
            return self._tools.not_found(call)
        text = (
            f"There is no tool {clip(inner, 128)!r} to call this way. Find one with search_tools."
        )
        return text_result(f"{text} A tool that is listed is called by its own name.", True)

    def search(self, call: Call, query: str, limit: int) -> JSONObject:
        if not 1 <= limit <= _MOST_RESULTS:
            raise Invalid([(("limit",), f"expected an integer from 1 to {_MOST_RESULTS}")])
        if not query.strip() or len(query) > _LONGEST_QUERY:
            raise Invalid([(("query",), f"expected 1 to {_LONGEST_QUERY} characters")])
        with self._indexing:  # Threads that all search for the first time build it once.
            if self._index is None or len(self._index.tools) != len(self._deferred):
                self._index = Index(self._deferred)
        named = self._tools.entries.get(query.strip(" `'\"\n"))
        ranked = [*([named] if named and named.is_deferred else []), *self._index.ranked(query)]
        audiences = set(self.open_to(call))
        allowed = (each for each in dict.fromkeys(ranked) if _audience(each) in audiences)
        found = islice((each for each in allowed if each.why_broken() is None), limit)
        entries = [each.describe(call.revision) for each in found]
        if entries:
            return _within_budget(entries)
        topics = _topics_of(each for each in self._deferred if _audience(each) in audiences)
        return {
            "tools": [],
            "more": f"Nothing matches. Try other words. There are tools for: {topics}.",
        }


def _topics_of(tools: Iterable[Tool]) -> str:
    """The commonest first."""
    counts = Counter(map(topic_of, tools))
    named = [clip(topic, 40) for topic, _ in counts.most_common(_MOST_TOPICS)]
    if len(counts) > _MOST_TOPICS:
        named.append(f"and {len(counts) - _MOST_TOPICS:,} more")
    return ", ".join(named)


def _audience(tool: Tool) -> Hashable:
    return tool.scopes, tool.standard_scope, tool.private, id(tool.when)


def _within_budget(entries: Iterable[JSONObject]) -> JSONObject:
    kept, left_out = list[JSONObject](), list[str]()
    room = MAX_RESULT_CHARACTERS - 300 - _MOST_RESULTS * 70
    for entry in entries:
        size = len(encode(entry).decode()) + 1
        if size > room and not kept:  # Nothing else would tell of it.
            shown = {"name": entry["name"], "description": clip(entry.get("description", ""), 2000)}
            shown["description"] += " Its arguments are too many to show."
            entry, size = shown | {"inputSchema": {"type": "object"}}, 3000
        if size > room:
            left_out.append(clip(entry["name"], 64))
        else:
            kept.append(entry)
            room -= size
    if left_out:
        more = (
            f"These match too, and did not fit. Search for one by its name: {', '.join(left_out)}"
        )
        return {"tools": kept, "more": more}
    return {"tools": kept}


class _Own(Tool):
    """One of the three. Its function only describes it, so no hook or transaction applies."""

    deferred: Deferred
    depends_on_client = True
    has_own_permissions = True
    is_the_librarys = True

    def suits_client(self, call: Call) -> bool:
        return any(self.deferred.open_to(call))

    def run(self, call: Call) -> Result:
        """Only a search gets past the loading. The other two are here for arguments that fail."""
        given = self.arguments.load(call.arguments, call.channel.budget)
        return self.render(
            ToolResult.structured(
                self.deferred.search(call, given["query"], given.get("limit", 5))
            ),
            call,
        )


class _NotReadOnly(Target):
    """Stands for a tool that writes, and is as hidden as that tool."""

    kind = "tool"

    def __init__(self, tool: Tool) -> None:
        super().__init__(
            tool.key, tool.handler, {**tool.options, "rate_limit": None}, tool.settings
        )

    def run(self, call: Call) -> Result:
        raise ToolError(f"{self.key} is not read-only, so nothing was done. Use call_write_tool.")

    def render_failure(self, error: ToolError, call: Call) -> Result:
        return text_result(str(error), is_error=True)
