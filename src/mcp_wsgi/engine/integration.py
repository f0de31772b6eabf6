"""`Integration`: the one way in which a web framework plugs into a server.

Django's and Flask's are in `contrib/`, and use nothing here that an outside one could not. A server
may have several, as when a Flask site uses Django's ORM. `Integrations` makes them act as one.

When one server includes another, each call has the transactions and the errors of its own server
and of those around that. But there is one caller and one request for the whole, so what concerns
those (the tenant, the user, the context of a task) is asked of every integration among them.
"""

from collections.abc import Callable, Collection, Coroutine, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from itertools import chain
from logging import LogRecord
from typing import Any

from ..access import Identity
from ..logs import log_failure
from ..protocol import ConfigurationError, JSONObject, Reply, ToolError
from .context import Context

Answer = Callable[[JSONObject], Reply | None]
Translator = Callable[[Any], "str | ToolError | None"]


class Integration:
    """What a web framework gives a server. Subclass it, and pass it to `Server.integrate`.

    Override only what your framework needs. By default each method does nothing special. A server
    takes any number of instances. One that equals an earlier one replaces it.
    """

    errors: Mapping[type[Exception], Translator] = {}
    """The framework's exceptions, each with a function such as `Server.on_error` takes."""

    def current_tenant(self) -> str | None:
        """The tenant that this request is for. It becomes `Identity.tenant`, unless that is set."""
        return None

    def observe(self, message: JSONObject, answer: Answer) -> Reply | None:
        """Enclose every message and every run of a task, as a tracer does.

        Return `answer(message)`. The message is the client's own, and has not been checked yet.
        """
        return answer(message)

    def act_as(self, identity: Identity | None, request: Any) -> None:
        """Make the caller the framework's current user. `request` is as for `ctx.request`."""

    def transaction(self, ctx: Context) -> AbstractContextManager[Any]:
        """Enclose one call, outside every `around` hook. Every failure arrives as an exception."""
        return nullcontext()

    def check_commit(self, ctx: Context) -> None:
        """Raise if the transaction could not commit now, so that `around` hooks see the failure."""

    def report_crash(self, record: LogRecord, request: Any) -> None:
        """Pass a handler's crash on to the framework's own reporting.

        `record` has been logged already. It has no `exc_info` if `log_tracebacks` is off.
        """

    def parameter_type(self, kind: type) -> tuple[JSONObject, Callable[[Any], Any]] | None:
        """For a class of the framework's that a parameter may have: a schema, and a function.

        The function makes the handler's value from JSON that fits, or raises `ToolError`.
        """
        return None

    def check_result(self, value: tuple[Any, ...]) -> None:
        """Raise `ToolError` if a tuple that an unannotated tool returned stands for a failure."""

    def site(self, app: Any) -> Any:
        """The WSGI application for the tools of `include_openapi`, given its `app` or `None`.

        If it is `None`, return the site itself.
        """
        return app

    def release(self) -> None:
        """Give back this thread's database connections, because it is about to wait a while."""

    def in_transaction(self) -> bool:
        """Whether a transaction is open now. The test client then runs tasks itself."""
        return False

    def after_commit(self, action: Callable[[], None]) -> None:
        """Call `action` once any open transaction has committed. Tasks are enqueued this way."""
        action()

    def run_coroutine(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        """Run an `async def` handler to its end, and return its value."""
        from . import event_loop

        return event_loop.run(coroutine)

    def outside_request(self) -> AbstractContextManager[Any]:
        """Enclose work that no web request encloses: a task, stdio, or the `mcp-wsgi` command."""
        return nullcontext()

    def carry(self, identity: Identity | None) -> Any:
        """Any JSON to store with a task that this request starts. By default, the tenant."""
        return self.current_tenant()

    def resume(self, identity: Identity | None, carried: Any) -> AbstractContextManager[Any]:
        """Enclose a task, given its stored caller and what `carry` returned. Switch tenant here."""
        return nullcontext()

    def restore(self, identity: Identity, carried: Any) -> Identity | None:
        """Return a task's caller with its `user` loaded again, or `None` to fail the task.

        An `Identity` is frozen, so make the copy with `dataclasses.replace(identity, user=user)`.
        """
        return identity


class Integrations(Integration):
    """Any number as one: those of its `parts`, and then its own. The first is the outermost."""

    def __init__(self, *parts: "Integrations") -> None:
        self._own: list[Integration] = []
        self._parts: list[Integrations] = []
        self._wholes: list[Integrations] = []  # Those that have this as a part, and follow it.
        self._refresh()
        for part in parts:
            self.add_part(part)

    def add(self, integration: Integration) -> None:
        """An equal one is replaced, because an application factory may run many times."""
        if integration in self._own:
            self._own[self._own.index(integration)] = integration
        else:
            self._own.append(integration)
        self._refresh()

    def add_part(self, part: "Integrations") -> None:
        self._parts.append(part)
        part._wholes.append(self)
        self._refresh()

    def _refresh(self) -> None:
        # Stored tasks name an integration by its class. A second of that class gets a number too.
        by_name: dict[str, Integration] = {}
        for each in chain(*(part._by_name.values() for part in self._parts), self._own):
            if each not in by_name.values():
                name = type(each).__qualname__
                twins = sum(other.partition("#")[0] == name for other in by_name)
                by_name[f"{name}#{twins + 1}" if twins else name] = each
        self._by_name: dict[str, Integration] = by_name
        self.has_any = bool(by_name)
        self.errors = {k: v for each in self._by_name.values() for k, v in each.errors.items()}
        self.transactions = self._overrides("transaction")
        self.observers = self._overrides("observe")
        for whole in self._wholes:
            whole._refresh()

    def names(self) -> Collection[str]:
        return self._by_name.keys()

    def _overrides(self, name: str) -> list[Any]:
        """The methods of this name that do something. The rest need not slow a call down."""
        inherited = getattr(Integration, name)
        methods = [getattr(each, name) for each in self._by_name.values()]
        return [method for method in methods if getattr(method, "__func__", None) is not inherited]

    def current_tenant(self) -> str | None:
        for each in self._by_name.values():
            if (tenant := each.current_tenant()) is not None:
                return str(tenant)
        return None

    def act_as(self, identity: Identity | None, request: Any) -> None:
        for each in self._by_name.values():
            each.act_as(identity, request)

    def observe(self, message: JSONObject, answer: Answer) -> Reply | None:
        for observer in reversed(self.observers):
            answer = partial(_observed, observer, answer)
        return answer(message)

    def check_commit(self, ctx: Context) -> None:
        for each in self._by_name.values():
            each.check_commit(ctx)

    def report_crash(self, record: LogRecord, request: Any) -> None:
        for each in self._by_name.values():
            each.report_crash(record, request)

    def parameter_type(self, kind: type) -> tuple[JSONObject, Callable[[Any], Any]] | None:
        return next(filter(None, (e.parameter_type(kind) for e in self._by_name.values())), None)

    def check_result(self, value: tuple[Any, ...]) -> None:
        for each in self._by_name.values():
            each.check_result(value)

    def site(self, app: Any) -> Any:
        for each in self._by_name.values():
            app = each.site(app)
        return app

    def release(self) -> None:
        for each in self._by_name.values():
            each.release()

    def in_transaction(self) -> bool:
        return any(each.in_transaction() for each in self._by_name.values())

    def after_commit(self, action: Callable[[], None]) -> None:
        for each in self._by_name.values():
            action = partial(each.after_commit, action)
        action()

    def run_coroutine(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        return (self._overrides("run_coroutine") or [super().run_coroutine])[0](coroutine)

    @contextmanager
    def outside_request(self) -> Iterator[None]:
        with ExitStack() as stack:
            for each in self._by_name.values():
                stack.enter_context(each.outside_request())
            yield

    def carry(self, identity: Identity | None) -> JSONObject:
        """What each carries, under the name of its class."""
        carried = {name: each.carry(identity) for name, each in self._by_name.items()}
        return {name: value for name, value in carried.items() if value is not None}

    @contextmanager
    def resume(self, identity: Identity | None, carried: Any) -> Iterator[None]:
        missing = carried.keys() - self._by_name.keys()
        if missing:  # It might run in the wrong tenant.
            name = min(missing)
            raise ConfigurationError(f"The task needs the integration {name} in this worker too.")
        with ExitStack() as stack:
            for name, each in self._by_name.items():
                stack.enter_context(each.resume(identity, carried.get(name)))
            yield

    def restore(self, identity: Identity, carried: Any) -> Identity | None:
        caller: Identity | None = identity
        for name, each in self._by_name.items():
            caller = caller and each.restore(caller, carried.get(name))
            if not isinstance(caller, Identity | None):
                raise ConfigurationError(f"{name}.restore must return an Identity or None.")
        return caller


def _observed(observer: Callable[..., Any], answer: Answer, message: JSONObject) -> Reply | None:
    """However an observer fails, the message is answered once, and that answer is sent."""
    replies: list[Reply | None] = []

    def answer_and_keep(passed_on: JSONObject) -> Reply | None:
        replies.append(answer(passed_on))
        return replies[-1]

    try:
        reply: Reply | None = observer(message, answer_and_keep)
    except Exception as error:
        log_failure("an observer", error, with_traceback=False)
        return replies[-1] if replies else answer(message)
    return reply
