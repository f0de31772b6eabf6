"""How a question shows a member of a body, as far as its document tells."""

import re
from collections.abc import Mapping
from typing import Any

from ..bridge.operation import About
from .document import Document, name_in

# drf-spectacular lists a field's choices in its description, as "* `1` - Low".
_LISTED_CHOICE = re.compile(r"^\* `(.+)` - (.+)$", re.MULTILINE)
_MOST_PARTS = 20


def parts_of(document: Document, schema: Any) -> list[Mapping[str, Any]]:
    """A schema, and those that it refers to or is made of."""
    parts = [schema] if isinstance(schema, Mapping) else []
    for part in parts:
        inner = [document.target(part.get("$ref"))]
        for keyword in "allOf", "oneOf", "anyOf":
            inner += part.get(keyword) or ()
        parts += [each for each in inner if isinstance(each, Mapping)][: _MOST_PARTS - len(parts)]
    return parts


def written_members(document: Document, schema: Any) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for part in parts_of(document, schema):
        if isinstance(part.get("properties"), Mapping):
            members |= {name_in(name): each for name, each in part["properties"].items()}
    return members


def about(document: Document, name: str, schema: Any) -> About:
    """The title of a schema that it refers to names a type, and so is no label."""
    parts = parts_of(document, schema)
    choices: dict[str, str] = {}
    for part in parts:
        choices |= dict(_LISTED_CHOICE.findall(str(part.get("description", ""))))
        if "const" in part and isinstance(part.get("title"), str):
            choices[str(part["const"])] = part["title"]
    title = parts[0].get("title") if parts else None
    return About(title if isinstance(title, str) else "", choices)
