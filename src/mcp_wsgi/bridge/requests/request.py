"""`Request`: what a door is asked to send, as plain data."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from ..operation import PREFERS_JSON


class BuiltPath(NamedTuple):
    """How a path was put together from arguments, so that a door can check where it leads."""

    # Such as `/books/{id}/`.
    template: str
    # The text that each argument has in the path, by the argument's name, in the path's order.
    texts: dict[str, str]
    # See `Operation.is_anothers`.
    is_anothers: Callable[[str], bool]


@dataclass
class Request:
    """The path is not percent-encoded."""

    method: str
    path: str
    query: list[tuple[str, str]] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    media_type: str | None = None
    body: bytes = b""
    accept: str = PREFERS_JSON
    built: BuiltPath | None = None
    # See `Inputs.destination`.
    destination: Any = None
    sign_in_is_optional: bool = False


def query_string(pairs: list[tuple[str, str]]) -> str:
    if not pairs:
        return ""
    return urlencode(pairs, quote_via=quote, errors="backslashreplace")
