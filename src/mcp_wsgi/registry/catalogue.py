"""The tools, prompts or resources of a server: finding one by name, and listing them by page.

Entries are sorted by key, so that every worker agrees on the order however it imported the code.
Clients list often and listings seldom change, so each entry is encoded once and whole pages are
cached. A page depends on the caller only through the scopes that hide something, its token's
reach, and the entries that `when` hides, and so callers who differ in other ways share their pages.

A cursor names the last entry shown, because a position would tell how many are hidden. Format 1 is
base64url of a CRC-32 and then `1:<member>:<key>`. It is not signed, since a page is filtered for
its caller whatever its cursor.
"""

import base64
import threading
import zlib
from bisect import bisect_right, insort
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import Generic, TypeVar

from ..access import NO_SCOPES, REACH, WILDCARD, Identity, reach_of
from ..engine import Call, Settings
from ..logs import log_failure, logger
from ..protocol import (
    INVALID_PARAMS,
    ConfigurationError,
    JSONObject,
    ProtocolError,
    Result,
    Reused,
    Revision,
    clip,
    describe_icons,
    encode,
    encode_array,
    object_param,
    text_param,
    to_bytes,
    without_none,
)
from ..signatures import Handler
from .options import Options
from .registrations import Registered

MAX_KEY_LENGTH = 1024


class Entry(Registered):
    """A target that is listed, with a description. Its key is its name, unless another is given."""

    # Whether it is left out of the listing, to be found by a search.
    is_deferred = False

    def __init__(self, key: str, handler: Handler, options: Options, settings: Settings) -> None:
        name = options.get("name")
        name = handler.name if name is None else str(name)
        super().__init__(key or name, handler, options, settings)
        title, description = options.get("title"), options.get("description") or handler.description
        self.described = without_none(
            name=name,
            title=str(title) if title else None,
            description=str(description) if description else None,
            icons=describe_icons(options.get("icons")),
            _meta=settings.encoder.plain(options.get("meta") or None),
        )

    @property
    def title(self) -> str | None:
        return self.described.get("title")

    def why_broken(self) -> str | None:
        """For one that is finished on first use: why that failed. It is then as if missing."""
        return None

    def describe(self, revision: Revision) -> JSONObject:
        """The entry as a listing shows it."""
        return revision.trim(self.described)


T = TypeVar("T", bound=Entry)


class Catalogue(Generic[T]):
    """Entries of one kind. `member` is what the protocol calls their list, such as `tools`."""

    def __init__(self, member: str, noun: str, settings: Settings) -> None:
        self.entries: dict[str, T] = {}
        self._member, self._noun, self._settings = member, noun, settings
        self._keys: list[str] = []
        self._hiding_scopes = NO_SCOPES
        self._conditional: list[T] = []  # Those that depend on `when`, or on the client.
        # Whether callers are listed different things, or an included server asks for privacy.
        self._is_personal = False
        self._encoded: dict[tuple[str, Revision], bytes] = {}
        self._page = lru_cache(maxsize=128)(self._build_page)
        # Each adds entries that cannot be known until the application has been put together.
        self.late: list[Callable[[], None]] = []
        # For each source of an API's tools, a sentence on each operation that it has left out.
        self.skipped: list[list[str]] = []
        self.mistakes: list[ConfigurationError] = []
        self._loading = threading.RLock()

    def load(self, strictly: bool = False) -> None:
        """Run what is `late`. One that fails takes no other with it, unless `strictly`.

        A mistake in the set-up is final. After any other failure, such as a database that is down,
        the next request tries again.
        """
        with self._loading:
            for add_entries in list(self.late):
                try:
                    add_entries()
                except ConfigurationError as error:
                    self.mistakes.append(error)
                    if not strictly:
                        logger.error("failed: some %s are not served. %s", self._member, error)
                except Exception as error:
                    if strictly:
                        raise
                    log_failure(f"finding the {self._member}", error, self._settings.log_tracebacks)
                    continue
                self.late.remove(add_entries)

    def add(self, entry: T) -> None:
        if entry.key in self.entries:
            raise ConfigurationError(f"The {entry.kind} {entry.key!r} is registered twice.")
        if not 0 < len(entry.key) <= MAX_KEY_LENGTH or not entry.key.isprintable():
            raise ConfigurationError(f"{entry.key!r} cannot name a {entry.kind}.")
        self.entries[entry.key] = entry
        if entry.is_deferred:
            return
        insort(self._keys, entry.key)
        if not entry.is_listed_for(None, self._settings.step_up):
            self._hiding_scopes |= entry.scopes
        if entry.when is not None or entry.depends_on_client:
            self._conditional.append(entry)
        is_private = entry.settings.cache_scope == "private"
        self._is_personal |= bool(self._hiding_scopes or self._conditional or is_private)
        self._page.cache_clear()

    def find(self, params: JSONObject) -> tuple[str, JSONObject, tuple[T, ...]]:
        """The `Lookup.find` of a method whose params are a `name` and `arguments`."""
        if self.late:
            self.load()
        name, arguments = params.get("name"), params.get("arguments")
        if type(name) is not str or type(arguments) is not dict:
            name, arguments = text_param(params, "name"), object_param(params, "arguments")
        return name, arguments, (self.entries[name],) if name in self.entries else ()

    def not_found(self, call: Call) -> ProtocolError:
        return ProtocolError(INVALID_PARAMS, f"Unknown {self._noun}: {clip(call.name, 128)}")

    def list_page(self, call: Call) -> Result:
        if self.late:
            self.load()
        cursor = call.params.get("cursor")
        after = "" if cursor is None else key_in(self._member, cursor)
        held = unsuited = NO_SCOPES
        if self._hiding_scopes and call.identity is not None:
            scopes = call.identity.scopes
            held = self._hiding_scopes if WILDCARD in scopes else self._hiding_scopes & scopes
        if self._conditional:
            unsuited = self._unsuited(call)
        private = self._settings.is_private(call, self._is_personal)
        return self._page(call.revision, held, reach_of(call.identity), unsuited, after, private)

    def _unsuited(self, call: Call) -> frozenset[str]:
        """The keys that `when` hides. A predicate may query a database, so each is asked once."""
        caller = call.identity
        shown = [e for e in self._conditional if e.is_listed_for(caller, self._settings.step_up)]
        one_for_each = {id(entry.when): entry for entry in shown}
        verdicts = {
            predicate: entry.passes_when(caller) for predicate, entry in one_for_each.items()
        }
        return frozenset(
            entry.key
            for entry in shown
            if not verdicts[id(entry.when)] or not entry.suits_client(call)
        )

    def _build_page(
        self,
        revision: Revision,
        held: frozenset[str],
        reach: str,
        unsuited: frozenset[str],
        after: str,
        private: bool,
    ) -> Result:
        settings = self._settings
        caller = Identity("", scopes=held, claims={REACH: reach})
        rest = islice(self._keys, bisect_right(self._keys, after), None)
        suited = (key for key in rest if key not in unsuited)
        allowed = (
            key for key in suited if self.entries[key].is_listed_for(caller, settings.step_up)
        )
        visible = (key for key in allowed if self.entries[key].why_broken() is None)
        keys = list(islice(visible, settings.page_size))
        page: Result = {self._member: encode_array(self._encode(key, revision) for key in keys)}
        if next(visible, None) is not None:
            page["nextCursor"] = encode(cursor_after(self._member, keys[-1]))
        return Reused(page | revision.cache_hints(settings.cache_ttl_ms, private))

    def _encode(self, key: str, revision: Revision) -> bytes:
        if (key, revision) not in self._encoded:
            self._encoded[key, revision] = encode(self.entries[key].describe(revision))
        return self._encoded[key, revision]


def cursor_after(member: str, last_key: str) -> str:
    data = to_bytes(f"1:{member}:{last_key}")
    return base64.urlsafe_b64encode(zlib.crc32(data).to_bytes(4) + data).decode()


def key_in(member: str, cursor: object) -> str:
    """The key in a cursor, which is valid only if we would spell it in just that way."""
    if cursor is None or cursor == "":
        return ""
    if type(cursor) is str and len(cursor) <= 8 * MAX_KEY_LENGTH:
        try:
            last_key = base64.urlsafe_b64decode(cursor)[4:].decode().split(":", 2)[-1]
        except ValueError:
            last_key = ""
        if cursor == cursor_after(member, last_key):
            return last_key
    raise invalid_cursor()


def invalid_cursor() -> ProtocolError:
    return ProtocolError(INVALID_PARAMS, "Invalid cursor. List again from the start.")
