"""What a framework lends to work that runs outside its requests."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from .identity import Identity


class Hosting:
    def __init__(self) -> None:
        # By framework: the context in which background work runs.
        self.contexts: dict[str, Callable[[], AbstractContextManager[Any]]] = {}
        self.after_commit: Callable[[Callable[[], None]], None] = lambda action: action()
        # Brings back what a stored identity has lost. None if the caller is gone.
        self.restore: Callable[[Identity], Identity | None] = lambda identity: identity
