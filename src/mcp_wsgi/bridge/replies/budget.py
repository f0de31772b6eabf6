"""Keeps a reply within what a client will show, which is about 50,000 characters.

What is left is still JSON, and says what is missing and how to get it. A list keeps its first whole
rows, and `next` leads to the first one that was left out. Only when one row, or a reply that is no
list, is too large by itself does it lose members.
"""

from typing import Any, NamedTuple

from ...protocol import MAX_RESULT_CHARACTERS, JSONObject, clip
from .paging import Pages
from .trimming import (
    Path,
    Trimmer,
    how_many_fit,
    how_many_items_fit,
    json_text,
    longest_list,
    part_at,
    replaced,
    size_of,
)

# Set aside for the sentences that say what was left out.
_FOR_WORDS = 1200
# Longer arguments are not repeated in full in `next`.
_LONGEST_ARGUMENTS = 10_000


class Fitted(NamedTuple):
    """What to show, that as text, and the notes that go beside it."""

    data: Any
    text: str
    notes: list[str]


def fit_text(text: str, notes: list[str], pages: Pages) -> Fitted:
    """Text that is no JSON. Its rows are its lines."""
    room = _room_beside(notes)
    if len(text) <= room and not pages.skipped:
        return Fitted(text, text, notes)
    lines = text.splitlines(keepends=True)[pages.skipped :]
    room -= _FOR_WORDS + _room_for_arguments(pages)
    count = max(1, how_many_fit(map(len, lines), room))
    shown = "".join(lines[:count])
    notes = list(notes)
    if len(shown) > room:
        notes.append(f"The line has {len(shown):,} characters, and is cut after {room:,}.")
        shown = shown[:room]
    if count < len(lines):
        notes.append(f"{len(lines) - count:,} more lines are left out.")
        if pages.only_reads:
            notes.append(clip(pages.in_words(pages.after(count)), _LONGEST_ARGUMENTS))
    return Fitted(shown, shown, notes)


def fit_json(data: Any, notes: list[str], pages: Pages) -> Fitted:
    path = _path_of_rows(data, pages)
    if pages.skipped:
        data, path = _without_skipped_rows(data, path, pages.skipped)
    whole = _whole(data, notes, pages)
    if len(whole.text) <= _room_beside(whole.notes):
        return whole
    if path is None:
        path = longest_list(data)
    # The headers' note is left out: the API's next page must not be taken for what comes next.
    shorter = _shortened(data, path, _room_beside(notes) - _FOR_WORDS, pages)
    return Fitted(shorter, json_text(shorter), notes)


def _path_of_rows(data: Any, pages: Pages) -> Path | None:
    if pages.rows_key is not None:
        return (pages.rows_key,)
    if type(data) is list:
        return ()
    return None


def _without_skipped_rows(data: Any, path: Path | None, skipped: int) -> tuple[Any, Path | None]:
    if path == ():  # The rest of a long list has the form that its start had.
        data, path = _as_a_page(data)
    if path is None:
        path = longest_list(data)
    if path is None:
        return data, None
    return replaced(data, path, part_at(data, path)[skipped:]), path


def _whole(data: Any, notes: list[str], pages: Pages) -> Fitted:
    """The reply as it is shown if it fits, with the way to the API's next page."""
    notes = list(notes)
    if pages.note:
        notes.append(pages.note)
    if pages.following is not None and pages.is_in_the_body:
        data = data | {"next": pages.following, "more": pages.advice()}
    elif pages.following is not None:
        notes.append(pages.in_words(pages.following))
    return Fitted(data, json_text(data), notes)


def _shortened(data: Any, path: Path | None, room: int, pages: Pages) -> JSONObject:
    """`path` leads to the reply's rows, if it has any."""
    if pages.only_reads:
        room -= _room_for_arguments(pages)
    if path == ():
        data, path = _as_a_page(data)
    elif "next" in data or "more" in data:  # Those are the API's own, and ours must not hide them.
        data = {"reply": data}
        if path is not None:
            path = ("reply", *path)
    trimmer = Trimmer()
    following = pages.following
    said = []
    if path is None:
        shown = trimmer.trimmed(data, room)
    else:
        shown = _with_first_rows(data, path, room, trimmer)
        count = len(part_at(shown, path))
        left_out = len(part_at(data, path)) - count
        if left_out:
            said.append(f"{left_out:,} more rows of {clip('.'.join(path))} are left out.")
            following = pages.after(count) if pages.only_reads else None
    if trimmer.cut:
        names = clip(", ".join(trimmer.cut), 400)
        said.append(f"These are too large, and are cut or left out: {names}.")
    if following is not None:
        said.append(pages.advice())
        if size_of(pages.arguments) > _LONGEST_ARGUMENTS:
            following = {k: v for k, v in following.items() if pages.arguments.get(k) != v}
            said.append("Add your other arguments.")
        shown = shown | {"next": following}
    if pages.only_reads:
        said.append("Name fewer members in return_fields to see more at once.")
    else:
        said.append("The request succeeded, so do not repeat it.")
    return {**shown, "more": " ".join(said)}


def _with_first_rows(data: JSONObject, path: Path, room: int, trimmer: Trimmer) -> Any:
    """What stands around the rows gets half of the room at most. One row is always shown."""
    rows = part_at(data, path)
    around = trimmer.trimmed(replaced(data, path, []), room // 2, keep=path)
    room -= size_of(around)
    kept = rows[: how_many_items_fit(rows, room)]
    if rows and not kept:
        kept = [trimmer.trimmed(rows[0], room, path)]
    return replaced(around, path, kept)


def _as_a_page(rows: list[Any]) -> tuple[JSONObject, Path]:
    """A bare list has no place for `next`. Returns an object around it, and its path there."""
    return {"count": len(rows), "results": rows}, ("results",)


def _room_beside(notes: list[str]) -> int:
    return MAX_RESULT_CHARACTERS - sum(len(note) + 1 for note in notes)


def _room_for_arguments(pages: Pages) -> int:
    return min(size_of(pages.arguments), _LONGEST_ARGUMENTS)
