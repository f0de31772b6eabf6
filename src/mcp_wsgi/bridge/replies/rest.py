"""Reads a response as a REST client would: its status, its JSON, and the way to its next page."""

import contextlib
import re
from dataclasses import dataclass
from typing import Any

from ...engine import MAY_STAND, Call, MayStand
from ...features.refusals import for_response
from ...logs import logger, new_incident
from ...protocol import JSONObject, ProtocolError, Result, Revision, ToolError, clip, decode
from ...protocol.wire import is_too_deep
from ..credentials import MARK, Withholder
from ..operation import Operation, is_json
from ..requests.request import Request
from ..responses import MAX_BYTES, SiteResponse
from ..sender import crashed
from ..signature import Signature
from . import results, rows
from .next_page import NextPage
from .paging import Pages
from .parsing import Parsed, json_text, parsed

_LONGEST_PLAIN_REFUSAL = 1000
_SIGN_IN_PAGE = re.compile(
    rb"""type=["']?password|<(title|h1)>[^<]*\b(log|sign) ?(in|on)\b""", re.I
)
_SIGN_IN_ADDRESS = re.compile(r"(log|sign)[-_]?in\b|[?&]next=", re.I)
_LEFT_TO_THE_PROXY = ("x-sendfile", "x-accel-redirect", "x-lighttpd-send-file")


@dataclass
class RestCall:
    """One call of an API's tool, with the response that it got."""

    tool: str
    operation: Operation
    signature: Signature
    arguments: JSONObject
    request: Request
    response: SiteResponse
    withholder: Withholder

    def result(self, call: Call) -> Result:
        response = self.response
        self.check_success()
        pages = Pages(self.tool, self.arguments, self.signature.only_reads)
        notes = self._notes()
        if len(response.body) > MAX_BYTES:
            return results.too_large(MAX_BYTES, notes, pages)
        if not response.body or response.status in (204, 303):
            return self._of_nothing(notes, pages)
        try:
            found = self.json()
        except RecursionError:
            return results.cannot_be_shown("The reply is nested too deeply to show.", notes, pages)
        if found is None:
            return results.of_body(response, notes, pages, call)
        if found.data is None and not pages.only_reads:
            return self._of_nothing(notes, pages)
        if is_too_deep(response.body):  # What follows would walk it.
            return results.of_text(json_text(found.data), notes, pages)
        result = self._of_json(found, notes, pages, call.revision)
        # The bytes of a download would hold what the result withholds.
        if results.is_an_attachment(response) and MARK not in json_text(found.data):
            return results.with_a_link(result, response, pages, call)
        return result

    def check_success(self) -> None:
        response = self.response
        if not 200 <= response.status < 300 and not self._is_done_and_elsewhere():
            raise self._refusal()
        if self._is_from_something_else():
            said = clip(str(self._told() or "a web page, such as one to sign in on"), 300)
            text = f"Something in front of the API answered in its place, with: {said}."
            if response.view_ran is False:
                raise ToolError(f"{text} The view did not run, so nothing was done.")
            raise ToolError(f"{text} Most likely the view did not run.")

    def _is_done_and_elsewhere(self) -> bool:
        """A 303 is how HTTP says that a write is done, and where to see its outcome."""
        if self.response.status != 303 or self.signature.only_reads:
            return False
        place = self.response.headers.get("location")
        return place is not None and not _SIGN_IN_ADDRESS.search(place)

    def _is_from_something_else(self) -> bool:
        """A cache may well answer a read. But a write that its view never saw is no success."""
        response = self.response
        if response.view_ran:
            return False
        if response.view_ran is False and self.operation.method != "GET":
            return True
        declared = self.signature.inputs.reply_types
        if response.media_type != "text/html" or "text/html" in declared:
            return False
        if _SIGN_IN_PAGE.search(response.body):
            return True
        # Many frameworks label any text as HTML, such as a view's bare "ok".
        is_a_page = re.match(rb"\s*<(!doctype|html|form)", response.body, re.I) is not None
        return is_a_page and self.operation.method != "GET"

    def _notes(self) -> list[str]:
        """What the status and the headers add to the body."""
        headers = self.response.headers
        notes = []
        if self.response.status == 202:
            notes.append("The API has accepted the request, and may not have finished it.")
        location = headers.get("location")
        is_shown = self.response.status != 303 and (location or "").encode() in self.response.body
        if location is not None and not is_shown:
            notes.append(f"Location: {clip(location, 500)}")
        if self.signature.inputs.shows_etag and "etag" in headers:
            notes.append(f"ETag: {clip(headers['etag'], 300)}")
        return notes

    def _of_nothing(self, notes: list[str], pages: Pages) -> Result:
        if any(name in self.response.headers for name in _LEFT_TO_THE_PROXY):
            text = (
                "The API leaves the sending of this file to its web server, so no tool can read it."
            )
            return results.cannot_be_shown(text, notes, pages)
        if self.response.status == 202:
            return results.of_words(notes)
        if pages.only_reads:
            return results.of_words(["The reply is empty.", *notes])
        return results.of_words(["Done.", *notes])

    def json(self) -> Parsed | None:
        """The body without its credentials, or `None` if it is no JSON."""
        is_labelled = is_json(self.response.media_type)
        if not is_labelled and self.response.body.lstrip()[:1] not in (b"{", b"["):
            return None
        text = results.text_in(self.response)
        try:
            found = parsed(text or "", self.withholder)
        except ValueError:
            return None
        # Under another label it is shown as the text that it is, unless that would give a secret.
        if is_labelled or MARK in json_text(found.data):
            return found
        return None

    def _of_json(self, found: Parsed, notes: list[str], pages: Pages, revision: Revision) -> Result:
        pages.rows_key = rows.page_key(found.data)
        data = NextPage(pages, self.signature, self.request).read(found.data, self.response.headers)
        wanted = self.arguments.get("return_fields")
        if wanted:
            pages.unfiltered = data
            data, missing = rows.with_fields(data, pages.rows_key, wanted)
            notes += missing
        # A 201 has what was made, so its Location can be spared.
        notes_matter = self.response.status != 201 or self.signature.inputs.shows_etag
        return results.of_json(data, notes, pages, revision, notes_matter, found.is_strict)

    def why_not(self) -> ToolError:
        """A refusal in the API's own words."""
        return for_response(self.response.status, self._told(), self._when_to_retry())

    def _refusal(self) -> ToolError:
        status = self.response.status
        if status < 400:
            return self._redirect()
        if status == 500:  # What comes with that may be a traceback.
            return self._crash(f"The API answered {status}.")
        error = self.why_not()
        if status > 500:
            return self._crash(str(error))
        return error

    def _redirect(self) -> ToolError:
        status = self.response.status
        place = clip(self.response.headers.get("location", "another address"), 300)
        text = f"The API answered {status}, a redirect to {place}, which a tool does not follow."
        if self.operation.method != "GET" and self.response.view_ran is not False:
            return MayStand(f"{text} {MAY_STAND}")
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
        with contextlib.suppress(ProtocolError):
            if is_json(self.response.media_type):
                return self._with_our_names(decode(self.response.body))
        text = (results.text_in(self.response) or "").strip()
        is_a_page = text.startswith("<") or len(text) > _LONGEST_PLAIN_REFUSAL
        if not text or is_a_page:
            return None
        return text

    def _with_our_names(self, data: Any) -> Any:
        if type(data) is not dict:
            return data
        if self.response.media_type == "application/problem+json":
            data = _without_boilerplate(data)
        names = self.signature.names_in("query") | self.signature.names_in("field")
        return {names.get(key, key): value for key, value in data.items()}


def _without_boilerplate(problem: JSONObject) -> JSONObject:
    """RFC 9457's own members name no argument. Any other may, such as `errors`."""
    kept = dict(problem)
    for name in "type", "status", "instance":
        kept.pop(name, None)
    title = kept.pop("title", None)
    return {"detail": kept.pop("detail", None) or title, **kept}
