"""Keeps a reply within what a client will show, which is about 50,000 characters.

What is left is still JSON, and says what is missing and how to get it. A list keeps its first whole
rows, and `next` leads to the first one that was left out. Only when one row, or a reply that is no
list, is too large by itself does it lose members.
"""

from typing import Any, NamedTuple

from ...protocol import MAX_RESULT_CHARACTERS, JSONObject, clip
from .paging import Pages
from .parsing import json_text
from .trimming import (
    Path,
    Trimmer,
    how_many_fit,
    how_many_items_fit,
    longest_list,
    part_at,
    replaced,
    size_of,
)

# Set aside for the sentences that say what was left out.
_FOR_WORDS = 1700
# Longer arguments are not repeated in full in `next`.
_LONGEST_ARGUMENTS = 10_000


class Fitted(NamedTuple):
    """What to show, that as text, and the notes that go beside it."""

    data: Any
    text: str
    notes: list[str]
    # A last note, which says nothing that the data does not.
    aside: str = ""


def fit_text(text: str, notes: list[str], pages: Pages) -> Fitted:
    """Text that is no JSON. Its rows are its lines."""
    room = _room_beside(notes)
    if len(text) <= room and not pages.is_a_continuation:
        return Fitted(text, text, notes)
    every_line = text.splitlines(keepends=True)
    # The last line may gain its line break when another is added.
    rows = [line.rstrip("\r\n") for line in every_line]
    pages.resume(rows)
    lines = every_line[pages.skipped :]
    room -= _FOR_WORDS + _room_for_arguments(pages)
    count = max(1, how_many_fit(map(len, lines), room))
    shown = "".join(lines[:count])
    notes = _present(*notes, pages.warning)
    if len(shown) > room:
        notes.append(f"The line has {len(shown):,} characters, and is cut after {room:,}.")
        shown = shown[:room]
    if count < len(lines):
        notes.append(f"{len(lines) - count:,} more lines are left out.")
        if pages.only_reads:
            notes.append(clip(pages.in_words(pages.after(rows, count)), _LONGEST_ARGUMENTS))
    return Fitted(shown, shown, notes)


def fit_json(data: Any, notes: list[str], pages: Pages) -> Fitted:
    if not pages.is_a_continuation:
        whole = _whole(data, notes, pages)
        if len(whole.text) <= _room_beside([*whole.notes, whole.aside]):
            return whole
    path = _path_of_rows(data, pages)
    rows = _rows_as_the_api_sent_them(data, path, pages)
    pages.resume(rows)
    if path == ():  # The rest of a long list has the form that its start had.
        data, path = _as_a_page(data, pages)
    if pages.is_a_continuation:
        if path is not None:
            data = replaced(data, path, part_at(data, path)[pages.skipped :])
        whole = _whole(data, notes, pages)
        if len(whole.text) <= _room_beside([*whole.notes, whole.aside]):
            return whole
    # The note on the API's next page is left out. That must not be taken for what comes next.
    shorter = _shortened(data, path, rows, _room_beside([*notes, pages.note]) - _FOR_WORDS, pages)
    return Fitted(shorter, json_text(shorter), notes)


def _path_of_rows(data: Any, pages: Pages) -> Path | None:
    if pages.rows_key is not None:
        return (pages.rows_key,)
    if type(data) is list:
        return ()
    return longest_list(data)


def _rows_as_the_api_sent_them(data: Any, path: Path | None, pages: Pages) -> list[Any]:
    if path is None:
        return []
    rows: list[Any] = part_at(data if pages.unfiltered is None else pages.unfiltered, path)
    return rows


def _present(*sentences: str) -> list[str]:
    return [each for each in sentences if each]


def _whole(data: Any, notes: list[str], pages: Pages) -> Fitted:
    """The reply as it is shown if it fits, with the way to the API's next page."""
    notes = _present(*notes, pages.note, pages.note_on_next)
    said = _present(pages.warning, pages.others)
    if (pages.following is not None and pages.is_in_the_body) or (
        pages.following is not None and pages.is_a_continuation and _has_room_for_ours(data)
    ):
        data = data | {"next": pages.following, "more": " ".join([*said, pages.advice()])}
    elif pages.following is not None:
        notes += [*said, pages.in_words(pages.following)]
    elif not pages.is_a_continuation:
        return Fitted(data, json_text(data), notes, aside=pages.others)
    elif said and type(data) is dict and "more" not in data:
        data = data | {"more": " ".join(said)}
    else:
        notes += said
    return Fitted(data, json_text(data), notes)


def _has_room_for_ours(data: Any) -> bool:
    """Otherwise `next` or `more` is the API's own, and ours must not hide it."""
    return type(data) is dict and "next" not in data and "more" not in data


def _shortened(
    data: Any, path: Path | None, rows: list[Any], room: int, pages: Pages
) -> JSONObject:
    """`path` leads to the reply's rows, if it has any. `rows` also has those that were skipped."""
    if pages.only_reads:
        room -= _room_for_arguments(pages)
    if not _has_room_for_ours(data):
        data = {"reply": data}
        if path is not None:
            path = ("reply", *path)
    trimmer = Trimmer()
    following = pages.following
    said = _present(pages.warning)
    left_out = 0
    if path is None:
        shown = trimmer.trimmed(data, room)
    else:
        shown = _with_first_rows(data, path, room, trimmer)
        count = len(part_at(shown, path))
        left_out = len(part_at(data, path)) - count
        if left_out:
            said.append(f"{left_out:,} more rows of {clip('.'.join(path))} are left out.")
            following = pages.after(rows, count) if pages.only_reads else None
    said += _present(pages.note)
    if not left_out or not pages.only_reads:
        said += _present(pages.others, clip(pages.note_on_next, 300))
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


def _as_a_page(rows: list[Any], pages: Pages) -> tuple[JSONObject, Path]:
    """A bare list has no place for `next`. Returns an object around it, and its path there."""
    page: JSONObject = {}
    if pages.total is not None:
        page["count"] = pages.total
    elif pages.following is None and not pages.note_on_next and not pages.may_be_one_of_several:
        page["count"] = len(rows)
    return page | {"results": rows}, ("results",)


def _room_beside(notes: list[str]) -> int:
    return MAX_RESULT_CHARACTERS - sum(len(note) + 1 for note in notes if note)


def _room_for_arguments(pages: Pages) -> int:
    return min(size_of(pages.arguments), _LONGEST_ARGUMENTS)
