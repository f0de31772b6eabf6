"""Sorts whatever a call raised into what the audit records and what the client is told."""

from collections.abc import Callable
from typing import Any

from ..protocol.errors import ConfigurationError, Fault, ProtocolError, ToolError
from ..protocol.wire import quote, to_bytes
from ..schema.encoding import Encoder
from ..schema.shape import Invalid
from .audit import Outcome
from .logs import log_failure
from .target import Crash

# With the envelope, a reply about invalid arguments stays under 4 KiB.
_PROBLEM_BYTES = 3000
_FAULT_OUTCOMES: dict[Fault | None, Outcome] = {
    Fault.CANCELLED: "cancelled",
    Fault.INSUFFICIENT_SCOPE: "denied",
}

Translator = Callable[[Any], "str | ToolError | None"]


class InvalidArguments(ToolError):
    def __init__(self, problems: list[str]) -> None:
        self.problems = problems

    def __str__(self) -> str:
        lines, room = ["Invalid arguments. Correct these and call again:"], _PROBLEM_BYTES
        for text in self.problems:
            while (size := len(to_bytes(quote(text))) + 2) > _PROBLEM_BYTES:
                text = text[: len(text) // 2] + "…"
            room -= size
            if room < 0:
                lines.append("There are more problems than fit here.")
                break
            lines.append(f"- {text}")
        return "\n".join(lines)


class Limited(ToolError):
    pass


class Failures:
    def __init__(self, encoder: Encoder, log_tracebacks: bool) -> None:
        self.translators: dict[type, Translator] = {}
        self.log_tracebacks = log_tracebacks
        self.encoder = encoder

    def sort(self, error: Exception, subject: str) -> tuple[Outcome, ToolError | ProtocolError]:
        try:
            if isinstance(error, ProtocolError):
                error.data = self.encoder.plain(error.data)
                return _FAULT_OUTCOMES.get(error._fault, "error"), error
            if isinstance(error, Invalid):
                return "invalid", InvalidArguments(error.problems)
            told = error if isinstance(error, ToolError) else self._translate(error)
            if told is not None:
                return "limited" if isinstance(told, Limited) else "error", told
        except Exception as second:
            error = second
        return "crashed", self.crash(error, subject)

    def crash(self, error: Exception, subject: str) -> Crash:
        # A set-up mistake is no use without its message, which holds no caller's data.
        in_full = self.log_tracebacks or isinstance(error, ConfigurationError)
        incident = log_failure(subject, error, in_full)
        return Crash(f"The call failed because of a fault in the server (incident {incident}).")

    def _translate(self, error: Exception) -> ToolError | None:
        for kind in type(error).__mro__:
            told = self.translators[kind](error) if kind in self.translators else None
            if told is not None:
                return told if isinstance(told, ToolError) else ToolError(str(told))
        return None
