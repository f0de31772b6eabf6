"""Django: URL patterns, a transaction around each call, and its errors as tool errors."""

from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from asgiref.sync import async_to_sync
from django import urls
from django.conf import settings
from django.core import exceptions
from django.db import connections, transaction
from django.http import Http404, HttpRequest, HttpResponse

from ..core.context import Context
from ..core.failures import Failures
from ..core.identity import WILDCARD, Identity
from ..http.app import WSGIApp
from ..http.body import Body
from ..http.mounting import routes
from ..protocol.errors import ConfigurationError, NotFound
from ..server import Server

__all__ = ["identity_for", "install", "mcp_urls", "non_atomic"]

F = TypeVar("F", bound=Callable[..., Any])

_NON_ATOMIC = "_mcp_wsgi_non_atomic"
_USER_CLAIM = "django_user"


def mcp_urls(app: WSGIApp, path: str = "mcp", *, name: str = "mcp") -> list[urls.URLPattern]:
    """URL patterns for the endpoint and its OAuth metadata. Add them to the root URLconf.

    `reverse(name)` gives the endpoint's path.
    """
    first, *others = [route.removeprefix("/") for route in routes(app, path)]
    install(app.server)

    def view(request: HttpRequest) -> HttpResponse:
        environ, body = _environ_and_body(request)
        status, headers, content = app.respond(environ, body, request=request)
        response = HttpResponse(content, status=status, headers=dict(headers))
        if status == 204:
            del response["Content-Type"]
        return response

    # Only the authenticator admits a caller, never a cookie, so there is nothing to forge.
    vars(view).update(csrf_exempt=True, login_required=False)
    # Each call has its own transaction, which has ended by the time that its result is sent.
    vars(view).update(_non_atomic_requests=set(settings.DATABASES))
    return [urls.path(first, view, name=name), *(urls.path(other, view) for other in others)]


def _environ_and_body(request: HttpRequest) -> tuple[dict[str, Any], Body]:
    environ = request.META
    if environ.get("CONTENT_LENGTH"):
        return environ, partial(_read, request)
    if "wsgi.input" in environ:  # Chunked: Django takes the body for empty, and leaves it unread.
        return environ, None
    return environ | {"wsgi.input_terminated": True}, request.read  # ASGI has the whole of it.


def _read(request: HttpRequest, length: int) -> bytes:
    # `body` stays readable for middleware, but refuses more than Django's own limit.
    largest = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    return request.body if largest is None or length <= largest else request.read(length)


def install(server: Server, *, databases: Iterable[str] | None = None) -> None:
    """Give a server Django's transactions and errors. `mcp_urls` does so too.

    Call it where the server is made if tests, commands or workers use it without the URLconf, or
    to name the `databases` that a call's transaction covers. By default it covers all.
    """
    parts = server._parts
    if "django" in parts.hosting.contexts:
        if databases is not None:
            raise ConfigurationError("Call install(server, databases=...) once, before mcp_urls.")
        return
    configured = [
        k for k, v in settings.DATABASES.items() if "dummy" not in v.get("ENGINE", "dummy")
    ]
    aliases = configured if databases is None else list(databases)
    if not set(aliases) <= set(configured):
        raise ConfigurationError(f"databases must be a list of some of {configured}.")
    parts.calls.arounds[:0] = [
        partial(_atomic, alias, aliases, parts.calls.failures) for alias in aliases
    ]
    parts.calls.run_coroutine = _run_coroutine
    parts.calls.failures.translators = _TRANSLATORS | parts.calls.failures.translators
    parts.hosting.contexts["django"] = _closing_connections
    parts.hosting.after_commit = _after_commit
    parts.hosting.in_transaction = _in_transaction
    parts.hosting.restore = _restore


def non_atomic(function: F) -> F:
    """Run this handler outside a transaction, so that what it wrote stays even if it fails."""
    setattr(function, _NON_ATOMIC, True)
    return function


def identity_for(user: Any, scopes: Iterable[str] | None = None) -> Identity | None:
    """A user as a caller, with permissions such as `shop.change_product` as scopes.

    `scopes`, such as a token's, narrows them. An inactive or anonymous user gives `None`.
    """
    if user is None or not user.is_active or not user.is_authenticated:
        return None
    held = {WILDCARD} if getattr(user, "is_superuser", False) else user.get_all_permissions()
    if scopes is not None and WILDCARD not in (wanted := Identity("", scopes=scopes).scopes):
        held = wanted if WILDCARD in held else wanted & held
    key = str(user.pk)
    return Identity(
        key, label=user.get_username(), scopes=held, claims={_USER_CLAIM: key}, user=user
    )


def _restore(identity: Identity) -> Identity | None:
    """A task runs later, so the user is read again, and may have lost permissions since."""
    from django.contrib.auth import get_user_model

    if identity.claims.get(_USER_CLAIM) != identity.id or "iss" in identity.claims:
        return identity
    user = get_user_model()._default_manager.filter(pk=identity.id).first()
    current = identity_for(user, identity.scopes)
    return current and replace(identity, scopes=current.scopes, user=user)


@contextmanager
def _atomic(alias: str, covered: list[str], failures: Failures, context: Context) -> Iterator[None]:
    handler = context.handler
    if hasattr(handler, _NON_ATOMIC) or hasattr(getattr(handler, "func", None), _NON_ATOMIC):
        yield
        return
    connection, committed = connections[alias], list[bool]()
    will_commit = not connection.in_atomic_block
    try:
        with transaction.atomic(alias):
            if will_commit:
                connection.on_commit(lambda: committed.append(True))
            yield
            if any(connections[each].needs_rollback for each in covered):
                raise transaction.TransactionManagementError(
                    "The handler returned a result, but its transaction can only roll back."
                )
    except Exception as error:
        if not committed:
            raise
        # The work stands, and a model that was told otherwise would do it again.
        failures.crash(error, "an on_commit callback")


def _in_transaction() -> list[str]:
    return [each.alias for each in connections.all(initialized_only=True) if each.in_atomic_block]


def _after_commit(action: Callable[[], None]) -> None:
    if busy := _in_transaction():
        transaction.on_commit(action, busy[0])
    else:
        action()


@contextmanager
def _closing_connections() -> Iterator[None]:
    try:
        yield
    finally:
        for connection in connections.all(initialized_only=True):
            if not connection.in_atomic_block:  # That one is a test's, which runs the task itself.
                connection.close()


def _run_coroutine(coroutine: Coroutine[Any, Any, Any]) -> Any:
    async def wait() -> Any:
        return await coroutine

    # This way the async ORM comes back to this thread, and so to its transaction.
    return async_to_sync(wait)()


def _does_not_exist(error: exceptions.ObjectDoesNotExist) -> NotFound:
    model, _, _ = type(error).__qualname__.rpartition(".")
    return NotFound(f"No such {model.partition('.')[0] or 'object'} was found.")


def _invalid(error: exceptions.ValidationError) -> str:
    if not hasattr(error, "error_dict"):
        return " ".join(error.messages)
    return "\n".join(
        " ".join(texts) if field == exceptions.NON_FIELD_ERRORS else f"{field}: {' '.join(texts)}"
        for field, texts in error.message_dict.items()
    )


# Only a ValidationError's text is written for users. The others may name what is not theirs.
_TRANSLATORS: dict[type, Any] = {
    exceptions.ObjectDoesNotExist: _does_not_exist,
    Http404: lambda _: NotFound("Nothing was found for these arguments."),
    exceptions.PermissionDenied: lambda _: "You do not have permission to do this.",
    exceptions.ValidationError: _invalid,
}
