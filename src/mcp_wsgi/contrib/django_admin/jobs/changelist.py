"""`Changelist`: one page of a model's list, while its request is still inside the middleware."""

import contextlib
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote

from django import urls
from django.contrib import admin
from django.contrib.admin import utils
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Model
from django.template.loader import select_template

from .... import ToolError
from ....bridge.credentials import MARK
from ....protocol import JSONObject, clip
from ....signatures import Invalid
from ...django.callers.requests import without_script_prefix
from ..browser import Query, Seen
from ..forms.page import Page
from ..forms.plain import PlainForm
from ..values import as_an_id, as_json, field_as_json, text_of
from .job import Job

T = TypeVar("T")

_DJANGOS_TEMPLATES = str(Path(admin.__file__).parent)
_OF_EVERY_ACTION = ("action", "select_across", "index")
_MOST_CHOICES = 20
_LONGEST_CELL = 2000


def open_list(job: Job, model: Any, query: Query, read: Callable[[Seen], T]) -> T:
    view = job.view("changelist", model)
    return job.browser.open(view, read=read, query=query, needs_html=_needs_html)


def _needs_html(response: Any) -> bool:
    """Django's own template shows every column, and takes four times as long as all the rest."""
    changelist = (response.context_data or {}).get("cl")
    if changelist is None:
        return False
    meta = changelist.opts
    folders = f"admin/{meta.app_label}/{meta.model_name}", f"admin/{meta.app_label}", "admin"
    templates = [response.resolve_template(response.template_name)]
    for name in "change_list_results.html", "actions.html":
        templates.append(select_template([f"{folder}/{name}" for folder in folders]))
    return not all(str(each.origin.name).startswith(_DJANGOS_TEMPLATES) for each in templates)


def id_in(link: str) -> str | None:
    """The id of the row whose change page this is."""
    path = without_script_prefix(unquote(link.partition("?")[0]))
    with contextlib.suppress(urls.Resolver404):
        match = urls.resolve(path)
        if str(match.url_name).endswith("_change") and "object_id" in match.kwargs:
            return utils.unquote(match.kwargs["object_id"])
    return None


class BadPage(Exception):
    """The admin redirects to `?e=1` for a wrong filter, and for a page past the last."""


class Changelist:
    """`own` is the admin's `ChangeList`."""

    def __init__(self, job: Job, seen: Seen) -> None:
        if "cl" not in seen.context:
            raise _why_no_list(seen)
        self._job = job
        self._seen = seen
        self._secrets = job.secrets
        self._is_rendered = bool(seen.response.content)
        self.own = seen.context["cl"]
        # A list that makes its own queryset has no filters.
        self._filter_specs = getattr(self.own, "filter_specs", ())
        self._can_filter = hasattr(self.own, "filter_specs")

    @cached_property
    def columns(self) -> dict[str, int]:
        """Each with its place in `list_display`, by which the admin sorts."""
        columns = {}
        classes = self._seen.page.classes if self._is_rendered else None
        for place, column in enumerate(self.own.list_display):
            name = column if isinstance(column, str) else column.__name__
            name = f"lambda{place}" if name == "<lambda>" else name
            is_shown = classes is None or bool({f"field-{name}", f"column-{name}"} & classes)
            if name != "action_checkbox" and is_shown:
                is_the_text = name == "__str__" and "text" not in self.own.list_display
                columns["text" if is_the_text else name] = place
        return columns

    def hides(self, name: str) -> bool:
        column = self.own.list_display[self.columns[name]]
        sorted_by = self._sorted_by(column)
        names = [name, *([sorted_by.lstrip("-")] if isinstance(sorted_by, str) else [])]
        return any(self._secrets.hides(self.own.model, each) for each in names)

    def _sorted_by(self, column: Any) -> Any:
        with contextlib.suppress(AttributeError):
            return self.own.get_ordering_field(column)
        return None

    def sortable(self) -> dict[str, int]:
        allowed = self.own.sortable_by
        return {
            name: place
            for name, place in self.columns.items()
            if self._sorted_by(self.own.list_display[place]) is not None
            and (allowed is None or self.own.list_display[place] in allowed)
            and not self.hides(name)
        }

    def searched(self) -> list[str]:
        return self._secrets.searchable(self.own.model, self.own.search_fields)

    def rows(self, start: int, stop: int) -> list[JSONObject]:
        """Of this page."""
        shown = {name: place for name, place in self.columns.items() if not self.hides(name)}
        rows = []
        for row in self.own.result_list[start:stop]:
            cells = {name: self._cell(row, self.own.list_display[p]) for name, p in shown.items()}
            self._secrets.note(row)  # Now that the cells have loaded whatever they show.
            values = {name: self._as_json(cells.get(name, MARK)) for name in self.columns}
            if not values.keys() - {"id"}:
                values["text"] = self._secrets.text_of(row)
            values.pop("id", None)
            rows.append({"id": as_json(self.id_of(row), self._secrets), **values})
        return rows

    def id_of(self, row: Any) -> int | str:
        """That of its link. REST framework's tokens have their user's there, and not their key."""
        if type(self.own).url_for_result is not ChangeList.url_for_result:
            with contextlib.suppress(urls.NoReverseMatch):
                linked = id_in(self.own.url_for_result(row))
                if linked is not None and linked != str(row.pk):
                    return linked
        return as_an_id(row.pk)

    def _cell(self, row: Any, column: Any) -> Any:
        try:
            field, _, value = utils.lookup_field(column, row, self.own.model_admin)
        except ObjectDoesNotExist:
            return None
        if field is not None and getattr(field, "flatchoices", None) and value is not None:
            return utils.display_for_field(value, field, str(value))
        if isinstance(value, Model) and field is not None:
            return field_as_json(field, value, self._secrets)
        return str(value) if column == "__str__" else value

    def _as_json(self, cell: Any) -> Any:
        value = as_json(cell, self._secrets)
        return clip(value, _LONGEST_CELL) if type(value) is str else value

    def actions(self) -> dict[str, str]:
        form = self._seen.context.get("action_form")
        has_the_menu = not self._is_rendered or any(
            c.name == "action" for c in self._seen.page.controls
        )
        if form is None or not has_the_menu:
            return {}
        choices = form.fields["action"].choices
        return {
            name: text_of(words) for name, words in choices if name not in ("", "delete_selected")
        }

    def action_form(self) -> PlainForm:
        """The fields that a site has added beside the menu of actions."""
        controls = Page(str(self._seen.context.get("action_form") or "")).controls
        return PlainForm([each for each in controls if each.name not in _OF_EVERY_ACTION])

    def filters(self) -> JSONObject:
        """For each filter's title, what to send for each of its choices."""
        described = {}
        for spec in self._filter_specs:
            names = [each for each in spec.expected_parameters() if each]
            if not any(self._secrets.hides(self.own.model, each) for each in names):
                described[text_of(spec.title)] = dict(self._choices_of(spec, names))
        if self.own.date_hierarchy:
            parts = [f"{self.own.date_hierarchy}__{each}" for each in ("year", "month", "day")]
            described.setdefault("By date", {"parameters": parts})
        return described

    def _choices_of(self, spec: Any, names: list[str]) -> Iterator[tuple[str, Any]]:
        choices = [each for each in spec.choices(self.own) if "query_string" in each]
        sent = [(each, dict(parse_qsl(each["query_string"].lstrip("?")))) for each in choices]
        usable = [(each, query) for each, query in sent if query]
        for choice, query in usable[:_MOST_CHOICES]:
            yield self._secrets.scrubbed(text_of(choice["display"])), query
        if len(usable) > _MOST_CHOICES or not usable:
            yield "parameters", names

    def check_filters(self, query: Query) -> None:
        """The admin ignores some in silence, and would then list rows that were not asked for."""
        names = {name for name, _ in query}
        ranges = {f"{self.own.date_hierarchy}__gte", f"{self.own.date_hierarchy}__lt"} & names
        if ranges and f"{self.own.date_hierarchy}__year" in names:
            raise Invalid([(("filters", min(ranges)), "the admin ignores this beside __year")])
        used = {name: spec for spec in self._filter_specs for name in spec.expected_parameters()}
        unknown = [name for name, _ in query if name not in used]
        applied = (
            self.own.get_filters(self._seen.request)[2] if unknown and self._can_filter else {}
        )
        for name in unknown:
            is_a_date = self._can_filter and name.startswith(f"{self.own.date_hierarchy}__")
            if name not in applied and not is_a_date:
                raise Invalid([(("filters", name), "the admin ignores this filter; leave it out")])
        for name, value in query:
            spec = used.get(name)
            if isinstance(spec, admin.SimpleListFilter) and spec.template == "admin/filter.html":
                known = [str(choice[0]) for choice in spec.lookup_choices]
                if value not in known:
                    raise Invalid(
                        [(("filters", name), f"expected one of: {clip(', '.join(known), 500)}")]
                    )


def _why_no_list(seen: Seen) -> Exception:
    location = seen.location or ""
    if location.endswith("?e=1"):
        return BadPage()
    only = seen.context.get("original")
    key = only.pk if "adminform" in seen.context and only is not None else id_in(location)
    if key is not None:
        return ToolError(f"This model has one row, and no list. Get that row, with the id {key}.")
    return seen.unexpected("list")
