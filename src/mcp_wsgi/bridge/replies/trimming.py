"""Makes a JSON value smaller, and finds and replaces its parts. Sizes are in characters of JSON."""

from collections.abc import Iterable
from typing import Any

from .parsing import json_text

# The keys that lead to a part of a value. The value itself has the empty path.
Path = tuple[str, ...]

# With less room than this, a member is left out rather than cut.
_LEAST_WORTH_SHOWING = 200


def size_of(value: Any) -> int:
    return len(json_text(value))


def how_many_fit(sizes: Iterable[int], room: int) -> int:
    count = 0
    for size in sizes:
        room -= size
        if room < 0:
            break
        count += 1
    return count


def how_many_items_fit(items: list[Any], room: int) -> int:
    return how_many_fit((size_of(item) + len(",") for item in items), room)


class Trimmer:
    """`cut` gathers the dotted names of what has been shortened or left out."""

    def __init__(self) -> None:
        self.cut: list[str] = []

    def trimmed(self, value: Any, room: int, path: Path = (), keep: Path = ()) -> Any:
        """At most `room` characters of the value at `path`.

        The part at `keep` is never left out.
        """
        if size_of(value) <= room:
            return value
        if type(value) is dict:
            return self._trimmed_object(value, room, path, keep)
        self.cut.append(".".join(path))
        if type(value) is list:
            return value[: how_many_items_fit(value, room - len("[]"))]
        text = str(value)[:room]
        while size_of(text) + len("…") > room:  # Escapes make JSON longer than its text.
            text = text[: len(text) * 9 // 10]
        return text + "…"

    def _trimmed_object(
        self, members: dict[str, Any], room: int, path: Path, keep: Path
    ) -> dict[str, Any]:
        """Small members go in first, so that one large member does not crowd out the rest."""
        sizes = {key: size_of(value) for key, value in members.items()}
        needed_key = keep[0] if keep else None
        in_order = sorted(members, key=lambda key: (key != needed_key, sizes[key] + len(key)))
        kept = {}
        room -= len("{}")
        for key in in_order:
            spare = room - size_of(key) - len(":,")
            if key != needed_key and sizes[key] > spare and spare < _LEAST_WORTH_SHOWING:
                self.cut.append(".".join((*path, key)))
                continue
            keep_inside = keep[1:] if key == needed_key else ()
            allowed = max(spare, _LEAST_WORTH_SHOWING)
            kept[key] = self.trimmed(members[key], allowed, (*path, key), keep_inside)
            room = spare - size_of(kept[key])
        return {key: kept[key] for key in members if key in kept}


def longest_list(data: Any) -> Path | None:
    """The path of the list that makes up a third of a reply or more, if there is one."""
    size, path, size_of_list = _measured(data)
    return path if size_of_list > size // 3 else None


def _measured(value: Any) -> tuple[int, Path, int]:
    """About how large a value is, and the path and size of the list that its largest members hold.

    Each part is encoded once, however deep it lies.
    """
    if type(value) is not dict:
        size = size_of(value)
        return size, (), size if type(value) is list else 0
    total = len("{}")
    largest = 0
    path: Path = ()
    size_of_list = 0
    for key, inner in value.items():
        size, rest, inner_list = _measured(inner)
        total += len(key) + len('"":,') + size
        if size > largest:
            largest, path, size_of_list = size, (key, *rest), inner_list
    return total, path, size_of_list


def part_at(data: Any, path: Path) -> Any:
    for key in path:
        data = data[key]
    return data


def replaced(data: Any, path: Path, part: Any) -> Any:
    """A copy with another part at this path."""
    if not path:
        return part
    return data | {path[0]: replaced(data[path[0]], path[1:], part)}
