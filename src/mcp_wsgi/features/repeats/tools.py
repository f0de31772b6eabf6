"""A tool that has `deduplicate=True`."""

import json
import math
import time

from ...access import digest
from ...engine import Call, Detached, Engine, MayStand, classify
from ...jsonschema import TooMuchWork, counted
from ...protocol import Fault, ProtocolError, Result, ToolError, clip, encode_object
from ...signatures import Invalid
from ..tools.tool import Tool
from .notes import Attempt, Note, Notes

_LONGEST_OUTCOME = 4000
_TO_GO_ON = "Only if the user wants it done a second time, send the same call again: it will run."


def _notes_of(engine: Engine) -> Notes:
    return Notes(engine.settings.stores)


class DeduplicatedTool(Tool):
    """It looks for a note before anything else, so that the user is not asked a second time."""

    def join(self, engine: Engine) -> None:
        super().join(engine)
        self._notes = engine.feature(_notes_of)

    def run(self, call: Call) -> Result:
        key = self._key_of(call)
        if key is None:
            return super().run(call)
        attempt = self._notes.begin(key)
        if isinstance(attempt, Note):
            raise ToolError(_in_words(attempt))
        try:
            result = super().run(call)
        except (Invalid, Detached):
            attempt.end("missing")
            raise
        except Exception as error:
            raise self._after_a_failure(error, attempt, call) from None
        except BaseException:  # As when the server ends a worker at its timeout.
            attempt.end(None)
            raise
        if call.outcome == "asked" or not attempt.is_slow():
            attempt.end("missing")
        else:
            attempt.end("done", _text_of(result))
        return result

    def _key_of(self, call: Call) -> str | None:
        # Anonymous callers cannot be told apart, and a task's client does not wait for it.
        if call.identity is None or call.channel.is_a_tasks:
            return None
        try:
            arguments = self.in_one_spelling(call.arguments)
        except TooMuchWork:  # The call is about to be refused for that.
            return None
        about = "repeat", self.settings.name, call.channel.caller_key, self.key, arguments
        return digest(about)[:40]

    def _after_a_failure(self, error: Exception, attempt: Attempt, call: Call) -> Exception:
        """Returns what the client is to be told. Only that shows whether it was a refusal."""
        _, told = classify(error, call, self.settings, f"{self.kind} {self.key!r}")
        was_cancelled = isinstance(told, ProtocolError) and told.fault is Fault.CANCELLED
        if isinstance(told, MayStand) or was_cancelled:
            attempt.end("unknown", clip(str(told), _LONGEST_OUTCOME))
        else:
            attempt.end("missing")
        return told


def _text_of(result: Result) -> str:
    blocks = json.loads(encode_object(result)).get("content", ())
    return clip("\n".join(each["text"] for each in blocks if "text" in each), _LONGEST_OUTCOME)


def _in_words(note: Note) -> str:
    ago = counted(round(time.time() - note.since), "second")
    opening = f"This was not run again: the same call was made {ago} ago"
    if note.state == "done":
        return f"{opening}, and succeeded. {_TO_GO_ON} Its result was:\n{note.outcome}"
    if note.state == "unknown":
        return (
            f"{opening}, and its outcome is unknown. Check whether its work was done. If it was "
            f"not, send the same call again: it will run. It ended with:\n{note.outcome}"
        )
    left = counted(math.ceil((note.expires - time.time()) / 60), "minute")
    return (
        f"{opening}, and has not reported its end. It is still running, or was stopped part of the "
        f"way. Wait a little, and send it again to get its result, or check whether its work was "
        f"done. If it never ends, the same call can run in {left}."
    )
