"""Runs one call: admission, arguments, `around`, the handler, its result, and the audit."""

from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager
from time import perf_counter
from types import CoroutineType
from typing import Any

from ..protocol.envelope import Interim, Result
from ..protocol.errors import Fault, ProtocolError, ToolError
from ..protocol.wire import JSONObject
from ..schema.wording import counted
from .answers import Answers, SealedAnswers, Unanswered
from .audit import AuditRecord, Outcome
from .context import Context, Halt
from .coroutines import completed, run_in_new_loop
from .counters import CounterStore
from .failures import Failures, Limited
from .identity import missing_scopes
from .rate_limit import CountersUnavailable
from .request import Request
from .sealing import Sealer
from .target import Target

Around = Callable[[Context], AbstractContextManager[Any]]
Work = Callable[[Request, Target, str, JSONObject], Result]


class Calls:
    def __init__(
        self, failures: Failures, sealer: Sealer | None, counters: CounterStore | None
    ) -> None:
        self.failures = failures
        self.counters = counters
        self.arounds: list[Around] = []
        self.auditors: list[Callable[[AuditRecord], object]] = []
        self.run_coroutine: Callable[[Coroutine[Any, Any, Any]], Any] = run_in_new_loop
        self._sealer = sealer

    def run(
        self,
        request: Request,
        target: Target,
        name: str,
        arguments: JSONObject,
        work: Work | None = None,
    ) -> Result:
        """Make the call, or do other `work` in its place, and account for how it went."""
        started = perf_counter()
        result: Result | ProtocolError
        outcome: Outcome = "ok"
        try:
            if work is None:
                if target.scopes or target.limiter:
                    self.admit(request, target)
                result = self.execute(request, target, name, arguments)
            else:
                result = work(request, target, name, arguments)
        except Exception as raised:
            outcome, error = self.failures.sort(raised, f"{target.kind} {target.key!r}")
            result = (
                target.render_failure(error, request) if isinstance(error, ToolError) else error
            )
        if type(result) is Interim:
            outcome = "queued" if result.result_type == "task" else "asked"
        if target.limiter and request.is_counted and outcome in ("asked", "invalid"):
            target.limiter.refund(request.channel)  # The call that does the work is still to come.
        if self.auditors:
            self._audit(request, name, arguments, outcome, perf_counter() - started)
        if isinstance(result, ProtocolError):
            raise result
        return result

    def audit_unknown(
        self, request: Request, name: str, arguments: JSONObject, exists: bool
    ) -> None:
        self._audit(request, name, arguments, "denied" if exists else "unknown", 0.0)

    def _audit(
        self, request: Request, name: str, arguments: JSONObject, outcome: Outcome, duration: float
    ) -> None:
        record = AuditRecord(request.method, name, arguments, request.identity, outcome, duration)
        for auditor in self.auditors:
            try:
                auditor(record)
            except ProtocolError as error:  # Not even this is an auditor's to send.
                raise RuntimeError("An auditor raised a ProtocolError.") from error

    def admit(self, request: Request, target: Target) -> None:
        if missing_scopes(target.scopes, request.identity):
            raise insufficient_scope(target.scopes)
        if target.limiter is None:
            return
        try:
            wait = target.limiter.wait(request.channel)
        except CountersUnavailable:
            raise Limited(f"{target.key} is unavailable just now. Try again shortly.") from None
        if wait:
            rule = target.limiter.rule
            raise Limited(
                f"Rate limit reached: {target.key} allows {counted(rule.limit, 'call')} in "
                f"{rule.per:g} seconds. Retry in {counted(wait, 'second')}."
            )
        request.is_counted = True

    def execute(self, request: Request, target: Target, name: str, arguments: JSONObject) -> Result:
        keywords = target.arguments.load(arguments)
        handler = target.handler
        if not self.arounds and not handler.context_names:
            return target.render(self._value(target, keywords), request)

        def find_answers() -> Answers:
            if request.answers is not None:
                return request.answers
            return SealedAnswers(request, name, arguments, self._sealer, self.counters)

        context = Context(request, name, handler.function, find_answers, self.counters is not None)
        for context_name in handler.context_names:
            keywords[context_name] = context
        if "requestState" in request.params:
            context._known_answers()  # Forged state is refused before the handler can act.
        try:
            return self._enclosed(0, context, target, keywords)
        except Unanswered as unanswered:
            encoder = self.failures.encoder
            return context._known_answers().pause(encoder.plain(unanswered.requests))

    def _enclosed(self, depth: int, context: Context, target: Target, keywords: JSONObject) -> str:
        """The handler, inside the arounds from this one on."""
        try:
            if depth == len(self.arounds):
                result = target.render(self._value(target, keywords), context._request)
                context.check_cancelled()
            else:
                result = self._inside_around(depth, context, target, keywords)
        except (Halt, Exception, BaseExceptionGroup):
            if context._halted is None:
                raise
        # As an ordinary exception, for an `around` that rolls back on `except Exception`.
        if context._halted is not None:
            raise context._halted
        return result

    def _inside_around(
        self, depth: int, context: Context, target: Target, keywords: JSONObject
    ) -> str:
        with self.arounds[depth](context):
            try:
                return self._enclosed(depth + 1, context, target, keywords)
            except Exception as error:
                failure = error
                raise
        raise failure  # An `around` that swallows a failure has still no result to give.

    def _value(self, target: Target, keywords: JSONObject) -> Any:
        value = target.handler.function(**keywords)
        return self.run_coroutine(completed(value)) if type(value) is CoroutineType else value


def insufficient_scope(needed: frozenset[str]) -> ProtocolError:
    names = sorted(needed)
    message = f"This call needs the scopes: {' '.join(names)}."
    return Fault.INSUFFICIENT_SCOPE.error(message, {"requiredScopes": names})
