"""What an auditor is told about each call."""

from dataclasses import dataclass
from typing import Literal

from ..protocol.wire import JSONObject
from .identity import Identity

Outcome = Literal[
    "ok",
    "error",
    "crashed",
    "invalid",
    "denied",
    "unknown",
    "limited",
    "asked",
    "cancelled",
    "queued",
]


@dataclass(frozen=True)
class AuditRecord:
    """One call, with its arguments as they were sent and its duration in seconds."""

    method: str
    name: str
    arguments: JSONObject
    identity: Identity | None
    outcome: Outcome
    duration: float
