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
        self.run_coroutine: Callable[[Coroutine[Any, Any, Any]], Any] = _run_coroutine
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
        if self.auditors:
            if isinstance(result, Interim):
                outcome = "queued" if result.result_type == "task" else "asked"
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

    def execute(self, request: Request, target: Target, name: str, arguments: JSONObject) -> Result:
        keywords = target.arguments.load(arguments)
        handler = target.handler
        if not self.arounds and not handler.context_names:
            value = handler.function(**keywords)
            if type(value) is CoroutineType:
                value = self.run_coroutine(value)
            return target.render(value, request)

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
        if depth == len(self.arounds):
            return self._call(context, target, keywords)
        with self.arounds[depth](context):
            try:
                return self._enclosed(depth + 1, context, target, keywords)
            except Exception as error:
                failure = error
                raise
        raise failure  # An `around` that swallows a failure has still no result to give.

    def _call(self, context: Context, target: Target, keywords: JSONObject) -> str:
        try:
            value = target.handler.function(**keywords)
            if type(value) is CoroutineType:
                value = self.run_coroutine(value)
            result = target.render(value, context._request)
            context.check_cancelled()
        except (Halt, Exception, BaseExceptionGroup):
            if context._halted is None:
                raise
        # As an ordinary exception, for an `around` that rolls back on `except Exception`.
        if context._halted is not None:
            raise context._halted
        return result


def insufficient_scope(needed: frozenset[str]) -> ProtocolError:
    names = sorted(needed)
    message = f"This call needs the scopes: {' '.join(names)}."
    return Fault.INSUFFICIENT_SCOPE.error(message, {"requiredScopes": names})


def _run_coroutine(coroutine: Coroutine[Any, Any, Any]) -> Any:
    import asyncio
    import contextvars
    from concurrent.futures import ThreadPoolExecutor

    def run() -> Any:
        try:
            return asyncio.run(coroutine)
        except asyncio.CancelledError as error:
            raise RuntimeError("The handler's coroutine was cancelled.") from error

    if asyncio._get_running_loop() is None:
        return run()
    # A thread can run one loop only, and an async test is already using this one.
    with ThreadPoolExecutor(1) as helper:
        return helper.submit(contextvars.copy_context().run, run).result()
