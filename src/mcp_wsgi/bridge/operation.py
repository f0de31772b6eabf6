"""`Operation`: one method of one path of an API, as plain data. It is all that a source makes."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ..protocol import JSONObject

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
PREFERS_JSON = f"{JSON}, */*;q=0.8"
# A parameter in a path, as in `/books/{id}/`.
PARAMETER = re.compile(r"\{([^{}]*)\}")

# A `field` is one member of the body. `body` is all of it, or all that the fields leave out.
Place = Literal["path", "field", "body", "query", "header"]


@dataclass
class Argument:
    """One value of a request. `key` is the API's name for it, and `name` the one that we prefer."""

    place: Place
    key: str
    schema: JSONObject
    is_required: bool = False
    # How it is written as text: OpenAPI's names, `json` and `dotted`. See `requests/styles.py`.
    style: str = "form"
    explode: bool = True
    # For bytes, which the assistant gives as base64: their media type.
    file_type: str | None = None
    name: str = ""

    @property
    def preferred_name(self) -> str:
        return self.name or self.key


@dataclass
class Inputs:
    """All that is needed to make an operation's request."""

    # Such as `/books/{id}/`. There are several if a part of the path is optional.
    paths: list[str]
    arguments: list[Argument] = field(default_factory=list)
    # That of the request's body, if it has one.
    media_type: str | None = None
    # Whether to send a body even when no argument goes into it.
    needs_body: bool = True
    # Whether an argument that is not declared goes into the body.
    is_open: bool = False
    accept: str = PREFERS_JSON
    fixed_query: Mapping[str, str] = field(default_factory=dict)
    # The query parameters, in lower case, that say who calls or what is done.
    credentials: frozenset[str] = frozenset({"_method"})
    # Whatever the source's own door needs to know, such as the view.
    destination: Any = None
    # Whether the API says that it answers a request with no token too, as a stranger's.
    sign_in_is_optional: bool = False
    # Whether another operation needs this one's `ETag`, as its `If-Match`.
    shows_etag: bool = False
    # The media types that it says it answers in.
    reply_types: tuple[str, ...] = ()


@dataclass(eq=False)
class Operation:
    """What is known at once. `read` is called later, with a tool's options, for the rest.

    It raises `ConfigurationError` if the operation cannot be a tool.
    """

    method: str
    # The spellings of its path that a pattern may match. The first is the one to show.
    paths: list[str]
    # What to call its tool. A later one is used where an earlier one would not be unique.
    names: list[str]
    read: Callable[[Mapping[str, Any]], Inputs]
    description: str = ""
    title: str = ""
    tags: tuple[str, ...] = ()
    only_adds: bool = False
    has_own_permissions: bool = True
    # Whether a value makes the path of one of its neighbours, given the path that was built.
    is_anothers: Callable[[str], bool] = lambda path: False
    # What stands before each of `paths` in a request.
    base_path: Callable[[], str] = lambda: ""

    def __str__(self) -> str:
        if not self.paths:  # A viewset's route is looked for later.
            return self.names[0]
        return f"{self.method} {self.paths[0]}"


def is_json(media_type: str) -> bool:
    """It takes `application/json; charset=utf-8`, `application/hal+json` and `text/json`."""
    bare = media_type.partition(";")[0].strip().lower()
    return bare.endswith(("+json", "/json"))
