"""An add or change page, as a tree: a `Sheet` is one row's form, and an `Inline` has several."""

import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django import forms

from ..browser import Seen
from ..rules import Rules
from ..secrets import Secrets
from .page import Control, Form, Option, options_of

_SAVE_BUTTONS = ("_save", "_continue", "_addanother")
# What follows a field's name in the names of its widget's parts, as in `due_0` and `born_year`.
_PART = re.compile(r"(_(\d+|year|month|day))+$")
OF_THE_FORMSET = ("DELETE", "ORDER")


@dataclass
class Slot:
    """One field of a sheet, with those of its controls that are on the page."""

    bound: Any
    html_name: str
    controls: list[Control]
    is_secret: bool

    @property
    def name(self) -> str:
        return str(self.bound.name)

    @property
    def field(self) -> Any:
        return self.bound.field

    @property
    def widget(self) -> Any:
        """The admin wraps a relation's widget in one that adds links."""
        return getattr(self.field.widget, "widget", self.field.widget)

    @property
    def is_shown(self) -> bool:
        return any(control.kind != "hidden" for control in self.controls)

    @property
    def is_editable(self) -> bool:
        return not self.field.disabled and any(control.is_editable for control in self.controls)

    @property
    def is_a_relation(self) -> bool:
        return isinstance(self.field, forms.ModelChoiceField)

    @property
    def takes_several(self) -> bool:
        return isinstance(self.field, forms.MultipleChoiceField | forms.ModelMultipleChoiceField)

    @property
    def has_options(self) -> bool:
        is_one_box = isinstance(self.field, forms.BooleanField)
        return isinstance(self.widget, forms.widgets.ChoiceWidget) and not is_one_box

    @cached_property
    def options(self) -> list[Option]:
        return options_of(self.controls) if self.has_options else []

    @property
    def initial(self) -> Any:
        """As it is stored. `bound.initial` would drop the microseconds."""
        value = self.bound.form.initial.get(self.name)
        return self.bound.initial if value is None or callable(value) else value


class FormPage:
    """The page's own form, with its sheets."""

    def __init__(self, seen: Seen, rules: Rules, secrets: Secrets) -> None:
        if "adminform" not in seen.context:
            raise seen.unexpected("form")
        self.seen = seen
        self.rules = rules
        self.secrets = secrets
        self.form, self.save_button = _form_that_saves(seen.page.forms)
        self.controls: dict[str, list[Control]] = {}
        for name, controls in self.form.by_name().items():
            self.controls.setdefault(name, []).extend(controls)
            if _PART.search(name):
                self.controls.setdefault(_PART.sub("", name) + "\0", []).extend(controls)
        inlines = seen.context.get("inline_admin_formsets") or ()
        self.main = Sheet(self, seen.context["adminform"], inlines)

    def inlines(self) -> dict[str, "Inline"]:
        """By prefix, the nested ones too."""
        return {inline.prefix: inline for inline in self.main.every_inline()}

    def sheets(self) -> list["Sheet"]:
        """Those of the rows that are stored. The form also sends those that are kept back."""
        return list(self.main.with_its_rows())


def _form_that_saves(every: list[Form]) -> tuple[Form, Control | None]:
    for name in _SAVE_BUTTONS:
        for form in every:
            for button in form.buttons:
                if button.name == name:
                    return form, button
    by_id = [form for form in every if str(form.attributes.get("id")).endswith("_form")]
    return max(by_id or every or [Form({})], key=lambda form: len(form.controls)), None


@dataclass
class Sheet:
    """`admin_form` is the admin's wrapper of a form. `formsets` are its wrappers of the inlines."""

    page: FormPage
    admin_form: Any
    formsets: Any
    # For a row that is being added, and whatever is nested in it: how its template's names change.
    renamings: tuple[tuple[str, str], ...] = ()

    @property
    def form(self) -> Any:
        return self.admin_form.form

    @property
    def instance(self) -> Any:
        return getattr(self.form, "instance", None)

    @property
    def model(self) -> Any:
        return self.admin_form.model_admin.model if self.instance is None else type(self.instance)

    @property
    def prefix(self) -> str:
        return self.renamed(self.form.prefix or "")

    def renamed(self, name: str) -> str:
        for old, new in self.renamings:
            if name == old or name.startswith(f"{old}-"):
                name = new + name[len(old) :]
        return name

    @cached_property
    def slots(self) -> dict[str, Slot]:
        slots = {}
        for bound in self.form:
            controls = self.page.controls.get(bound.html_name, [])
            if not controls:
                controls = self.page.controls.get(bound.html_name + "\0", [])
            is_secret = self.page.secrets.hides(self.model, bound.name, bound.field.widget)
            is_the_formsets = bound.name in OF_THE_FORMSET and self is not self.page.main
            if not is_the_formsets:
                slots[bound.name] = Slot(bound, self.renamed(bound.html_name), controls, is_secret)
        return slots

    @property
    def editable(self) -> dict[str, Slot]:
        return {name: slot for name, slot in self.slots.items() if slot.is_editable}

    @property
    def can_be_deleted(self) -> bool:
        boxes = self.page.controls.get(self.form.add_prefix("DELETE"), ())
        return any(not each.is_disabled for each in boxes)

    @cached_property
    def inlines(self) -> list["Inline"]:
        found = [Inline(self, each) for each in self.formsets]
        return [each for each in found if each.is_on_the_page]

    def every_inline(self) -> Iterator["Inline"]:
        for inline in self.inlines:
            if not self.page.rules.is_kept_back(inline.model):
                yield inline
                for row in inline.rows:
                    yield from row.every_inline()

    def with_its_rows(self) -> Iterator["Sheet"]:
        yield self
        for inline in self.inlines:
            for row in inline.rows:
                yield from row.with_its_rows()

    @property
    def template_prefixes(self) -> tuple[str, str]:
        """For the hidden row. django-nested-admin names what is nested in it with "-empty"."""
        return self.form.prefix, f"{self.form.prefix.rpartition('-')[0]}-empty"

    def as_a_new_row(self, prefix: str) -> "Sheet":
        own = [(self.renamed(each), prefix) for each in self.template_prefixes]
        renamings = (*self.renamings, *own)
        return Sheet(self.page, copy.copy(self.admin_form), self.formsets, renamings)


@dataclass
class Inline:
    """`rows` are stored, `extras` are the empty forms on the page, and `templates` make more."""

    parent: Sheet
    admin_formset: Any
    rows: list[Sheet] = field(default_factory=list)
    extras: list[Sheet] = field(default_factory=list)
    templates: list[Sheet] = field(default_factory=list)

    def __post_init__(self) -> None:
        stored = self.formset.initial_form_count()
        for admin_form in self.admin_formset:
            # django-nested-admin keeps a row's own inlines there.
            nested = getattr(admin_form.form, "inlines", None) or ()
            sheet = Sheet(self.parent.page, admin_form, nested, self.parent.renamings)
            number = admin_form.form.prefix.rpartition("-")[2]
            if not number.isdigit():
                self.templates.append(sheet)
            elif int(number) < stored:
                self.rows.append(sheet)
            else:
                self.extras.append(sheet)

    @property
    def formset(self) -> Any:
        return self.admin_formset.formset

    @property
    def model(self) -> Any:
        return self.formset.model

    @property
    def prefix(self) -> str:
        return self.parent.renamed(self.formset.prefix)

    @property
    def example(self) -> Sheet | None:
        """A sheet that shows which fields its rows have."""
        return next(iter([*self.templates, *self.extras, *self.rows]), None)

    @property
    def is_on_the_page(self) -> bool:
        return f"{self.formset.prefix}-TOTAL_FORMS" in self.parent.page.controls

    @property
    def can(self) -> list[str]:
        if self.parent.page.save_button is None:
            return ["view"]
        if not self.parent.page.rules.may_write_as_an_inline(self.model):
            return ["view"]
        allowed = {
            "view": True,
            "add": self.admin_formset.has_add_permission and len(self.rows) < self.formset.max_num,
            "change": self.admin_formset.has_change_permission,
            "delete": self.admin_formset.has_delete_permission and self.formset.can_delete,
        }
        return [name for name, is_allowed in allowed.items() if is_allowed]
