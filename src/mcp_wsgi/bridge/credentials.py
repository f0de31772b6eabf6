"""Keeps an API's own credentials from the assistant.

A token that may only read must not be able to fetch one that writes, such as the permanent key on a
user's profile. So a reply withholds what looks like a credential, and a wildcard skips the
operations that issue one. Both are guesses from names.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from ..jsonschema import Path
from ..protocol import JSONObject
from ..signatures import Invalid
from .operation import PARAMETER

MARK = "(hidden)"

# These are matched against a name's letters alone, so `api_key`, `apiKey` and `API-Key` are one.
_SECRET_NAME = re.compile(
    r"""
    ( password | passphrase | secret | token | jwt | psk | credential | passwordhash | recoverycode
    | (api|private|secret|access|auth|signing|encryption|session|master) key
    ) s? $
    """,
    re.VERBOSE,
)
_PAGING_TOKEN = re.compile(
    r"""
    ( page | paging | pagination | next | prev | previous | cursor | continuation | continue | sync
    | delta | scroll | skip | resume | resumption | starting | after | before
    ) tokens? $
    """,
    re.VERBOSE,
)
_ISSUING_STEP = re.compile(r"(token|jwt|apikey|clientsecret|oauth|totp)s?$")
_SIGNING_IN = re.compile(r"(login|signin|auth|authenticate)$")
_ENDING_ACCESS = re.compile(r"logout|signout|revoke|revocation|blacklist")


def _letters(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())


@lru_cache(maxsize=4096)
def names_a_credential(name: str) -> bool:
    """It takes `api_key` and `accessToken`. It leaves `token_type` and `nextPageToken`."""
    letters = _letters(name)
    return bool(_SECRET_NAME.search(letters)) and not _PAGING_TOKEN.search(letters)


def issues_credentials(method: str, paths: Iterable[str]) -> bool:
    """It takes `GET /users/{id}/tokens/` and `POST /login/`. It leaves `POST /token/revoke/`."""
    return any(_issues(method, path) for path in paths)


def _issues(method: str, path: str) -> bool:
    fixed = PARAMETER.sub("", path.partition("?")[0].partition("#")[0])
    steps = [_letters(step) for step in re.split("[/.]", fixed) if _letters(step)]
    if method == "DELETE" or any(map(_ENDING_ACCESS.search, steps)):
        return False
    if any(map(_ISSUING_STEP.search, steps)):
        return True
    if method == "GET" or not steps:
        return False
    return bool(_SIGNING_IN.search(steps[-1])) or any("password" in step for step in steps)


class Withholder:
    """One tool's rule for its replies. `guesses` is false where the author wants one whole."""

    def __init__(self, options: Mapping[str, Any], guesses: bool = True) -> None:
        self._hidden = frozenset(options.get("hidden_fields") or ())
        self._shown = frozenset(options.get("shown_fields") or ())
        self._guesses = guesses
        # The rows of a list all have the same names, which are then judged only once.
        self._harmless: set[str] = set()

    def __call__(self, members: JSONObject) -> JSONObject:
        """Changes one object, and not those inside it. It suits `json`'s `object_hook`."""
        if self._harmless.issuperset(members):
            return members
        for name, value in members.items():
            if self.hides(name, value):
                members[name] = MARK
            elif not names_a_credential(name) and len(self._harmless) < 1000:
                self._harmless.add(name)
        return members

    def hides(self, name: str, value: Any) -> bool:
        if name in self._hidden:
            return True
        if not self._guesses or name in self._shown or not names_a_credential(name):
            return False
        if type(value) is list:
            return bool(value) and all(type(each) is str for each in value)
        return type(value) is str and value != ""

    def applied_to(self, value: Any) -> Any:
        """A copy of a whole value, with the marks in it."""
        if type(value) is list:
            return [self.applied_to(each) for each in value]
        if type(value) is dict:
            return self({name: self.applied_to(inner) for name, inner in value.items()})
        return value


def refuse_the_mark(arguments: JSONObject) -> None:
    """An assistant that reads a record and writes it back would overwrite the real value."""
    text = f"{MARK} only stands for a value that was withheld. Leave this out, or give a new value"
    places = list(_places_of_the_mark(arguments, ()))
    if places:
        raise Invalid((place, text) for place in places[:10])


def _places_of_the_mark(value: Any, path: Path) -> Iterator[Path]:
    if value == MARK:
        yield path
    elif type(value) is dict:
        for name, inner in value.items():
            yield from _places_of_the_mark(inner, (*path, name))
    elif type(value) is list:
        for index, inner in enumerate(value):
            yield from _places_of_the_mark(inner, (*path, index))
    elif type(value) is str and f'"{MARK}"' in value:  # JSON that was sent as text.
        yield path
