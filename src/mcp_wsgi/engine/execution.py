"""Runs a handler: enters the hooks, calls it, and renders what it returned.

From the outside in, the order is: the framework's transaction, the `around` hooks, the handler.
Rendering happens innermost too. So a result that cannot be encoded, or that breaks its schema, is
an exception inside the transaction, and rolls it back.

The hard part is stopping a handler half-way, for a question or a cancellation. A handler may well
say `except Exception`, so it is unwound with `Halt`, which that does not catch. But a hook may roll
back on `except Exception` alone, so at the handler's edge the `Halt` is swapped for the ordinary
exception in `Call.halted`. That is done even if the handler swallowed the `Halt` and returned.
"""

import math
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from types import AsyncGeneratorType, CoroutineType
from typing import Any

from ..protocol import LOG_LEVEL_KEY, JSONObject, Result
from ..signatures import Handler
from .call import Call, Halt
from .context import LOG_LEVELS, Context, Done, Paused, unknown_log_level
from .settings import Around, Settings

_AWAITABLE = frozenset({CoroutineType, AsyncGeneratorType, Done})

# The call that this thread or coroutine is working for, for code that is given no `Context`.
running: ContextVar[tuple[Call, Settings] | None] = ContextVar("running", default=None)

Render = Callable[[Any, Call], Result]


def execute(
    call: Call,
    handler: Handler,
    keywords: JSONObject,
    render: Render,
    settings: Settings,
    transactions: list[Around],
) -> Result:
    arounds = []
    for hooks in settings.hooks:
        if hooks.lifespan is not None:
            call.lifespan = hooks.lifespan()
        if hooks.arounds:
            arounds += hooks.arounds
    token = running.set((call, settings))
    try:
        if handler.context_names or transactions or arounds:
            return _with_context(call, handler, keywords, render, settings, transactions, arounds)
        value = handler.function(**keywords)
        return render(_awaited(value, settings) if type(value) in _AWAITABLE else value, call)
    finally:
        running.reset(token)


def _with_context(
    call: Call,
    handler: Handler,
    keywords: JSONObject,
    render: Render,
    settings: Settings,
    transactions: list[Around],
    arounds: list[Around],
) -> Result:
    if LOG_LEVEL_KEY in call.meta and call.meta[LOG_LEVEL_KEY] not in LOG_LEVELS:
        raise unknown_log_level()
    context = Context(call, lambda: settings.questions_of(call), settings.encoder)
    for name in handler.context_names:
        keywords[name] = context
    if "requestState" in call.params:
        # Answers that are forged or used up are refused before the handler can act.
        settings.questions_of(call)

    def innermost() -> Result:
        value, channel = handler.function(**keywords), call.channel
        result = render(_awaited(value, settings) if type(value) in _AWAITABLE else value, call)
        is_overheard = channel.session and channel.session.has_overheard(call.request_id)
        if call.is_interruptible or channel.cancelled or is_overheard:
            channel.next_cancel_check = -math.inf
            context.check_cancelled()
        if arounds and transactions and call.halted is None:
            settings.integration.check_commit(context)  # So that they see a commit that must fail.
        if call.result_meta:
            return result | {"_meta": call.result_meta | result.get("_meta", {})}
        return result

    failure = None
    try:
        return _enclosed(call, context, [*transactions, *arounds], innermost)
    except Exception as error:
        failure = error
        if not isinstance(error, Paused):
            raise
        return error.as_result_of(call)
    finally:
        _finish_questions(call, failure)


def _awaited(value: Any, settings: Settings) -> Any:
    if type(value) is Done:  # As from `return ctx.progress(...)`.
        return None
    from .event_loop import value_of

    return settings.integration.run_coroutine(value_of(value))


def _finish_questions(call: Call, failure: Exception | None) -> None:
    try:
        if call.questions is not None:
            call.questions.finish(failure)
    except Exception as error:
        call.library_error = error
        raise


def _enclosed(
    call: Call, context: Context, hooks: Sequence[Around], innermost: Callable[[], Result]
) -> Result:
    """Run `innermost` inside the hooks. A hook may ask a question too, so each level can halt."""
    try:
        result = _inside_first(call, context, hooks, innermost) if hooks else innermost()
    except (Halt, Exception, BaseExceptionGroup):
        if call.halted is None:
            raise
    if call.halted is not None:
        raise call.halted
    return result


def _inside_first(
    call: Call, context: Context, hooks: Sequence[Around], innermost: Callable[[], Result]
) -> Result:
    with hooks[0](context):
        try:
            return _enclosed(call, context, hooks[1:], innermost)
        except Exception as error:
            failure = error
            raise
    raise failure  # The hook swallowed the failure, and yet there is no result to give.
