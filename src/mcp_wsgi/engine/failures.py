"""Decides, for whatever a call raised, what the client is told and what the audit records.

An exception's text reaches the client only if it was written for the client: a `ToolError`, a
`ProtocolError`, or what a translator returned. Anything else is a crash, of which the client
learns only an incident id.
"""

from functools import partial
from typing import Any

from ..foreign import is_ported
from ..logs import log_failure
from ..protocol import (
    ConfigurationError,
    Fault,
    ProtocolError,
    Result,
    ToolError,
    Unsendable,
    encode,
)
from ..signatures import PROBLEM_BYTES, Invalid
from .call import Call, Outcome
from .settings import Settings

MAY_STAND = "All or part of its work may have been kept. Check before you repeat it."

_FAULT_OUTCOMES: dict[Fault | None, Outcome] = {
    Fault.CANCELLED: "cancelled",
    Fault.INSUFFICIENT_SCOPE: "denied",
}


class MayStand(ToolError):
    """A failure after which nobody can know how much of the call's work was kept."""


class Crash(MayStand):
    """Stands in for an unexpected exception, whose own text must not leave the server."""

    def __init__(self, incident: str, more: str = "") -> None:
        text = f"The call failed because of a fault in the server (incident {incident}). {more}"
        super().__init__(text.strip())
        self.incident = incident


class AwaitingUser(ToolError):
    """The call did not run, because the user has to approve it somewhere else first."""


class ErrorResult(ToolError):
    """A handler returned an error, whose whole `result` is to be sent."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


class AwaitingFiles(ErrorResult):
    """The call did not run, because its files have to be uploaded first."""


class Limited(ToolError):
    """The call did not run, because of a rate limit or a full queue."""


class InvalidArguments(ToolError):
    """As many of the problems with a call's arguments as fit in a short reply."""

    def __init__(self, problems: list[str]) -> None:
        lines, room = ["Invalid arguments. Correct these and call again:"], PROBLEM_BYTES
        for text in problems:
            while (size := len(encode(text)) + 2) > PROBLEM_BYTES:
                text = text[: len(text) // 2] + "…"
            room -= size
            if room < 0:
                lines.append("There are more problems than fit here.")
                break
            lines.append(f"- {text}")
        super().__init__("\n".join(lines))


_ERROR_OUTCOMES: dict[type, Outcome] = {
    Limited: "limited",
    AwaitingUser: "asked",
    AwaitingFiles: "asked",
}


def insufficient_scope(needed: frozenset[str]) -> ProtocolError:
    names = sorted(needed)
    message = f"This call needs the scopes: {' '.join(names)}."
    return Fault.INSUFFICIENT_SCOPE.error(message, {"requiredScopes": names})


def classify(
    error: Exception, call: Call, settings: Settings, subject: str
) -> tuple[Outcome, ToolError | ProtocolError]:
    """The outcome for the audit, and the error for the client. `subject` is for the log."""
    try:
        if isinstance(error, Invalid):
            return "invalid", InvalidArguments(error.problems)
        if isinstance(error, Crash):  # It has been logged already.
            call.incident = error.incident
            return "crashed", error
        told = error if isinstance(error, (ToolError, ProtocolError)) else None
        if told is None and error is not call.library_error:
            told = _translate(error, settings)
        if isinstance(told, ProtocolError):
            told.data = settings.encoder.plain(told.data)
            return _FAULT_OUTCOMES.get(told.fault, "error"), told
        if told is not None:
            return _ERROR_OUTCOMES.get(type(told), "error"), told
    except Exception as second:  # A translator has a bug, or the error's data is not JSON.
        error = second
    call.incident = report_crash(subject, error, settings, call.channel.request)
    return "crashed", Crash(call.incident, MAY_STAND if call.may_have_committed else "")


def report_crash(subject: str, error: Exception, settings: Settings, request: Any) -> str:
    """Log an unexpected exception, and tell the framework of it. Returns the incident id."""
    # A set-up mistake is no use without its message, which holds no caller's data.
    in_full = settings.log_tracebacks or isinstance(error, ConfigurationError)
    pass_on = partial(settings.integration.report_crash, request=request)
    return log_failure(subject, error, in_full, pass_on)


def _translate(error: Exception, settings: Settings) -> ToolError | ProtocolError | None:
    """The most specific class goes first, and the application goes before its framework."""
    if isinstance(error, (ConfigurationError, Unsendable)):
        return None
    kind: Any = type(error)
    if is_ported(kind):
        from ..porting import as_error

        if (ported := as_error(error)) is not None:
            return ported
    translators = dict(settings.integration.errors)
    for hooks in settings.hooks:
        translators |= hooks.translators
    for base in kind.__mro__:
        told = translators[base](error) if base in translators else None
        if told is not None:
            return told if isinstance(told, ToolError) else ToolError(str(told))
    return None


def maybe_saved(incident: str) -> ToolError:
    """For a commit of which nobody can know whether it happened, or of which only part did."""
    return MayStand(
        "The call failed while it was being saved, and all or part of its work may have been kept. "
        f"Check before you repeat it (incident {incident})."
    )
