"""Personal tokens. Adding one shows it once, and deleting one revokes it."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.utils import timezone

from .... import ConfigurationError
from ...django.callers.connecting import verified_with
from ...django.callers.identities import lists_its_permissions
from ...django.cascades import GoesWithItsOwner
from .. import scopes, tokens
from ..models import PersonalToken


class TokenForm(forms.ModelForm):  # type: ignore[type-arg]
    """It makes no token that would not work."""

    issuer: Any

    def clean_user(self) -> Any:
        user = self.cleaned_data["user"]
        if not user.is_active:  # Django would not tell its permissions.
            raise ValidationError("That user is not active.")
        self._check_the_issuers_rights(user)
        self.instance.verified_with = verified_with(self.issuer)
        row = PersonalToken(user=user, verified_with=self.instance.verified_with)
        if reason := tokens.why_turned_away(row):
            raise ValidationError(f"That user may not connect an assistant: {reason}")
        return user

    def _check_the_issuers_rights(self, user: Any) -> None:
        """Whoever holds a token acts as its user, so this must give the issuer nothing new."""
        if user == self.issuer or getattr(self.issuer, "is_superuser", False):
            return
        if not lists_its_permissions(user):
            raise ValidationError(
                "This site cannot compare that user's permissions with yours, so you can make a "
                "token only for yourself."
            )
        is_superuser = getattr(user, "is_superuser", False)
        if is_superuser or not self.issuer.has_perms(user.get_all_permissions()):
            raise ValidationError("That user has permissions which you do not have.")

    def clean_scopes(self) -> str:
        try:
            return " ".join(tokens.scopes_in(self.cleaned_data["scopes"]))
        except ConfigurationError as error:
            raise ValidationError(str(error)) from None

    def clean_expires(self) -> Any:
        if self.cleaned_data["expires"] <= timezone.now():
            raise ValidationError("That time has passed.")
        return self.cleaned_data["expires"]


class TokenAdmin(GoesWithItsOwner):
    """A token is never edited."""

    form = TokenForm
    list_display = ["name", "user", "scopes", "created", "expires", "last_used"]
    list_filter = ["expires", "last_used"]
    list_select_related = ["user"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_search_fields(self, request: HttpRequest) -> list[str]:
        return ["name", f"user__{request.user.USERNAME_FIELD}"]  # type: ignore[union-attr]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"scopes": scopes.every_scope(), **super().get_changeform_initial_data(request)}

    def get_form(self, request: Any, obj: Any = None, change: bool = False, **more: Any) -> Any:
        form: Any = super().get_form(request, obj, change, **more)
        form.issuer = request.user  # The class is made for this request.
        return form

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.made = tokens.TokenRequest(request).make(obj)

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        if obj.made.is_new:
            return super().log_addition(request, obj, message)
        return None

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> Any:
        """Not as a message, which would be kept in a cookie or in the session."""
        shown = {"title": "The new token", "row": obj, "token": obj.made.text}
        context = self.admin_site.each_context(request) | shown
        return TemplateResponse(request, "admin/mcp_access/issued.html", context)
