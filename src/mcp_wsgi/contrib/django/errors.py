"""Django's exceptions as messages for the assistant.

Only a `ValidationError`'s text is written for users. The others may name what is not the caller's
to know, so they get fixed words.
"""

from collections.abc import Mapping
from typing import Any

from django.core import exceptions, paginator
from django.db import models
from django.http import Http404

from ... import NotFound, ToolError
from ...features.refusals import NOTHING_FOUND, for_response
from ...foreign import inherits

NO_PERMISSION = "You do not have permission to do this."


def _does_not_exist(error: exceptions.ObjectDoesNotExist) -> NotFound | None:
    """The error does not hold its model. Its class is named for it, as in `Ticket.DoesNotExist`."""
    model, _, name = type(error).__qualname__.rpartition(".")
    if name == "RelatedObjectDoesNotExist":  # The tool read an empty relation, which is a bug.
        return None
    return NotFound(f"No such {model.partition('.')[0] or 'object'} was found.")


def _invalid(error: exceptions.ValidationError) -> str:
    if not hasattr(error, "error_dict"):
        return " ".join(error.messages)
    lines = []
    for field, texts in error.message_dict.items():
        line = " ".join(texts)
        if field != exceptions.NON_FIELD_ERRORS:
            line = f"{field}: {line}"
        lines.append(line)
    return "\n".join(lines)


def _still_in_use(error: Any) -> str:
    referrers = getattr(error, "protected_objects", None) or error.restricted_objects
    kinds = sorted({str(each._meta.verbose_name_plural) for each in referrers})
    return f"It cannot be deleted while {' and '.join(kinds)} refer to it."


def _from_rest_framework(error: Any) -> ToolError | None:
    """Known by name, so that a site without that package need not have it."""
    if inherits(type(error), ("rest_framework",), "APIException") and error.status_code != 500:
        return for_response(error.status_code, error.detail)
    return None


ERRORS: Mapping[type[Exception], Any] = {
    exceptions.ObjectDoesNotExist: _does_not_exist,
    Exception: _from_rest_framework,
    Http404: lambda _: NotFound(NOTHING_FOUND),
    exceptions.PermissionDenied: lambda _: NO_PERMISSION,
    exceptions.ValidationError: _invalid,
    paginator.EmptyPage: lambda _: NotFound("There is no such page. Ask for an earlier one."),
    paginator.PageNotAnInteger: lambda _: "The page must be a whole number.",
    models.ProtectedError: _still_in_use,
    models.RestrictedError: _still_in_use,
}
