"""The questions of one call: which have answers, and how those survive to the next round.

Earlier answers are kept in one of two ways. A task, or the session of an older client, keeps them
and hands them over as `Channel.answers`. Otherwise the client carries them, sealed, in
`requestState`. Either way, a confirmation counts only if we know that we asked it: a client cannot
send an approval unprompted.
"""

import contextlib
import os
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ...access import digest
from ...engine import AwaitingUser, Call, Halt, Paused, Settings
from ...logs import logger
from ...protocol import (
    INVALID_PARAMS,
    ConfigurationError,
    Fault,
    JSONObject,
    ProtocolError,
    Result,
    ToolError,
    object_param,
)
from ...signatures import Invalid
from . import kinds
from .sealing import Sealer


class Asker:
    """What stands behind `ctx.confirm` and its like. Raises at once for a forged `requestState`."""

    def __init__(self, call: Call, settings: Settings) -> None:
        self.used: JSONObject = {}
        self._call, self._settings = call, settings
        self._messages: list[str] = []
        self._approvals: Any = None
        signer = settings.signer
        self._sealer = None if signer is None else Sealer(signer, settings.question_ttl)
        self._binding = [call.channel.caller_key, call.method, call.name, call.arguments]
        self._state: JSONObject | None = None
        # `_sent` is the client's word alone. `_known` holds answers to what we really asked.
        self._sent = object_param(call.params, "inputResponses")
        self._known = call.channel.answers or {}
        self._server_keeps_answers = (
            call.channel.answers is not None or not call.revision.asks_in_results
        )
        self._spend_again: Callable[[], object] | None = None
        sealed = call.params.get("requestState")
        if sealed is not None:
            if self._sealer is None:
                raise ProtocolError(INVALID_PARAMS, "This server issues no requestState.")
            self._state = state = self._sealer.open(sealed, self._binding)
            self._known = {key: self._sent.get(key) for key in state["asked"]} | state["answers"]

    def can_ask(self, kind: str) -> bool:
        call = self._call
        is_declared = kinds.supports(call.capabilities, kind)
        return is_declared and self._reaches_client()

    def _reaches_client(self) -> bool:
        session = self._call.channel.session
        return self._call.revision.asks_in_results or (session is not None and session.can_ask())

    def after_rollback(self) -> None:
        if self._spend_again is not None:
            self._spend_again()
        if self._approvals is not None:
            self._approvals.after_rollback()

    def confirm(self, message: str, once: bool, in_browser: bool) -> bool:
        key = self._key("confirm", message)
        has_page = self._settings.approval_url is not None and self._call.identity is not None
        if in_browser or (has_page and not self.can_ask("form")):
            return self._approval(key, message)
        if once and self._settings.counters is None:
            raise self._halt(ConfigurationError("confirm(once=True) needs Server(counters=...)."))
        return bool(self._answers({key: kinds.confirmation(message)}, once)[key])

    def ask(self, key: str, message: str, form: Any) -> Any:
        return self._answers({key: kinds.form(message, form)})[key]

    def elicit(self, message: str, form: Any, labels: JSONObject) -> tuple[str, Any]:
        key = self._key("elicit", message)
        question = (
            kinds.confirmation(message) if form is None else kinds.any_form(message, form, labels)
        )
        data = self._answers({key: question})[key]
        action = self.used[key]["action"]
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

    def _answers(self, asked: Mapping[str, kinds.Question], once: bool = False) -> dict[str, Any]:
        """The answer to each question. Whatever prevents that stops the handler for certain."""
        try:
            self._check_can_ask(asked)
            values = self._read(asked)
            if len(values) < len(asked):
                raise Paused(self._ask({k: q.request for k, q in asked.items() if k not in values}))
            if once and all(values.values()):
                self._spend()
        except Exception as reason:
            raise self._halt(reason) from None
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
            raise self._halt(reason) from None
        self.used[kept_as] = {"approved": is_approved}
        return is_approved

    def _halt(self, reason: Exception) -> Halt:
        starts_afresh = AwaitingUser if self._server_keeps_answers else (Paused, AwaitingUser)
        if self._approvals is not None and isinstance(reason, starts_afresh):
            self._approvals.give_back()
        return self._call.halt(reason)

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
            source = self._known if key in self._known or question.needs_state else self._sent
            if type(response := source.get(key)) is dict:
                with contextlib.suppress(Invalid):
                    values[key] = question.read(response)
                    self.used[key] = response
        return values

    def _ask(self, requests: JSONObject) -> Result:
        result: Result = {"resultType": "input_required"}
        revision, plain = self._call.revision, self._settings.encoder.plain(requests)
        result["inputRequests"] = {key: revision.question(each) for key, each in plain.items()}
        if self._server_keeps_answers:  # For the task or the session, and never sent.
            result["kept"] = {"answers": self.used, "ttl": self._settings.question_ttl}
        elif self._sealer is not None:
            state = {"answers": self.used, "asked": list(requests), "nonce": os.urandom(16).hex()}
            result["requestState"] = self._sealer.seal(state, self._binding)
        return result

    def _spend(self) -> None:
        """Make sure that no other request acts on this same state."""
        state, self._state = self._state, None
        if state is not None and self._settings.counters is not None:
            ttl = state["expires"] - time.time() + 60  # The margin covers clocks that differ.
            count_use = partial(self._settings.counters.add, f"once:{state['nonce']}", 1, ttl)
            if count_use()[0] > 1:
                raise ToolError("This confirmation has already been used. Nothing was done again.")
            self._spend_again = count_use
