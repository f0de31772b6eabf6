"""The argument `filters`, as the admin's query parameters."""

import contextlib
from typing import Any

from django.contrib.admin.utils import get_fields_from_path, prepare_lookup_value
from django.core.exceptions import FieldError, ValidationError

from ....protocol import clip
from ....signatures import Invalid
from ..browser import Query, query_of
from .job import Job


def filters_of(job: Job) -> Query:
    query = query_of(job.arguments.get("filters"), "filters")
    for name, _ in query:
        if job.secrets.hides(job.model, name):
            raise Invalid([(("filters", name), "there is no filter on a secret")])
    return [(name, _as_stored(job, name, value)) for name, value in query]


def _as_stored(job: Job, name: str, value: str) -> str:
    """A list shows "Paid" where the database has `paid`, and "Paid" itself would match no row."""
    choices = {}
    if name not in _own_parameters(job):
        with contextlib.suppress(Exception):  # It is no field, and the admin will judge it.
            path = name.removesuffix("__exact").removesuffix("__in")
            field = get_fields_from_path(job.model, path)[-1]
            choices = {str(label): str(key) for key, label in field.flatchoices}
    texts = value.split(",") if name.endswith("__in") else [value]
    return ",".join(text if text in choices.values() else choices.get(text, text) for text in texts)


def _own_parameters(job: Job) -> list[Any]:
    """Those of the site's own filters, which need not be fields."""
    return [getattr(each, "parameter_name", None) for each in job.admin.list_filter]


def wrong_filters(job: Job) -> Invalid:
    """The admin says only that one of them is wrong."""
    for name, value in filters_of(job):
        try:
            if name not in _own_parameters(job):
                job.model._base_manager.filter(**{name: prepare_lookup_value(name, value)})
        except FieldError:
            text = "the model has no such field or lookup; to see its filters, call with only model"
            return Invalid([(("filters", name), text)])
        except (ValueError, TypeError, ValidationError):
            text = f"{clip(value)} does not suit this field; dates are ISO 8601, and relations ids"
            return Invalid([(("filters", name), text)])
    text = "the admin does not understand these; to see its filters, call with only model"
    return Invalid([(("filters",), text)])
