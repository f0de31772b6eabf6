"""`FileArguments`: loads the arguments of a tool that takes files, or asks for those that are
missing.
"""

import base64
import mimetypes
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from operator import getitem
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

from ...access import digest
from ...engine import AwaitingFiles, Call, Limited
from ...jsonschema import Budget, Path, Validator, problem
from ...protocol import (
    ANY_BYTES,
    MAX_FILE_BYTES,
    UPLOADS_KEY,
    File,
    JSONObject,
    clip,
    file_schema,
    media_type_for,
    safe_name,
    without_files,
)
from ...signatures import Arguments, Invalid
from ...signatures.files import receiving, sources_in, with_each_file, with_files
from .shelf import LINK_SECONDS, TOKEN, UPLOAD, Gone, Shelf, Slot
from .space import MOST_FOR_A_CALLER, Full

_MOST_LINKS = 20
_DATA_URI = re.compile(r"data:([^,]{0,2000}),", re.IGNORECASE)
_NO_PATHS = 'expected a file, as in {"name": "a.pdf"}; no path or address is ever read'

# It makes the object for text that was given in a file's place, or returns `None`.
ReadBare = Callable[[Path, str], JSONObject | None]


class FileArguments:
    """Around one tool's `Arguments`."""

    def __init__(self, arguments: Arguments, read_bare: ReadBare | None = None) -> None:
        self._arguments = arguments
        self._read_bare = read_bare

    def load(self, call: Call, budget: Budget | None) -> Any:
        """Other mistakes are told first, so that nobody uploads a file for a call that fails."""
        given = self._each(call.arguments, partial(_as_an_object, self._read_bare))
        given = self._arguments.made_valid(given, budget or Budget())
        places: list[tuple[Path, Any]] = []
        self._each(given, lambda path, value, takes_text: places.append((path, value)))
        with _receiving(call, places) as received:
            try:
                return self._arguments.load(given)
            finally:
                call.recorded_arguments = self._each(given, partial(_name_and_size, received))

    def recorded(self, arguments: JSONObject) -> JSONObject:
        """What the audit may hold, before the arguments have been checked."""
        recorded: JSONObject = self._each(arguments, partial(_name_and_size, {}))
        return recorded

    def _each(self, arguments: JSONObject, replace: Any) -> Any:
        return with_each_file(self._arguments.schema, arguments, replace)


def files_at(call: Call, places: list[tuple[Path, Any]]) -> list[File]:
    """For a tool that learns only as it runs which of its values are files, as the admin's do."""
    recorded = call.recorded_arguments = without_files(call.arguments)
    places = [(path, _as_an_object(None, path, value, False)) for path, value in places]
    validator = Validator(file_schema())
    for path, value in places:
        reduce(getitem, path[:-1], recorded)[path[-1]] = _name_and_size({}, path, value, False)
        if not validator.accepts(value):
            raise Invalid([(path, "expected a file: its name, with text, base64 or upload")])
    with _receiving(call, places):
        files = [with_files(file_schema(), value, path=path) for path, value in places]
    for (path, _), file in zip(places, files, strict=True):
        reduce(getitem, path[:-1], recorded)[path[-1]] = {"name": file.name, "size": len(file.data)}
    return files


@contextmanager
def _receiving(call: Call, places: list[tuple[Path, Any]]) -> Iterator[dict[str, File]]:
    """Asks for the files that have no content. Yields those that get read from links, by link."""
    objects = [(path, value) for path, value in places if type(value) is dict]
    missing = [(path, value.get("name") or "") for path, value in objects if not sources_in(value)]
    if missing:
        raise _asking_for(missing, call)
    received: dict[str, File] = {}
    token = receiving.set(partial(_received, call, received))
    try:
        yield received
    finally:
        receiving.reset(token)


def _as_an_object(read_bare: ReadBare | None, path: Path, value: Any, takes_text: bool) -> Any:
    if type(value) is not str or takes_text or value.lstrip().startswith('{"'):
        return value  # An object that was sent as text is repaired like any other.
    found = _of_a_data_uri(value)
    if found is None and re.fullmatch(rf"https?://\S+\?file={TOKEN.pattern}", value):
        found = {"upload": value}
    if found is None and read_bare is not None:
        found = read_bare(path, value)
    if found is None:
        raise Invalid([(path, _NO_PATHS)])
    return found


def _of_a_data_uri(text: str) -> JSONObject | None:
    """Such as `data:text/csv;name=stock.csv;base64,YSxi`."""
    found = _DATA_URI.match(text)
    if found is None:
        return None
    media_type, *parameters = [each.strip() for each in found[1].split(";")]
    names = [
        unquote(each[5:]).strip('"') for each in parameters if each.lower().startswith("name=")
    ]
    name = names[0] if names else "file"
    if media_type_for(name) == ANY_BYTES != media_type:  # Only the name can carry the type.
        name += mimetypes.guess_extension(media_type.lower()) or ""
    content = unquote_to_bytes(text[found.end() :].encode(errors="replace"))
    if "base64" not in map(str.lower, parameters):
        content = base64.b64encode(content)
    return {"name": name, "base64": content.decode("latin-1")}


def _name_and_size(received: dict[str, File], path: Path, value: Any, takes_text: bool) -> Any:
    if type(value) is not dict:
        return value if takes_text and not value.startswith("data:") else {"name": None}
    file = received.get(str(value.get("upload")))
    if file is not None:
        return {"name": file.name, "size": len(file.data)}
    about: JSONObject = {"name": safe_name(str(value.get("name") or ""))}
    if type(value.get("text")) is str and value["text"]:
        about["size"] = len(value["text"].encode(errors="replace"))
    elif type(value.get("base64")) is str:
        about["size"] = len("".join(value["base64"].split()).rstrip("=")) * 3 // 4
    return about


def _received(call: Call, received: dict[str, File], link: str, name: str) -> File:
    """The link is never fetched. Only its token is read."""
    found = TOKEN.search(link[-200:])
    store = call.target.settings.stores.records_if_any()
    slot = None
    if found is not None and found[1] == UPLOAD and store is not None:
        slot = Shelf(store).find(found[0])
    again = "Give only the file's name, to get a new link"
    if store is None or slot is None or slot.owner != digest(call.channel.caller_key):
        raise Invalid(
            [(("upload",), f"this is no upload link of yours, or it has expired. {again}")]
        )
    if not slot.pieces:
        raise Invalid([(("upload",), "this link has not received its file yet")])
    if link not in received:
        if sum(len(each.data) for each in received.values()) + slot.size > MOST_FOR_A_CALLER:
            raise Invalid([(("upload",), "the files of one call may have 100 MiB in all")])
        try:
            received[link] = Shelf(store).file_in(slot, name)
        except Gone:
            raise Invalid([(("upload",), f"its file is no longer stored. {again}")]) from None
    return received[link]


def _asking_for(missing: list[tuple[Path, str]], call: Call) -> Exception:
    address = call.channel.link_address()
    if address is None:
        text = "this server has no upload links, so give the file's text, or its bytes as base64"
        return Invalid((path, text) for path, _ in missing)
    if len(missing) > _MOST_LINKS:
        return Invalid(
            [(missing[-1][0], f"one call can ask for {_MOST_LINKS} upload links at most")]
        )
    shelf = Shelf(call.target.settings.stores.records())
    uploads = []
    for path, name in missing:
        slot = Slot(
            expires=time.time() + LINK_SECONDS,
            owner=digest(call.channel.caller_key),
            account=digest(call.channel.counted_as),
            name=safe_name(name),
            purpose=clip(str(call.target.title or call.name), 200),
        )
        try:
            uploads.append(
                {"path": list(path), "link": f"{address}?file={shelf.offer_upload(slot)}"}
            )
        except Full as full:
            return Limited(f"Nothing was done. {full}")
    lines = [
        "Nothing was done yet: each file below must be uploaded to its link, within 10 minutes.",
        *(
            problem(path, str(each["link"]))
            for (path, _), each in zip(missing, uploads, strict=True)
        ),
        "Ask the user to open the link and choose the file. Or, if you have the file, send it "
        f"with: curl -T FILE 'LINK'. It may have at most {MAX_FILE_BYTES // 2**20} MiB. Then "
        'repeat this call, with {"upload": "LINK"} as that argument.',
    ]
    text = "\n".join(lines)
    content = [{"type": "text", "text": text}]
    return AwaitingFiles(
        text, {"content": content, "isError": True, "_meta": {UPLOADS_KEY: uploads}}
    )
