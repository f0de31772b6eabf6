"""Records that change by compare-and-swap, which is how workers share them with no lock.

A writer says which record it last saw. If another has written since, the write is refused, and the
writer reads again. `swap` is the only loop that does so.

A record is a task, or a small JSON *document*. Their keys have the same form, 40 hex digits, so a
document names its `kind`. One of another kind than was asked for counts as missing, whatever key a
client has made up.
"""

import inspect
import json
import threading
import time
from collections.abc import Callable
from copy import deepcopy
from typing import Generic, NamedTuple, Protocol, TypeVar, runtime_checkable

from ..protocol import INTERNAL_ERROR, JSONObject, ProtocolError

R = TypeVar("R")
T = TypeVar("T")

DOCUMENT_FORMAT = 1


class TaskStore(Protocol):
    """Keeps tasks and all else that workers share, as text. Another database needs two methods."""

    def get(self, task_id: str) -> str | None:
        """The record, unless it is missing or has expired."""

    def put(self, task_id: str, record: str, previous: str | None, ttl: float) -> bool:
        """Durably store a record for `ttl` seconds, only if `get` would return `previous` now.

        The comparison and the write are one atomic step. Returns whether it was stored.
        """


class MemoryRecords:
    """A `TaskStore` for one connection, which no other worker needs to see."""

    def __init__(self) -> None:
        self._records: dict[str, tuple[str, float]] = {}
        self._lock = threading.Lock()

    def get(self, task_id: str) -> str | None:
        record, expires = self._records.get(task_id, ("", 0))
        return record if expires > time.time() else None

    def put(self, task_id: str, record: str, previous: str | None, ttl: float) -> bool:
        with self._lock:
            if self.get(task_id) != previous:
                return False
            if previous is None:
                now = time.time()
                self._records = {k: kept for k, kept in self._records.items() if kept[1] > now}
            self._records[task_id] = (record, time.time() + ttl)
            return True


def swap(
    store: TaskStore, key: str, edit: Callable[[str | None], tuple[str | None, float, T]]
) -> T:
    """Change a record atomically. `edit` returns the new one, its seconds to live, and an outcome.

    If another worker wrote in between, `edit` is applied again to what that one wrote. So it must
    have no other effect.
    """
    while True:
        record = store.get(key)
        edited, ttl, outcome = edit(record)
        if edited is None or edited == record or store.put(key, edited, record, ttl):
            return outcome


class Documents(NamedTuple):
    """The documents of one kind. Each is kept for `ttl` seconds after its last change.

    `ttl` may be a function of the document.
    """

    store: TaskStore
    kind: str
    ttl: float | Callable[[JSONObject], float]

    def read(self, key: str) -> JSONObject:
        """A missing document is empty."""
        return self._parse(self.store.get(key))

    def change(self, key: str, edit: Callable[[JSONObject], T]) -> T:
        """Edit a document in place, as `swap` says, and return what `edit` returned."""

        def rewrite(record: str | None) -> tuple[str | None, float, T]:
            document = self._parse(record)
            outcome = edit(document)
            if document == self._parse(record):
                return None, 0, outcome
            stored = {"kind": self.kind, "format": DOCUMENT_FORMAT, "document": document}
            ttl = self.ttl(document) if callable(self.ttl) else self.ttl
            return json.dumps(stored), ttl, outcome

        return swap(self.store, key, rewrite)

    def delete(self, key: str) -> None:
        """A store can only let a record expire, so it is emptied and given no time."""
        self._replace(ttl=0.001).change(key, dict.clear)

    def _parse(self, record: str | None) -> JSONObject:
        stored = json.loads(record or "{}")
        if stored.get("kind") != self.kind:
            return {}
        if stored["format"] != DOCUMENT_FORMAT:
            message = f"A {self.kind} is stored in format {stored['format']}. Upgrade mcp-wsgi."
            raise ProtocolError(INTERNAL_ERROR, message)
        return dict(stored["document"])


class Table(Generic[R]):
    """Documents of one kind, each read as a dataclass. A field that it lacks is left out."""

    def __init__(
        self, store: TaskStore, kind: str, record_class: type[R], ttl: Callable[[R], float]
    ) -> None:
        self._class = record_class
        self._names = frozenset(inspect.signature(record_class).parameters)
        self.documents = Documents(store, kind, lambda document: ttl(self._load(document)))

    def read(self, key: str) -> R | None:
        document = self.documents.read(key)
        if not document:
            return None
        return self._load(document)

    def change(self, key: str, edit: Callable[[R], T], if_lost: R | None = None) -> T | None:
        """Edit a record in place, as `swap` says. With no record and no `if_lost`, do nothing."""

        def edit_document(document: JSONObject) -> T | None:
            if document:
                record = self._load(document)
            elif if_lost is not None:
                record = deepcopy(if_lost)
            else:
                return None
            outcome = edit(record)
            document.update(vars(record))
            return outcome

        return self.documents.change(key, edit_document)

    def put(self, key: str, record: R, unless: Callable[[R], bool] | None = None) -> None:
        """Store a record, unless there is one already for which `unless` is true."""

        def replace(document: JSONObject) -> None:
            if document and unless is not None and unless(self._load(document)):
                return
            document.clear()
            document.update(vars(record))

        self.documents.change(key, replace)

    def _load(self, document: JSONObject) -> R:
        known = {name: value for name, value in document.items() if name in self._names}
        return self._class(**known)


@runtime_checkable
class DescribesItself(Protocol):
    """What the library's own stores can tell beyond `TaskStore`. No other store has to."""

    def traits(self) -> "Traits": ...


class Traits(NamedTuple):
    """What is true of a store just now. The defaults describe a server that all workers reach."""

    # Only the workers of this machine can see it.
    is_local_file: bool = False
    # It writes through the running call's own transaction, so a rollback would undo the write.
    is_in_transaction: bool = False
    # It has only the calling thread's connection. A write from another would lock that one out.
    shares_the_connection: bool = False


def traits_of(store: object) -> Traits:
    if isinstance(store, DescribesItself):
        return store.traits()
    return Traits()


def unshared(store: TaskStore) -> str:
    """A sentence to add when something is not found in a store that other machines cannot see."""
    if not traits_of(store).is_local_file:
        return ""
    return (
        " Or it began on another machine: this server's store is a local file, and is not shared. "
        "Several machines need Server(store=...) with a database or Redis."
    )


def keep_trying(write: Callable[[], T], seconds: float) -> T:
    """For a write that nobody will repeat. It outlasts an outage of so many seconds."""
    deadline, pause = time.monotonic() + seconds, 0.05
    while True:
        try:
            return write()
        except Exception:
            if time.monotonic() >= deadline:
                raise
        time.sleep(pause := min(2 * pause, 1))
