"""`Operation`: one method of one path of an API, as plain data. It is all that a source makes."""

import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from ..protocol import JSONObject

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
PREFERS_JSON = f"{JSON}, */*;q=0.8"
# A parameter in a path, as in `/books/{id}/`.
PARAMETER = re.compile(r"\{([^{}]*)\}")

# A `field` is one member of the body. `body` is all of it, or all that the fields leave out.
Place = Literal["path", "field", "body", "query", "header"]


class About(NamedTuple):
    """How a question shows an argument to a person."""

    label: str = ""
    # The words for each of its choices, by the value as text.
    choices: Mapping[str, str] = MappingProxyType({})
    # If it holds keys of other records: finds the path of their GET, such as `/users/{id}/`.
    find_related: Callable[[], str | None] | None = None
    when_empty: str = "(none)"


class InAForm(NamedTuple):
    """What becomes of a field if a file turns its JSON body into a form, which can say less."""

    # A form that leaves out a checkbox or a list of relations switches it off, or empties it.
    changes_if_left_out: bool = False
    is_empty_if_left_out: bool = False
    can_be_null: bool = True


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
    # For a file of an OpenAPI document: the type that it declares, and how bare text is read.
    file_type: str | None = None
    bare_file: Literal["base64", "text"] = "base64"
    in_a_form: InAForm = field(default_factory=InAForm)
    name: str = ""
    about: About = field(default_factory=About)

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
    # Whether a call that has a file sends a multipart form in place of that.
    is_a_form_with_files: bool = False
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
    # What one of its records is called, if the source knows that better than the path tells it.
    noun: str = ""
    has_own_permissions: bool = True
    # Whether a value makes the path of one of its neighbours, given the path that was built.
    is_anothers: Callable[[str], bool] = lambda path: False
    # What stands before each of `paths` in a request.
    base_path: Callable[[], str] = lambda: ""
    # What it is known by, if its path is not the site's own. See `included.py`.
    place: Hashable = None

    def __str__(self) -> str:
        if not self.paths:  # A viewset's route is looked for later.
            return self.names[0]
        return f"{self.method} {self.paths[0]}"


def is_json(media_type: str) -> bool:
    """It takes `application/json; charset=utf-8`, `application/hal+json` and `text/json`."""
    bare = media_type.partition(";")[0].strip().lower()
    return bare.endswith(("+json", "/json"))
