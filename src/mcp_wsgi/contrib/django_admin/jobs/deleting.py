"""`admin_delete`: for each row, the admin's own page of what would go, and then its form."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from django.contrib import messages
from django.contrib.admin.models import LogEntry
from django.db import router

from .... import NotFound, ToolError
from ....bridge.confirming import values
from ....engine import MayStand
from ....protocol import JSONObject, clip
from ..browser import Seen
from ..forms.page import Data
from ..values import text_of
from . import cascade
from .job import Job
from .questions import named


class _Preview(NamedTuple):
    """One row's delete page."""

    key: Any
    row: Any
    name: str
    counts: dict[str, int]
    lines: list[str]
    address: str
    data: Data


def delete(job: Job) -> JSONObject:
    job.check_may_write()
    keys = list({str(key): key for key in job.arguments["ids"]}.values())
    try:
        previews = [_open_preview(job, key) for key in keys]
    except NotFound as error:
        asks = job.may_ask(by_default=True)
        earlier = job.call.target.settings.questions_of(job.call).earlier_run() if asks else ""
        raise NotFound(f"{error} Nothing was deleted now. {earlier}".strip()) from None
    if job.may_ask(by_default=True):
        job.ask(_question(job, previews), may_differ=False)  # If more would go, it is asked again.
    deleted: Counter[str] = Counter()
    said: list[str] = []
    for number, preview in enumerate(previews):
        try:
            if number:  # An earlier row may have taken this one, or some of its own, along.
                if not _is_there(preview.row):
                    continue
                preview = _open_preview(job, preview.key)
            said += job.browser.submit(preview.address, preview.data, partial(_outcome, preview))
        except ToolError as error:
            if not number:
                raise
            done = ", ".join(str(each.key) for each in previews[:number])
            raise MayStand(
                f"Only these ids were deleted: {done}. Then, for {preview.key}: {error}"
            ) from None
        deleted.update(preview.counts)
    return {"deleted": dict(deleted), "messages": said[:40]}


def _open_preview(job: Job, key: Any) -> _Preview:
    return job.browser.open(job.view("delete"), key, read=partial(_preview, job, key))


def _preview(job: Job, key: Any, seen: Seen) -> _Preview:
    context = seen.context
    if "deleted_objects" not in context or "object" not in context:
        raise seen.unexpected("delete page")
    row = context["object"]
    cascade.rows_that_go_with(job, row)
    name = named(job, row, key)
    if context.get("protected"):
        others = clip("; ".join(_lines(job, context["protected"])), 1500)
        raise ToolError(
            f"Nothing was deleted. These protect {name}, and must go or change first: {others}"
        )
    if context.get("perms_lacking"):
        kinds = ", ".join(sorted(map(str, context["perms_lacking"])))
        raise ToolError(
            f"Nothing was deleted. With {name} these would go, which this user may not delete: "
            f"{kinds}"
        )
    own = seen.address_of("")
    forms = [form for form in seen.page.forms if form.is_posted and form.buttons]
    form = next((each for each in forms if seen.address_of(each.action()) == own), None)
    if form is None:
        raise ToolError(f"The delete page of {name} has no form, so nothing was deleted.")
    if any(control.is_editable for control in form.controls):
        raise ToolError("This delete page asks more than yes or no, so only a person can use it.")
    counts = {str(kind): count for kind, count in dict(context.get("model_count") or ()).items()}
    lines = list(_lines(job, context["deleted_objects"]))[1:]
    return _Preview(key, row, name, counts, lines, own, form.data(form.buttons[0]))


def _lines(job: Job, nested: Any) -> Iterator[str]:
    for each in nested:
        if isinstance(each, list | tuple):
            yield from _lines(job, each)
        else:
            yield job.secrets.scrubbed(text_of(each))


def _question(job: Job, previews: list[_Preview]) -> str:
    lines = [f"Delete {previews[0].name}?"]
    if len(previews) > 1:
        plural = values.one_line(str(job.model._meta.verbose_name_plural))
        lines = [f"Delete {len(previews)} {plural}?", *(each.name for each in previews)]
    along = [line for each in previews for line in each.lines]
    if along:
        counts = sum((Counter(each.counts) for each in previews), Counter())
        in_all = ", ".join(f"{values.one_line(kind)}: {count:,}" for kind, count in counts.items())
        lines += ["", "These go too:", *cascade.first_of(along)]
        lines.append(f"In all, {in_all}")
    return "\n".join(lines)


def _is_there(row: Any) -> bool:
    rows = row._meta.model._base_manager.using(router.db_for_write(row._meta.model))
    return bool(rows.filter(pk=getattr(row, row._meta.pk.attname)).exists())


def _outcome(preview: _Preview, seen: Seen) -> list[str]:
    """A site may only mark a row as deleted. Its word for that counts."""
    if seen.errors:
        raise ToolError(" ".join(seen.errors))
    if not _is_there(preview.row):
        return seen.messages()
    # Django logs a delete and reports its success, whatever `delete_model` has done.
    warnings = seen.messages(messages.WARNING)
    is_claimed = seen.has_a_success or any(isinstance(row, LogEntry) for row in seen.saved)
    if warnings or not is_claimed:
        said = " ".join(warnings or seen.messages())
        raise ToolError(f"The admin has not deleted {preview.name}. {said}".strip())
    return [*seen.messages(), "The site keeps this row, perhaps marked as deleted."]
