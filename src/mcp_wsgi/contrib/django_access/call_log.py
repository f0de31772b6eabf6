"""`record_calls`: an auditor that writes the call log."""

import json
import math
import time
from datetime import timedelta
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from django.db import connections, router
from django.db.models import CharField, TextField
from django.utils import timezone

from ... import AuditRecord, ConfigurationError, ProtocolError, Server
from ...engine import Engine
from ..django.callers.credentials import credential_of
from ..django.callers.identities import is_local
from ..django.database import statements
from .tables import model

_SECONDS_BETWEEN_PRUNINGS = 600
_MOST_PRUNED_AT_ONCE = 10_000
_METHODS_WITH_A_URI = ("resources/read", "resources/subscribe")

_logs: "WeakKeyDictionary[Server, _Log]" = WeakKeyDictionary()


def record_calls(server: Server, *, days: float = 90, arguments: bool = False) -> None:
    """Keep a log of this server's calls, refused ones too, which the admin shows.

    A line is written once the call's transaction has ended, so a rollback does not remove it.
    `assistant_urls` keeps this log already, so there call it only to change the options.

    Args:
        days: For how long a line is kept.
        arguments: Also keep the first 10,000 characters of each call's arguments.
    """
    if not isinstance(days, int | float) or days <= 0:
        raise ConfigurationError(f"days must be a number above 0, not {days!r}.")
    if server not in _logs:
        _logs[server] = _Log(server.name, server.engine)
        server.audit(_logs[server].record)
    _logs[server].days = days
    _logs[server].keeps_arguments = arguments


def record_calls_by_default(server: Server) -> None:
    if not is_recorded(server):
        record_calls(server)


def is_recorded(server: Server) -> bool:
    return server in _logs


def credential_key(credential: Any) -> str:
    """What `Call.credential` holds for a personal token, or for an OAuth token."""
    if isinstance(credential, model("PersonalToken")):
        return f"token {credential.pk}"
    application = getattr(credential, "application", None)
    return application.client_id if application else ""


class _Log:
    """One server's log."""

    days: float
    keeps_arguments: bool

    def __init__(self, name: str, engine: Engine) -> None:
        self._name = name
        self._engine = engine
        self._next_pruning = -math.inf

    def record(self, call: AuditRecord) -> None:
        calls = model("Call")
        texts = self._texts(call)
        line: dict[str, Any] = {
            name: _storable(texts[name], most) if name in texts else ""
            for name, most in _lengths(calls).items()
        }
        alias = router.db_for_write(calls)
        connection = connections[alias]
        line["time"] = calls._meta.get_field("time").get_db_prep_value(timezone.now(), connection)
        line["milliseconds"] = round(call.duration * 1000)
        with statements.contained(alias):
            statements.insert(connection, calls, line)
            if time.monotonic() >= self._next_pruning:
                self._prune(calls.objects.filter(server=line["server"]))

    def _texts(self, call: AuditRecord) -> dict[str, Any]:
        caller = call.identity
        texts = {
            "server": self._name,
            "client": (call.client or {}).get("name", ""),
            "method": call.method,
            "name": call.name,
            "outcome": call.outcome,
            "address": call.address,
            "incident": call.incident or "",
        }
        if self.keeps_arguments:
            texts["arguments"] = json.dumps(call.arguments, ensure_ascii=False)
        elif call.method in _METHODS_WITH_A_URI:
            texts["name"] = self._template_of(call.name)
        if caller is not None:
            credential = credential_of(caller)
            texts["caller"] = caller.label
            texts["signed_in_with"] = _described(credential)
            texts["credential"] = credential_key(credential)
            texts["user_key"] = caller.user.pk if is_local(caller.user) else ""
        return texts

    def _template_of(self, uri: str) -> str:
        """A resource's arguments are in its URI. Of one that we do not know, the scheme is told."""
        try:
            for target in self._engine.targets("resources/read", {"uri": uri}):
                return target.key
        except ProtocolError:
            pass
        scheme, colon, _ = uri.partition(":")
        return f"{scheme}:" if colon else ""

    def _prune(self, lines: Any) -> None:
        self._next_pruning = time.monotonic() + _SECONDS_BETWEEN_PRUNINGS
        old = lines.filter(time__lt=timezone.now() - timedelta(days=self.days))
        keys = list(old.order_by("time").values_list("pk", flat=True)[:_MOST_PRUNED_AT_ONCE])
        if keys:
            lines.model.objects.filter(pk__in=keys).delete()
        if len(keys) == _MOST_PRUNED_AT_ONCE:  # There may be more.
            self._next_pruning = time.monotonic() + 5


@cache
def _lengths(calls: Any) -> dict[str, int | None]:
    """For each column of text, the most that it takes."""
    texts = [
        each for each in calls._meta.concrete_fields if isinstance(each, CharField | TextField)
    ]
    return {each.name: each.max_length for each in texts}


def _described(credential: Any) -> str:
    """A personal token's name, or that of the application that an OAuth token was given to."""
    if isinstance(credential, model("PersonalToken")):
        return f"Token: {credential.name}"
    application = getattr(credential, "application", None)
    if application is None:
        return ""
    return f"OAuth: {application.name or application.client_id}"


def _storable(value: object, limit: int | None) -> str:
    """A client chose it, and must not be able to keep its call out of the log."""
    text = str(value)[:10_000].replace("\0", "\\0").encode(errors="backslashreplace").decode()
    return text[:limit]
