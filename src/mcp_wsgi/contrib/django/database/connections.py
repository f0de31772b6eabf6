"""When Django's connections are opened and closed, where there is no request to do it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.signals import request_finished, request_started
from django.db import close_old_connections, connections

from .transactions import real


def release() -> None:
    """Close this thread's connections, or give them back to their pool."""
    for connection in map(real, connections.all(initialized_only=True)):
        if not connection.in_atomic_block:  # That transaction is somebody else's to end.
            connection.close()


@contextmanager
def outside_the_pools() -> Iterator[None]:
    """Give a task connections of its own. A few long tasks would leave the site's pages none."""
    pooled = [
        connection
        for connection in connections.all()
        if connection.settings_dict["OPTIONS"].get("pool") and not connection.in_atomic_block
    ]
    for connection in pooled:
        connections[connection.alias] = unpooled(connection)
    try:
        yield
    finally:
        for connection in pooled:
            connections[connection.alias].close()
            connections[connection.alias] = connection


def unpooled(connection: Any) -> Any:
    """Another connection to the same database, which is not yet open."""
    settings = connection.settings_dict
    options = {name: value for name, value in settings["OPTIONS"].items() if name != "pool"}
    return type(connection)({**settings, "OPTIONS": options}, connection.alias)


@contextmanager
def kept_open() -> Iterator[None]:
    """Django closes its connections around a request, and with them a test's transaction.

    Its own test client turns that off in the same way.
    """
    paused = []
    for signal in request_started, request_finished:
        if signal.disconnect(close_old_connections):
            paused.append(signal)
    try:
        yield
    finally:
        for signal in paused:
            signal.connect(close_old_connections)
