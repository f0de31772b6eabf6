"""Lets the admin delete a user together with their tokens."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest


class GoesWithItsOwner(admin.ModelAdmin):  # type: ignore[type-arg]
    """Before the admin deletes a user, it asks whether each related row may be deleted too.

    Whoever may delete a user may end that user's access. Only the rows' own pages keep their rule.
    """

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        page = getattr(request.resolver_match, "url_name", None) or ""
        is_own_page = page.startswith(f"{self.opts.app_label}_{self.opts.model_name}_")
        if obj is not None and page.endswith(("_delete", "_changelist")) and not is_own_page:
            return True
        return super().has_delete_permission(request, obj)
