"""What the user is asked before a save.

It has the form that an API's tools give their questions.
"""

from collections.abc import Iterator
from typing import Any

from ....bridge.confirming import values
from ....bridge.credentials import MARK
from ..forms import reading
from ..forms.filling import Edit, Filling, id_of, is_stored
from ..forms.sheets import FormPage, Sheet, Slot
from ..values import text_of
from . import cascade
from .job import Job


def named(job: Job, row: Any, key: Any) -> str:
    """Such as: ticket 2, “No coffee”."""
    text = values.quoted(job.secrets.text_of(row))
    shown_key = values.as_a_key(job.secrets.scrubbed(str(key)))
    return f"{values.one_line(str(row._meta.verbose_name))} {shown_key}, {text}"


def about_a_save(
    job: Job, page: FormPage, filling: Filling, going_with: dict[Any, list[Any]]
) -> str:
    """`going_with` has, for each inline row that is deleted, the rows that go with it."""
    if is_stored(page.main):
        heading = f"Change {named(job, page.main.instance, job.arguments['id'])}?"
    else:
        heading = f"Add a new {values.one_line(job.noun)}?"
    lines = list(_lines(job, filling, page.main))
    for inline, row, what in filling.row_edits:
        if what == "add":
            lines.append(f"Add a new {values.one_line(str(inline.model._meta.verbose_name))}:")
        elif what == "delete":
            lines.append(f"Delete {named(job, row.instance, id_of(row))}")
            along = cascade.in_lines(job, going_with[row.instance])
            lines += [f"  This goes too: {line}" for line in along]
        elif any(edit.sheet is row for edit in filling.edits):
            lines.append(f"Change {named(job, row.instance, id_of(row))}:")
        lines += [f"  {line}" for line in _lines(job, filling, row)]
    for name, value in (job.arguments.get("query") or {}).items():
        lines.append(f"With {values.label_for(name).lower()}: {values.in_words(value)}")
    return "\n".join([heading, *(lines or ["It is saved as it is."])])


def _lines(job: Job, filling: Filling, sheet: Sheet) -> Iterator[str]:
    for edit in filling.edits:
        if edit.sheet is not sheet:
            continue
        label = values.as_a_label(text_of(edit.slot.bound.label) or edit.slot.name)
        new = edit.new
        if reading.type_of(edit.slot.field) == "file" and new is not None:
            new = filling.data[edit.slot.html_name][0]
        is_plain = not (edit.slot.is_secret or edit.slot.has_options or edit.slot.is_a_relation)
        if not is_stored(sheet):
            yield f"{label}: {_shown(job, edit, new)}"
        elif is_plain and type(edit.old) is type(new) is str and edit.old and new:
            yield f"{label}: {values.change_of_text(edit.old, new)}"
        else:
            yield f"{label}: {_shown(job, edit, edit.old)} → {_shown(job, edit, new)}"


def _shown(job: Job, edit: Edit, value: Any) -> str:
    slot = edit.slot
    if slot.is_secret and value not in (None, ""):
        return MARK
    if value in (None, "", []) or not (slot.has_options or slot.is_a_relation):
        return values.in_words(value)
    given = value if type(value) is list else [value]
    keys = [str(each["id"] if type(each) is dict else each) for each in given]
    texts = reading.texts_of(slot, keys, job.secrets)
    return values.listed([_choice(slot, key, texts.get(key)) for key in keys])


def _choice(slot: Slot, key: str, text: str | None) -> str:
    if text is None:
        return values.as_a_key(key)
    if not slot.is_a_relation:
        return values.one_line(text)
    has_a_namesake = sum(each.text == text for each in slot.options) > 1
    return values.quoted(text) + (f" ({values.as_a_key(key)})" if has_a_namesake else "")
