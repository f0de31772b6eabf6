"""The page "Connect an assistant", where users manage their own tokens and grants."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from django import forms, urls
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_http_methods

from ... import WSGIApp
from ...access import WILDCARD
from ...pages.client_settings import configurations
from ..django.endpoint.pages import page_response, session_user, why_turned_away
from ..django.routes import all_routes, endpoints, has_unscoped_tools
from . import grants, tokens
from .models import PersonalToken

_TEMPLATE, _FOLDER = "mcp_wsgi/connect.html", Path(__file__).parent / "templates"
_MOST_TOKENS = 50
_LIFETIMES = [(7, "A week"), (30, "30 days"), (90, "90 days"), (365, "A year")]


class TokenForm(forms.Form):
    """It offers no scope that the user could not also give an OAuth client, or does not have."""

    name = forms.CharField(max_length=100, label="Where will you use it?")
    scopes = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    days = forms.TypedChoiceField(choices=_LIFETIMES, coerce=int, initial=90, label="It lasts")

    def __init__(self, user: Any, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self._own, field = PersonalToken.objects.filter(user=user), self.fields["scopes"]
        offered = grants.offered_scopes()
        choices = {**offered, WILDCARD: "Use your account's permissions"}
        field.choices, field.initial = list(choices.items()), list(offered or choices)  # type: ignore[attr-defined]

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if self._own.filter(name=name).exists():  # As when the page is sent again.
            raise forms.ValidationError("You have a token of this name already.")
        if self._own.count() >= _MOST_TOKENS:
            raise forms.ValidationError(f"You have {_MOST_TOKENS} tokens. Revoke one first.")
        return name


@login_not_required  # It sends a visitor to sign in itself.
@require_http_methods(["GET", "HEAD", "POST"])
@csrf_protect
def connect(request: HttpRequest, may_connect: Any = None) -> HttpResponse:
    if (user := session_user(request)) is None:
        return redirect_to_login(request.get_full_path())
    if "revoke_token" in request.POST or "revoke_grant" in request.POST:
        _revoke(user, request.POST)
        return HttpResponse(status=303, headers={"Location": request.get_full_path()})
    refusal, token = why_turned_away(may_connect or _rule_of_the_provider(), user), None
    form = TokenForm(user, request.POST if request.method == "POST" else None)
    if not refusal and form.is_valid():
        given = form.cleaned_data
        row = PersonalToken(user=user, name=given["name"], scopes=" ".join(given["scopes"]))
        row.expires = timezone.now() + timedelta(days=given["days"])
        token, form = tokens.issue(row), TokenForm(user)
    context = {
        "account": user.get_username(),
        "refusal": refusal,
        "token": token,
        "form": form,
        "endpoints": [_about(request, app, path, token) for app, path in endpoints().items()],
        "tokens": PersonalToken.objects.filter(user=user),
        "grants": grants.grants(user=user),
        "has_unscoped_tools": has_unscoped_tools(),
        "now": timezone.now(),
        "stylesheet": urls.reverse("mcp_access:stylesheet"),
        "script": urls.reverse("mcp_access:script"),
    }
    status = 403 if refusal and request.method == "POST" else 200
    return page_response(request, _TEMPLATE, context, status, _FOLDER)


def _rule_of_the_provider() -> Any:
    """Somebody whom OAuth turns away must not get in with a token of their own making."""
    rules = (
        r.pattern.default_args.get("may_connect")
        for r in all_routes()
        if r.pattern.name == "authorize"
    )
    return next(filter(None, rules), None)


def _revoke(user: Any, posted: Any) -> None:
    for row in PersonalToken.objects.filter(user=user):
        if str(row.pk) == posted.get("revoke_token"):
            row.delete()
    for grant in grants.grants(user=user):
        if str(grant.application.pk) == posted.get("revoke_grant"):
            grants.revoke(grant)


def _about(request: HttpRequest, app: WSGIApp, path: str, token: str | None) -> dict[str, Any]:
    own = request.build_absolute_uri(urls.get_script_prefix() + path.removeprefix("/"))
    url, has_oauth = (app.oauth and app.oauth.resource) or own, app.oauth is not None
    shown = token or (None if has_oauth else "YOUR_TOKEN")
    listed = configurations(app.server.name, url, shown)
    return {"name": app.server.name, "url": url, "has_oauth": has_oauth, "configurations": listed}


@login_not_required
def script(request: HttpRequest, **_: Any) -> HttpResponse:
    return HttpResponse((_FOLDER / "mcp_wsgi" / "copy.js").read_bytes(), "text/javascript")
