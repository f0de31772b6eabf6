"""Decides which listeners may keep their connection, and so a worker or a thread.

With `Subscriptions(streams=n)`, each process has that many slots. Otherwise the whole site has
one, and only if there is surely another worker or thread to serve the rest. `wsgi.multithread` does
not prove that, since gunicorn sets it for a pool of one. So a second thread has to be seen. The
slot is for a listener that has just arrived, because we cannot know yet that it is able to come
back. A newcomer takes it over, and the holder lets go at its next look. Two workers are busy in
that moment, so only a few take-overs are allowed in a row.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from ..access import digest
from ..features.sessions.streams import store_may_fail
from ..protocol import JSONObject, ProtocolError
from ..server import Server
from ..stores.records import Documents
from .channel import HTTPChannel

_threads_seen: set[threading.Thread] = set()
_TAKE_OVERS, _TAKE_OVER_SECONDS = 4, 3
_in_this_process: WeakKeyDictionary[Server, threading.Semaphore] = WeakKeyDictionary()


def note_thread() -> None:
    if len(_threads_seen) < 2:
        _threads_seen.add(threading.current_thread())


@contextmanager
def a_slot(
    server: Server, channel: HTTPChannel, is_new: bool
) -> Iterator[Callable[[], bool] | None]:
    """Yields `None` if there is none. Otherwise, a function that says whether it is still ours."""
    streams = server.engine.settings.subscriptions.streams
    environ = channel.environ
    has_threads = environ.get("wsgi.multithread")
    if not channel.can_stream:
        yield None
    elif streams is None:
        has_others = (has_threads and len(_threads_seen) > 1) or environ.get("wsgi.multiprocess")
        yield _take_the_shared_slot(server) if is_new and has_others else None
    else:
        slots = _in_this_process.setdefault(server, threading.Semaphore(streams))
        is_free = bool(has_threads) and slots.acquire(blocking=False)
        try:
            yield (lambda: True) if is_free else None
        finally:
            if is_free:
                slots.release()


def _take_the_shared_slot(server: Server) -> Callable[[], bool] | None:
    documents, key = Documents(server.store, "place", 60), digest("the listener's place")[:40]
    holder = os.urandom(8).hex()

    def take(place: JSONObject) -> bool:
        recent = [
            each for each in place.get("taken", ()) if time.time() < each + _TAKE_OVER_SECONDS
        ]
        if len(recent) < _TAKE_OVERS:
            place.update(holder=holder, taken=[*recent, time.time()])
        return len(recent) < _TAKE_OVERS

    with contextlib.suppress(ProtocolError), store_may_fail():
        if documents.change(key, take):
            return lambda: documents.read(key).get("holder") == holder
    return None
