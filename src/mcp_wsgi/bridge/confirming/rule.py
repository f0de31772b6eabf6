"""What the option `confirm=` means, for an API's tools and for the admin's."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ...engine import Call, Context
from ...protocol import ConfigurationError, JSONObject, ToolError


def require_approval(
    rule: Any,
    ctx: Context,
    call: Call,
    arguments: JSONObject,
    *,
    usual_question: Callable[[], str],
    may_differ: bool,
    as_shown: Callable[[JSONObject], Any] = dict,
) -> None:
    """Raises unless the user agrees, or the author's function says that nobody need be asked.

    `rule` is `True`, a message or a function. `as_shown` gives the arguments that fill in a
    message. For `may_differ`, see `Confirmation`.
    """
    if callable(rule):
        asked = _verdict_of(rule, ctx, dict(arguments))
    elif rule is True:
        asked = True
    else:
        asked = str(rule).format_map(defaultdict(str, as_shown(arguments)))
    if asked is False:
        return
    if asked is True:
        message = usual_question()
        is_approved = call.target.settings.questions_of(call).confirm_in_full(message, may_differ)
    else:
        is_approved = ctx.confirm(asked)
    if not is_approved:
        raise ToolError("The user declined. Nothing was done.")


def _verdict_of(confirm: Any, ctx: Context, arguments: JSONObject) -> Any:
    """A message, `True` or `False`."""
    verdict = confirm(ctx, arguments)
    is_a_message = hasattr(verdict, "format_map") and bool(str(verdict).strip())
    if type(verdict) is not bool and not is_a_message:
        raise ConfigurationError(f"confirm= must return a message, True or False, not {verdict!r}.")
    return verdict
