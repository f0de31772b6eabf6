"""The admin's pages: every token and grant, to see and to revoke, and the call log."""

from typing import Any

from django.apps import apps
from django.contrib import admin
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import path

from ... import ConfigurationError
from ...access import scope_set
from . import grants, tokens
from .models import Call, OAuthGrant, PersonalToken


class _Unchanging(admin.ModelAdmin):  # type: ignore[type-arg]
    """Its rows are never edited."""

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(PersonalToken)
class TokenAdmin(_Unchanging):
    """Adding one shows it once, and deleting one revokes it."""

    list_display = ["name", "user", "scopes", "created", "expires", "last_used"]
    list_filter = ["expires", "last_used"]
    list_select_related = ["user"]

    def get_search_fields(self, request: HttpRequest) -> list[str]:
        return ["name", f"user__{request.user.USERNAME_FIELD}"]  # type: ignore[union-attr]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"scopes": grants.every_scope(), **super().get_changeform_initial_data(request)}

    def get_form(self, request: Any, obj: Any = None, change: bool = False, **more: Any) -> Any:
        def clean_user(form: Any) -> Any:
            """Whoever holds a token acts as its user, so this must give the issuer nothing new."""
            user, issuer = form.cleaned_data["user"], request.user
            if not user.is_active:  # Django would not tell its permissions.
                raise ValidationError("That user is not active.")
            is_above = user.is_superuser or not issuer.has_perms(user.get_all_permissions())
            if is_above and not issuer.is_superuser:
                raise ValidationError("That user has permissions which you do not have.")
            return user

        def clean_scopes(form: Any) -> Any:
            try:
                scope_set(form.cleaned_data["scopes"].split())
            except ConfigurationError as error:
                raise ValidationError(str(error)) from None
            return form.cleaned_data["scopes"]

        usual = super().get_form(request, obj, change, **more)
        return type("TokenForm", (usual,), {"clean_user": clean_user, "clean_scopes": clean_scopes})

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.text = tokens.issue(obj)

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> Any:
        """Not as a message, which would be kept in a cookie or in the session."""
        shown = {"title": "The new token", "row": obj, "token": obj.text}
        context = self.admin_site.each_context(request) | shown
        return TemplateResponse(request, "admin/mcp_access/issued.html", context)


@admin.register(Call)
class CallAdmin(_Unchanging):
    """The call log."""

    list_display = [
        "time",
        "caller",
        "client",
        "signed_in_with",
        "name",
        "outcome",
        "milliseconds",
        "incident",
    ]
    list_filter = ["outcome", "time", "name", "client", "caller", "server"]
    search_fields = ["caller", "name", "incident"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class GrantAdmin(_Unchanging):
    """One row for each user and application. In the toolkit's own pages a grant is in pieces."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def get_urls(self) -> list[Any]:
        view = self.admin_site.admin_view(self.changelist_view)
        return [path("", view, name="mcp_access_oauthgrant_changelist")]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        may_revoke = self.has_delete_permission(request)
        if not (may_revoke if request.method == "POST" else self.has_view_permission(request)):
            raise PermissionDenied
        found = {f"{each.user.pk} {each.application.pk}": each for each in grants.grants()}
        if request.method == "POST":
            if (chosen := found.get(request.POST.get("revoke", ""))) is not None:
                grants.revoke(chosen)
                self.message_user(request, f"{chosen.client} can no longer act as {chosen.user}.")
            return HttpResponseRedirect(request.get_full_path())
        shown = {"title": "OAuth grants", "grants": found, "may_revoke": may_revoke}
        context = self.admin_site.each_context(request) | shown
        return TemplateResponse(request, "admin/mcp_access/grants.html", context)


if apps.is_installed("oauth2_provider"):
    admin.site.register(OAuthGrant, GrantAdmin)
