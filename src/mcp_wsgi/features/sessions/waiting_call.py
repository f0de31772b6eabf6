"""One call of an older client that waits for its user: its stored form, and its states.

state       it means                                       it can become
asking      the first of `questions` is with the user      asking, answered, done
answered    all are answered, and no worker has it yet     running, done
running     one worker has claimed it, and runs it again   asking, done
done        `reply` is what the client gets
"""

import time
from dataclasses import dataclass, field
from typing import Any, Literal

from ...protocol import (
    INVALID_REQUEST,
    JSONObject,
    Pause,
    ProtocolError,
    Reply,
    ToolError,
    encode,
    encoded_id,
)
from ..tools.tool import text_result

State = Literal["asking", "answered", "running", "done"]

_NEXT_STATES: dict[State, tuple[State, ...]] = {
    "asking": ("asking", "answered", "done"),
    "answered": ("running", "done"),
    "running": ("asking", "done"),
    "done": (),
}


@dataclass
class WaitingCall:
    """`owner` is a digest of the caller and the session. `message` is the client's request."""

    owner: str
    message: JSONObject
    # The revision of the protocol that was chosen when the request first came.
    version: str
    state: State = "running"
    # How many of its questions have been answered, in all its rounds.
    number: int = 0
    # This round's open questions. Each is a pair: the handler's key, and the request to send.
    questions: list[list[Any]] = field(default_factory=list)
    answers: JSONObject = field(default_factory=dict)
    # How many seconds the user has, and a worker too. The first releases stored none.
    ttl: float | None = None
    deadline: float = 0
    reply: str = ""

    @property
    def is_waiting(self) -> bool:
        return self.state in ("asking", "answered")

    @property
    def is_overdue(self) -> bool:
        return time.time() > self.deadline

    @property
    def request_id(self) -> bytes:
        return encoded_id(self.message) or b""

    def move(self, state: State) -> None:
        if state not in _NEXT_STATES[self.state]:
            raise RuntimeError(f"A call that is {self.state} cannot become {state}.")
        self.state = state

    def ask(self, pause: Pause) -> None:
        self.move("asking")
        self.questions = [[key, request] for key, request in pause.questions.items()]
        self.answers = dict(pause.answers)
        self.ttl = pause.ttl
        self.deadline = time.time() + pause.ttl

    def answer(self, response: Any) -> None:
        """Take the response to the question that is with the user."""
        key, _ = self.questions.pop(0)
        self.answers[key] = response
        self.number += 1
        self.move("asking" if self.questions else "answered")

    def end(self, reply: bytes) -> None:
        self.move("done")
        self.reply = reply.decode()
        # Only the reply is still needed.
        self.message = {}
        self.questions = []
        self.answers = {}

    def fail(self, error: ToolError | ProtocolError) -> None:
        """For a tool the failure is a result, so that the assistant reads it."""
        if isinstance(error, ProtocolError):
            self.end(Reply.failure(error, self.request_id).body)
        elif self.message["method"] == "tools/call":
            result = text_result(str(error), is_error=True)
            self.end(encode({"jsonrpc": "2.0", "id": self.message["id"], "result": result}))
        else:
            self.fail(ProtocolError(INVALID_REQUEST, str(error)))
