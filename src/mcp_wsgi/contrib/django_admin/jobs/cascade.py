"""What a delete takes along, whether it is of a row or of an inline's row."""

from typing import Any

from django.contrib.admin.utils import NestedObjects
from django.db import router

from .... import ToolError
from ....bridge.confirming import values
from ....protocol import clip
from .job import Job

_MOST_LINES = 30


def rows_that_go_with(job: Job, row: Any) -> list[Any]:
    """Raises if one of them is none of an assistant's business, or if a row protects this one."""
    model = row._meta.model
    collector: Any = NestedObjects(using=router.db_for_write(model), origin=[row])
    collector.collect([row])
    if collector.protected:
        others = clip("; ".join(sorted({_named(job, each) for each in collector.protected})), 1500)
        raise ToolError(
            f"Nothing was deleted. These protect {_named(job, row)}, and must go or change first: "
            f"{others}"
        )
    along = []
    for other, rows in collector.model_objs.items():
        if other._meta.auto_created:  # It only links two rows.
            continue
        is_of_the_row = isinstance(row, other)
        is_off_limits = job.rules.is_excluded(other) or not job.rules.may_write_inside(other)
        if is_off_limits and not is_of_the_row:
            kind = other._meta.verbose_name_plural
            raise ToolError(
                f"This would also delete {kind}, which the site lets no assistant change."
            )
        along += [each for each in rows if not (is_of_the_row and each.pk == row.pk)]
    for each in along:
        job.secrets.text_of(each)  # That loads the related rows whose secrets it may show.
    return along


def _named(job: Job, row: Any) -> str:
    kind = str(row._meta.verbose_name).capitalize()
    if job.rules.is_excluded(row._meta.model):
        return f"{kind} (only a person can see it)"
    return f"{kind}: {job.secrets.text_of(row)}"


def in_lines(job: Job, rows: list[Any]) -> list[str]:
    return first_of(sorted(_named(job, row) for row in rows))


def first_of(lines: list[str]) -> list[str]:
    shown = [values.one_line(clip(each, 200)) for each in lines[:_MOST_LINES]]
    if len(lines) > _MOST_LINES:
        shown.append(f"And {len(lines) - _MOST_LINES:,} more")
    return shown
