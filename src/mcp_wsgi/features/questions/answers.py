"""The questions of one call: which have answers, and how those survive to the next round.

Earlier answers are kept in one of two ways. A task, or the session of an older client, keeps them
and hands them over as `Channel.answers`. Otherwise the client carries them, sealed, in
`requestState`. Either way, a confirmation counts only if we know that we asked it: a client cannot
send an approval unprompted. And sealed state that holds one is spent by the first request that
brings it, before the handler's transaction begins, so that no rollback can give it back.

An answer belongs to the words, and any URL, that it was given to. The key of a confirmation is made
from them. Other questions have keys of the handler's choice, so the answers also hold `#about`: for
each open question, a digest of its words. Once read, an answer is kept under its key and that
digest.
"""

import os
import re
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...access import digest
from ...engine import Call, Detached, Paused, RunAgain, Settings
from ...logs import logger
from ...protocol import (
    INVALID_PARAMS,
    ConfigurationError,
    Fault,
    JSONObject,
    Pause,
    ProtocolError,
    Result,
    ToolError,
    clip,
    object_param,
    without_none,
)
from ...signatures import Invalid
from ...stores.counters import mark_of_a_local_file
from ...stores.once import Once, Uses
from . import kinds
from .sealing import Sealer

if TYPE_CHECKING:
    from .approvals import Approvals

_ABOUT = "#about"
_MADE_KEY = re.compile(r"(confirm|elicit)-[0-9a-f]{32}")
# How the keys of `confirm_in_full` start. A digest of the words follows, or zeros the second time.
_ABOUT_THE_RECORD = "confirm-" + "0" * 16
_ASKED_AGAIN = _ABOUT_THE_RECORD + "0" * 16
# Clients of revisions before 2025-11-25 that return to a stream which has ended, although they
# need not. Any other is sent to the approval page, where there is one.
_KNOWN_TO_RESUME = ("codex-mcp-client",)
_ASKED_ELSEWHERE = (
    "Nothing was done. This confirmation was asked for on another machine, and counts only there, "
    "since this server's store is a local file. Several machines need Server(store=...) with a "
    "database or Redis."
)


class Asker:
    """What stands behind `ctx.confirm` and its like. Raises at once for a forged `requestState`."""

    def __init__(self, call: Call, settings: Settings) -> None:
        self.used: JSONObject = {}
        self._call = call
        self._settings = settings
        self._messages: list[str] = []
        self._approvals: Approvals | None = None
        self._notes_its_run = False
        # For each question whose answer was not valid: why not.
        self._refused: dict[str, list[str]] = {}
        self._sealer: Sealer | None = None
        if settings.site.signer is not None:
            self._sealer = Sealer(settings.site.signer, settings.question_ttl)
        self._binding = [call.channel.caller_key, call.method, call.name, call.arguments]
        # `_sent` is the client's word alone. `_known` holds answers to what we really asked.
        self._sent = object_param(call.params, "inputResponses")
        self._known = call.channel.answers or {}
        self._server_keeps_answers = (
            call.channel.answers is not None or not call.revision.asks_in_results
        )
        sealed = call.params.get("requestState")
        if sealed is not None:
            if self._sealer is None:
                raise ProtocolError(INVALID_PARAMS, "This server issues no requestState.")
            state = self._sealer.open(sealed, self._binding)
            self._known = {key: self._sent.get(key) for key in state["asked"]} | state["answers"]
            self._spend(state)

    def _spend(self, state: JSONObject) -> None:
        """Make sure that no other request acts on this same state, if it holds a yes."""
        if not self._holds_a_yes():
            return
        ttl = state["expires"] - time.time() + 60  # The margin covers clocks that differ.
        uses = Uses(self._settings.stores.confirmations(self._settings.counters), ttl)
        try:
            if "place" in state and state["place"] != self._place():
                raise ToolError(_ASKED_ELSEWHERE)
            claimed = Once(uses, f"once:{state['nonce']}").claim(lambda count: count == 1)
        except Exception as error:
            self._call.library_error = error
            raise
        if claimed is None:
            raise ToolError(
                "This confirmation has already been used, so nothing was done again. The call "
                "that used it may have done its work: check before you ask the user once more."
            )

    def _place(self) -> int | None:
        """Where only this machine counts the uses of a yes, another would honour it again."""
        return mark_of_a_local_file(self._settings.stores.confirmations(self._settings.counters))

    def _holds_a_yes(self) -> bool:
        for key, response in self._known.items():
            is_accepted = type(response) is dict and response.get("action") == "accept"
            if is_accepted and _MADE_KEY.fullmatch(key):
                return True
        return False

    def can_ask(self, kind: str) -> bool:
        return kinds.supports(self._call.capabilities, kind) and self._reaches_client()

    def _reaches_client(self) -> bool:
        if self._call.revision.asks_in_results:
            return True
        session = self._call.channel.session
        return session is not None and session.can_ask()

    def confirm(self, message: str, in_browser: bool) -> bool:
        return self._confirm(self._key("confirm", message), kinds.Confirmation(message), in_browser)

    def _confirm(self, key: str, asked: kinds.Confirmation, in_browser: bool = False) -> bool:
        if in_browser or self._prefers_the_page():
            return self._approval(key, asked)
        return bool(self._answers({key: kinds.confirmation(asked.message)})[key])

    def confirm_in_full(self, message: str, may_differ: bool) -> bool:
        asked = kinds.Confirmation(message, is_complete=True, may_differ=may_differ)
        if self._prefers_the_page():
            key = _ABOUT_THE_RECORD if may_differ else self._key("confirm", message)
            return self._approval(key, asked)
        if may_differ:
            key, asked = self._about_the_record(asked)
        else:
            key = self._key("confirm", message)
        self._notes_its_run = self._confirm(key, asked)
        return self._notes_its_run

    def _about_the_record(self, asked: kinds.Confirmation) -> tuple[str, kinds.Confirmation]:
        """The key and the words. All keys of this question start alike, whatever the words were."""
        key = _ABOUT_THE_RECORD + digest(asked.message)[:16]
        earlier = next((each for each in self._known if each.startswith(_ABOUT_THE_RECORD)), key)
        response = self._known.get(earlier)
        if earlier in (key, _ASKED_AGAIN):
            return earlier, asked
        if type(response) is not dict:  # It was asked, and not answered.
            return key, asked
        if response.get("action") in ("decline", "cancel"):
            return earlier, asked
        return _ASKED_AGAIN, asked.again()

    def earlier_run(self) -> str:
        from . import runs

        run = runs.Runs(self._call, self._settings).last()
        return "" if run is None else runs.in_words(run)

    def _prefers_the_page(self) -> bool:
        has_page = self._settings.site.approval_url is not None and self._call.identity is not None
        if not has_page:
            return False
        return not self.can_ask("form") or not self._will_come_back()

    def _will_come_back(self) -> bool:
        """Whether the client would fetch the result once its user has answered."""
        call = self._call
        session = call.channel.session
        if session is None or session.stays_connected:
            return True
        if call.channel.answers is not None:  # It is a task, or the client has come back once.
            return True
        client = call.client or {}
        return call.revision.resumes_streams or client.get("name") in _KNOWN_TO_RESUME

    def ask(self, key: str, message: str, form: Any) -> Any:
        return self._answers({key: kinds.form(message, form)})[key]

    def elicit(self, message: str, form: Any, labels: JSONObject) -> tuple[str, Any]:
        key = self._key("elicit", message)
        if form is None:
            question = kinds.confirmation(message)
        else:
            question = kinds.any_form(message, form, labels)
        data = self._answers({key: question})[key]
        action = self.used[_kept_as(key, question)]["action"]
        if form is not None:
            return action, data
        if data:
            return "accept", {}
        if action == "cancel":
            return "cancel", None
        return "decline", None  # An "accept" with an unticked box is a no too.

    def _key(self, kind: str, message: str) -> str:
        """Ties an answer to these words, and to this turn if they are asked twice."""
        self._messages.append(message)
        turn = self._messages.count(message) - 1
        return f"{kind}-{digest([message, turn])[:32]}"

    def ask_url(self, key: str, message: str, url: str) -> bool:
        return bool(self._answers({key: kinds.visit(message, url)})[key])

    def ask_all(self, requests: Mapping[str, Mapping[str, Any]]) -> dict[str, JSONObject]:
        return self._answers({key: kinds.general(request) for key, request in requests.items()})

    def finish(self, failure: Exception | None) -> None:
        if self._approvals is not None:
            # A decision that nobody else keeps must be there again when the call is repeated.
            waits_on_the_server = self._server_keeps_answers and isinstance(failure, Paused)
            becomes_a_task = isinstance(failure, Detached)
            self._approvals.finish(failure, is_kept=waits_on_the_server or becomes_a_task)
        if self._notes_its_run and failure is None:
            from .runs import Runs

            Runs(self._call, self._settings).note("done")
        if isinstance(failure, RunAgain):
            self.used = {}
            self._messages = []

    def _answers(self, asked: Mapping[str, kinds.Question]) -> dict[str, Any]:
        """The answer to each question. Whatever prevents that stops the handler for certain."""
        try:
            self._check_can_ask(asked)
            values = self._read(asked)
            unanswered = {key: each for key, each in asked.items() if key not in values}
            if unanswered:
                raise self._ask(unanswered)
        except Exception as reason:
            raise self._call.halt(reason) from None
        return values

    def _approval(self, key: str, asked: kinds.Confirmation) -> bool:
        """The server keeps a decision among the answers. A client must not: it could repeat it."""
        from .approvals import Approvals

        kept_as = f"page-{key}"
        if self._server_keeps_answers and kept_as in self._known:
            self.used[kept_as] = self._known[kept_as]
            return bool(self.used[kept_as]["approved"])
        try:
            if self._call.identity is None:
                raise ToolError("Only a signed-in user can approve this. Nothing was done.")
            self._approvals = self._approvals or Approvals(self._call, self._settings)
            is_approved = self._approvals.decision(key, asked)
        except Exception as reason:
            raise self._call.halt(reason) from None
        self.used[kept_as] = {"approved": is_approved}
        return is_approved

    def _check_can_ask(self, asked: Mapping[str, kinds.Question]) -> None:
        call = self._call
        if call.method in ("completion/complete", "resources/list"):
            raise ConfigurationError("MCP allows no question during a completion or a listing.")
        lacking = {each.kind for each in asked.values() if not self.can_ask(each.kind)}
        if not call.revision.asks_in_results:
            if self._reaches_client() and not lacking:
                return
            if self._sealer is None and call.handshake is None:
                logger.warning("A question could not be asked: that needs Server(secret=...).")
            raise ToolError(
                f"{call.name} has to ask the user a question, which this client cannot do: it uses "
                f"MCP {call.revision.version}, and has no session in which it offered to answer. "
                "A client for 2026-07-28 needs none."
            )
        if lacking:
            required = kinds.required_capabilities(lacking)
            message = f"This call needs the client capability {' and '.join(required)}."
            raise Fault.MISSING_CAPABILITY.error(message, {"requiredCapabilities": required})
        if self._sealer is None and call.channel.answers is None:
            raise ConfigurationError(
                "Questions need Server(secret=...), with the same secret in every worker."
            )

    def _read(self, asked: Mapping[str, kinds.Question]) -> dict[str, Any]:
        """The values of the valid answers. An invalid one is left out, and so is asked again."""
        values = {}
        for key, question in asked.items():
            response = self._response_to(key, question)
            if type(response) is not dict:
                continue
            try:
                values[key] = question.read(response)
            except Invalid as error:
                self._refused[key] = [clip(text, 300) for text in error.problems[:10]]
            else:
                self.used[_kept_as(key, question)] = response
        return values

    def _response_to(self, key: str, question: kinds.Question) -> Any:
        kept_as = _kept_as(key, question)
        if kept_as in self._known:  # It was read in an earlier round.
            return self._known[kept_as]
        if key in self._known or question.needs_state:
            was_about = self._known.get(_ABOUT, {}).get(key, kept_as)
            if was_about != kept_as:  # The handler's words have changed since they were shown.
                return None
            return self._known.get(key)
        if self._was_asked(key):
            return None
        return self._sent.get(key)  # A client may fill in a form before it has been asked to.

    def _was_asked(self, key: str) -> bool:
        """In an earlier round, and in other words. A client may send that answer again."""
        return any(each.startswith(f"{key}~") for each in self._known)

    def _ask(self, asked: Mapping[str, kinds.Question]) -> Paused:
        requests = {key: self._request_for(key, question) for key, question in asked.items()}
        about = {key: _kept_as(key, question) for key, question in asked.items()}
        answers = self.used | {_ABOUT: about}
        result: Result = {"resultType": "input_required", "inputRequests": requests}
        if self._server_keeps_answers:
            return Paused(result, Pause(requests, answers, self._settings.question_ttl))
        assert self._sealer is not None, "`_check_can_ask` has seen to that."
        state: JSONObject = {
            "answers": answers,
            "asked": list(asked),
            "nonce": os.urandom(16).hex(),
        }
        if any(map(_MADE_KEY.fullmatch, [*asked, *answers])):
            state |= without_none(place=self._place())
        result["requestState"] = self._sealer.seal(state, self._binding)
        return Paused(result, None)

    def _request_for(self, key: str, question: kinds.Question) -> JSONObject:
        request = self._call.revision.question(self._settings.encoder.plain(question.request))
        problems = self._refused.get(key)
        if not problems:
            return request
        # For a client that can show why it is asked again.
        meta = request["params"].get("_meta", {}) | {"mcp-wsgi/refused": problems}
        return request | {"params": request["params"] | {"_meta": meta}}


def _kept_as(key: str, question: kinds.Question) -> str:
    """The key of an answer that has been read: the handler's key, tied to the question's words."""
    message = question.request["params"].get("message")
    if message is None or _MADE_KEY.fullmatch(key):  # A key that we made holds the words already.
        return key
    url = question.request["params"].get("url")
    words = str(message) if url is None else [str(message), url]
    return f"{key}~{digest(words)[:16]}"
