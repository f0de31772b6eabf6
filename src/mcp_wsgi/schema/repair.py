"""Mends the two mistakes that real clients make: JSON inside a string, and null for "not given".

What is valid as sent is never touched, and the result still has to pass validation.
"""

from typing import Any

from ..protocol.errors import ProtocolError
from ..protocol.wire import decode, to_bytes
from .document import Node
from .problems import closest


def repair(nodes: list[Node], value: Any, unquote: bool) -> Any:
    """A mended copy of a value that must satisfy all these nodes."""
    if all(node.accepts(value) for node in nodes):
        return value
    if unquote and type(value) is str and not all(node.admits(str) for node in nodes):
        value = unquoted(nodes, value)
    if type(value) is list:
        nodes = _applying(nodes, value)
        return [repair(_for_item(nodes, i), item, unquote) for i, item in enumerate(value)]
    if type(value) is dict:
        return _repair_object(_applying(nodes, value), value, unquote)
    return value


def _repair_object(nodes: list[Node], value: dict[str, Any], unquote: bool) -> dict[str, Any]:
    optional = {key for node in nodes for key in node.named("properties")}
    optional.difference_update(*(node.schema.get("required", ()) for node in nodes))
    mended = {}
    for key, item in value.items():
        children = _for_member(nodes, key)
        item = repair(children, item, unquote)
        if item is not None or key not in optional or all(c.accepts(None) for c in children):
            mended[key] = item
    return mended


def unquoted(nodes: list[Node], text: str) -> Any:
    try:
        decoded = decode(to_bytes(text))
    except ProtocolError:
        return text
    fits = decoded is None or all(node.admits(type(decoded)) for node in nodes)
    return decoded if fits else text


def whole_numbers(nodes: list[Node], value: Any) -> Any:
    """A copy of a valid value in which 30.0 is 30 wherever the schema asks for an integer."""
    if type(value) not in (dict, list, float):
        return value
    nodes = _applying(nodes, value)
    if type(value) is list:
        return [whole_numbers(_for_item(nodes, i), item) for i, item in enumerate(value)]
    if type(value) is dict:
        return {key: whole_numbers(_for_member(nodes, key), item) for key, item in value.items()}
    declared = [node.schema.get("type", ()) for node in nodes]
    wants_integer = any("integer" in names and "number" not in names for names in declared)
    return int(value) if wants_integer and value.is_integer() else value


def _for_member(nodes: list[Node], key: str) -> list[Node]:
    return [child for node in nodes for child in node.for_member(key)]


def _for_item(nodes: list[Node], index: int) -> list[Node]:
    return [child for node in nodes for child in node.for_item(index)]


def _applying(nodes: list[Node], value: Any) -> list[Node]:
    """The nodes and all that they apply in place, each once, with one branch of each union."""
    found = dict.fromkeys(nodes)
    pending = list(found)
    while pending:
        node = pending.pop()
        unions = [closest(node.listed(keyword), value) for keyword in ("anyOf", "oneOf")]
        for other in (*node.binding(value), *unions):
            if other is not None and other not in found:
                found[other] = None
                pending.append(other)
    return list(found)
