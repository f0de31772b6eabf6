"""What only a request with files needs."""

import base64
import mimetypes
from collections.abc import Iterator
from urllib.parse import quote

from ...features.files.results import image_type_of
from ...jsonschema import Path
from ...protocol import File, JSONObject
from ...signatures import Invalid
from ..signature import Signature
from .styles import Given

_SEPARATELY = "Send the file in a call of its own, and this in another"


def read_bare(signature: Signature, path: Path, text: str) -> JSONObject | None:
    """A document's file may be given as bare base64.

    No other may: `/media/a/photo01` is that too.
    """
    argument = signature.by_name.get(str(path[0]))
    if argument is None or argument.file_type is None:
        return None
    media_type = argument.file_type
    if argument.bare_file == "base64":
        try:
            start = base64.b64decode("".join(text[:200].split())[:32], validate=True)
        except ValueError:
            return None
        # Many APIs judge an upload by its name and its type, and base64 has neither.
        by_its_bytes = "application/pdf" if start.startswith(b"%PDF") else image_type_of(start)
        media_type = by_its_bytes or media_type
    name = argument.key + (mimetypes.guess_extension(media_type) or "")
    return {"name": name, argument.bare_file: text}


def as_base64(_: Path, file: File) -> str:
    return base64.b64encode(file.data).decode()


def disposition_of(file: File) -> str:
    """For a body that is the file itself, and so has no other place for its name."""
    return f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"


def fields_for_a_form(signature: Signature, fields: list[Given]) -> list[Given]:
    """Raises if a form would not mean what the same arguments mean as JSON."""
    problems = list(_lost_in_a_form(signature, fields))
    if problems:
        raise Invalid(((name,), reason) for name, reason in problems)
    return [given for given in fields if given.value != []]


def _lost_in_a_form(signature: Signature, fields: list[Given]) -> Iterator[tuple[str, str]]:
    opening = "with a file the request is a form"
    for name, argument, value in fields:
        if value == [] and not argument.in_a_form.is_empty_if_left_out:
            yield name, f"{opening}, which cannot hold an empty list. {_SEPARATELY}"
        if value is None and not argument.in_a_form.can_be_null:
            yield name, f"{opening}, which cannot hold null. {_SEPARATELY}"
    given = {each.argument.key for each in fields}
    for key, name in signature.names_in("field").items():
        if key not in given and signature.by_name[name].in_a_form.changes_if_left_out:
            yield name, f"{opening}, which would reset this if it were left out. Give its value"
