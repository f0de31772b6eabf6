"""Finds the one file in a `multipart/form-data` body, without copying it.

The standard library's parser would take several times the file's size in memory.
"""

import re
from email.message import Message

_FILENAME = re.compile(
    rb'^content-disposition:.*?;\s*filename=(?:"([^"\r\n]*)"|([^;\s]+))', re.I | re.M
)
_MOST_PARTS = 20
_LONGEST_HEAD = 8192


def file_in(body: bytes, content_type: str) -> tuple[str, memoryview]:
    """Its name and its bytes. Raises `ValueError` with a sentence for the user."""
    header = Message()
    header["Content-Type"] = content_type
    boundary = b"--" + (header.get_boundary() or "").encode("latin-1", "replace")
    found = []
    start = body.find(boundary)
    for _ in range(_MOST_PARTS):
        start += len(boundary)
        if body[start : start + 2] == b"--":
            break
        content = body.find(b"\r\n\r\n", start, start + _LONGEST_HEAD)
        end = body.find(b"\r\n" + boundary, content + 2)
        if content < 0 or end < 0:
            raise ValueError("The upload did not arrive whole.")
        named = _FILENAME.search(body[start:content])
        if named is not None and (named[1] or named[2]):
            # A browser writes a quotation mark in a name that way.
            name = (named[1] or named[2]).decode(errors="replace").replace("%22", '"')
            found.append((name, memoryview(body)[content + 4 : end]))
        start = end + 2
    else:
        raise ValueError("The form has too many parts.")
    if len(found) != 1:
        raise ValueError("Choose exactly one file.")
    return found[0]
