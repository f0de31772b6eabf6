"""The questions of one call: which have answers, and how those survive to the next round.

Earlier answers are kept in one of two ways. A task, or the session of an older client, keeps them
and hands them over as `Channel.answers`. Otherwise the client carries them, sealed, in
`requestState`. Either way, a confirmation counts only if we know that we asked it: a client cannot
send an approval unprompted. And sealed state that holds one is spent by the first request that
brings it, before the handler's transaction begins, so that no rollback can give it back.

An answer belongs to the words that it was given to. The key of a confirmation is made from them.
Other questions have keys of the handler's choice, so the answers also hold `#about`: for each open
question, a digest of its words. Once read, an answer is kept under its key and that digest.
"""

import os
import re
import time
from collections.abc import Mapping
from typing import Any

from ...access import digest
from ...engine import Call, Detached, Paused, RunAgain, Settings
from ...logs import logger
from ...protocol import (
    INVALID_PARAMS,
    ConfigurationError,
    Fault,
    JSONObject,
    ProtocolError,
    Result,
    ToolError,
    clip,
    object_param,
)
from ...signatures import Invalid
from ...stores.counters import MemoryCounters, StoredCounters
from . import kinds
from .sealing import Sealer

_ABOUT = "#about"
_MADE_KEY = re.compile(r"(confirm|elicit)-[0-9a-f]{32}")
# Clients of revisions before 2025-11-25 that return to a stream which has ended, although they
# need not. Any other is sent to the approval page, where there is one.
_KNOWN_TO_RESUME = ("codex-mcp-client", "mcp_wsgi.testing")


class Asker:
    """What stands behind `ctx.confirm` and its like. Raises at once for a forged `requestState`."""

    def __init__(self, call: Call, settings: Settings) -> None:
        self.used: JSONObject = {}
        self._call, self._settings = call, settings
        self._messages: list[str] = []
        self._approvals: Any = None
        self._refused: dict[str, list[str]] = {}
        signer = settings.signer
        self._sealer = None if signer is None else Sealer(signer, settings.question_ttl)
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
        confirmations = [v for k, v in self._known.items() if _MADE_KEY.fullmatch(k)]
        if not any(type(each) is dict and each.get("action") == "accept" for each in confirmations):
            return
        counters = self._settings.counters
        if counters is None or isinstance(counters, MemoryCounters):
            counters = StoredCounters(self._settings.store())
        ttl = state["expires"] - time.time() + 60  # The margin covers clocks that differ.
        try:
            uses, _ = counters.add(f"once:{state['nonce']}", 1, ttl)
        except Exception as error:
            self._call.library_error = error
            raise
        if uses > 1:
            raise ToolError(
                "This confirmation has already been used, so nothing was done again. The call "
                "that used it may have done its work: check before you ask the user once more."
            )

    def can_ask(self, kind: str) -> bool:
        call = self._call
        is_declared = kinds.supports(call.capabilities, kind)
        return is_declared and self._reaches_client()

    def _reaches_client(self) -> bool:
        session = self._call.channel.session
        return self._call.revision.asks_in_results or (session is not None and session.can_ask())

    def confirm(self, message: str, in_browser: bool) -> bool:
        key, call = self._key("confirm", message), self._call
        has_page = self._settings.approval_url is not None and call.identity is not None
        if in_browser or (has_page and not (self.can_ask("form") and self._will_come_back())):
            return self._approval(key, message)
        return bool(self._answers({key: kinds.confirmation(message)})[key])

    def _will_come_back(self) -> bool:
        """Whether the client would fetch the result once its user has answered."""
        call = self._call
        session, name = call.channel.session, (call.client or {}).get("name")
        is_connected = (
            session is None or session.stays_connected or call.channel.answers is not None
        )
        return is_connected or call.revision.resumes_streams or name in _KNOWN_TO_RESUME

    def ask(self, key: str, message: str, form: Any) -> Any:
        return self._answers({key: kinds.form(message, form)})[key]

    def elicit(self, message: str, form: Any, labels: JSONObject) -> tuple[str, Any]:
        key = self._key("elicit", message)
        question = (
            kinds.confirmation(message) if form is None else kinds.any_form(message, form, labels)
        )
        data = self._answers({key: question})[key]
        action = self.used[_kept_as(key, question)]["action"]
        if form is None:
            return ("accept", {}) if data else ("cancel" if action == "cancel" else "decline", None)
        return action, data

    def _key(self, kind: str, message: str) -> str:
        """Ties an answer to these words, and to this turn if they are asked twice."""
        self._messages.append(message)
        return f"{kind}-" + digest([message, self._messages.count(message) - 1])[:32]

    def ask_url(self, key: str, message: str, url: str) -> bool:
        return bool(self._answers({key: kinds.visit(message, url)})[key])

    def ask_all(self, requests: Mapping[str, Mapping[str, Any]]) -> dict[str, JSONObject]:
        return self._answers({key: kinds.general(request) for key, request in requests.items()})

    def finish(self, failure: Exception | None) -> None:
        if self._approvals is not None:
            # A decision that nobody else keeps must be there again when the call is repeated.
            keeps = self._server_keeps_answers and isinstance(failure, Paused)
            self._approvals.finish(failure, is_kept=keeps or isinstance(failure, Detached))
        if isinstance(failure, RunAgain):
            self.used, self._messages = {}, []

    def _answers(self, asked: Mapping[str, kinds.Question]) -> dict[str, Any]:
        """The answer to each question. Whatever prevents that stops the handler for certain."""
        try:
            self._check_can_ask(asked)
            values = self._read(asked)
            if len(values) < len(asked):
                raise Paused(self._ask({k: q for k, q in asked.items() if k not in values}))
        except Exception as reason:
            raise self._call.halt(reason) from None
        return values

    def _approval(self, key: str, message: str) -> bool:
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
            is_approved = bool(self._approvals.decision(key, message))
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
        values, known = {}, self._known
        for key, question in asked.items():
            kept_as = _kept_as(key, question)
            if kept_as in known:
                response = known[kept_as]
            elif key in known or question.needs_state:
                is_to_these_words = known.get(_ABOUT, {}).get(key, kept_as) == kept_as
                response = known.get(key) if is_to_these_words else None
            else:
                response = None if self._was_asked(key) else self._sent.get(key)
            if type(response) is dict:
                try:
                    values[key] = question.read(response)
                    self.used[kept_as] = response
                except Invalid as error:
                    self._refused[key] = [clip(text, 300) for text in error.problems[:10]]
        return values

    def _was_asked(self, key: str) -> bool:
        """In an earlier round, and in other words. A client may send that answer again."""
        return any(each.startswith(f"{key}~") for each in self._known)

    def _ask(self, asked: Mapping[str, kinds.Question]) -> Result:
        revision, plain = self._call.revision, self._settings.encoder.plain
        requests = {key: revision.question(plain(each.request)) for key, each in asked.items()}
        for key in filter(self._refused.get, requests):  # For a client that can show why.
            params = requests[key]["params"]
            meta = params.get("_meta", {}) | {"mcp-wsgi/refused": self._refused[key]}
            requests[key] = requests[key] | {"params": params | {"_meta": meta}}
        result: Result = {"resultType": "input_required", "inputRequests": requests}
        answers = self.used | {_ABOUT: {key: _kept_as(key, each) for key, each in asked.items()}}
        if self._server_keeps_answers:  # For the task or the session, and never sent.
            result["kept"] = {"answers": answers, "ttl": self._settings.question_ttl}
        elif self._sealer is not None:
            state = {"answers": answers, "asked": list(asked), "nonce": os.urandom(16).hex()}
            result["requestState"] = self._sealer.seal(state, self._binding)
        return result


def _kept_as(key: str, question: kinds.Question) -> str:
    message = question.request["params"].get("message")
    is_in_key = message is None or _MADE_KEY.fullmatch(key)
    return key if is_in_key else f"{key}~{digest(str(message))[:16]}"
