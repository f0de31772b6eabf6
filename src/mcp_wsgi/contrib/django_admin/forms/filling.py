"""`Filling`: a page's form as a person would send it, with only the named fields changed."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.forms import ModelForm
from django.utils.datastructures import MultiValueDict

from ....bridge.credentials import MARK
from ....jsonschema import Path, counted
from ....protocol import JSONObject, clip
from ....signatures import Invalid
from ..values import as_an_id
from . import reading, typing_in
from .page import Data
from .sheets import FormPage, Inline, Sheet, Slot
from .typing_in import Mistake


class Edit(NamedTuple):
    """One field that the call names, and that it changes."""

    sheet: Sheet
    slot: Slot
    old: Any
    new: Any


class RowEdit(NamedTuple):
    """`what` is `add`, `change` or `delete`."""

    inline: Inline
    sheet: Sheet
    what: str


def id_of(row: Sheet) -> int | str:
    return as_an_id(row.instance.pk)


class Filling:
    """Raises `Invalid` with every problem."""

    def __init__(self, page: FormPage, values: JSONObject, inlines: JSONObject) -> None:
        self._page = page
        self.data: Data = page.form.data(page.save_button)
        self.edits: list[Edit] = []
        self.row_edits: list[RowEdit] = []
        # For each file that is given: its control's name, its place in the arguments, its value.
        self.files: list[tuple[str, Path, Any]] = []
        # By a form's prefix, where the arguments speak of it.
        self.places: dict[str, Path] = {"": ("values",)}
        self._problems: list[tuple[Path, str]] = []
        self._named: set[str] = set()
        self._inlines = page.inlines()
        self._fill(page.main, values, ("values",))
        # A new row comes before what is nested in it.
        for prefix in sorted(inlines, key=len):
            self._fill_inline(prefix, inlines[prefix])
        if not self._problems:
            self._problems += self._lost_choices()
        if self._problems:
            raise Invalid(self._problems)

    def is_named(self, slot: Slot) -> bool:
        return slot.html_name in self._named

    def _fill(self, sheet: Sheet, values: JSONObject, path: Path) -> None:
        self.places[sheet.prefix] = path
        editable = sheet.editable
        for name, value in values.items():
            try:
                if name not in editable:
                    raise Mistake(_why_not_editable(sheet, name))
                self._set(sheet, editable[name], value, (*path, name))
            except Mistake as mistake:
                self._problems.append(((*path, name), str(mistake)))
        for name, slot in () if is_stored(sheet) else editable.items():
            try:
                self._prepopulate(sheet, slot)
            except Mistake as mistake:
                self._problems.append(((*path, name), str(mistake)))

    def _set(self, sheet: Sheet, slot: Slot, value: Any, path: Path) -> None:
        old = reading.value_of(slot, self._page.secrets)
        is_a_file = reading.type_of(slot.field) == "file"
        if value == MARK and not (slot.is_secret and old == MARK):
            raise Mistake(f"{MARK} only stands for a value that was withheld")
        if (
            _is_the_same(slot, old, value)
            and (is_stored(sheet) or is_a_file)
            and self._shows_its_value(slot)
        ):
            return
        if is_stored(sheet) and slot.name == sheet.model._meta.pk.name:
            raise Mistake("a new key would make a copy; add a new row, and delete this one")
        if MARK in str(old) and MARK in str(value):
            raise Mistake(f"a part of it is shown as {MARK}, which would be written over that part")
        if is_a_file:
            self._set_file(slot, value, path)
        else:
            typed = typing_in.typed_in(slot, value)
            for control in slot.controls:
                self.data.pop(sheet.renamed(control.name), None)
            self.data.update(typed)
        self._named.add(slot.html_name)
        self.edits.append(Edit(sheet, slot, old, value))

    def _shows_its_value(self, slot: Slot) -> bool:
        """A `select` that lacks the stored value shows another."""
        if not slot.has_options:
            return True
        sent = self.data.get(slot.html_name, [])
        return set(filter(None, sent)) == set(map(str, reading.keys_in(slot)))

    def _set_file(self, slot: Slot, value: Any, path: Path) -> None:
        if value is not None:
            self.files.append((slot.html_name, path, value))
        elif f"{slot.bound.html_name}-clear" in self._page.controls:
            self.data[f"{slot.html_name}-clear"] = ["on"]
        else:
            raise Mistake("this file can be replaced, but not cleared")

    def _prepopulate(self, sheet: Sheet, slot: Slot) -> None:
        sources = [sheet.slots[name] for name in reading.sources_of(slot, sheet)]
        is_empty = not any(self.data.get(slot.html_name, ()))
        if is_empty and not self.is_named(slot) and any(map(self.is_named, sources)):
            texts = [text for each in sources for text in self.data.get(each.html_name, ())]
            self.data[slot.html_name] = [typing_in.slug_of(texts, slot.field)]
            self._named.add(slot.html_name)

    def _fill_inline(self, prefix: str, rows: list[JSONObject]) -> None:
        inline = self._inlines.get(prefix)
        if inline is None:
            known = ", ".join(self._inlines) or "none"
            self._problems.append((("inlines", prefix), f"no such inline; there are: {known}"))
            return
        stored = {str(id_of(row)): row for row in inline.rows}
        added = 0
        for index, given in enumerate(rows):
            path = ("inlines", prefix, index)
            try:
                if given.get("id") is None and not given.get("delete"):
                    self._add_row(inline, added, given.get("values") or {}, path)
                    added += 1
                elif str(given.get("id")) in stored:
                    self._edit_row(inline, stored.pop(str(given["id"])), given, path)
                else:
                    ids = clip(", ".join(stored), 300) or "none"
                    raise Mistake(f"no such row, or it is named twice; the ids are: {ids}")
            except Mistake as mistake:
                self._problems.append((path, str(mistake)))

    def _edit_row(self, inline: Inline, row: Sheet, given: JSONObject, path: Path) -> None:
        what = "delete" if given.get("delete") else "change"
        if what not in inline.can or (what == "delete" and not row.can_be_deleted):
            raise Mistake(f"you may not {what} this row")
        if what == "delete" and given.get("values"):
            raise Mistake("expected values or delete, and not both")
        if what == "delete":
            self.data[f"{row.prefix}-DELETE"] = ["on"]
        self._fill(row, given.get("values") or {}, (*path, "values"))
        self.row_edits.append(RowEdit(inline, row, what))

    def _add_row(self, inline: Inline, number: int, values: JSONObject, path: Path) -> None:
        # Only the page's script checks `max_num`.
        if len(inline.rows) + number >= inline.formset.max_num:
            raise Mistake(f"it can have {counted(inline.formset.max_num, 'row')} at most")
        if "add" not in inline.can:
            raise Mistake("you may not add a row here")
        row = inline.extras[number] if number < len(inline.extras) else self._new_row(inline)
        self._inlines |= {each.prefix: each for each in row.every_inline()}
        problems, files = len(self._problems), len(self.files)
        self._fill(row, values, (*path, "values"))
        is_noticed = len(self._problems) > problems or len(self.files) > files
        if not is_noticed and not any(map(self._has_changed, row.editable.values())):
            raise Mistake("the admin skips a new row that has only its defaults; give a value")
        self.row_edits.append(RowEdit(inline, row, "add"))

    def _has_changed(self, slot: Slot) -> bool:
        return self.is_named(slot) and slot.field.has_changed(slot.bound.initial, self.sent(slot))

    def sent(self, slot: Slot) -> Any:
        """As the form will read it."""
        return slot.field.widget.value_from_datadict(MultiValueDict(self.data), {}, slot.html_name)

    def check_each_value(self) -> None:
        """So that the user is not asked about a value that is sure to be refused."""
        problems = []
        for sheet, slot, _, _ in self.edits:
            try:
                if reading.type_of(slot.field) != "file":
                    _validate(sheet, slot, slot.field.clean(self.sent(slot)))
            except ValidationError as error:
                text = self._page.secrets.scrubbed(" ".join(error.messages))
                problems.append(((*self.places[sheet.prefix], slot.name), text))
        if problems:
            raise Invalid(problems)

    def _new_row(self, inline: Inline) -> Sheet:
        """As the link "Add another" does: it copies the inputs of a hidden row."""
        if len(inline.templates) != 1:
            raise Mistake("only the page's script can add a row here")
        template = inline.templates[0]
        counter = f"{inline.prefix}-TOTAL_FORMS"
        number = int(self.data[counter][0])
        self.data[counter] = [str(number + 1)]
        row = template.as_a_new_row(f"{inline.prefix}-{number}")
        starts = tuple(f"{each}-" for each in template.template_prefixes)
        for name, values in self._page.form.data().items():
            if name.removeprefix("initial-").startswith(starts):
                start = "initial-" if name.startswith("initial-") else ""
                self.data[start + row.renamed(name.removeprefix(start))] = values
        return row

    def _lost_choices(self) -> Iterator[tuple[Path, str]]:
        """A browser would send the first choice in place of a stored value that is none."""
        deleted = [each.sheet for each in self.row_edits if each.what == "delete"]
        for sheet in self._page.sheets():
            if not is_stored(sheet) or any(sheet is each for each in deleted):
                continue
            for slot in sheet.editable.values():
                if not self.is_named(slot) and not self._shows_its_value(slot):
                    yield _about_a_lost_choice(sheet, slot)


def _validate(sheet: Sheet, slot: Slot, cleaned: Any) -> None:
    """The model's validators, unless the site's own form may alter the value before they run."""
    form = sheet.form
    if hasattr(form, f"clean_{slot.name}") or type(form).clean is not ModelForm.clean:
        return
    for field in sheet.model._meta.concrete_fields:
        if field.name == slot.name and not field.is_relation:
            field.run_validators(cleaned)


def _about_a_lost_choice(sheet: Sheet, slot: Slot) -> tuple[Path, str]:
    text = "its stored value is none of its choices, so a save would change it; give it a value"
    if sheet is sheet.page.main:
        return ("values", slot.name), text
    if sheet.page.rules.is_kept_back(sheet.model):
        return (), "a save would alter a row on this page that only a person can see and correct"
    inline = sheet.prefix.rpartition("-")[0]
    return ("inlines", inline), f"{slot.name} of the row {id_of(sheet)}: {text}"


def is_stored(sheet: Sheet) -> bool:
    return sheet.instance is not None and not sheet.instance._state.adding


def _is_the_same(slot: Slot, old: Any, new: Any) -> bool:
    if slot.is_a_relation and type(old) is dict:
        return str(old["id"]) == str(new.get("id") if type(new) is dict else new)
    return json.dumps(old, sort_keys=True) == json.dumps(
        new, sort_keys=True
    )  # To Python, 1 is true.


def _why_not_editable(sheet: Sheet, name: str) -> str:
    known = clip(", ".join(sheet.editable), 1200) or "none"
    if any(name in (each.prefix, each.prefix.removesuffix("_set")) for each in sheet.inlines):
        return "this is an inline, so give its rows in inlines"
    if name in sheet.slots or name in reading.values_of(sheet):
        return f"this cannot be set; the fields that can are: {known}"
    return f"no such field; the fields that can be set are: {known}"
