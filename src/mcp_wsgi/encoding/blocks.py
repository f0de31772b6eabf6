"""Content blocks, ours or ported ones, checked and in the form that a revision knows.

Clients reject a whole reply over one member of the wrong type, so that is found here, where it
still rolls the call back.
"""

from typing import Any

from ..foreign import is_ported
from ..protocol import (
    ContentBlock,
    JSONObject,
    Revision,
    Unsendable,
    check_annotations,
    describe_block,
)
from .encoder import Encoder

_TEXT_MEMBERS = ("text", "uri", "name", "title", "description", "mimeType")


def is_content_class(kind: Any) -> bool:
    """Whether values of this class are content blocks, and so never data."""
    if not isinstance(kind, type) or not is_ported(kind):
        return isinstance(kind, type) and issubclass(kind, ContentBlock)
    from .. import porting

    return porting.is_content_class(kind)


def render_block(block: Any, encoder: Encoder, revision: Revision) -> JSONObject:
    kind: Any = type(block)
    ported = None
    if is_ported(kind):
        from ..porting import as_block

        ported = as_block(block)
    described: JSONObject = encoder.plain(ported or describe_block(block))
    for part in (described, described.get("resource", {})):
        for name in _TEXT_MEMBERS:
            if type(part.get(name, "")) is not str:
                raise Unsendable(f"The {name} of a content block must be a string.")
    check_annotations(described.get("annotations", {}))
    if type(described.get("size", 0)) is not int or type(described.get("_meta", {})) is not dict:
        raise Unsendable("The size of a content block must be an integer, and its meta a dict.")
    return revision.block(described)


def unpacked(value: Any) -> tuple[Any, JSONObject]:
    """What a resource or a prompt returned, and the other members if it was a ported result."""
    kind: Any = type(value)
    if not is_ported(kind):
        return value, {}
    from .. import porting

    return porting.unpacked(value)
