"""One task: its stored form, the steps between its states, and what a client sees of it.

A record is a JSON object of these fields and its `format`. Times are seconds since the epoch.
Format 1.1 is written. Format 1, which lacks `carried` and the `tenant` in the identity, is read
too.
"""

import json
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, Self

from ...protocol import INTERNAL_ERROR, JSONObject, Pause, ProtocolError, error_object, without_none

FORMAT = "1.1"
WORKER_STOPPED = "The worker stopped while it ran the task. Some work may have been done."

State = Literal["queued", "running", "input_required", "completed", "failed", "cancelled"]


@dataclass
class Task:
    """A task's whole state. `owner` is a digest of the server's name and the caller."""

    id: str
    owner: str
    tool: str
    arguments: JSONObject
    meta: JSONObject
    identity: JSONObject | None
    answers: JSONObject
    created: float = field(default_factory=time.time)
    updated: float = field(default_factory=time.time)
    state: State = "queued"
    message: str | None = None
    # While queued or running: when someone should look into it.
    deadline: float = 0
    cancel_requested: bool = False
    # Open questions, by the key that the client sees: the handler's own key, and the request.
    questions: dict[str, tuple[str, JSONObject]] = field(default_factory=dict)
    used_keys: list[str] = field(default_factory=list)
    result: JSONObject | None = None
    error: JSONObject | None = None
    # What each integration stored, to set the scene again.
    carried: JSONObject = field(default_factory=dict)

    @classmethod
    def parse(cls, record: str) -> Self:
        fields = json.loads(record)
        found = fields.pop("format")
        if found not in (1, FORMAT):
            raise ProtocolError(
                INTERNAL_ERROR,
                f"The task is stored in format {found}, and this server reads format {FORMAT}. "
                "It needs a newer mcp-wsgi.",
            )
        return cls(**fields)

    def record(self) -> str:
        return json.dumps({"format": FORMAT, **vars(self)}, allow_nan=False)

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running")

    def move(self, state: State, message: str | None = None) -> None:
        self.state, self.message, self.updated = state, message, time.time()
        if state in ("completed", "failed", "cancelled"):  # Only the outcome is still needed.
            self.arguments, self.meta, self.answers, self.questions = {}, {}, {}, {}
            self.identity, self.carried = None, {}

    def complete(self, result: JSONObject) -> None:
        self.result = result
        self.move("completed")

    def fail(self, error: ProtocolError | str) -> None:
        if isinstance(error, str):
            error = ProtocolError(INTERNAL_ERROR, error)
        self.error = error_object(error)
        self.move("failed", error.message)

    def give_up_after(self, max_wait: float) -> None:
        if self.state == "queued" and time.time() - self.updated > max_wait:
            self.fail("No worker took up the task in time.")

    def ask(self, pause: Pause) -> None:
        self.answers = pause.answers
        for key, request in pause.questions.items():
            shown = key
            while shown in self.used_keys:  # A client sees each key once in a task's life.
                shown = f"{key}#{len(self.used_keys)}" if shown == key else shown + "+"
            self.used_keys.append(shown)
            self.questions[shown] = (key, request)
        self.move("input_required")

    def answer(self, responses: JSONObject) -> None:
        for shown in self.questions.keys() & responses.keys():
            self.answers[self.questions.pop(shown)[0]] = responses[shown]

    def summary(self, ttl: float, poll_interval: float) -> JSONObject:
        return without_none(
            taskId=self.id,
            status="working" if self.is_active else self.state,
            statusMessage=self.message,
            createdAt=_timestamp(self.created),
            lastUpdatedAt=_timestamp(self.updated),
            ttlMs=int((self.updated - self.created + ttl) * 1000),
            pollIntervalMs=max(1, int(poll_interval * 1000)),
        )

    def details(self) -> JSONObject:
        result = self.result and {"resultType": "complete", **self.result}
        requests = {shown: request for shown, (_, request) in self.questions.items()}
        return without_none(inputRequests=requests or None, result=result, error=self.error)


def _timestamp(moment: float) -> str:
    text = datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")
