"""What the user has answered so far in one call, and how that survives to the next round."""

import contextlib
import os
import time
from collections.abc import Mapping
from typing import Any

from ..protocol.envelope import Interim
from ..protocol.errors import INVALID_PARAMS, ConfigurationError, ProtocolError, ToolError
from ..protocol.wire import JSONObject, present
from ..schema.shape import Invalid
from .counters import CounterStore
from .identity import caller_key
from .questions import Question
from .request import Request, object_param
from .sealing import Sealer


class Unanswered(Exception):
    """The handler cannot go on until these input requests have responses."""

    def __init__(self, requests: JSONObject) -> None:
        self.requests = requests


class Answers:
    """Responses that are known to answer our own questions. Tasks keep theirs in a store."""

    def __init__(self, given: JSONObject) -> None:
        self.given = given
        # The valid ones that this run of the handler has read.
        self.used: JSONObject = {}

    def take(self, questions: Mapping[str, Question]) -> dict[str, Any]:
        values = {}
        for key, question in questions.items():
            response = self._response(key, question)
            if type(response) is dict:
                with contextlib.suppress(Invalid):
                    values[key] = question.read(response)
                    self.used[key] = response
        if len(values) < len(questions):
            raise Unanswered({key: q.request for key, q in questions.items() if key not in values})
        return values

    def _response(self, key: str, question: Question) -> Any:
        return self.given.get(key)

    def spend(self) -> None:
        """Make sure that no other request acts on these same answers."""

    def pause(self, requests: JSONObject) -> Interim:
        return Interim("input_required", {"inputRequests": requests})


class SealedAnswers(Answers):
    """Answers that the client carries from round to round, in `requestState`."""

    def __init__(
        self,
        request: Request,
        target: str,
        arguments: JSONObject,
        sealer: Sealer | None,
        counters: CounterStore | None,
    ) -> None:
        super().__init__({})
        self._sealer, self._counters = sealer, counters
        self._binding = [caller_key(request.identity), request.method, target, arguments]
        self._loose = object_param(request.params, "inputResponses")
        self._state: JSONObject | None = None
        sealed = request.params.get("requestState")
        if sealed is not None:
            if sealer is None:
                raise ProtocolError(INVALID_PARAMS, "This server issues no requestState.")
            self._state = state = sealer.open(sealed, self._binding)
            self.given = {key: self._loose.get(key) for key in state["asked"]} | state["answers"]

    def take(self, questions: Mapping[str, Question]) -> dict[str, Any]:
        if self._sealer is None:
            raise ConfigurationError(
                "Questions need Server(secret=...), with the same secret in every worker."
            )
        return super().take(questions)

    def _response(self, key: str, question: Question) -> Any:
        if key in self.given or question.needs_state:
            return self.given.get(key)
        return self._loose.get(key)

    def spend(self) -> None:
        state, self._state = self._state, None
        if state is not None and self._counters is not None:
            ttl = state["expires"] - time.time() + 60  # The margin covers clocks that differ.
            if self._counters.add(f"once:{state['nonce']}", 1, ttl)[0] > 1:
                raise ToolError("This confirmation has already been used. Nothing was done again.")

    def pause(self, requests: JSONObject) -> Interim:
        state = {"answers": self.used, "asked": list(requests), "nonce": os.urandom(16).hex()}
        sealed = self._sealer and self._sealer.seal(state, self._binding)
        return Interim("input_required", present(inputRequests=requests, requestState=sealed))
