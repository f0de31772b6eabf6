"""Names for tools and arguments that every client takes, and that stay the same between runs."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Sequence

from ..protocol import to_bytes
from .operation import PARAMETER, Operation

MAX_LENGTH = 64


def snake_case(text: str) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", text)
    return plain(words.lower()).replace("-", "_")


def plain(text: str, also: str = "") -> str:
    """Only ASCII letters, digits, `_` and `-`. `größe` becomes `grosse`."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text.replace("ß", "ss"))
        text = "".join(each for each in letters if not unicodedata.combining(each))
    unwanted = f"[^A-Za-z0-9_{also}-]+"
    return re.sub(unwanted, "_", re.sub(f"^{unwanted}|{unwanted}$", "", text))


def from_path(method: str, path: str) -> str:
    words = PARAMETER.sub(r"by_\1", path)
    return f"{method.lower()}_{plain(words) or 'root'}"


def with_checksum(name: str, of: str, length: int = MAX_LENGTH) -> str:
    return f"{name[: length - 9].rstrip('_')}_{zlib.crc32(to_bytes(of)):08x}"


def fitted(name: str) -> str:
    return name if len(name) <= MAX_LENGTH else with_checksum(name, name)


def for_tools(operations: Sequence[Operation]) -> dict[Operation, str]:
    """A name for each operation of a whole API, so that it does not depend on which are chosen."""
    names: dict[Operation, str] = {}
    taken: set[str] = set()
    for turn in range(max((len(each.names) for each in operations), default=0)):
        wanted = {e: e.names[turn] for e in operations if e not in names and turn < len(e.names)}
        cleaned = {each: plain(name) for each, name in wanted.items()}
        as_written, counts = Counter(wanted.values()), Counter(cleaned.values())
        for each, name in cleaned.items():
            is_its_own = name == wanted[each] and as_written[name] == 1
            if name and name not in taken and (counts[name] == 1 or is_its_own):
                names[each] = name
                taken.add(name)
    for each in operations:
        if each not in names:
            name = with_checksum(plain(each.names[0]) or "operation", str(each))
            while name in taken:
                name = with_checksum(name[:-9], name)
            names[each] = name
            taken.add(name)
    return names
