"""The blocks of a result that stand for one file: a sentence, a link, and its content if it is
small.
"""

import re
import time
from urllib.parse import quote

from ...access import digest
from ...engine import Call
from ...logs import log_failure
from ...protocol import (
    FILE_KEY,
    MAX_FILE_BYTES,
    MAX_MESSAGE_BYTES,
    ContentBlock,
    EmbeddedResource,
    File,
    Image,
    JSONObject,
    ResourceLink,
    Text,
    describe_block,
    without_none,
)
from .shelf import LINK_SECONDS, USE_SECONDS, Shelf, Slot
from .space import Full

_MOST_INLINE = 32 * 1024
# Models' APIs take only these, and refuse a whole conversation that holds one under a wrong type.
_IMAGES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}


def image_type_of(data: bytes) -> str | None:
    return next((kind for kind, start in _IMAGES.items() if start.match(data)), None)


def blocks_for(file: File, call: Call, is_shown_already: bool = False) -> list[JSONObject]:
    """It never raises: the call's work may have been done."""
    size = len(file.data)
    address = call.channel.link_address()
    link, how = _offered(file, call, address)
    uri = link or f"file:///{quote(file.name)}"
    inline = None
    if not is_shown_already:
        inline = _inline(file, uri, MAX_MESSAGE_BYTES if address is None else _MOST_INLINE)
    if link is None and (inline is not None or is_shown_already):
        how = "is in this result."
    blocks: list[ContentBlock] = [
        Text(f"The file “{file.name}” ({file.media_type}, {size:,} bytes) {how}")
    ]
    if link is not None:
        blocks.append(ResourceLink(link, file.name, mime_type=file.media_type, size=size))
    if inline is not None:
        blocks.append(inline)
    about = {"name": file.name, "mimeType": file.media_type, "size": size}
    meta = {**(file.meta or {}), FILE_KEY: about | ({"link": link} if link else {})}
    more = without_none(annotations=file.annotations, _meta=meta)
    return [call.revision.block(describe_block(each)) | more for each in blocks]


def _offered(file: File, call: Call, address: str | None) -> tuple[str | None, str]:
    """The link, if there is one, and the end of the sentence about the file."""
    if len(file.data) > MAX_FILE_BYTES:
        return None, f"cannot be sent, since a file may have {MAX_FILE_BYTES // 2**20} MiB."
    if address is None:
        return None, "cannot be sent: there are no links here, and a result can hold only 1 MiB."
    seconds = USE_SECONDS if call.channel.is_a_tasks else LINK_SECONDS
    owner, account = digest(call.channel.caller_key), digest(call.channel.counted_as)
    slot = Slot(time.time() + seconds, owner, account, file.name)
    try:
        token = Shelf(call.target.settings.stores.records()).offer_download(slot, file.data)
    except Full as full:
        return None, f"was made, but has no link. {full}"
    except Exception as error:  # No traceback: a store's message may hold its password.
        incident = log_failure("the store", error, with_traceback=False)
        return (
            None,
            f"was made, but has no link, since it could not be stored (incident {incident}).",
        )
    link = f"{address}?file={token}"
    return link, f"can be downloaded for {seconds // 60} minutes. Give the user this link: {link}"


def _inline(file: File, uri: str, limit: int) -> ContentBlock | None:
    image_type = image_type_of(file.data)
    if image_type is not None and len(file.data) <= MAX_MESSAGE_BYTES:
        return Image(file.data, image_type)
    if len(file.data) > limit:
        return None
    try:
        content = file.data if b"\0" in file.data else file.data.decode()
    except UnicodeDecodeError:
        content = file.data
    return EmbeddedResource(uri, content, file.media_type)
