"""What a web API says when it refuses a request, as a message for the assistant."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from ..engine import InvalidArguments
from ..jsonschema import MAX_PROBLEMS, Path, problem
from ..protocol import NotFound, ToolError, clip

NOTHING_FOUND = "Nothing was found for these arguments."
# Django's and REST framework's keys for a message that is about no one field.
_GENERAL = ("__all__", "non_field_errors", "detail")


def problems_in(errors: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """Each message of a form's, a serializer's or a response's errors, with its place."""
    if isinstance(errors, Mapping) and isinstance(errors.get("loc"), list) and "msg" in errors:
        yield tuple(errors["loc"]), clip(str(errors["msg"]), 300)  # As pydantic reports one.
    elif isinstance(errors, Mapping):
        for key, inner in errors.items():
            step = (
                int(key) if str(key).isdecimal() and len(str(key)) < 9 else key
            )  # An item's place.
            yield from problems_in(inner, path if key in _GENERAL else (*path, step))
    elif isinstance(errors, list):
        for index, inner in enumerate(errors):
            yield from problems_in(inner, (*path, index) if isinstance(inner, Mapping) else path)
    elif errors is not None:
        yield path, clip(str(errors), 300 if path else 1000)


def for_response(status: int, data: Any, more: str = "") -> ToolError:
    """The error for a response's status and data. That data was written for the API's clients."""
    found = list(islice(problems_in(data), MAX_PROBLEMS))
    lines = [problem(path, text) for path, text in found]
    if status in (400, 422) and any(path for path, _ in found):
        return InvalidArguments(lines)
    text = clip("\n".join(lines), 3000) or f"The request was refused with status {status}."
    return (NotFound if status in (404, 410) else ToolError)(f"{text} {more}".strip())
