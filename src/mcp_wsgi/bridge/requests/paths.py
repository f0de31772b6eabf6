"""Refuses an argument that would lead a request to another route than its operation's.

`DELETE /notes/{id}/` with `id="everything"` would run the sibling `DELETE /notes/everything/`.
Where the application's router can be asked, the path that was built is shown to it, and every
argument must come out as a parameter.
"""

import re
from collections.abc import Callable, Iterable
from itertools import product
from typing import Any
from uuid import UUID

from ...protocol import NotFound
from ...signatures import Invalid
from ..operation import PARAMETER
from .request import BuiltPath

# From a path to the parameters that the router takes from it, or `None` if that is not known.
Router = Callable[[str], dict[str, Any] | None]

# One value for each usual kind of parameter.
PROBES = ("a-word", "7", str(UUID(int=7)))


def check_path(path: str, built: BuiltPath, router: Router, routes_slashes: bool) -> None:
    """`routes_slashes` allows a value to span several steps, if its route takes it whole."""
    if not built.texts:
        return
    for name, text in built.texts.items():
        steps = text.split("/")
        if not text or "\0" in text or "." in steps or ".." in steps:
            raise Invalid([((name,), "a path cannot hold this value")])
        if len(steps) > 1 and not routes_slashes:
            raise Invalid([((name,), "a path cannot hold a value that has a /")])
    captured = router(path)
    if captured is not None:
        if not _all_arrive(built.texts.values(), captured.values()):
            raise another_route(built)
        if _is_a_siblings(built, captured, router):
            raise another_route(built)
    if built.is_anothers(path):
        raise another_route(built)


def another_route(built: BuiltPath) -> NotFound:
    names = " and ".join(built.texts) or "path"
    return NotFound(f"Nothing was found: this operation's address cannot have that {names}.")


def _all_arrive(texts: Iterable[str], captured: Iterable[Any]) -> bool:
    """Whether each text is in some value, in order. If not, it was taken for a route's own word.

    One value may hold several texts, as when `/{year}-{month}/` meets the route `/<period>/`.
    """
    values = [_as_text(each) for each in captured]
    for text in map(str.lower, texts):
        while values and values[0] is not None and text not in values[0]:
            del values[0]
        if not values:
            return False
        value = values.pop(0)
        if value is not None:
            _, _, rest = value.partition(text)
            values.insert(0, rest)
        elif "/" in text:
            return False
    return True


def _as_text(value: Any) -> str | None:
    """`None` for a converter's own object, such as a date. That stands for any one text."""
    if isinstance(value, str | int | float | UUID):
        return str(value).lower()
    return None


def _is_a_siblings(built: BuiltPath, captured: Iterable[str], router: Router) -> bool:
    """With `/u/<int:id>` before `/u/<name>`, the name `7` would run the other view.

    A document need not call its parameters what the router does. But if some other value leads to
    a route that does, then that is the document's route, and this one is not.
    """
    ours = _comparable(PARAMETER.findall(built.template))
    if _comparable(captured) == ours:
        return False
    with_gaps = PARAMETER.sub("{}", built.template)
    for place, probe in product(range(len(built.texts)), PROBES):
        texts = list(built.texts.values())
        texts[place] = probe
        if _comparable(router(with_gaps.format(*texts)) or ()) == ours:
            return True
    return False


def _comparable(names: Iterable[str]) -> set[str]:
    return {re.sub("pk$", "id", name) for name in names}  # Generators rename Django's `pk`.
