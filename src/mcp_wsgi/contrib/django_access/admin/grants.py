"""OAuth grants: one row for each user and client. In the toolkit's own pages they are in pieces."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.text import Truncator

from ....jsonschema import counted
from .. import grants


class GrantAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """It lists those that give access now. To delete one is to revoke it."""

    list_display = [
        "short_name",
        "user",
        "scopes",
        "short_address",
        "connected",
        "last_used",
        "calls",
    ]
    list_filter = ["connected", "last_used"]
    list_select_related = ["user"]
    fields = ["client_name", "client_id", "user", "scopes", "leads_to", "connected", "last_used"]
    readonly_fields = ["scopes"]
    actions = ["revoke"]
    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_search_fields(self, request: HttpRequest) -> list[str]:
        username = f"user__{request.user.USERNAME_FIELD}"  # type: ignore[union-attr]
        return ["client_name", "=client_id", "leads_to", username]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        if self.has_view_permission(request):
            grants.add_missing_rows()
        return super().changelist_view(request, extra_context)

    def get_queryset(self, request: HttpRequest) -> Any:
        return grants.with_access(super().get_queryset(request))

    def get_actions(self, request: HttpRequest) -> Any:
        actions = super().get_actions(request)
        actions.pop("delete_selected", None)  # It would do the same, under a misleading name.
        return actions

    @admin.action(description="Revoke the selected grants", permissions=["delete"])
    def revoke(self, request: HttpRequest, queryset: Any) -> None:
        chosen = list(queryset.select_related("user"))
        if chosen:
            self.log_deletions(request, chosen)  # type: ignore[arg-type]
        grants.revoke(chosen)
        self.message_user(request, f"Revoked {counted(len(chosen), 'grant')}.")

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        grants.revoke([obj])

    @admin.display(description="client", ordering="client_name")
    def short_name(self, grant: Any) -> str:
        return Truncator(grant.client).chars(40)

    @admin.display(description="leads to")
    def short_address(self, grant: Any) -> str:
        return Truncator(grant.leads_to).chars(40)

    def scopes(self, grant: Any) -> str:
        return grants.scopes_of(grant)

    def calls(self, grant: Any) -> str:
        page = reverse("admin:mcp_access_call_changelist", current_app=self.admin_site.name)
        query = urlencode({"user": grant.user_id, "credential": grant.client_id})
        return format_html('<a href="{}?{}">Its calls</a>', page, query)
