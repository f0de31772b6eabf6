"""Names for tools and arguments that every client takes, and that stay the same between runs."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence

from ..protocol import to_bytes
from .operation import PARAMETER, Operation

MAX_LENGTH = 64


def snake_case(text: str) -> str:
    """`listHTTPRoutes` becomes `list_http_routes`."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", text)
    return plain(words.lower()).replace("-", "_")


def plain(text: str, also: str = "") -> str:
    """Only ASCII letters, digits, `_` and `-`. `größe` becomes `grosse`."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text.replace("ß", "ss"))
        text = "".join(each for each in letters if not unicodedata.combining(each))
    unwanted = f"[^A-Za-z0-9_{also}-]+"
    stripped = re.sub(f"^{unwanted}|{unwanted}$", "", text)
    return re.sub(unwanted, "_", stripped)


def from_path(method: str, path: str) -> str:
    """`GET /books/{id}` becomes `get_books_by_id`."""
    words = PARAMETER.sub(r"by_\1", path)
    return f"{method.lower()}_{plain(words) or 'root'}"


def with_checksum(name: str, of: str) -> str:
    checksum = f"{zlib.crc32(to_bytes(of)):08x}"
    start = name[: MAX_LENGTH - len(checksum) - 1].rstrip("_")
    return f"{start}_{checksum}"


def fitted(name: str) -> str:
    if len(name) <= MAX_LENGTH:
        return name
    return with_checksum(name, name)


def for_tools(operations: Sequence[Operation]) -> dict[Operation, str]:
    """A name for each operation of a whole API, so that it does not depend on which are chosen.

    Each asks for the first of its `names`. Where several ask for the same, none gets it, and they
    ask for their second. One that runs out of names gets a checksum of its method and path.
    """
    given: dict[Operation, str] = {}
    taken: set[str] = set()
    most_names = max((len(each.names) for each in operations), default=0)
    for turn in range(most_names):
        asking = [each for each in operations if each not in given and turn < len(each.names)]
        for operation, name in _uncontested({each: each.names[turn] for each in asking}):
            if name and name not in taken:
                given[operation] = name
                taken.add(name)
    for operation in operations:
        if operation in given:
            continue
        name = with_checksum(plain(operation.names[0]) or "operation", str(operation))
        while name in taken:
            without_checksum, _, _ = name.rpartition("_")
            name = with_checksum(without_checksum, name)
        given[operation] = name
        taken.add(name)
    return given


def _uncontested(wishes: dict[Operation, str]) -> Iterator[tuple[Operation, str]]:
    """`get.book` and `get_book` both come to `get_book`. The one that is spelled so gets it."""
    usable = {operation: plain(wish) for operation, wish in wishes.items()}
    times_as_written = Counter(wishes.values())
    times_as_usable = Counter(usable.values())
    for operation, name in usable.items():
        is_its_own_spelling = name == wishes[operation] and times_as_written[name] == 1
        if times_as_usable[name] == 1 or is_its_own_spelling:
            yield operation, name
