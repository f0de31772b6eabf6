"""`Arguments`: checks what a client sent, mends it if need be, and loads it.

Plain numbers and words are passed on once their types have been looked at. Other valid arguments
take one compiled test and one loader. Mending and explaining are
slow, and happen only after that test has failed.
"""

from collections.abc import Set
from typing import Any

from ..jsonschema import Budget, TooMuchWork, Validator, published, remembering
from ..protocol import JSONObject
from .loaders import Invalid
from .shape import Shape

# With the envelope, a reply about invalid arguments stays under 4 KiB.
PROBLEM_BYTES = 3000
_TOO_MUCH = "so many values are too much work for one request; send them in several calls"


class Arguments:
    """The compiled input of one function.

    `unquote` repairs `"12"` sent for 12. `ignored` names keys to drop unless the function declares
    them.
    """

    def __init__(self, shape: Shape, unquote: bool = True, ignored: Set[str] = frozenset()) -> None:
        self.validator = Validator(shape.schema)
        self.schema: JSONObject = published(shape.schema)
        self._accepts = self.validator.test_for_objects()
        self._load = shape.load or dict
        self._ready, self._required = shape.ready, frozenset(shape.schema.get("required", ()))
        self._unquote = unquote
        self._ignored = ignored - self.validator.root.named("properties").keys()

    def repaired(self, arguments: JSONObject, budget: Budget) -> JSONObject:
        """Raises `TooMuchWork` where that would be past the budget."""
        kept = {name: value for name, value in arguments.items() if name not in self._ignored}
        budget.charge([self.validator.root], kept)
        return dict(self.validator.repaired(kept, self._unquote, budget))

    def load(self, arguments: JSONObject, budget: Budget | None = None) -> Any:
        """The Python values for the handler. Raises `Invalid` with every problem.

        A large message comes with a `budget`, and takes the careful way even if it is valid.
        """
        if (ready := self._ready) is not None:
            for name, value in arguments.items():
                if ready.get(name) is not type(value):
                    break
            else:
                if len(arguments) == len(ready) or arguments.keys() >= self._required:
                    return arguments.copy()
        has_ignored = self._ignored and not self._ignored.isdisjoint(arguments)
        if budget is not None or has_ignored or not self._accepts(arguments):
            arguments = self.made_valid(arguments, budget or Budget())
        return self._load(arguments)

    def made_valid(self, arguments: JSONObject, budget: Budget) -> JSONObject:
        with remembering():
            try:
                arguments = self.repaired(arguments, budget)
            except TooMuchWork:
                raise Invalid([((), _TOO_MUCH)]) from None
            if self._accepts(arguments):
                return arguments
            found = self.validator.problems(arguments, PROBLEM_BYTES)
        found = self.validator.with_loader_problems(arguments, found, budget)
        raise Invalid(((), text) for text in found)
