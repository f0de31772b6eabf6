"""Notes that a confirmed call has run, under its caller and its arguments alone.

If the same call comes again, its question may have changed, as in "Refunded so far: 10". Or its
record may be gone. The note is how the assistant and the user still learn that it has run.
"""

from ...access import digest
from ...engine import Call, Settings
from ...logs import log_failure
from ...stores.records import Documents
from .approval import A_DAY, Earlier

_HOW_IT_ENDED = {
    "done": "and it succeeded",
    "failed": "and it then failed",
    None: "and may have done its work",
}


def keys_of(call: Call, settings: Settings, purpose: str, *about: object) -> list[str]:
    """One for each of the server's secrets."""
    if settings.site.signer is None:
        return []
    subject = digest([call.channel.caller_key, call.method, call.name, *about])
    return [each[:40] for each in settings.site.signer.signatures(purpose, subject)]


def in_words(run: Earlier) -> str:
    return f"This same call was already approved and run, {_HOW_IT_ENDED[run['outcome']]}."


class Runs:
    """The note of one call."""

    def __init__(self, call: Call, settings: Settings) -> None:
        self._notes = Documents(settings.stores.records(), "approved run", A_DAY)
        arguments = call.target.in_one_spelling(call.arguments)
        self._keys = keys_of(call, settings, "approved run", arguments)

    def last(self) -> Earlier | None:
        for key in self._keys:
            run = self._notes.read(key)
            if run:
                return {"state": run["state"], "outcome": run["outcome"]}
        return None

    def note(self, outcome: str) -> None:
        try:
            for key in self._keys[:1]:
                self._notes.change(key, lambda run: run.update(state="approved", outcome=outcome))
        except Exception as error:  # The work stands, and must not seem to have failed.
            log_failure("the store", error, with_traceback=False)
