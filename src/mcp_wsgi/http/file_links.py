"""Serves the links through which files travel: the endpoint's own address with `?file=TOKEN`.

The token is the only credential. So a link skips the authenticator and the check of `Origin`, which
a form sends as `null`. In return it never carries an MCP message, an upload is never served back,
and a download is never anything that a browser would show as a page of the site.
"""

import math
import re
import time
from urllib.parse import parse_qs, quote

from ..features.files.shelf import DOWNLOAD, TOKEN, Gone, Shelf, Slot
from ..features.files.space import LEAST_CHARGE, Full
from ..logs import log_failure
from ..pages import upload_page
from ..protocol import ANY_BYTES, MAX_FILE_BYTES
from ..server import Server
from ..stores.records import unshared
from . import form_data
from .body import Body, read_bytes
from .channel import HTTPChannel
from .gate import Gate
from .responses import SAFETY, Refusal, Response

_POLICY = "default-src 'none'; style-src 'self'; form-action 'self'; frame-ancestors 'none'"
_HEADERS = (*SAFETY, ("Referrer-Policy", "no-referrer"), ("X-Frame-Options", "DENY"))
_ROOM_FOR_A_FORM = 16 * 1024
_TOO_LARGE = f"That file is too large. It may have {MAX_FILE_BYTES // 2**20} MiB."
_GO_BACK = "Go back to your assistant, and tell it that the file is uploaded."


def answer(server: Server, gate: Gate, channel: HTTPChannel, body: Body) -> Response | None:
    """`None` if the request is for no link."""
    tokens = parse_qs(channel.environ["QUERY_STRING"], keep_blank_values=True).get("file")
    if tokens is None:
        return None
    gate.refuse_other_machines(channel)
    visit = _Visit(server, channel, body)
    if tokens == ["page.css"]:
        return visit.response(200, "text/css", upload_page.STYLESHEET.read_bytes())
    # A link that was cut out of a sentence may have brought its punctuation along.
    found = re.fullmatch(rf"({TOKEN.pattern})[\W_]*", tokens[0])
    try:
        response = visit.to(found[1] if found else "")
    except Exception as error:  # No traceback: a store's message may hold its password.
        incident = log_failure("a file's link", error, with_traceback=False)
        return visit.told(503, "Something went wrong", f"Try again soon (incident {incident}).")
    if response.status == 404:
        gate.count(channel, purpose="sign-in")
    return response


class _Visit:
    """One request to a link."""

    def __init__(self, server: Server, channel: HTTPChannel, body: Body) -> None:
        self._server = server
        self._environ = channel.environ
        self._body = body
        self._verb = channel.environ.get("REQUEST_METHOD")

    def to(self, token: str) -> Response:
        self._server.engine.settle()
        store = self._server.engine.settings.stores.records_if_any()
        slot = None if store is None else Shelf(store).find(token)
        if store is None or slot is None:
            return self._unknown(unshared(store) if store else "")
        allowed = ["GET", "HEAD"] if token.startswith(DOWNLOAD) else ["GET", "HEAD", "POST", "PUT"]
        if self._verb not in allowed:
            allow = "Allow", ", ".join(allowed)
            return self.response(405, "text/plain", b"This link does not take that.\n", allow)
        if token.startswith(DOWNLOAD):
            return self._download(Shelf(store), slot)
        if self._verb in ("GET", "HEAD"):
            return self._page_of(slot)
        if slot.pieces:
            return self._has_a_file_already()
        return self._upload(Shelf(store), token, slot)

    def _unknown(self, more: str = "") -> Response:
        text = "It has expired, or was not copied whole. Ask your assistant for a new one."
        return self.told(404, "This link does not work", text + more)

    def _has_a_file_already(self) -> Response:
        another = "To send another, ask your assistant for a new link."
        return self.told(409, "This link already has its file", f"{_GO_BACK} {another}")

    def _page_of(self, slot: Slot) -> Response:
        if slot.pieces:
            return self.told(200, "Uploaded", f"“{slot.name}” ({slot.size:,} bytes)", _GO_BACK)
        asked = "a file" if slot.name == "file" else f"the file “{slot.name}”"
        minutes = math.ceil((slot.expires - time.time()) / 60)
        return self.told(
            200,
            "Choose a file",
            f"An AI assistant asks for {asked}, for “{slot.purpose}”.",
            f"Go on only if your own assistant gave you this link. It expires in {minutes} min.",
            has_form=True,
        )

    def _download(self, shelf: Shelf, slot: Slot) -> Response:
        try:
            file = shelf.file_in(slot)
        except Gone:
            return self._unknown()
        plain = re.sub(r"[^A-Za-z0-9._ -]", "_", file.name)
        names = f"filename=\"{plain}\"; filename*=UTF-8''{quote(file.name, safe='')}"
        return self.response(
            200, ANY_BYTES, file.data, ("Content-Disposition", f"attachment; {names}")
        )

    def _upload(self, shelf: Shelf, token: str, slot: Slot) -> Response:
        is_a_form = self._environ.get("CONTENT_TYPE", "").lower().startswith("multipart/form-data")
        if self._verb == "POST" and not is_a_form:
            return self._not_taken(415, "Send the file from this page, or as the body of a PUT.")
        limit = MAX_FILE_BYTES + (_ROOM_FOR_A_FORM if is_a_form else 0)
        declared = self._environ.get("CONTENT_LENGTH") or ""
        size = int(declared) if re.fullmatch("[0-9]{1,18}", declared) else limit
        if size > limit:
            return self._not_taken(413, _TOO_LARGE)
        try:
            room = shelf.make_room(slot, size)
        except Full as full:
            return self._not_taken(429, str(full))
        kept = 0
        try:
            name, data = self._read(limit, is_a_form)
            if len(data) > MAX_FILE_BYTES:
                return self._not_taken(413, _TOO_LARGE)
            if not shelf.receive(token, data, name):
                return self._has_a_file_already() if shelf.find(token) else self._unknown()
            kept = max(len(data), LEAST_CHARGE)
        except _NotTaken as refused:
            return self._not_taken(*refused.args)
        finally:
            room.give_back(keeping=kept)
        if self._verb == "POST":  # So that a reload does not send it again.
            return self.response(303, "text/plain", b"", ("Location", f"?file={token}"))
        return self.told(201, "Uploaded", f"It has {len(data):,} bytes.")

    def _read(self, limit: int, is_a_form: bool) -> tuple[str | None, memoryview]:
        try:
            body = read_bytes(self._environ, self._body, limit)
            if is_a_form:
                return form_data.file_in(body, self._environ["CONTENT_TYPE"])
        except Refusal as refused:
            other = f"The upload could not be read: {refused.reason}."
            raise _NotTaken(
                refused.status, _TOO_LARGE if refused.status == 413 else other
            ) from None
        except ValueError as error:
            raise _NotTaken(400, str(error)) from None
        return None, memoryview(body)

    def _not_taken(self, status: int, reason: str) -> Response:
        return self.told(status, "Nothing was uploaded", reason, has_form=True)

    def told(self, status: int, heading: str, *sentences: str, has_form: bool = False) -> Response:
        """As a page, or for a program as a line of text."""
        if self._verb == "PUT":
            line = f"{heading}. {' '.join(sentences)}\n"
            return self.response(status, "text/plain; charset=utf-8", line.encode())
        page = upload_page.page(self._server.name, heading, list(sentences), has_form)
        return self.response(status, "text/html; charset=utf-8", page)

    def response(
        self, status: int, media_type: str, body: bytes, *more: tuple[str, str]
    ) -> Response:
        headers = [
            ("Content-Type", media_type),
            ("Content-Length", str(len(body))),
            *_HEADERS,
            *more,
        ]
        headers.append(("Content-Security-Policy", _POLICY))
        return Response(status, headers, b"" if self._verb == "HEAD" else body)


class _NotTaken(Exception):
    """Its arguments are the status, and a sentence for the user."""
