"""The tools, prompts or resources of a server: who sees which, a page at a time."""

import base64
import zlib
from bisect import bisect_right, insort
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Generic, NamedTuple, Self, TypeVar

from ..protocol.errors import INVALID_PARAMS, ConfigurationError, ProtocolError, clip
from ..protocol.revisions import Revision
from ..protocol.wire import encode, quote, to_bytes
from .identity import NO_SCOPES, WILDCARD, Identity, missing_scopes
from .request import Request
from .target import Target

T = TypeVar("T", bound=Target)

_MAX_KEY_LENGTH = 1024


class ListingPolicy(NamedTuple):
    page_size: int
    ttl_ms: int
    cache_scope: str | None
    step_up: bool

    @classmethod
    def checked(cls, page_size: int, ttl: float, cache_scope: str | None, step_up: bool) -> Self:
        if type(page_size) is not int or page_size < 1 or not ttl >= 0:
            raise ConfigurationError("page_size must be at least 1, and cache_ttl at least 0.")
        if cache_scope not in (None, "public", "private"):
            raise ConfigurationError('cache_scope must be "public", "private" or None.')
        return cls(page_size, int(ttl * 1000), cache_scope, step_up)

    def is_private(self, request: Request, depends_on_caller: bool) -> bool:
        if self.cache_scope is None:
            return depends_on_caller or request.is_personal
        return depends_on_caller or self.cache_scope == "private"


class Catalogue(Generic[T]):
    """Sorted by key, so that every worker agrees on the order however it imported the code."""

    def __init__(self, member: str, policy: ListingPolicy) -> None:
        self.entries: dict[str, T] = {}
        self._member = member
        self._policy = policy
        self._keys: list[str] = []
        self._hiding_scopes = NO_SCOPES
        self._encoded: dict[tuple[str, Revision], str] = {}
        self._page = lru_cache(maxsize=128)(self._build_page)

    def add(self, entry: T) -> None:
        if entry.key in self.entries:
            raise ConfigurationError(f"The {entry.kind} {entry.key!r} is registered twice.")
        if not 0 < len(entry.key) <= _MAX_KEY_LENGTH or not entry.key.isprintable():
            raise ConfigurationError(f"{entry.key!r} cannot name a {entry.kind}.")
        self.entries[entry.key] = entry
        insort(self._keys, entry.key)
        if self._hides(entry):
            self._hiding_scopes |= entry.scopes
        self._page.cache_clear()

    def find(self, key: str, identity: Identity | None) -> T | None:
        """The entry, unless it is missing or hidden from this caller."""
        entry = self.entries.get(key)
        if entry is None or (entry.scopes and not self.is_visible(entry, identity)):
            return None
        return entry

    def named(self, key: object) -> list[T]:
        return [self.entries[key]] if type(key) is str and key in self.entries else []

    def unknown(self, noun: str, key: str) -> ProtocolError:
        return ProtocolError(INVALID_PARAMS, f"Unknown {noun}: {clip(key, 128)}")

    def is_visible(self, entry: T, identity: Identity | None) -> bool:
        return not (self._hides(entry) and missing_scopes(entry.scopes, identity))

    def _hides(self, entry: T) -> bool:
        return entry.private or not self._policy.step_up

    def list_page(self, request: Request) -> str:
        cursor = request.params.get("cursor")
        after = "" if cursor is None or cursor == "" else self._read_cursor(cursor)
        held = NO_SCOPES if request.identity is None else request.identity.scopes
        # Callers who differ only in scopes that hide nothing share their pages.
        held = self._hiding_scopes if WILDCARD in held else self._hiding_scopes & held
        private = self._policy.is_private(request, bool(self._hiding_scopes))
        return self._page(request.revision, held, after, private)

    def _build_page(
        self, revision: Revision, held: frozenset[str], after: str, private: bool
    ) -> str:
        size = self._policy.page_size
        keys = list(islice(self._visible_keys(held, after), size + 1))
        entries = ",".join(self._entry_text(key, revision) for key in keys[:size])
        more = f',"nextCursor":{quote(self._cursor(keys[size - 1]))}' if len(keys) > size else ""
        hints = revision.cache_hints(self._policy.ttl_ms, private)
        return f'"{self._member}":[{entries}]{more}{hints}'

    def _visible_keys(self, held: frozenset[str], after: str) -> Iterator[str]:
        for index in range(bisect_right(self._keys, after), len(self._keys)):
            entry = self.entries[self._keys[index]]
            if entry.scopes <= held or not self._hides(entry):
                yield entry.key

    def _entry_text(self, key: str, revision: Revision) -> str:
        if (key, revision) not in self._encoded:
            self._encoded[key, revision] = encode(self.entries[key].describe(revision))
        return self._encoded[key, revision]

    def _cursor(self, last_key: str) -> str:
        """Names the last entry shown. A position would tell how many are hidden."""
        data = to_bytes(f"1:{self._member}:{last_key}")
        return base64.urlsafe_b64encode(zlib.crc32(data).to_bytes(4) + data).decode()

    def _read_cursor(self, cursor: object) -> str:
        if type(cursor) is str and len(cursor) <= 8 * _MAX_KEY_LENGTH:
            try:
                last_key = base64.urlsafe_b64decode(cursor)[4:].decode().split(":", 2)[-1]
            except ValueError:
                last_key = ""
            if cursor == self._cursor(last_key):
                return last_key
        raise ProtocolError(INVALID_PARAMS, "Invalid cursor. List again from the start.")
