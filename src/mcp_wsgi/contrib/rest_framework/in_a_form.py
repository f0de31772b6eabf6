"""What a serializer's field makes of a form, which a request becomes when it has a file.

REST framework reads a form as a browser's: a checkbox that is missing was switched off, and a
missing list of relations was emptied. A multipart PUT of a user's photo disabled that user, and
took them out of their groups. So each field is asked what it would make of a form.
"""

from typing import Any

from django.core.exceptions import FieldDoesNotExist
from django.http import QueryDict
from django.utils.http import urlencode
from rest_framework.fields import FileField, empty
from rest_framework.relations import RelatedField

from ...bridge.operation import InAForm


def in_a_form(field: Any, is_partial: bool, is_new: bool) -> InAForm:
    """`is_new` is for an action that makes a row, where a default is not a change."""
    try:
        if_left_out = empty if is_partial else field.get_value(QueryDict())
        if_blank = field.get_value(QueryDict(urlencode({field.field_name: ""})))
    except Exception:  # A site's own field may need a real request.
        return InAForm()
    stays = if_left_out is empty or if_left_out == field.default
    if is_new and not stays:
        stays = if_left_out in ([], {}) or if_left_out == _default_of_the_model(field)
    return InAForm(
        changes_if_left_out=not stays and not field.required,
        is_empty_if_left_out=if_left_out == [],
        can_be_null=if_blank is None or isinstance(field, RelatedField | FileField),
    )


def _default_of_the_model(field: Any) -> Any:
    try:
        return field.parent.Meta.model._meta.get_field(field.source).get_default()
    except (AttributeError, FieldDoesNotExist):
        return empty
