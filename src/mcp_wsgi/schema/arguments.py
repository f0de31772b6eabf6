"""An object of arguments: checked against its schema, mended if need be, and loaded."""

from collections.abc import Set
from typing import Any

from ..protocol.wire import JSONObject
from .shape import Invalid, Shape
from .validator import Validator
from .vocabulary import published


class Arguments:
    def __init__(self, shape: Shape, unquote: bool = True, ignored: Set[str] = frozenset()) -> None:
        self.validator = Validator(shape.schema)
        self.schema: JSONObject = published(shape.schema)
        self._accepts = self.validator.accepts
        self._load = shape.load or dict
        self._unquote = unquote
        self._ignored = ignored - self.validator.root.named("properties").keys()

    def mended(self, arguments: JSONObject) -> JSONObject:
        kept = {name: value for name, value in arguments.items() if name not in self._ignored}
        mended: JSONObject = self.validator.repaired(kept, self._unquote)
        return mended

    def load(self, arguments: JSONObject) -> Any:
        """Raises `Invalid` with every problem."""
        if (self._ignored and not self._ignored.isdisjoint(arguments)) or not self._accepts(
            arguments
        ):
            arguments = self.mended(arguments)
            if not self._accepts(arguments):
                raise Invalid(((), text) for text in self.validator.problems(arguments))
        return self._load(arguments)
