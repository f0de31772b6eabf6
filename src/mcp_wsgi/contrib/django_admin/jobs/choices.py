"""`admin_choices`. It finds them where a person would, so it shows none that they could not see."""

import json
from typing import Any

from django.contrib.admin import widgets

from .... import ToolError
from ....protocol import JSONObject, clip
from ....signatures import Invalid
from ..browser import Seen
from ..forms import reading
from ..forms.sheets import FormPage, Slot
from .changelist import BadPage, Changelist, open_list
from .job import Job

_MOST = 50


def find_choices(job: Job) -> JSONObject:
    words = job.arguments.get("search", "").strip()

    def read(page: FormPage) -> Slot | JSONObject:
        slot = _slot_named(page, job.arguments["field"])
        if not reading.lists_every_choice(slot):
            return slot
        texts = reading.choices_on_the_page(slot, job.secrets)
        wanted = words.casefold().split()
        keys = [
            key
            for key, text in texts.items()
            if all(w in f"{key} {text}".casefold() for w in wanted)
        ]
        return _choices({key: texts[key] for key in keys[:_MOST]}, len(keys) > _MOST)

    found = job.open_form(job.arguments.get("id"), [], read)
    if isinstance(found, dict):
        return found
    related = found.field.queryset.model
    if job.rules.is_kept_back(related) or not job.rules.site.is_registered(related):
        raise ToolError("This field takes an id, and its choices cannot be looked up.")
    if not job.rules.site.get_model_admin(related).has_view_permission(job.secrets.request):
        kind = related._meta.verbose_name_plural
        raise ToolError(f"To look up these choices, this user needs the permission to view {kind}.")
    if isinstance(found.widget, widgets.AutocompleteMixin):
        return _by_autocomplete(job, found, words)
    return _from_their_list(job, found, words)


def _slot_named(page: FormPage, name: str) -> Slot:
    every = page.main.editable
    for prefix, inline in page.inlines().items():
        example = inline.example
        if example is not None:
            every |= {f"{prefix}.{each}": slot for each, slot in example.editable.items()}
    usable = {
        each: slot
        for each, slot in every.items()
        if (slot.has_options or slot.is_a_relation) and not slot.is_secret
    }
    if name not in usable:
        known = clip(", ".join(usable), 1000) or "none"
        raise Invalid([(("field",), f"it has no choices; the fields that have are: {known}")])
    return usable[name]


def _choices(texts: dict[str, str], has_more: bool) -> JSONObject:
    return {"choices": {key: clip(text, 300) for key, text in texts.items()}, "more": has_more}


def _check_search(job: Job, model: Any, seen: Seen, words: str) -> None:
    names = job.rules.site.get_model_admin(model).get_search_fields(seen.request)
    if words and not job.secrets.searchable(model, names):
        raise Invalid([(("search",), "these choices cannot be searched; leave it out")])


def _by_autocomplete(job: Job, slot: Slot, words: str) -> JSONObject:
    def read(seen: Seen) -> JSONObject:
        _check_search(job, slot.field.queryset.model, seen, words)
        if seen.response.status_code != 200:
            raise seen.unexpected("choices")
        found = json.loads(seen.response.content)
        keys = [each["id"] for each in found["results"]]
        allowed = reading.texts_of(slot, keys, job.secrets)
        return _choices(
            {key: allowed[key] for key in keys if key in allowed}, found["pagination"]["more"]
        )

    field = slot.widget.field
    meta = field.model._meta
    query = [
        ("app_label", meta.app_label),
        ("model_name", meta.model_name),
        ("field_name", field.name),
    ]
    return job.browser.open("autocomplete", read=read, query=[*query, ("term", words)])


def _from_their_list(job: Job, slot: Slot, words: str) -> JSONObject:
    """For one of `raw_id_fields`, whose magnifying glass opens the other model's list."""
    related = slot.field.queryset.model

    def read(seen: Seen) -> JSONObject:
        _check_search(job, related, seen, words)
        own = Changelist(job, seen).own
        keys = [str(slot.field.prepare_value(row)) for row in own.result_list[:_MOST]]
        allowed = reading.texts_of(slot, keys, job.secrets)
        return _choices(
            {key: allowed[key] for key in keys if key in allowed}, own.result_count > len(keys)
        )

    limits = (
        slot.widget.base_url_parameters() if hasattr(slot.widget, "base_url_parameters") else {}
    )
    query = [*limits.items(), ("q", words)]
    try:
        return open_list(job, related, query, read)
    except BadPage:
        raise ToolError("This field takes an id, and its choices cannot be looked up.") from None
