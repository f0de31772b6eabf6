"""Each feature that a tool uses is a subclass. A tool that uses several inherits from all."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from .tool import Tool


def kind_of_tool(options: Mapping[str, Any], base: Any = Tool) -> Any:
    features: list[Any] = []
    if options.get("task"):
        from ..tasks.tools import TaskTool

        features.append(TaskTool)
    if options.get("ui") or options.get("ui_only"):
        from ..apps import ToolWithPage

        features.append(ToolWithPage)
    if options.get("defer_loading"):
        from ..search.tools import DeferredTool

        features.append(DeferredTool)
    if options.get("deduplicate") and not options.get("read_only"):
        from ..repeats.tools import DeduplicatedTool

        features.append(DeduplicatedTool)
    return _joined((*features, base)) if features else base


@cache
def _joined(bases: tuple[Any, ...]) -> type[Tool]:
    return type("Tool", bases, {})
