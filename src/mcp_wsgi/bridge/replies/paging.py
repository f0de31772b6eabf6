"""`Pages`: one call's place in a long reply, and the arguments that lead on from there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...protocol import JSONObject, encode
from . import bookmarks

_HAS_CHANGED = (
    "The list has changed since the last call. This goes on after the last row that you were "
    "shown, so it lacks any row that is new before that place, or has moved there."
)


@dataclass
class Pages:
    """Only a call that `only_reads` may be repeated for the rest of its reply."""

    tool: str
    arguments: JSONObject
    only_reads: bool
    # The member of the reply that holds its rows, if the reply is a page.
    rows_key: str | None = None
    # The reply before `return_fields`, which may have taken away the rows' keys.
    unfiltered: Any = None
    # The arguments for the API's own next page, and whether its body led there, or a header.
    following: JSONObject | None = None
    is_in_the_body: bool = False
    # What the API's headers say of the whole list, and what they say of its next page.
    note: str = ""
    note_on_next: str = ""
    # How many rows the API counts on all its pages.
    total: int | None = None
    # Whether the API pages this list, so that the rows in hand need not be all.
    may_be_one_of_several: bool = False
    # For a page that has only some of those, and no link onward: says so, and what to do.
    others: str = ""
    # How many rows of this reply the assistant has been shown already. `resume` finds that out.
    skipped: int = 0
    warning: str = ""

    @property
    def is_a_continuation(self) -> bool:
        return self.only_reads and self.arguments.get("skip_rows", "0") != "0"

    def resume(self, rows: Sequence[Any]) -> None:
        if self.is_a_continuation:
            self.skipped, has_changed = bookmarks.place_in(rows, self.arguments["skip_rows"])
            self.warning = _HAS_CHANGED if has_changed else ""

    def after(self, rows: Sequence[Any], shown: int) -> JSONObject:
        """`rows` are all of this reply's, the skipped ones too."""
        return self.arguments | {"skip_rows": bookmarks.bookmark(rows, self.skipped + shown)}

    def advice(self) -> str:
        return f"For more, call {self.tool} with the arguments in next."

    def in_words(self, arguments: JSONObject) -> str:
        return f"For more, call {self.tool} with {encode(arguments).decode()}."
