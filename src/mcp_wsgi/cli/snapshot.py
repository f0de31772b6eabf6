"""`check --snapshot`: what the tools promise, in a file, so that a change to it is a choice.

Format 1 is `{"format": 1, "tools": {name: {...}}}`. A tool's own title and description are left
out, since they can be reworded freely.
"""

import difflib
import json
from pathlib import Path
from typing import Any

from ..protocol import JSONObject
from .targets import UsageError

_KEPT = ("inputSchema", "outputSchema", "scopes", "models")  # The last is the admin's.


def _promises(tools: list[JSONObject]) -> JSONObject:
    return {
        tool["name"]: {k: tool[k] for k in _KEPT if k in tool}
        | {"hints": {k: v for k, v in tool["annotations"].items() if k != "title"}}
        | {k: True for k in ("when", "defer_loading") if k in tool}
        for tool in tools
    }


def _text(value: Any) -> str:
    return json.dumps(value, indent=2, sort_keys=True)


def update(path: Path, tools: list[JSONObject]) -> None:
    try:
        path.write_text(_text({"format": 1, "tools": _promises(tools)}) + "\n", "utf-8")
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None


def changes(path: Path, tools: list[JSONObject]) -> list[str]:
    try:
        stored = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise UsageError(f"Cannot read {path}: {cause}. Add --update to write it.") from None
    if (
        type(stored) is not dict
        or stored.get("format") != 1
        or type(stored.get("tools")) is not dict
    ):
        raise UsageError(f"{path} is no snapshot that this release knows.")
    before, now, found = stored["tools"], _promises(tools), []
    for name in sorted(before.keys() | now.keys()):
        if name not in before or name not in now:
            found.append(f"{name}: it is {'new' if name in now else 'gone'} since the snapshot")
        elif _text(before[name]) != _text(now[name]):
            old, new = _text(before[name]).splitlines(), _text(now[name]).splitlines()
            lines = list(difflib.unified_diff(old, new, lineterm=""))[2:]
            found.append("\n  ".join([f"{name}: it has changed since the snapshot", *lines]))
    return found
