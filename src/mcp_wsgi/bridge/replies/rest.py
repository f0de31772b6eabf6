"""From an API's response to a tool's result.

The first block of text is the API's JSON and nothing else. What its headers add, such as a total or
the address of a job, follows in a second. A result with such a note has no `structuredContent`,
since some clients would then show the assistant nothing else.

Once a write has succeeded, nothing here may turn it into a failure: the assistant would repeat it.
"""

import re
from dataclasses import dataclass
from email.message import Message
from typing import Any

from ...engine import Crash
from ...features.refusals import for_response
from ...logs import logger, new_incident
from ...protocol import (
    MAX_MESSAGE_BYTES,
    Audio,
    ContentBlock,
    EmbeddedResource,
    Image,
    JSONObject,
    ProtocolError,
    Result,
    Revision,
    ToolError,
    clip,
    decode,
    describe_block,
    encode,
    to_bytes,
)
from ..door import MAX_BYTES, Response
from ..operation import JSON, Operation
from ..requests.building import Request, is_json
from ..signature import Signature
from . import budget, paging, rows

_MAY_STAND = "All or part of its work may have been kept. Check before you repeat it."
_NOT_JSON: Any = object()
_BINARY = re.compile(r"(image/(?!svg)|audio/|video/|font/|application/(pdf|g?zip|octet-stream))")


def crashed(incident: str, method: str, more: str = "") -> Crash:
    return Crash(incident, f"{more} {'' if method == 'GET' else _MAY_STAND}".strip())


@dataclass
class Reply:
    """A response, with the call that led to it."""

    tool: str
    operation: Operation
    signature: Signature
    arguments: JSONObject
    request: Request
    response: Response

    def result(self, revision: Revision) -> Result:
        status, headers, body = self.response
        self._only_read = self.operation.method == "GET"
        self._media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
        if not 200 <= status < 300:
            raise self._refusal()
        notes = ["The API has accepted the request, and may not have finished it."] * (
            status == 202
        )
        if "location" in headers and headers["location"].encode() not in body:
            notes.append(f"Location: {clip(headers['location'], 500)}")
        if len(body) > MAX_BYTES:
            return self._too_large(MAX_BYTES, notes)
        if not body or status == 204:
            return _result(" ".join([*([] if status == 202 else ["Done."]), *notes]))
        if (data := self._data()) is not _NOT_JSON:
            return self._of_json(data, notes, revision)
        if (text := self._text()) is not None:
            return _result(*budget.of_text(text, notes, self._pages()))
        if len(body) > MAX_MESSAGE_BYTES:
            return self._too_large(MAX_MESSAGE_BYTES, notes)
        return _result(self._file(), " ".join(notes))

    def _pages(self) -> paging.Pages:
        return paging.Pages(self.tool, self.signature, self.arguments, self.request)

    def _data(self) -> Any:
        if self._media_type == JSON or is_json(self._media_type):
            try:
                return decode(self.response.body)
            except ProtocolError:  # Such as a NaN. It is still text that the assistant can read.
                pass
        return _NOT_JSON

    def _text(self) -> str | None:
        if _BINARY.match(self._media_type):
            return None
        header = Message()
        header["Content-Type"] = self.response.headers.get("content-type", "")
        try:
            text = self.response.body.decode(header.get_content_charset("utf-8"))
        except (UnicodeError, LookupError):
            return None
        return None if "\0" in text else text

    def _file(self) -> ContentBlock:
        body, kind = self.response.body, self._media_type or "application/octet-stream"
        if kind.startswith(("image/", "audio/")):
            return (Image if kind.startswith("image/") else Audio)(body, kind)
        return EmbeddedResource(f"file:///{self.tool}", body, kind)

    def _too_large(self, limit: int, notes: list[str]) -> Result:
        text = f"The reply has more than {limit:,} bytes, which is too much to show."
        if self._only_read:
            raise ToolError(f"{text} Ask for less.")
        return _result(" ".join(["Done.", text, *notes]))

    def _of_json(self, data: Any, notes: list[str], revision: Revision) -> Result:
        if data is None:
            return _result(" ".join(["Done.", *notes]))
        pages, page_key = self._pages(), rows.page_key(data)
        data = pages.read(data, page_key, self.response.headers)
        if wanted := self.arguments.get("return_fields"):
            data, missing = rows.with_fields(data, page_key, wanted)
            notes += missing
        data, text, notes = budget.of_json(data, page_key, notes, pages)
        result = _result(data if type(data) is str else text, " ".join(notes))
        # A 201 has what was made, so its Location can be spared.
        if type(data) is not str and (not notes or self.response.status == 201):
            structured = revision.structured_content(to_bytes(text), type(data) is dict)
            result |= {} if structured is None else {"structuredContent": structured}
        return result

    def _refusal(self) -> ToolError:
        status, headers, _ = self.response
        if status < 400:
            place = clip(headers.get("location", "another address"), 300)
            text = (
                f"The API answered {status}, a redirect to {place}, which a tool does not follow."
            )
            return ToolError(text if self._only_read else f"{text} {_MAY_STAND}")
        wait = clip(headers.get("retry-after", ""), 40)
        more = wait and f"Retry after {wait}{' seconds' * wait.isdigit()}."
        # What comes with a 500 may be a traceback.
        told = None if status == 500 else self._told()
        error = for_response(status, told, more)
        if status < 500:
            return error
        incident = new_incident()
        logger.error(
            "failed: the API answered %s with %d (incident %s)", self.operation, status, incident
        )
        return crashed(
            incident,
            self.operation.method,
            f"The API answered {status}." if status == 500 else str(error),
        )

    def _told(self) -> Any:
        """A refusal's body, if it was written for clients. Its fields get our names."""
        data = self._data()
        if data is _NOT_JSON:
            text = (self._text() or "").strip()
            return None if text.startswith("<") or len(text) > 1000 else text or None
        if type(data) is not dict:
            return data
        names = {a.key: name for name, a in self.signature.by_name.items() if a.place == "query"}
        names |= {a.key: name for name, a in self.signature.by_name.items() if a.place == "field"}
        return {names.get(key, key): value for key, value in data.items()}


def _result(first: str | ContentBlock, note: str = "") -> Result:
    """Already encoded, which `ResultWriter` writes soonest."""
    blocks = list(map(describe_block, [first, note] if note else [first]))
    return {"content": encode(blocks), "isError": b"false"}
