"""Keeps a browser's cookie out of a call: its user, its session, and what middleware made of them.

Middleware runs before the endpoint has checked the token, and knows only the cookie. A handler must
see the token's user, and nothing of the cookie's.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth import SESSION_KEY

from .... import Identity
from ....protocol import INVALID_REQUEST, ProtocolError
from .identities import is_local

# An attribute of a request whose session was read: the key of its user, or `None` if it has none.
_COOKIE_USER = "_mcp_wsgi_cookie_user"


def set_user(request: Any, user: Any) -> None:
    """Make `request.user` and `request.auser()` give this user. The session is not touched."""
    if not hasattr(user, "is_authenticated"):
        if not hasattr(request, "user"):  # Without Django's middleware there is nobody to hide.
            return
        if apps.is_installed("django.contrib.auth"):
            from django.contrib.auth.models import AnonymousUser

            user = AnonymousUser()

    async def auser() -> Any:
        return user

    request.user = user
    request.auser = auser
    let_middleware_find(request, user)


def let_middleware_find(request: Any, user: Any) -> None:
    """`AuthenticationMiddleware` keeps what it has found in these two, and looks there first."""
    request._cached_user = user
    request._acached_user = user


def note_cookie(request: Any) -> None:
    """Remember whose session earlier middleware has read. Django's own makes no use of it."""
    session = getattr(request, "session", None)
    if session is None or not session.accessed or not session.session_key or not session.keys():
        return
    if not all(name.startswith("django.") for name in settings.MIDDLEWARE):
        setattr(request, _COOKIE_USER, session.get(SESSION_KEY))


@contextmanager
def without_the_session(request: Any) -> Iterator[None]:
    """A handler gets an empty session, and so does whatever middleware has left to read later."""
    session = getattr(request, "session", None)
    if session is not None and session.session_key:
        request.session = type(session)()
    try:
        yield
    finally:
        if session is not None:
            request.session = session
            # A client would send a new cookie back, and then be refused for it.
            session.modified = False


def refuse_anothers_cookie(request: Any, caller: Identity | None) -> None:
    """That middleware may have chosen a team or a database by it, and the tool would run there."""
    if not hasattr(request, _COOKIE_USER):
        return
    user = caller.user if caller else None
    is_the_callers = user and is_local(user) and getattr(request, _COOKIE_USER) == str(user.pk)
    if not is_the_callers:
        message = "The request has another user's cookie beside its token. Send no cookie."
        raise ProtocolError(INVALID_REQUEST, message)
