"""`Job`: what every tool needs for one call."""

from collections.abc import Callable
from typing import Any, TypeVar

from .... import Context, ToolError
from ....bridge.confirming.rule import require_approval
from ....engine import Call
from ....protocol import JSONObject
from ..browser import Browser, Query, Seen
from ..forms.sheets import FormPage
from ..rules import Rules, gives_rights, label_of
from ..secrets import SecretFields, Secrets

T = TypeVar("T")


class Job:
    """`model` is `None` only for the list of models."""

    def __init__(
        self, ctx: Context, call: Call, rules: Rules, fields: SecretFields, arguments: JSONObject
    ) -> None:
        self._ctx = ctx
        self.call = call
        self.rules = rules
        self.arguments = arguments
        self.secrets = Secrets(fields)
        self.browser = Browser(call, rules, self.secrets)
        self.model: Any = rules.find(arguments["model"]) if "model" in arguments else None

    @property
    def admin(self) -> Any:
        return self.rules.site.get_model_admin(self.model)

    @property
    def noun(self) -> str:
        return str(self.model._meta.verbose_name)

    def view(self, name: str, model: Any = None) -> str:
        """The name of one of a model's routes."""
        meta = (model or self.model)._meta
        return f"{meta.app_label}_{meta.model_name}_{name}"

    def open_form(self, key: Any, query: Query, read: Callable[[FormPage], T]) -> T:
        """The change form of a row, or with no `key` the add form."""

        def read_form(seen: Seen) -> T:
            return read(FormPage(seen, self.rules, self.secrets))

        if key is None:
            return self.browser.open(self.view("add"), read=read_form, query=query)
        return self.browser.open(self.view("change"), key, read=read_form, query=query)

    def caller_may_write(self, model: Any) -> bool:
        """By the site's rules, and with this token."""
        return self.rules.may_write(model) and bool(self.call.target.caller_may_write(self.call))

    def check_may_write(self) -> None:
        if not self.rules.may_write(self.model):
            raise ToolError(
                f"The site lets an assistant read {label_of(self.model)}, and not change it."
            )

    def may_ask(self, by_default: bool) -> bool:
        """Whether it is worth making the question."""
        rule = self.call.target.confirm
        return (by_default or gives_rights(self.model)) if rule is None else bool(rule)

    def ask(self, question: str, may_differ: bool) -> None:
        """Raises unless the user agrees. The author's own message takes the question's place."""
        rule = self.call.target.confirm
        require_approval(
            True if rule is None else rule,
            self._ctx,
            self.call,
            self.arguments,
            usual_question=lambda: question,
            may_differ=may_differ,
        )
