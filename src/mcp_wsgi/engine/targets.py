"""The entries of the method table, and the targets that they lead to.

A method such as `ping` simply runs. One such as `tools/call` leads to a *target*: a tool, a prompt,
a resource, a completer, or a custom method's function. For those, an entry only says how to find
the target. Visibility, scopes, limits, hooks and the audit are written here and in the dispatcher,
so that no feature can forget one. A feature changes what a target does by overriding a method.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from ..access import (
    WRITE,
    CountersUnavailable,
    Identity,
    missing_scopes,
    missing_standard_scope,
    scope_set,
)
from ..jsonschema import Budget, counted
from ..protocol import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    ConfigurationError,
    JSONObject,
    ProtocolError,
    Result,
    ToolError,
)
from ..signatures import Arguments, Handler
from .call import Call, RunAgain
from .execution import execute
from .failures import Crash, Limited, insufficient_scope, report_crash
from .settings import Settings

F = TypeVar("F", bound=Callable[..., Any])

_NON_ATOMIC = "_mcp_wsgi_non_atomic"


def non_atomic(function: F) -> F:
    """Run this handler outside a transaction, so that what it wrote stays even if it fails."""
    setattr(function, _NON_ATOMIC, True)
    return function


def is_non_atomic(function: Callable[..., Any]) -> bool:
    inner = getattr(function, "func", None)  # Where a `partial` keeps its function.
    return hasattr(function, _NON_ATOMIC) or hasattr(inner, _NON_ATOMIC)


class Target:
    """A function of the application's that a client can call, and the rules for calling it."""

    kind = ""  # Its noun, for messages.
    arguments: Arguments
    # Makes the result from what the handler returned. Each kind of target supplies it.
    render: Callable[[Any, Call], Result]
    # Whether `suits_client` ever says no, so that a listing has to ask it.
    depends_on_client = False
    # Whether it runs inside the framework's transaction.
    is_atomic = True
    # What a token that is bound by `read` and `write` needs for it, unless it names its own scopes.
    # `None` is for what shows nothing of the site's data, such as a skill.
    standard_scope: str | None = WRITE

    def __init__(
        self, key: str, handler: Handler, options: Mapping[str, Any], settings: Settings
    ) -> None:
        self.key, self.handler, self.options, self.settings = key, handler, options, settings
        self.scopes = scope_set(options.get("scopes") or ())
        self.private = bool(options.get("private"))
        self.when: Callable[[Identity], object] | None = options.get("when")
        self.is_restricted = bool(self.scopes or self.when or self.depends_on_client)
        # Whether `arguments` alone deals with them, so that a call can skip `check_arguments` and
        # `load`.
        self.has_plain_arguments = False
        self._writes_at_once = is_non_atomic(handler.function) and not options.get("read_only")
        rule = options.get("rate_limit")
        self.limiter = settings.limiter(rule, key) if rule else None

    @property
    def title(self) -> str | None:
        """What people call it, if it has such a name."""
        return None

    def is_offered(self, call: Call) -> bool:
        """Whether this exists for the caller and the client of a call."""
        is_listed = self.is_listed_for(call.identity, self.settings.step_up)
        return is_listed and self.suits_client(call) and self.passes_when(call.identity, call)

    def suits_client(self, call: Call) -> bool:
        """Whether the call's client program has any use for this."""
        return True

    def is_visible(self, identity: Identity | None, step_up: bool) -> bool:
        """Whether this exists for a caller. With `step_up`, that need not mean that it may call."""
        return self.is_listed_for(identity, step_up) and self.passes_when(identity)

    def is_listed_for(self, identity: Identity | None, step_up: bool) -> bool:
        """The part of `is_visible` that goes by scopes alone."""
        return (step_up and not self.private) or not self.missing_scopes(identity)

    def missing_scopes(self, identity: Identity | None) -> frozenset[str]:
        if self.scopes:
            return missing_scopes(self.scopes, identity)
        return missing_standard_scope(self.standard_scope, identity)

    def scopes_to_ask_for(self, identity: Identity | None) -> frozenset[str]:
        """What a challenge names: all of its own, or else the least standard one that will do."""
        return self.scopes or self.missing_scopes(identity)

    def check_scopes(self, identity: Identity | None) -> None:
        if self.missing_scopes(identity):
            raise insufficient_scope(self.scopes_to_ask_for(identity))

    def passes_when(self, identity: Identity | None, call: Call | None = None) -> bool:
        """A predicate that fails admits nobody, and takes no other target down with it."""
        if self.when is None or identity is None:
            return self.when is None
        try:
            verdict = self.when(identity)
            if callable(verdict) or hasattr(verdict, "__await__"):  # Either would count as true.
                raise ConfigurationError(f"when= of {self.key} returned {verdict!r}, not a bool.")
            return bool(verdict)
        except Exception as error:
            subject, request = f"when= of {self.kind} {self.key!r}", call and call.channel.request
            incident = report_crash(subject, error, self.settings, request)
            if call is not None:
                call.incident = incident
            return False

    def check_arguments(self, call: Call) -> None:
        """Check or complete `call.arguments`, now that it is known whose they are."""

    def admit(self, call: Call) -> None:
        """Raise unless the caller has the scopes, and is within the rate limit."""
        self.check_scopes(call.identity)
        if self.limiter is None:
            return
        try:
            wait = self.limiter.seconds_until_allowed(call.channel)
        except CountersUnavailable:
            raise Limited(f"{self.key} is unavailable just now. Try again shortly.") from None
        if wait:
            rule = self.limiter.rule
            raise Limited(
                f"Rate limit reached: {self.key} allows {counted(rule.limit, 'call')} in "
                f"{rule.per:g} seconds. Retry in {counted(wait, 'second')}."
            )
        call.used_rate_limit = True

    def load(self, call: Call, budget: Budget | None = None) -> Any:
        """The handler's arguments. Raises `Invalid` with every problem."""
        return self.arguments.load(call.arguments, budget)

    def in_one_spelling(self, arguments: JSONObject) -> JSONObject:
        """The same for two calls that differ only in how they spell their arguments."""
        given = {}
        for name, schema in self.arguments.schema.get("properties", {}).items():
            if type(schema) is dict and "default" in schema:
                given[name] = schema["default"]
        given |= self.arguments.repaired(arguments, Budget())
        for parameter in self.handler.parameters:
            if parameter.default is None and given.get(parameter.name) is None:
                given.pop(parameter.name, None)
        return given

    def run(self, call: Call) -> Result:
        """Load the arguments, and call the handler inside its transactions and hooks."""
        call.target = self
        budget = call.channel.budget
        settings = self.settings
        transactions = settings.integration.transactions if self.is_atomic else []
        while True:
            if self.has_plain_arguments:
                keywords = self.arguments.load(call.arguments, budget)
            else:
                keywords = self.load(call, budget)
            if self._writes_at_once:
                call.may_have_committed = True
            try:
                return execute(call, self.handler, keywords, self.render, settings, transactions)
            except RunAgain:
                call.halted = budget = None

    def render_failure(self, error: ToolError, call: Call) -> Result | ProtocolError:
        """What the client is sent for a failure. Only a tool has a result that can carry one."""
        code = INTERNAL_ERROR if isinstance(error, Crash) else INVALID_PARAMS
        return ProtocolError(code, str(error))


class Lookup(NamedTuple):
    """How a method finds its target."""

    # From params to the name, the arguments, and the targets that the name could mean, the
    # likeliest first. It must not depend on the caller. It raises for params of the wrong form.
    find: Callable[[JSONObject], tuple[str, JSONObject, Iterable[Target]]]
    # The error for a target that is missing, or a result that tells of it. A target that is hidden
    # from the caller gets the same.
    not_found: Callable[[Call], ProtocolError | Result]


Method = Lookup | Callable[[Call], Result]
