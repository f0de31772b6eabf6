"""`record_calls`: an auditor that writes the call log."""

import json
from datetime import timedelta
from urllib.parse import unquote

from django.db import router, transaction
from django.utils import timezone

from ... import AuditRecord, ConfigurationError, Server
from ..django.callers.credentials import credential_of
from .tokens import model


def record_calls(server: Server, *, days: float = 90, arguments: bool = False) -> None:
    """Keep a log of this server's calls, refused ones too, which the admin shows.

    A line is written once the call's transaction has ended, so a rollback does not remove it.

    Args:
        days: For how long a line is kept.
        arguments: Also keep the first 10,000 characters of each call's arguments.
    """
    if not isinstance(days, int | float) or days <= 0:
        raise ConfigurationError(f"days must be a number above 0, not {days!r}.")

    def record(call: AuditRecord) -> None:
        calls, client = model("Call"), call.client or {}
        texts = {
            "server": server.name,
            "caller": call.identity.label if call.identity else "",
            "client": client.get("name", ""),
            "signed_in_with": _credential(call),
            "method": call.method,
            "name": call.name if arguments else _without_variables(call),
            "outcome": call.outcome,
            "address": call.address,
            "incident": call.incident or "",
            "arguments": json.dumps(call.arguments, ensure_ascii=False) if arguments else "",
        }
        fields = {k: _storable(v, calls._meta.get_field(k).max_length) for k, v in texts.items()}
        with transaction.atomic(router.db_for_write(calls)):
            calls.objects.create(milliseconds=round(call.duration * 1000), **fields)
            oldest = timezone.now() - timedelta(days=days)
            calls.objects.filter(server=fields["server"], time__lt=oldest).delete()

    server.audit(record)


def _credential(call: AuditRecord) -> str:
    """A personal token's name, or that of the application that an OAuth token was given to."""
    found = call.identity and credential_of(call.identity)
    if isinstance(found, model("PersonalToken")):
        return f"Token: {found.name}"
    application = getattr(found, "application", None)
    return f"OAuth: {application.name or application.client_id}" if application else ""


def _without_variables(call: AuditRecord) -> str:
    """A resource's arguments are in its URI."""
    if call.method != "resources/read":
        return call.name
    uri = unquote(call.name.partition("?")[0])
    for name, value in call.arguments.items():
        if str(value):
            uri = f"{{{name}}}".join(uri.rsplit(str(value), 1))
    return uri


def _storable(value: object, limit: int | None) -> str:
    """A client chose it, and must not be able to keep its call out of the log."""
    text = str(value)[:10_000].replace("\0", "\\0").encode(errors="backslashreplace").decode()
    return text[:limit]
