"""The one path of every message, whichever transport it came by.

`exchange` takes a batch apart, and passes each message through the channel's session if it has one.
`answer` adds the observers. `invoke` reads the envelope, chooses the revision, finds the method in
the table and writes the reply. For a method with a target it goes on through `_look_up` and `run`,
which hold the rules that every tool, prompt, resource and custom method shares.

A feature that runs a target later, as a task or a listener does, gives `answer` or `invoke` a
message and a channel like anybody else. Only `invoke` makes a `Call`.

Two things must stay true. None of the three raises. And a target that is hidden from a caller is
answered exactly like one that does not exist, before anything else about it is checked.
"""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from time import perf_counter
from typing import Any, TypeVar

from ..access import NO_SCOPES, REACH, Identity, in_tenant
from ..logs import log_failure
from ..protocol import (
    INTERNAL_ERROR,
    Fault,
    JSONObject,
    Negotiator,
    ProtocolError,
    Reply,
    Result,
    ResultWriter,
    Revision,
    ToolError,
    encode_array,
    encoded_id,
    read_request,
    unknown_method,
    without_files,
)
from .call import Call, Outcome
from .channel import Channel
from .failures import Crash, classify, insufficient_scope, report_crash
from .integration import Integrations
from .settings import AuditRecord, Settings
from .targets import Lookup, Method, Target

T = TypeVar("T")


class Engine:
    """One server's method table, and the machinery that runs its entries."""

    def __init__(self, settings: Settings, negotiator: Negotiator, writer: ResultWriter) -> None:
        self.settings, self.negotiator, self.writer = settings, negotiator, writer
        # This server's own, and those of every server that it has included.
        self.integration = Integrations(settings.integration)
        self.methods: dict[str, Method] = {}
        self.capabilities: dict[str, JSONObject] = {}
        # What a capability also gets, if it is ever offered.
        self.capability_details: dict[str, JSONObject] = {}
        # Each raises for a mistake that shows only once everything has been registered.
        self.pending_checks: list[Callable[[], None]] = []
        # Returns whether the site's URLconf, if there is one, has had its say in the settings.
        self.load_site: Callable[[], bool] | None = None
        # Whether something depends on what an older client says in `initialize`, and only there.
        self.needs_handshake = False
        self._features: dict[Any, Any] = {}

    def feature(self, make: Callable[["Engine"], T]) -> T:
        """This server's one instance of a feature, which is made when it is first needed."""
        if make not in self._features:
            self._features.setdefault(make, make(self))
        found: T = self._features[make]
        return found

    def offer(self, capabilities: Mapping[str, JSONObject], methods: Mapping[str, Method]) -> None:
        """Add to the table. A feature does so when it is first used, so none idle is advertised."""
        for name, details in capabilities.items():
            known = self.capabilities.get(name) or self.capability_details.get(name, {})
            self.capabilities[name] = known | details
        self.methods.update(methods)

    def check(self) -> None:
        for check in self.pending_checks:
            check()
        self.pending_checks = []

    def settle(self) -> None:
        """Call this before the secret or a store is first used, other than through `invoke`."""
        if self.load_site is not None and self.load_site():
            self.load_site = None

    def exchange(self, message: Any, channel: Channel) -> Reply | None:
        """Answer a message or a batch. `None` means that there is nothing to send just now."""
        if type(message) is list and channel.max_batch is not None:
            return self._exchange_batch(message, channel)
        if channel.session is not None:
            return channel.session.exchange(message, channel)
        if self.integration.observers:
            return self.answer(message, channel)
        return self.invoke(message, channel)

    def _exchange_batch(self, messages: list[Any], channel: Channel) -> Reply | None:
        limit, session = channel.max_batch or 0, channel.session
        channel.max_batch = None  # Batches do not nest.
        try:
            declared = channel.protocol_version or (session.version if session else None)
            self.negotiator.check_batch(messages, declared, limit)
        except ProtocolError as error:
            return Reply.failure(error)
        if self.settings.step_up:  # One HTTP status covers all. So if any needs more, none runs.
            scopes = [self.scopes_for(message, channel.identity) for message in messages]
            denied = [m for m, (_, missing) in zip(messages, scopes, strict=True) if missing]
            for message in denied:
                self.exchange(message, channel)  # It is refused there, and so audited.
            if denied:
                return Reply.failure(insufficient_scope(NO_SCOPES.union(*(s[0] for s in scopes))))
        if session is not None:
            session.overhear(messages)
        bodies = [reply.body for m in messages if (reply := self.exchange(m, channel))]
        return Reply(encode_array(bodies), "a batch") if bodies else None

    def answer(
        self, message: Any, channel: Channel, revision: Revision | None = None
    ) -> Reply | None:
        """`invoke`, inside the observers."""
        invoke = partial(self.invoke, channel=channel, revision=revision)
        return (
            self.integration.observe(message, invoke) if type(message) is dict else invoke(message)
        )

    def invoke(
        self, message: Any, channel: Channel, revision: Revision | None = None
    ) -> Reply | None:
        """Answer one message. `revision` is for one that was negotiated when it first came."""
        request_id = encoded_id(message)
        name = call = None
        try:
            if self.load_site is not None:
                self.settle()
            if self.pending_checks:
                self.check()
            request = read_request(message, request_id)
            if request is None or request_id is None:
                return None
            name, params = request
            meta = params.get("_meta")
            if type(meta) is not dict:
                meta = {}
            if revision is None:
                revision = self.negotiator.choose(name, params, meta, channel.protocol_version)
                channel.check_message(name, params, revision.mirrors_headers)
            method = self.methods.get(name)
            if method is None or name in revision.missing_methods:
                raise unknown_method(name)
            call = Call(name, params, meta, revision, channel, request_id)
            if channel.identity is not None or self.integration.has_any:
                call.identity = self.identify(channel)
                call.is_bound = call.identity is not None and REACH in call.identity.claims
                self.integration.act_as(call.identity, channel.request)
            result = method(call) if callable(method) else self._look_up(call, method)
            body = self.writer.write(request_id, result, revision.labels_results)
            reply = Reply(body, name, revision.version, result, call.outcome)
            if call.outcome == "asked":
                reply.pause = call.pause
            reply.recorded_arguments = call.recorded_arguments
            return reply
        except ProtocolError as error:
            reply = Reply.failure(error, request_id)
        except Exception as error:
            log_failure("the server", error, self.settings.log_tracebacks)
            reply = Reply.failure(Fault.INTERNAL.error("Internal error."), request_id)
        reply.method = name if name in self.methods else None
        reply.protocol_version = revision.version if revision else None
        reply.outcome = call.outcome if call else None
        reply.recorded_arguments = call.recorded_arguments if call else None
        return reply

    def identify(self, channel: Channel) -> Identity | None:
        """Settle the channel's caller: in its tenant, with the scopes that its broad ones imply."""
        channel.tenant = self.integration.current_tenant()
        caller = channel.identity and in_tenant(channel.identity, channel.tenant)
        hierarchy = self.settings.hierarchy
        channel.identity = hierarchy.expand(caller) if caller and hierarchy else caller
        return channel.identity

    def scopes_for(
        self, message: Any, identity: Identity | None
    ) -> tuple[frozenset[str], frozenset[str]]:
        """The scopes that a message needs, and those that are missing. Hidden ones stay untold."""
        caller = self.identify(Channel(identity))
        # A malformed message needs no scope to be refused.
        with contextlib.suppress(ProtocolError):
            name, params = read_request(message, encoded_id(message) or b"0") or ("", {})
            for target in self.targets(name, params):
                if target.is_visible(caller, step_up=True):
                    return target.scopes_to_ask_for(caller), target.missing_scopes(caller)
        return NO_SCOPES, NO_SCOPES

    def targets(self, name: str, params: JSONObject) -> Iterable[Target]:
        """All that a request could mean, whoever sent it."""
        method = self.methods.get(name)
        return method.find(params)[2] if isinstance(method, Lookup) else ()

    def _look_up(self, call: Call, lookup: Lookup) -> Result:
        call.name, call.arguments, targets = lookup.find(call.params)
        hidden = None
        for target in targets:
            if not (target.is_restricted or call.is_bound) or target.is_offered(call):
                if not target.has_plain_arguments:
                    target.check_arguments(call)
                return self.run(call, target)
            hidden = hidden or target
        # Only auditors learn whether it was hidden or missing.
        if call.incident:
            call.outcome = "crashed"
        elif hidden:
            call.outcome = "denied"
        else:
            call.outcome = "unknown"
        call.recorded_arguments = without_files(call.arguments)
        _audit(call, hidden.settings if hidden else self.settings, call.outcome, 0.0)
        if call.incident is not None:  # Its `when` failed, so we cannot say that it is not there.
            raise ProtocolError(INTERNAL_ERROR, str(Crash(call.incident)))
        told = lookup.not_found(call)
        if isinstance(told, ProtocolError):
            raise told
        return told

    def run(self, call: Call, target: Target) -> Result:
        """Admit a call, run it, turn any failure into what the client may know, and audit it."""
        started = perf_counter()
        settings = target.settings
        result: Result | ProtocolError
        try:
            if target.is_restricted or target.limiter or call.is_bound:
                target.admit(call)
            result = target.run(call)
            outcome = call.outcome or "ok"
        except Exception as raised:
            outcome, error = classify(raised, call, settings, f"{target.kind} {target.key!r}")
            result = target.render_failure(error, call) if isinstance(error, ToolError) else error
        call.outcome = outcome
        if target.limiter and call.used_rate_limit and outcome in ("asked", "invalid"):
            target.limiter.refund(call.channel)  # The call that works is still to come.
        for hooks in settings.hooks:
            if hooks.auditors:
                _audit(call, settings, outcome, perf_counter() - started)
                break
        if isinstance(result, ProtocolError):
            raise result
        return result


def _audit(call: Call, settings: Settings, outcome: Outcome, seconds: float) -> None:
    """Auditors run once the transaction has ended, so what they write survives a rollback.

    One that raises is reported, and the client is still told what really happened. Told of an
    error, it would repeat work that has been committed.
    """
    channel = call.channel
    arguments = call.arguments if call.recorded_arguments is None else call.recorded_arguments
    about = channel.audited_as or call.method, call.name, arguments, call.identity, outcome
    for auditor in (each for hooks in settings.hooks for each in hooks.auditors):
        try:
            auditor(AuditRecord(*about, seconds, call.client, channel.address(), call.incident))
        except Exception as error:
            report_crash("an auditor", error, settings, channel.request)
