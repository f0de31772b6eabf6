"""`install`, and the `Integration` that it gives a server."""

from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from logging import LogRecord
from typing import Any
from weakref import WeakSet

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, transaction
from django.http import HttpRequest

from ... import ConfigurationError, Context, Identity, Integration, Server
from ...engine import is_non_atomic
from ...foreign import inherits
from ...protocol import JSONObject, without_none
from .callers import cookies, requests, tasks, tenants
from .database import connections, transactions
from .errors import ERRORS

_installed: WeakSet[Server] = WeakSet()


def installed_servers() -> list[Server]:
    return list(_installed)


def install(server: Server, *, databases: Iterable[str] | None = None) -> None:
    """Run a server's calls in Django's transactions, and turn Django's errors into tool errors.

    Call it next to `Server(...)`. `mcp_urls` calls it too, but a script or a worker may run
    a tool without having loaded your URLconf. `databases` names the aliases
    that a call's transaction covers. By default it covers all.
    """
    if server in _installed:
        if databases is not None:
            raise ConfigurationError("Call install(server, databases=...) once, after Server(...).")
        return
    configured = []
    for alias, database in settings.DATABASES.items():
        if "dummy" not in database.get("ENGINE", "dummy"):  # Django's stand-in for no database.
            configured.append(alias)
    aliases = configured if databases is None else list(databases)
    if not set(aliases) <= set(configured):
        raise ConfigurationError(f"databases must be a list of some of {configured}.")
    server.integrate(Django())
    if aliases:
        aliases.sort(key=lambda alias: alias != DEFAULT_DB_ALIAS)
        server.integrate(DjangoTransactions(aliases, server.log_tracebacks))
    _installed.add(server)


@dataclass
class Django(Integration):
    """What Django lends a server. Stored tasks refer to this class by its name."""

    errors = ERRORS

    def current_tenant(self) -> str | None:
        return tenants.current_tenant()

    def act_as(self, identity: Identity | None, request: Any) -> None:
        requests.current.set((identity, request))
        if isinstance(request, HttpRequest):
            cookies.refuse_anothers_cookie(request, identity)
            cookies.set_user(request, identity.user if identity else None)

    def report_crash(self, record: LogRecord, request: Any) -> None:
        from .crashes import report

        report(record, request)

    def parameter_type(self, kind: type) -> tuple[JSONObject, Callable[[Any], Any]] | None:
        if inherits(kind, ("django",), "BaseForm"):
            from .inputs import forms

            return forms.as_parameter(kind)
        if inherits(kind, ("rest_framework",), "Serializer"):
            from .inputs import serializers

            return serializers.as_parameter(kind)
        return None

    def site(self, app: Any) -> Any:
        if app is not None:
            return app
        from .door.handler import DjangoDoor

        return DjangoDoor(None)

    def in_transaction(self) -> bool:
        return bool(transactions.open_transactions())

    def after_commit(self, action: Callable[[], None]) -> None:
        if aliases := transactions.open_transactions():
            transaction.on_commit(action, aliases[0])
        else:
            action()

    def run_coroutine(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        from .database.coroutines import run

        caller, _ = requests.current.get()
        if caller is not None:
            caller.has()  # Its scopes may still need a query, which a coroutine could not make.
        return run(coroutine)

    @contextmanager
    def outside_request(self) -> Iterator[None]:
        """Django closes connections at the end of a request, and here there is none."""
        try:
            yield
        finally:
            connections.release()

    def release(self) -> None:
        connections.release()

    def carry(self, identity: Identity | None) -> Any:
        carried = without_none(schema=tenants.current_schema())
        carried |= tasks.how_to_find(identity)
        carried |= tasks.locale()
        return carried or None

    @contextmanager
    def resume(self, identity: Identity | None, carried: Any) -> Iterator[None]:
        carried = carried or {}
        with (
            connections.outside_the_pools(),
            tenants.in_schema(carried.get("schema")),
            tasks.as_in_the_request(carried),
        ):
            yield

    def restore(self, identity: Identity, carried: Any) -> Identity | None:
        return tasks.find_again(identity, carried or {})


@dataclass
class DjangoTransactions(Integration):
    """A transaction on each of `aliases` for every call."""

    aliases: list[str]
    log_tracebacks: bool

    def transaction(self, ctx: Context) -> AbstractContextManager[Any]:
        if is_non_atomic(ctx.handler):
            return transactions.none(self.log_tracebacks)
        return transactions.atomic(self.aliases, self.log_tracebacks)

    def check_commit(self, ctx: Context) -> None:
        if not is_non_atomic(ctx.handler):
            transactions.check(with_constraints=True)
