"""`admin_add` and `admin_change`: open the form, fill it in, ask if we must, and press Save."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from django.contrib.admin.models import LogEntry

from .... import ToolError
from ....engine import MayStand
from ....jsonschema import Path
from ....protocol import JSONObject
from ....signatures import Invalid
from ..browser import Seen, query_of
from ..forms import wear
from ..forms.filling import Filling, id_of, is_stored
from ..forms.sheets import FormPage, Sheet
from ..forms.versions import HAS_CHANGED, Version
from ..rules import gives_rights
from ..values import as_an_id, text_of
from . import cascade
from .job import Job
from .questions import about_a_save
from .records import open_with_its_version


class _Plan(NamedTuple):
    """All that the POST needs. `question` is `None` if nothing is to be asked."""

    address: str
    filling: Filling
    version: Version
    worn: wear.Wear
    question: str | None


def save(job: Job) -> JSONObject:
    job.check_may_write()
    query = query_of(job.arguments.get("query"), "query")
    plan = open_with_its_version(job, query, partial(_plan, job))
    if plan.question is not None:
        job.ask(plan.question, may_differ=not _deleted_rows(plan.filling))

    @contextmanager
    def guard() -> Iterator[None]:
        with plan.version.held(), wear.undoing(plan.worn):
            yield

    read = partial(_outcome, job, plan.filling)
    return job.browser.submit(plan.address, plan.filling.data, read, guard=guard)


def _plan(job: Job, page: FormPage, version: Version) -> _Plan:
    if page.save_button is None:
        raise ToolError("This user may look at this form, and not save it: it has no Save button.")
    if job.arguments.get("version") not in (None, str(version)):
        raise ToolError(HAS_CHANGED)
    for sheet in page.sheets():
        if sheet.instance is not None:
            job.secrets.note(sheet.instance)
    filling = Filling(page, job.arguments.get("values") or {}, job.arguments.get("inlines") or {})
    job.secrets.add(*(edit.new for edit in filling.edits if edit.slot.is_secret))
    if filling.files:
        from ....features.files.arguments import files_at

        files = files_at(job.call, [(path, value) for _, path, value in filling.files])
        filling.data |= {
            name: [file] for (name, _, _), file in zip(filling.files, files, strict=True)
        }
    going_with = {row: cascade.rows_that_go_with(job, row) for row in _deleted_rows(filling)}
    touches_rights = any(gives_rights(each.inline.model) for each in filling.row_edits)
    question = None
    if job.may_ask(by_default=touches_rights or bool(going_with)):
        filling.check_each_value()
        question = about_a_save(job, page, filling, going_with)
    address = page.seen.address_of(page.form.action(page.save_button))
    return _Plan(address, filling, version, wear.wear_of(page, filling), question)


def _deleted_rows(filling: Filling) -> list[Any]:
    return [each.sheet.instance for each in filling.row_edits if each.what == "delete"]


def _outcome(job: Job, filling: Filling, seen: Seen) -> JSONObject:
    """A view that refuses may also answer 302, and a form that is refused answers 200."""
    if "adminform" in seen.context:
        problems = list(_problems(FormPage(seen, job.rules, job.secrets), filling))
        if problems:
            raise Invalid((path, job.secrets.scrubbed(text)) for path, text in problems)
    own = [row for row in seen.saved if isinstance(row, job.model._meta.concrete_model)]
    entries = [row for row in seen.saved if isinstance(row, LogEntry)]
    if seen.errors:
        said = " ".join(seen.errors)
        if len(seen.saved) > len(entries):
            raise MayStand(f"The admin reports an error, although it has saved some rows: {said}")
        raise ToolError(said)
    if not own and not entries and not seen.has_a_success:
        said = " ".join(seen.messages())
        raise ToolError(f"The admin has not saved this. {seen.where_it_leads()} {said}".strip())
    return {"id": _id_of_the_row(job, own, entries), "messages": seen.messages()}


def _id_of_the_row(job: Job, own: list[Any], entries: list[Any]) -> Any:
    """An inline may be of the same model. The log names the main row, and is written last."""
    logged = [entry.object_id for entry in entries[-1:]]
    row = next((each for each in own if str(each.pk) in logged), next(iter(own), None))
    if row is None:
        return job.arguments.get("id", next(iter(logged), None))
    key = as_an_id(row.pk)
    return key if type(key) is int else job.secrets.scrubbed(str(key))


def _problems(page: FormPage, filling: Filling) -> Iterator[tuple[Path, str]]:
    found = list(_problems_in(page.main, filling))
    yield from found
    if not found:  # They may be in an inline that is kept from the assistant.
        for errors in page.seen.context.get("errors") or ():
            yield (
                (),
                " ".join(map(text_of, errors)) if isinstance(errors, list) else text_of(errors),
            )


def _problems_in(sheet: Sheet, filling: Filling) -> Iterator[tuple[Path, str]]:
    inline = sheet.prefix.rpartition("-")[0]
    for name, errors in sheet.form.errors.items() if sheet.form.is_bound else ():
        text = " ".join(map(text_of, errors))
        steps = () if name == "__all__" else (name,)
        if sheet.prefix in filling.places:
            yield (*filling.places[sheet.prefix], *steps), text
        elif is_stored(sheet):
            yield (
                ("inlines", inline),
                f"{' '.join(steps)} of the row {id_of(sheet)}: {text}".strip(),
            )
        else:
            yield ("inlines", inline), f"it needs a new row, with {' '.join(steps)}: {text}"
    for each in sheet.inlines:
        if sheet.page.rules.is_kept_back(each.model):
            continue
        for error in each.formset.non_form_errors():
            yield ("inlines", each.prefix), text_of(error)
        for row in [*each.rows, *each.extras]:
            yield from _problems_in(row, filling)
