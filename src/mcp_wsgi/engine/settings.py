"""What applies to a target: its server's options, hooks and integrations.

A target keeps the `Settings` of the server that it was registered on. When another server includes
it, `around` puts that server's outside them. So a server's rules follow its tools into a larger
one, and apply to no others there.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..access import Identity, Limiter, RateLimit, ScopeHierarchy, Signer
from ..encoding import Encoder
from ..protocol import JSONObject, Result
from ..stores.counters import CounterStore
from ..stores.resolver import Stores
from .call import Call, Outcome, Questions
from .context import Context
from .integration import Integrations, Translator

DEFAULT_QUESTION_TTL = 600

Around = Callable[[Context], AbstractContextManager[Any]]


@dataclass(frozen=True)
class AuditRecord:
    """One call, as an auditor is told of it.

    `name` is the tool's or prompt's name, or the resource's URI. `arguments` are as the client sent
    them, and `duration` is in seconds.
    """

    method: str
    name: str
    arguments: JSONObject
    identity: Identity | None
    outcome: Outcome
    duration: float
    client: JSONObject | None = None
    """The `name` and `version` that the client program claims, if they are known."""
    address: str = ""
    """The caller's IP address, or for IPv6 its /64 network. Empty in a task and over stdio."""
    incident: str | None = None
    """For a crash, the id under which the log has it."""


class Hooks:
    """What was given to one server's `around`, `on_error`, `audit` and `lifespan`."""

    def __init__(self) -> None:
        self.arounds: list[Around] = []
        self.translators: dict[type[Exception], Translator] = {}
        self.auditors: list[Callable[[AuditRecord], object]] = []
        # Starts the lifespan unless it has started, and returns its value.
        self.lifespan: Callable[[], Any] | None = None


@dataclass
class SiteSettings:
    """What a site may still supply once the tools are registered, as `assistant_urls` does."""

    signer: Signer | None
    approval_url: str | None


class Settings(NamedTuple):
    """The docstring of `Server` explains most of these."""

    name: str
    page_size: int
    cache_ttl_ms: int
    cache_scope: str | None
    repairs_quoted_arguments: bool
    ignored_arguments: frozenset[str]
    step_up: bool
    hierarchy: ScopeHierarchy | None
    site: SiteSettings
    question_ttl: float
    counters: CounterStore | None
    stores: Stores
    log_tracebacks: bool
    encoder: Encoder
    # `Tasks` and `Subscriptions`, which only their features read.
    tasks: Any
    subscriptions: Any
    start_questions: Callable[[Call, "Settings"], Questions]
    # The outermost server's first.
    hooks: tuple[Hooks, ...]
    integration: Integrations

    def around(self, inner: "Settings") -> "Settings":
        """The settings of a target that this server includes. Where two differ, the safer holds."""
        has_own_ttl = inner.question_ttl != DEFAULT_QUESTION_TTL
        return self._replace(
            cache_scope="private" if inner.cache_scope == "private" else self.cache_scope,
            repairs_quoted_arguments=self.repairs_quoted_arguments
            and inner.repairs_quoted_arguments,
            ignored_arguments=self.ignored_arguments | inner.ignored_arguments,
            question_ttl=inner.question_ttl if has_own_ttl else self.question_ttl,
            counters=inner.counters or self.counters,
            log_tracebacks=self.log_tracebacks and inner.log_tracebacks,
            encoder=inner.encoder,
            hooks=(*self.hooks, *inner.hooks),
            integration=Integrations(self.integration, inner.integration),
        )

    def questions_of(self, call: Call) -> Questions:
        if call.questions is None:
            call.questions = self.start_questions(call, self)
        return call.questions

    def limiter(self, rule: RateLimit, *subject: str) -> Limiter:
        return Limiter(rule, [self.name, *subject], self.counters, self.stores)

    def is_private(self, call: Call, depends_on_caller: bool) -> bool:
        """Whether a result must stay out of caches that callers share."""
        if call.is_bound:
            return True
        if self.cache_scope is None:
            return depends_on_caller or call.channel.has_authenticator or call.identity is not None
        return depends_on_caller or self.cache_scope == "private"

    def cache_hints(self, call: Call, ttl_ms: int, depends_on_caller: bool) -> Result:
        return call.revision.cache_hints(ttl_ms, self.is_private(call, depends_on_caller))
