"""Who has opened a page in a browser, and how they sign in as somebody else."""

from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.encoding import escape_uri_path

from ..callers.cookies import set_user

NOT_VERIFIED = "Your account has a second factor, such as a code, and you have not given it yet."

_SWITCH = "switch_account"


def session_user(request: HttpRequest) -> Any:
    """Who is signed in, or `None`. The session and the middleware must agree on that.

    Middleware may have set `request.user` from a token, which is no sign-in, or have taken the
    session's user away. The user that is returned is the middleware's, with all that it has added.
    """
    if not hasattr(request, "session") or not hasattr(request, "user"):
        return None
    user = request.user
    if request.COOKIES and getattr(user, "is_authenticated", False):
        in_session = auth.get_user(request)
        if in_session.is_authenticated and in_session == user:
            return user
    set_user(request, None)
    return None


def to_sign_in(request: HttpRequest, for_second_factor: bool = False) -> Any:
    """A redirect to the site's sign-in form, which then leads back to this page."""
    from django.contrib.auth.views import redirect_to_login  # It loads models.

    login_url = None
    if for_second_factor:
        login_url = getattr(settings, "OTP_LOGIN_URL", None)
    return redirect_to_login(_address(request), login_url)


def switch_link(request: HttpRequest) -> str:
    """A link that signs out first, since many sign-in pages only send a known user onward.

    It is this page's own address, with a signature that no other site can know.
    """
    if not getattr(getattr(request, "user", None), "is_authenticated", False):
        return str(to_sign_in(request).url)
    return _address(request, **{_SWITCH: _signature(request)})


def switched(request: HttpRequest) -> HttpResponse | None:
    """The response to a `switch_link`. `None` for any other request."""
    if _SWITCH not in request.GET:
        return None
    if session_user(request) is not None:
        if not constant_time_compare(request.GET[_SWITCH], _signature(request)):
            return HttpResponseRedirect(_address(request))
        auth.logout(request)
    response: HttpResponse = to_sign_in(request)
    return response


def _address(request: HttpRequest, **more: str) -> str:
    kept = [(name, values) for name, values in request.GET.lists() if name != _SWITCH]
    query = urlencode([*kept, *more.items()], doseq=True)
    return f"{escape_uri_path(request.path)}?{query}".removesuffix("?")


def _signature(request: HttpRequest) -> str:
    user = request.user
    signed_in = f"{user.pk} {getattr(user, 'last_login', '')}"
    return salted_hmac("mcp_wsgi switch account", signed_in, algorithm="sha256").hexdigest()[:32]
