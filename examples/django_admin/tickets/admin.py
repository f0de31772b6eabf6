"""The admin that the site already has. Nothing here knows of MCP."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from .models import Ticket


@admin.register(Ticket)
class TicketAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    list_display = ("title", "priority", "is_closed")
    list_filter = ("is_closed",)
    search_fields = ("title",)
    actions = ("close",)

    @admin.action(description="Close", permissions=["change"])
    def close(self, request: HttpRequest, tickets: QuerySet[Ticket]) -> None:
        self.message_user(request, f"Closed {tickets.update(is_closed=True)}.")
