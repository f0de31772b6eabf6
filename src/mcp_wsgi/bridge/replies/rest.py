"""Reads a response as a REST client would: its status, its JSON, and the way to its next page."""

from dataclasses import dataclass
from typing import Any

from ...features.refusals import for_response
from ...logs import logger, new_incident
from ...protocol import JSONObject, ProtocolError, Result, Revision, ToolError, clip, decode
from ..door import MAX_BYTES, SiteResponse
from ..operation import Operation, is_json
from ..requests.request import Request
from ..sender import MAY_STAND, crashed
from ..signature import Signature
from . import results, rows
from .next_page import NextPage
from .paging import Pages

_NOT_JSON: Any = object()
_LONGEST_PLAIN_REFUSAL = 1000


@dataclass
class RestCall:
    """One call of an API's tool, with the response that it got."""

    tool: str
    operation: Operation
    signature: Signature
    arguments: JSONObject
    request: Request
    response: SiteResponse

    def result(self, revision: Revision) -> Result:
        response = self.response
        if not 200 <= response.status < 300:
            raise self._refusal()
        pages = Pages(self.tool, self.arguments, only_reads=self.operation.method == "GET")
        notes = self._notes()
        if len(response.body) > MAX_BYTES:
            return results.too_large(MAX_BYTES, notes, pages)
        if not response.body and response.status == 202:
            return results.of_words(notes)
        if not response.body or response.status == 204:
            return results.of_words(["Done.", *notes])
        data = self._data()
        if data is _NOT_JSON:
            return results.of_body(response, notes, pages)
        if data is None:
            return results.of_words(["Done.", *notes])
        return self._of_json(data, notes, pages, revision)

    def _notes(self) -> list[str]:
        """What the status and the headers add to the body."""
        notes = []
        if self.response.status == 202:
            notes.append("The API has accepted the request, and may not have finished it.")
        location = self.response.headers.get("location")
        if location is not None and location.encode() not in self.response.body:
            notes.append(f"Location: {clip(location, 500)}")
        return notes

    def _data(self) -> Any:
        if not is_json(self.response.media_type):
            return _NOT_JSON
        try:
            return decode(self.response.body)
        except ProtocolError:  # Such as a NaN. It is still text that the assistant can read.
            return _NOT_JSON

    def _of_json(self, data: Any, notes: list[str], pages: Pages, revision: Revision) -> Result:
        pages.rows_key = rows.page_key(data)
        data = NextPage(pages, self.signature, self.request).read(data, self.response.headers)
        wanted = self.arguments.get("return_fields")
        if wanted:
            data, missing = rows.with_fields(data, pages.rows_key, wanted)
            notes += missing
        # A 201 has what was made, so its Location can be spared.
        notes_matter = self.response.status != 201
        return results.of_json(data, notes, pages, revision, notes_matter)

    def _refusal(self) -> ToolError:
        status = self.response.status
        if status < 400:
            return self._redirect()
        if status == 500:  # What comes with that may be a traceback.
            return self._crash(f"The API answered {status}.")
        error = for_response(status, self._told(), self._when_to_retry())
        if status > 500:
            return self._crash(str(error))
        return error

    def _redirect(self) -> ToolError:
        status = self.response.status
        place = clip(self.response.headers.get("location", "another address"), 300)
        text = f"The API answered {status}, a redirect to {place}, which a tool does not follow."
        if self.operation.method != "GET":
            text += f" {MAY_STAND}"
        return ToolError(text)

    def _when_to_retry(self) -> str:
        wait = clip(self.response.headers.get("retry-after", ""), 40)
        if not wait:
            return ""
        if wait.isdigit():
            return f"Retry after {wait} seconds."
        return f"Retry after {wait}."  # It is a date.

    def _crash(self, text: str) -> ToolError:
        incident = new_incident()
        line = "failed: the API answered %s with %d (incident %s)"
        logger.error(line, self.operation, self.response.status, incident)
        return crashed(incident, self.operation.method, text)

    def _told(self) -> Any:
        """A refusal's body, if it was written for clients. Its fields get our names."""
        data = self._data()
        if data is _NOT_JSON:
            text = (results.text_in(self.response) or "").strip()
            is_a_page = text.startswith("<") or len(text) > _LONGEST_PLAIN_REFUSAL
            if not text or is_a_page:
                return None
            return text
        if type(data) is not dict:
            return data
        names = self.signature.names_in("query") | self.signature.names_in("field")
        return {names.get(key, key): value for key, value in data.items()}
