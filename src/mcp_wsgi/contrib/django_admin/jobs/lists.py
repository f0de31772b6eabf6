"""`admin_list`. It goes through the admin's own pages, so it shows no row that those would not."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from ....bridge.replies.trimming import Trimmer, how_many_items_fit, size_of
from ....protocol import MAX_RESULT_CHARACTERS, JSONObject, clip
from ....signatures import Invalid
from ..browser import Query, Seen
from .changelist import BadPage, Changelist, open_list
from .filters import filters_of, wrong_filters
from .job import Job

T = TypeVar("T")

USUAL_LIMIT = 25
_MOST_PAGES = 5


class _Part(NamedTuple):
    """What one of the admin's pages has of the rows that are wanted."""

    rows: list[JSONObject]
    count_of_all: int
    page_size: int
    about: JSONObject


def list_rows(job: Job) -> JSONObject:
    offset = job.arguments.get("offset", 0)
    limit = job.arguments.get("limit", USUAL_LIMIT)
    query = filters = filters_of(job)
    if job.arguments.get("search", "").strip():
        query = [*query, ("q", job.arguments["search"])]
    if job.arguments.get("order"):
        query = [*query, ("o", _open(job, query, partial(_order, job)))]
    rows: list[JSONObject] = []
    about: JSONObject = {}
    page_size = job.admin.list_per_page
    for _ in range(_MOST_PAGES):
        part = _part_at(job, query, filters, offset + len(rows), offset + limit, page_size)
        rows += part.rows
        about = about or part.about
        has_right_page = page_size == part.page_size
        page_size = part.page_size
        if offset + len(rows) >= min(offset + limit, part.count_of_all) or (
            has_right_page and not part.rows
        ):
            break
    about = Trimmer().trimmed(about, MAX_RESULT_CHARACTERS // 3)
    room = MAX_RESULT_CHARACTERS - size_of(about) - 100
    shown = rows[: how_many_items_fit(rows, room)] or [Trimmer().trimmed(e, room) for e in rows[:1]]
    has_more = shown and offset + len(shown) < part.count_of_all
    following = offset + len(shown) if has_more else None
    return {"count": part.count_of_all, "rows": shown, "next_offset": following, **about}


def _open(job: Job, query: Query, read: Callable[[Changelist], T]) -> T:
    def read_list(seen: Seen) -> T:
        return read(Changelist(job, seen))

    try:
        return open_list(job, job.model, query, read_list)
    except BadPage:
        if any(name == "p" for name, _ in query):
            raise
        raise wrong_filters(job) from None


def _part_at(
    job: Job, query: Query, filters: Query, start: int, stop: int, page_size: int
) -> _Part:
    read = partial(_read, job, filters, start, stop)
    page = start // page_size + 1
    try:
        return _open(job, [*query, ("p", str(page))] if page > 1 else query, read)
    except BadPage:  # The first page tells whether it was past the end, or had a wrong filter.
        return _open(job, query, read)


def _read(job: Job, filters: Query, start: int, stop: int, changelist: Changelist) -> _Part:
    own = changelist.own
    changelist.check_filters(filters)
    if job.arguments.get("search", "").strip() and not changelist.searched():
        raise Invalid([(("search",), "this list cannot be searched; use filters")])
    first = (own.page_num - 1) * own.list_per_page if own.multi_page else 0
    rows = changelist.rows(start - first, stop - first) if start >= first else []
    about: JSONObject = {}
    if job.arguments.keys() == {"model"}:
        about = {
            "search": changelist.searched(),
            "order": list(changelist.sortable()),
            "filters": changelist.filters(),
            "actions": {},
        }
        if job.caller_may_write(job.model):
            about["actions"] = changelist.actions()
            fields = changelist.action_form().fields(job.secrets.scrubbed)
            if fields:
                about["action_fields"] = fields
    return _Part(rows, own.result_count, own.list_per_page, about)


def _order(job: Job, changelist: Changelist) -> str:
    """`-due,title` is such as `-3.1` to the admin."""
    sortable = changelist.sortable()
    places = []
    for given in job.arguments["order"].split(","):
        name = given.strip().removeprefix("-")
        if name not in sortable:
            known = clip(", ".join(sortable), 1000) or "none"
            raise Invalid(
                [(("order",), f"it cannot be sorted by that; the columns that can are: {known}")]
            )
        places.append(f"{'-' if given.strip().startswith('-') else ''}{sortable[name]}")
    return ".".join(places)
