"""`Shelf`: the files that wait in the shared store, each behind the token of a link.

A token is a bearer secret, so the store has only its digest. Its first two characters say what it
is for, and which format it has: `u1` takes an upload, and `d1` gives a download.

The bytes are kept in pieces. As one record, a file of 25 MiB took 190 MiB of memory, and stalled
the store for three seconds. A store deletes what has expired, as it does any record.
"""

import base64
import io
import re
import secrets
import time
from dataclasses import dataclass, replace
from functools import partial

from ...access import digest
from ...protocol import File, safe_name
from ...stores.once import Once
from ...stores.records import Documents, Table, TaskStore
from . import space

LINK_SECONDS = 600
USE_SECONDS = 3600
UPLOAD = "u1"
DOWNLOAD = "d1"
TOKEN = re.compile(f"({UPLOAD}|{DOWNLOAD})[0-9a-f]{{48}}")

_PIECE_BYTES = 256 * 1024


class Gone(Exception):
    """Some of a file's pieces are no longer in the store."""


@dataclass
class Slot:
    """What a link stands for. `owner` and `account` are digests of its caller."""

    expires: float
    owner: str
    # Whose space it takes. Anonymous callers are all one owner, and are counted by their address.
    account: str
    name: str
    # What the upload page says that the file is for.
    purpose: str = ""
    # The pieces' keys are made from this. It is empty while an upload link waits for its file.
    pieces: str = ""
    size: int = 0
    # Whether `name` came with the file, and is not only what the assistant expected.
    is_own_name: bool = False


def _seconds_left(slot: Slot) -> float:
    return max(0.001, slot.expires - time.time())


def _key_of(token: str) -> str:
    return digest(["file link", token])[:40]


class Shelf:
    """The files in one store."""

    def __init__(self, store: TaskStore) -> None:
        self._store = store
        self._slots = Table(store, "file link", Slot, _seconds_left)

    def find(self, token: str) -> Slot | None:
        if not TOKEN.fullmatch(token):
            return None
        slot = self._slots.read(_key_of(token))
        return slot if slot is not None and slot.expires > time.time() else None

    def offer_upload(self, slot: Slot) -> str:
        """Returns the token. Raises `Full`."""
        space.take(self._store, slot.account, 0, _seconds_left(slot))
        return self._add(UPLOAD, slot)

    def offer_download(self, slot: Slot, data: bytes) -> str:
        """Returns the token. Raises `Full`."""
        space.take(self._store, slot.account, len(data), _seconds_left(slot))
        pieces = self._write(memoryview(data), _seconds_left(slot))
        return self._add(DOWNLOAD, replace(slot, pieces=pieces, size=len(data)))

    def _add(self, kind: str, slot: Slot) -> str:
        token = kind + secrets.token_hex(24)
        self._slots.put(_key_of(token), slot)
        return token

    def make_room(self, slot: Slot, size: int) -> space.Taken:
        """Before an upload is read. Raises `Full`."""
        return space.take(self._store, slot.account, size, USE_SECONDS)

    def receive(self, token: str, data: memoryview, name: str | None) -> bool:
        """Returns false if the link has got another file meanwhile, or has expired."""
        expires = time.time() + USE_SECONDS
        pieces = self._write(data, USE_SECONDS)

        def fill(slot: Slot) -> bool:
            if slot.pieces:
                return False
            slot.pieces = pieces
            slot.size = len(data)
            slot.expires = expires
            slot.name = safe_name(name or slot.name)
            slot.is_own_name = bool(name)
            return True

        if Once(self._slots, _key_of(token)).claim(fill) is not None:
            return True
        for key in _keys_of(pieces, len(data)):
            self._pieces(0).delete(key)
        return False

    def file_in(self, slot: Slot, name: str = "") -> File:
        """Raises `Gone`."""
        data = io.BytesIO()  # Unlike a list that is joined, it needs no second copy.
        for key in _keys_of(slot.pieces, slot.size):
            data.write(base64.b64decode(self._pieces(0).read(key).get("base64", "")))
        if data.tell() != slot.size:
            raise Gone
        return File(slot.name if slot.is_own_name or not name else name, data.getvalue())

    def _pieces(self, seconds: float) -> Documents:
        return Documents(self._store, "file piece", seconds)

    def _write(self, data: memoryview, seconds: float) -> str:
        pieces = secrets.token_hex(16)
        for number, key in enumerate(_keys_of(pieces, len(data))):
            start = number * _PIECE_BYTES
            text = base64.b64encode(data[start : start + _PIECE_BYTES]).decode()
            self._pieces(seconds).change(key, partial(dict.update, base64=text))
        return pieces


def _keys_of(pieces: str, size: int) -> list[str]:
    return [digest(["file piece", pieces, start])[:40] for start in range(0, size, _PIECE_BYTES)]
