"""An application's content blocks, as one revision of the protocol wants them."""

from typing import Any

from ..protocol.content import describe_block
from ..protocol.revisions import Revision
from ..protocol.wire import JSONObject
from ..schema.encoding import Encoder

_TEXT_MEMBERS = ("text", "uri", "name", "description", "mimeType")


def render_block(block: Any, encoder: Encoder, revision: Revision) -> JSONObject:
    described: JSONObject = encoder.plain(describe_block(block))
    for part in (described, described.get("resource", {})):
        for name in _TEXT_MEMBERS:
            if type(part.get(name, "")) is not str:
                raise TypeError(f"The {name} of a content block must be a string.")
    return revision.block(described)
