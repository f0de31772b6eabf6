"""A tool's result, from JSON, text or a file that the site has answered with.

The first block is the site's own content and nothing else. What we have to add, such as a total or
the address of a job, follows in a second. A result with such a note has no `structuredContent`,
since some clients would then show the assistant nothing else.

Once a write has succeeded, nothing here may turn it into a failure: the assistant would repeat it.
"""

import re
from email.message import Message
from functools import lru_cache
from typing import Any

from ...protocol import (
    MAX_MESSAGE_BYTES,
    Audio,
    ContentBlock,
    EmbeddedResource,
    Image,
    Result,
    Revision,
    ToolError,
    describe_block,
    encode,
    to_bytes,
)
from ..responses import SiteResponse
from . import budget
from .paging import Pages

_BINARY = re.compile(r"image/(?!svg)|audio/|video/|font/|application/(pdf|g?zip|octet-stream)")


def of_blocks(first: str | ContentBlock, notes: list[str]) -> Result:
    blocks = [describe_block(first)]
    if notes:
        blocks.append(describe_block(" ".join(notes)))
    # It is already encoded, which `ResultWriter` writes soonest.
    return {"content": encode(blocks), "isError": b"false"}


def of_words(sentences: list[str]) -> Result:
    """For a response that has nothing to show."""
    return of_blocks(" ".join(sentences), [])


def of_json(
    data: Any,
    notes: list[str],
    pages: Pages,
    revision: Revision,
    notes_matter: bool = True,
    is_strict: bool = True,
) -> Result:
    """Unless `notes_matter`, a client that shows only `structuredContent` may lose them."""
    if type(data) is str:
        return of_text(data, notes, pages)
    fitted = budget.fit_json(data, notes, pages)
    result = of_blocks(fitted.text, [*fitted.notes, *filter(None, [fitted.aside])])
    if (fitted.notes and notes_matter) or not is_strict or data is None:
        return result
    structured = revision.structured_content(to_bytes(fitted.text), type(fitted.data) is dict)
    if structured is not None:
        result["structuredContent"] = structured
    return result


def of_text(text: str, notes: list[str], pages: Pages) -> Result:
    fitted = budget.fit_text(text, notes, pages)
    return of_blocks(fitted.text, fitted.notes)


def of_body(response: SiteResponse, notes: list[str], pages: Pages) -> Result:
    """For a body that is no JSON: text, or else a file."""
    text = text_in(response)
    if text is not None:
        return of_text(text, notes, pages)
    if len(response.body) > MAX_MESSAGE_BYTES:
        return too_large(MAX_MESSAGE_BYTES, notes, pages)
    return of_blocks(_file_block(response, pages.tool), notes)


def too_large(limit: int, notes: list[str], pages: Pages) -> Result:
    text = f"The reply has more than {limit:,} bytes, which is too much to show."
    if pages.only_reads:
        text += " Ask for less."
    return cannot_be_shown(text, notes, pages)


def cannot_be_shown(reason: str, notes: list[str], pages: Pages) -> Result:
    if pages.only_reads:
        raise ToolError(reason)
    return of_words(["Done.", reason, *notes])


def text_in(response: SiteResponse) -> str | None:
    """The body, if it is text in the encoding that it claims."""
    if _BINARY.match(response.media_type):
        return None
    try:
        text = response.body.decode(_charset_of(response.headers.get("content-type", "")))
    except (UnicodeError, LookupError):
        return None
    if "\0" in text:
        return None
    return text


@lru_cache(maxsize=64)
def _charset_of(content_type: str) -> str:
    header = Message()
    header["Content-Type"] = content_type
    return header.get_content_charset("utf-8")


def _file_block(response: SiteResponse, name: str) -> ContentBlock:
    media_type = response.media_type or "application/octet-stream"
    if media_type.startswith("image/"):
        return Image(response.body, media_type)
    if media_type.startswith("audio/"):
        return Audio(response.body, media_type)
    return EmbeddedResource(f"file:///{name}", response.body, media_type)
