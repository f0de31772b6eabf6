"""`admin_get`: one row with its form, or its history."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from django.apps import apps
from django.utils import translation

from .... import ToolError
from ....bridge.credentials import MARK
from ....bridge.replies.trimming import Trimmer
from ....protocol import MAX_RESULT_CHARACTERS, JSONObject, clip
from ....signatures import Invalid
from ..browser import Query, Seen, query_of
from ..forms import reading
from ..forms.filling import id_of, is_stored
from ..forms.sheets import FormPage, Inline
from ..forms.versions import HAS_CHANGED, Version
from ..values import as_an_id, as_json
from .job import Job

T = TypeVar("T")

_ROOM = MAX_RESULT_CHARACTERS - 1000
_MOST_HISTORY = 100


def open_with_its_version(job: Job, query: Query, read: Callable[[FormPage, Version], T]) -> T:
    """The version must be that of what the page shows, though it is read just after.

    It is, if the page's instances still match it. Otherwise the page is made again, and has the
    version if that was the same before and after.
    """
    earlier = None

    def read_if_steady(page: FormPage) -> list[T]:
        nonlocal earlier
        version = Version(page)
        if version.is_as_shown or str(version) == earlier:
            return [read(page, version)]
        earlier = str(version)
        return []

    for _ in range(4):
        found = job.open_form(job.arguments.get("id"), query, read_if_steady)
        if found:
            return found[0]
    raise ToolError(HAS_CHANGED)


def get_record(job: Job) -> JSONObject:
    query = query_of(job.arguments.get("query"), "query")
    if job.arguments.get("history"):
        return _history(job, query)
    record = open_with_its_version(job, query, lambda page, version: _record(job, page, version))
    trimmer = Trimmer()
    shown: JSONObject = trimmer.trimmed(record, _ROOM)
    if trimmer.cut:
        names = clip(", ".join(trimmer.cut), 600)
        shown["more"] = (
            f"These are too large, and are cut or left out: {names}. Do not write them back."
        )
    return shown


def _record(job: Job, page: FormPage, version: Version) -> JSONObject:
    main = page.main
    can_save = job.caller_may_write(job.model) and page.save_button is not None
    record: JSONObject = {"id": None, "text": None, "values": reading.values_of(main)}
    if is_stored(main):
        key = job.arguments["id"]
        record["id"] = as_an_id(main.instance.pk) if str(main.instance.pk) == str(key) else key
        record["text"] = job.secrets.text_of(main.instance)
    record["fields"] = reading.fields_of(main) if can_save else {}
    record["inlines"] = {prefix: _inline(each, can_save) for prefix, each in page.inlines().items()}
    return record | {"version": str(version) if is_stored(main) else None}


def _inline(inline: Inline, can_save: bool) -> JSONObject:
    secrets = inline.parent.page.secrets
    rows = [{"values": reading.values_of(row), "id": id_of(row)} for row in inline.rows]
    can = inline.can if can_save else ["view"]
    example = inline.example
    return {
        "rows": [{"id": as_json(row["id"], secrets), "values": row["values"]} for row in rows],
        "fields": reading.fields_of(example) if example and can != ["view"] else {},
        "can": can,
    }


def _history(job: Job, query: Query) -> JSONObject:
    if job.arguments.get("id") is None:
        raise Invalid([(("id",), "a history needs the row's id")])

    def read(seen: Seen) -> JSONObject:
        entries: Any = seen.context.get("action_list")
        if hasattr(entries, "paginator"):
            # The admin's page has the oldest, and we want the latest.
            every = entries.paginator.object_list
            latest = list(every[max(0, every.count() - _MOST_HISTORY) :])
            if all(hasattr(each, "get_change_message") for each in latest):
                job.secrets.note(seen.context["object"])
                return {"history": [_entry(job, each) for each in latest]}
        if seen.response.status_code != 200:
            raise seen.unexpected("history")
        if job.secrets.fields_of(job.model):
            raise ToolError("This history comes from an add-on, and could show earlier secrets.")
        return {"page": clip(seen.page.text, _ROOM // 2)}

    found = job.browser.open(job.view("history"), job.arguments["id"], read=read, query=query)
    shown: JSONObject = Trimmer().trimmed(found, _ROOM)
    return shown


def _entry(job: Job, entry: Any) -> JSONObject:
    change = job.secrets.scrubbed(_without_private_names(job, entry).get_change_message())
    time = as_json(entry.action_time, job.secrets)
    return {"time": time, "user": entry.user.get_username(), "change": clip(change, 400)}


def _without_private_names(job: Job, entry: Any) -> Any:
    """The log names an inline's row by its `str()` of that time, which may hold a secret."""
    try:
        changes = [change for each in json.loads(entry.change_message) for change in each.values()]
    except (ValueError, TypeError, AttributeError):  # It is plain text.
        return entry
    named = [change for change in changes if "object" in change]
    if not named:
        return entry
    with translation.override(None):  # As the log has them.
        private = {
            str(model._meta.verbose_name)
            for model in apps.get_models()
            if job.rules.is_kept_back(model) or job.secrets.may_be_in_the_text_of(model)
        }
    for change in named:
        if change.get("name") in private:
            entry.change_message = entry.change_message.replace(
                json.dumps(change["object"]), json.dumps(MARK)
            )
    return entry
