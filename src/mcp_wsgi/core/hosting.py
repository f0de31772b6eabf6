"""What a framework lends to work that runs outside its requests."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from .identity import Identity


class Hosting:
    def __init__(self) -> None:
        # By framework: the context in which background work runs.
        self.contexts: dict[str, Callable[[], AbstractContextManager[Any]]] = {}
        self.after_commit: Callable[[Callable[[], None]], None] = lambda action: action()
        self.in_transaction: Callable[[], object] = lambda: False
        # Brings back what a stored identity has lost. None if the caller is gone.
        self.restore: Callable[[Identity], Identity | None] = lambda identity: identity

    @contextmanager
    def entered(self) -> Iterator[None]:
        with ExitStack() as stack:
            for context in self.contexts.values():
                stack.enter_context(context())
            yield
