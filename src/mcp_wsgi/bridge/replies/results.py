"""A tool's result, from JSON, text or a file that the site has answered with.

The first block is the site's own content and nothing else. What we have to add, such as a total or
the address of a job, follows in a second. A result with such a note has no `structuredContent`,
since some clients would then show the assistant nothing else.

Once a write has succeeded, nothing here may turn it into a failure: the assistant would repeat it.
"""

import json
import mimetypes
import re
from email.message import Message
from email.utils import collapse_rfc2231_value
from functools import lru_cache
from typing import Any

from ...engine import Call
from ...protocol import (
    ANY_BYTES,
    MAX_FILE_BYTES,
    MAX_MESSAGE_BYTES,
    MAX_RESULT_CHARACTERS,
    File,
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


def of_blocks(first: str, notes: list[str]) -> Result:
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


def of_body(response: SiteResponse, notes: list[str], pages: Pages, call: Call) -> Result:
    """For a body that is no JSON: text, or else a file.

    Text that the site offers as a download is both, unless it is too long to show at once. An
    export of many megabytes is then a file, and can still be read piece by piece with `skip_rows`.
    """
    is_for_download = is_an_attachment(response) and call.channel.link_address() is not None
    is_long = len(response.body) > MAX_RESULT_CHARACTERS and "skip_rows" not in pages.arguments
    if is_for_download and is_long and len(response.body) <= MAX_FILE_BYTES:
        if pages.only_reads and response.media_type.startswith("text/"):
            notes = [*notes, 'To read it here instead, call again with skip_rows "0".']
        return _of_a_file(response, notes, pages, call)
    text = text_in(response)
    if text is None:
        return _of_a_file(response, notes, pages, call)
    result = of_text(text, notes, pages)
    return with_a_link(result, response, pages, call) if is_for_download else result


def is_an_attachment(response: SiteResponse) -> bool:
    return response.headers.get("content-disposition", "").strip().lower().startswith("attachment")


def with_a_link(result: Result, response: SiteResponse, pages: Pages, call: Call) -> Result:
    """For a download whose content the result shows."""
    from ...features.files.results import blocks_for

    if "skip_rows" in pages.arguments or call.channel.link_address() is None:
        return result
    blocks = blocks_for(file_in(response, pages.tool), call, is_shown_already=True)
    return {"content": [*json.loads(result["content"]), *blocks], "isError": False}


def _of_a_file(response: SiteResponse, notes: list[str], pages: Pages, call: Call) -> Result:
    from ...features.files.results import blocks_for

    limit = MAX_MESSAGE_BYTES if call.channel.link_address() is None else MAX_FILE_BYTES
    if len(response.body) > limit:
        return too_large(limit, notes, pages)
    blocks = blocks_for(file_in(response, pages.tool), call)
    if notes:
        blocks.append(describe_block(" ".join(notes)))
    return {"content": blocks, "isError": False}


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


def file_in(response: SiteResponse, tool: str) -> File:
    """It has the name that the site gives it, or else the tool's."""
    from ...features.files.results import image_type_of

    media_type = image_type_of(response.body) or response.media_type
    name = _filename_in(response.headers.get("content-disposition", ""))
    if not name:
        name = tool + (mimetypes.guess_extension(media_type) or "")
    return File(name, response.body, None if media_type == ANY_BYTES else media_type)


def _filename_in(disposition: str) -> str:
    """`filename*=` counts before `filename=`, which some sites fill with raw UTF-8."""
    header = Message()
    header["Content-Disposition"] = disposition
    parameters = header.get_params([], "Content-Disposition")
    names: list[Any] = [value for key, value in parameters if key == "filename"]
    for name in names:
        if isinstance(name, tuple):
            return collapse_rfc2231_value(name)
    try:
        return str(names[0]).encode("latin-1").decode() if names else ""
    except UnicodeError:
        return str(names[0])
