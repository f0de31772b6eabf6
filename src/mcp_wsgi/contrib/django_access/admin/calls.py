"""The call log. It may have millions of lines, so no page counts them all, or scans them for
choices.

A filter offers what is quick to know. Any other value is one click away, since a line's caller,
credential and tool are links that filter by them.
"""

from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Any, get_args

from django.conf import settings
from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest
from django.utils import formats, timezone
from django.utils.html import format_html
from django.utils.http import urlencode

from ....engine.call import Outcome
from ..models import Call

_MOST_COUNTED = 10_000
_RECENT_LINES = 2_000
_MOST_CHOICES = 30
_LEFT_OUT = (
    "A request with no valid token is not here: one that was revoked or has expired, or whose user "
    "is deactivated. Those go to the Python log mcp_wsgi."
)


class _Bounded(Paginator):  # type: ignore[type-arg]
    """Pages through the newest 10,000 of the lines that match. A filter finds older ones."""

    @cached_property
    def count(self) -> int:
        lines: Any = self.object_list
        return int(lines.values("pk")[:_MOST_COUNTED].count())


class _Filter(admin.SimpleListFilter):
    """Filters by a column. Its choices are the values in the most recent lines."""

    column = ""
    label_column = ""

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        recent = Call.objects.values(self.column, self.label_column)[:_RECENT_LINES]
        labels: dict[str, str] = {}
        for line in recent:
            if line[self.column] and len(labels) < _MOST_CHOICES:
                labels.setdefault(line[self.column], line[self.label_column])
        chosen = self.value()
        if chosen is not None:  # Django ignores a filter that has no choices.
            labels.setdefault(chosen, self.label_of(chosen))
        return sorted(labels.items(), key=lambda pair: pair[1].casefold())

    def label_of(self, value: str) -> str:
        if self.label_column == self.column:
            return value
        lines = Call.objects.filter(**{self.column: value})
        return lines.values_list(self.label_column, flat=True).first() or value

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        if self.value() is None:
            return queryset
        return queryset.filter(**{self.column: self.value()})


class _ByUser(_Filter):
    """By the user's key, so that a user who was renamed has one history."""

    title = "user"
    parameter_name = "user"
    column = "user_key"
    label_column = "caller"

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        key = self.value()
        if key is None:
            return queryset
        try:
            user = get_user_model()._default_manager.filter(pk=key).first()
        except (ValueError, ValidationError):
            raise IncorrectLookupParameters from None
        wanted = Q(user_key=key)
        if user is not None:  # The lines of release 0.2.0 have only the name.
            wanted |= Q(user_key="", caller=user.get_username())
        return queryset.filter(wanted)


class _ByCredential(_Filter):
    """One OAuth client, or one personal token."""

    title = "OAuth client or token"
    parameter_name = "credential"
    column = "credential"
    label_column = "signed_in_with"


class _ByTool(_Filter):
    """Or by prompt, or by resource."""

    title = "tool"
    parameter_name = "name"
    column = "name"
    label_column = "name"


class _ByServer(_Filter):
    """For a site that has several."""

    title = "server"
    parameter_name = "server"
    column = "server"
    label_column = "server"


class _ByOutcome(_Filter):
    """Its choices are fixed."""

    title = "outcome"
    parameter_name = "outcome"
    column = "outcome"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(each, each) for each in get_args(Outcome)]


class _ByDay(admin.SimpleListFilter):
    """It offers the last week. Any other day is `?day=2026-01-31`."""

    title = "day"
    parameter_name = "day"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        today = _day_of(timezone.now())
        days = [today - timedelta(days=ago) for ago in range(7)]
        labels = ["Today", "Yesterday", *map(formats.date_format, days[2:])]
        choices = {day.isoformat(): label for day, label in zip(days, labels, strict=True)}
        if chosen := self.value():
            choices.setdefault(chosen, chosen)
        return list(choices.items())

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        chosen = self.value()
        if chosen is None:
            return queryset
        zone = timezone.get_current_timezone() if settings.USE_TZ else None
        try:
            start = datetime.combine(date.fromisoformat(chosen), time(), zone)
            return queryset.filter(time__gte=start, time__lt=start + timedelta(days=1))
        except (ValueError, OverflowError):
            raise IncorrectLookupParameters from None


def _day_of(moment: datetime) -> date:
    if timezone.is_aware(moment):
        return timezone.localdate(moment)
    return moment.date()


def _filter_link(text: object, **wanted: str) -> str:
    if not all(wanted.values()):
        return str(text)
    return format_html('<a href="?{}">{}</a>', urlencode(wanted), text)


class CallAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Nobody adds to it, changes it or deletes from it."""

    list_display = [
        "time",
        "linked_caller",
        "client",
        "linked_credential",
        "linked_tool",
        "outcome",
        "milliseconds",
        "incident",
    ]
    list_filter = [_ByDay, _ByUser, _ByCredential, _ByOutcome, _ByTool, _ByServer]
    search_fields = ["caller", "client", "signed_in_with", "name", "incident"]
    search_help_text = _LEFT_OUT
    sortable_by = ["time"]  # Any other order would read the whole log.
    paginator = _Bounded
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.display(description="caller")
    def linked_caller(self, line: Call) -> str:
        return _filter_link(line.caller, user=line.user_key)

    @admin.display(description="signed in with")
    def linked_credential(self, line: Call) -> str:
        return _filter_link(line.signed_in_with, credential=line.credential)

    @admin.display(description="tool")
    def linked_tool(self, line: Call) -> str:
        return _filter_link(line.name, name=line.name)
