"""The page "Connect an assistant", where users manage their own tokens and grants."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from django import forms, urls
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_http_methods

from ... import WSGIApp
from ...access import STANDARD_SCOPES, WILDCARD
from ...pages.client_settings import configurations
from ..django.callers import connecting
from ..django.endpoint import visitors
from ..django.endpoint.pages import page_response
from ..django.routes import endpoints
from . import grants, scopes, tokens
from .marks import password_mark
from .models import PersonalToken

_TEMPLATE = "mcp_wsgi/connect.html"
_FOLDER = Path(__file__).parent / "templates"
_MOST_TOKENS = 50
_LIFETIMES = [(7, "A week"), (30, "30 days"), (90, "90 days"), (365, "A year")]
_EVERYTHING = "See and change your data, and use all of your account's permissions"
_SENT_BEFORE = (
    "That form was sent before, and has made its token. A token is shown only once. If you did not "
    "copy it, revoke it below and make another."
)


class TokenForm(forms.Form):
    """It offers no scope that the user could not also give an OAuth client, or does not have."""

    name = forms.CharField(max_length=100, label="Where will you use it?")
    scopes = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Tick what the token may do. None has been made yet."},
    )
    days = forms.TypedChoiceField(choices=_LIFETIMES, coerce=int, initial=90, label="It lasts")

    def __init__(self, user: Any, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self._own = PersonalToken.objects.filter(user=user)
        offered = scopes.offered_scopes()
        field: Any = self.fields["scopes"]
        field.choices = [*offered.items(), (WILDCARD, _EVERYTHING)]
        field.initial = list(offered) or [WILDCARD]

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if self._own.filter(name=name).exists():
            raise forms.ValidationError("You have a token of this name already.")
        if self._own.count() >= _MOST_TOKENS:
            raise forms.ValidationError(f"You have {_MOST_TOKENS} tokens. Revoke one first.")
        return name


@login_not_required  # It sends a visitor to sign in itself.
@require_http_methods(["GET", "HEAD", "POST"])
@csrf_protect
def connect(request: HttpRequest, may_connect: Any = None) -> HttpResponse:
    """`may_connect` stands in the URL pattern, where the authenticator can find it too."""
    if redirect := visitors.switched(request):
        return redirect
    user = visitors.session_user(request)
    if user is None:
        sign_in: HttpResponse = visitors.to_sign_in(request)
        return sign_in
    if connecting.lacks_second_factor(user):
        address = visitors.to_sign_in(request, for_second_factor=True).url
        return _page(request, 403, refusal=visitors.NOT_VERIFIED, verify_url=address)
    if "revoke_token" in request.POST or "revoke_grant" in request.POST:
        _revoke(user, request.POST)
        return HttpResponse(status=303, headers={"Location": request.get_full_path()})
    rules = [may_connect] if may_connect else connecting.rules_for_personal_tokens()
    refusal = connecting.why_turned_away(rules, user)
    shown: dict[str, Any] = {"form": TokenForm(user), "refusal": refusal}
    status = 200
    if request.method == "POST" and refusal:
        status = 403
    elif request.method == "POST":
        shown |= _make_token(request, user)
    return _page(request, status, **shown, **_what_has_access(user))


def _make_token(request: HttpRequest, user: Any) -> dict[str, Any]:
    """Returns what the page is to show for it."""
    sent = tokens.TokenRequest(request)
    made = sent.made_before()
    if made is None:
        form = TokenForm(user, _with_scopes(request, user))
        if form.is_valid():
            made = sent.make(_row_for(user, form.cleaned_data))
        else:
            made = sent.made_before()  # The other click of a double click may have taken the name.
        if made is None:
            return {"form": form}
    if made.text is None:
        return {"notice": _SENT_BEFORE}
    return {"token": made.text}


def _with_scopes(request: HttpRequest, user: Any) -> Any:
    """What was posted. A site's own page that has no checkboxes gives `read` and `write`."""
    posted = request.POST.copy()
    if (
        "scopes" not in posted
        and b"scopes" not in _page(request, 200, form=TokenForm(user)).content
    ):
        offered = scopes.offered_scopes()
        posted.setlist("scopes", [name for name in STANDARD_SCOPES if name in offered])
    return posted


def _row_for(user: Any, given: dict[str, Any]) -> PersonalToken:
    return PersonalToken(
        user=user,
        name=given["name"],
        scopes=" ".join(given["scopes"]),
        expires=timezone.now() + timedelta(days=given["days"]),
        verified_with=connecting.verified_with(user),
    )


def _what_has_access(user: Any) -> dict[str, Any]:
    current = PersonalToken.objects.filter(user=user, password_mark__in=["", password_mark(user)])
    return {"tokens": current, "grants": grants.of_user(user), "lists_access": True}


def _page(request: HttpRequest, status: int, **shown: Any) -> HttpResponse:
    token = shown.get("token")
    context = {
        "account": request.user.get_username(),
        "login_url": visitors.switch_link(request),
        "endpoints": [_about(request, app, path, token) for app, path in endpoints().items()],
        "now": timezone.now(),
        "stylesheet": urls.reverse("mcp_access:stylesheet"),
        "script": urls.reverse("mcp_access:script"),
    }
    return page_response(request, _TEMPLATE, context | shown, status, _FOLDER)


def _revoke(user: Any, posted: Any) -> None:
    for row in PersonalToken.objects.filter(user=user):
        if str(row.pk) == posted.get("revoke_token"):
            row.delete()
    for grant in grants.of_user(user):
        if grant.application and str(grant.application.pk) == posted.get("revoke_grant"):
            grants.revoke([grant])


def _about(request: HttpRequest, app: WSGIApp, path: str, token: str | None) -> dict[str, Any]:
    own = request.build_absolute_uri(urls.get_script_prefix() + path.removeprefix("/"))
    url, has_oauth = (app.oauth and app.oauth.resource) or own, app.oauth is not None
    shown = token or (None if has_oauth else "YOUR_TOKEN")
    listed = configurations(app.server.name, url, shown)
    return {"name": app.server.name, "url": url, "has_oauth": has_oauth, "configurations": listed}


@login_not_required
def script(request: HttpRequest, **_: Any) -> HttpResponse:
    return HttpResponse((_FOLDER / "mcp_wsgi" / "copy.js").read_bytes(), "text/javascript")
