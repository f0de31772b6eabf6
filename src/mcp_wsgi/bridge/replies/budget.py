"""Keeps a reply within what a client will show, which is about 50,000 characters.

What is left is still JSON, and says what is missing and how to get it. A list keeps its first whole
rows, and `next` leads to the first one that was left out. Only when one row, or a reply that is no
list, is too large by itself does it lose members.
"""

from collections.abc import Iterator
from typing import Any

from ...protocol import MAX_RESULT_CHARACTERS, JSONObject, clip, encode
from .paging import Pages

# For the sentences that say what was left out.
_FOR_WORDS = 1200

_Path = tuple[str, ...]


def text_of(value: Any) -> str:
    return encode(value).decode()


def of_text(text: str, notes: list[str], pages: Pages) -> tuple[str, str]:
    """Text that is no JSON, and the note beside it. Its rows are its lines."""
    room = MAX_RESULT_CHARACTERS - sum(len(each) + 1 for each in notes)
    if len(text) <= room and not pages.skipped:
        return text, " ".join(notes)
    lines = text.splitlines(keepends=True)[pages.skipped :]
    room -= _FOR_WORDS + len(text_of(pages.arguments)[:10_000])
    count = _how_many(map(len, lines), room) or min(1, len(lines))
    shown = "".join(lines[:count])
    if len(shown) > room:
        notes = [*notes, f"The line has {len(shown):,} characters, and is cut after {room:,}."]
    if count < len(lines):
        notes = [*notes, f"{len(lines) - count:,} more lines are left out."]
        notes += [clip(pages.in_words(pages.after(count)), 10_000)] if pages.can_go_on else []
    return shown[:room], " ".join(notes)


def of_json(
    data: Any, key: str | None, notes: list[str], pages: Pages
) -> tuple[Any, str, list[str]]:
    """The data to show, its JSON, and the notes beside it. `key` is that of a page's rows."""
    if type(data) is str:
        text, note = of_text(data, notes, pages)
        return text, text, [note] if note else []
    notes = [*notes, pages.note.strip()] if pages.note else notes
    path: _Path | None = (key,) if key is not None else () if type(data) is list else None
    if pages.skipped:
        if path == ():  # The rest of a long list has the form that its start had.
            data, path = _as_a_page(data), ("results",)
        path = _longest_list(data) if path is None else path
        if path is not None:
            data = _replaced(data, path, _at(data, path)[pages.skipped :])
    whole, its_notes = data, notes
    if pages.following is not None and pages.is_in_the_body:
        whole = data | {"next": pages.following, "more": pages.advice()}
    elif pages.following is not None:
        its_notes = [*notes, pages.in_words(pages.following)]
    text = text_of(whole)
    if len(text) + sum(len(each) + 1 for each in its_notes) <= MAX_RESULT_CHARACTERS:
        return whole, text, its_notes
    # The next page of the API must not be taken for what comes next.
    notes = [each for each in notes if each != pages.note.strip()]
    room = MAX_RESULT_CHARACTERS - _FOR_WORDS - sum(len(each) + 1 for each in notes)
    shorter = _shortened(data, _longest_list(data) if path is None else path, room, pages)
    return shorter, text_of(shorter), notes


def _shortened(data: Any, path: _Path | None, room: int, pages: Pages) -> JSONObject:
    is_too_long_to_repeat = len(text_of(pages.arguments)) > 10_000
    room -= len(text_of(pages.arguments)[:10_000]) * pages.can_go_on
    if path == ():
        data, path = _as_a_page(data), ("results",)
    elif data.keys() & {"next", "more"}:  # Those are the API's own, and ours must not hide them.
        data, path = {"reply": data}, path and ("reply", *path)
    said, cut = [], list[str]()
    following = pages.following
    if path is None:
        shown = _trimmed(data, room, (), cut)
    else:
        rows = _at(data, path)
        around = _trimmed(_replaced(data, path, []), room // 2, (), cut, keep=path)
        room -= len(text_of(around))
        count = _how_many((len(text_of(row)) + 1 for row in rows), room)
        kept = rows[:count] or [_trimmed(row, room, path, cut) for row in rows[:1]]
        shown = _replaced(around, path, kept)
        if len(kept) < len(rows):
            said.append(
                f"{len(rows) - len(kept):,} more rows of {clip('.'.join(path))} are left out."
            )
            following = pages.after(len(kept)) if pages.can_go_on else None
    if cut:
        said.append(f"These are too large, and are cut or left out: {clip(', '.join(cut), 400)}.")
    if following is not None:
        if is_too_long_to_repeat:
            following = {k: v for k, v in following.items() if pages.arguments.get(k) != v}
        shown = shown | {"next": following}
        said.append(pages.advice() + " Add your other arguments." * is_too_long_to_repeat)
    advice = "Name fewer members in return_fields to see more at once."
    said.append(advice if pages.can_go_on else "The request succeeded, so do not repeat it.")
    return {**shown, "more": " ".join(said)}


def _as_a_page(rows: list[Any]) -> JSONObject:
    return {"count": len(rows), "results": rows}


def _how_many(sizes: Iterator[int], room: int) -> int:
    count = 0
    for size in sizes:
        room -= size
        if room < 0:
            break
        count += 1
    return count


def _trimmed(value: Any, room: int, path: _Path, cut: list[str], keep: _Path = ()) -> Any:
    """At most `room` characters of a value. Small members go in first. `cut` gets the others."""
    if len(text_of(value)) <= room:
        return value
    if type(value) is not dict:
        cut.append(".".join(path))
        if type(value) is list:
            return value[: _how_many((len(text_of(each)) + 1 for each in value), room - 2)]
        text = str(value)[:room]
        while len(text_of(text)) + 1 > room:
            text = text[: len(text) * 9 // 10]
        return text + "…"
    sizes = {key: len(text_of(key)) + len(text_of(inner)) + 2 for key, inner in value.items()}
    kept, room = {}, room - 2
    for key in sorted(value, key=lambda key: (key not in keep[:1], sizes[key])):
        spare = room - len(text_of(key)) - 2
        if sizes[key] > room and spare < 200 and key not in keep[:1]:
            cut.append(".".join((*path, key)))
            continue
        kept[key] = _trimmed(
            value[key], max(spare, 200), (*path, key), cut, keep[1:] * (key in keep[:1])
        )
        room = spare - len(text_of(kept[key]))
    return {key: kept[key] for key in value if key in kept}


def _longest_list(data: Any) -> _Path | None:
    """The list that makes up most of a reply, if one does."""
    path: _Path = ()
    half = len(text_of(data)) // 3
    while type(data) is dict and data:
        key = max(data, key=lambda each: len(text_of(data[each])))
        data, path = data[key], (*path, key)
    return path if type(data) is list and len(text_of(data)) > half else None


def _at(data: Any, path: _Path) -> Any:
    return _at(data[path[0]], path[1:]) if path else data


def _replaced(data: Any, path: _Path, value: Any) -> Any:
    return data | {path[0]: _replaced(data[path[0]], path[1:], value)} if path else value
