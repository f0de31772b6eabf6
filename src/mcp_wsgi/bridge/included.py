"""`Included`: one call of `include_openapi`, `include_api` or `include_viewset`.

Where two calls match one operation, neither gets it, since only one of them may have the `confirm`
or the `scopes`. That holds whatever their sources are, so an operation is known by its *place*: its
site, its method and its whole path.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..engine import Engine
from ..logs import logger
from ..protocol import ConfigurationError
from .door import Door
from .operation import Operation
from .selection import Chosen, Selection, shape_of


def by_path(operation: Operation) -> Iterable[Hashable]:
    if operation.place is not None:
        return [operation.place]
    base = operation.base_path()
    return [(operation.method, shape_of(base + path)) for path in operation.paths]


@dataclass(eq=False)
class Included:
    """What a source gives the bridge."""

    # Raises for a mistake in the patterns.
    operations: Callable[[], list[Chosen]]
    door: Callable[[], Door]
    # All that the patterns match, mistakes or not.
    matched: Callable[[], Iterable[Operation]]
    # Raises for any other mistake in the choice of operations.
    check: Callable[[], object] = lambda: None
    # The operations that a wildcard has passed over, since they seem to issue credentials.
    passed_over: Callable[[], Iterable[Operation]] = lambda: ()
    # Every GET of the same API, exposed or not. A confirmation reads its record with one.
    reads: Callable[[], Iterable[Operation]] = lambda: ()
    # The operations that `exclude` names.
    left_out: Callable[[], Iterable[Operation]] = lambda: ()
    places_of: Callable[[Operation], Iterable[Hashable]] = by_path
    # Whether the operations cannot be found until the application has been put together.
    is_late: bool = True
    # If not, they come from Django's URLconf, which a system check may read.
    is_a_document: bool = False
    # The calls on the same server, this one among them.
    rivals: list["Included"] = field(default_factory=list)
    # A sentence for each operation that is no tool.
    skipped: list[str] = field(default_factory=list)

    def __call__(self) -> None:
        """A registration needs a function."""

    def skip(self, reason: str, log: Callable[..., None] = logger.warning) -> None:
        if reason not in self.skipped:
            self.skipped.append(reason)
            log("skipped: %s", reason)

    @cached_property
    def places(self) -> dict[Hashable, Operation]:
        try:
            return {place: each for each in self.matched() for place in self.places_of(each)}
        except ConfigurationError:  # It has no tools then, and says so itself.
            return {}

    def is_shared(self, operation: Operation) -> bool:
        rivals = [each for each in self.rivals if each is not self]
        if not rivals:
            return False
        places = list(self.places_of(operation))
        return any(self._has_the_site_of(each) for each in _holding(rivals, places))

    def _has_the_site_of(self, other: "Included") -> bool:
        return other.door().site_key() == self.door().site_key()

    def refuse_if_shared(self, operation: Operation) -> None:
        if self.is_shared(operation):
            raise shared_by_two(operation)

    def check_against(self, rivals: Iterable["Included"]) -> None:
        """Raise for the first operation that one of these has too. They must be of its site."""
        shared = [
            self.places[place]
            for rival in rivals
            if rival is not self
            for place in self.places.keys() & rival.places.keys()
        ]
        if shared:
            raise shared_by_two(min(shared, key=str))

    def check_with_the_urlconf(self) -> None:
        """For Django's system check, which makes no document."""
        self.check()
        self.check_against(each for each in self.rivals if not each.is_a_document)


def of_a_selection(selection: Selection, door: Callable[[], Door], **more: Any) -> Included:
    return Included(
        selection.chosen,
        door,
        selection.matched,
        selection.check,
        selection.passed_over,
        selection.api.reads,
        selection.left_out,
        **more,
    )


def _holding(rivals: list[Included], places: list[Hashable]) -> list[Included]:
    return [each for each in rivals if any(place in each.places for place in places)]


def shared_by_two(operation: Operation) -> ConfigurationError:
    if not operation.paths:
        return ConfigurationError(
            f"Two calls match the operation of {operation}. Give the one that has a pattern an "
            "exclude= for it, or leave it out of actions=."
        )
    return ConfigurationError(
        f'Two calls match "{operation}". Give one of them exclude=["{operation}"].'
    )


def included_in(engine: Engine) -> list[Included]:
    """For `Engine.feature`."""
    return []
