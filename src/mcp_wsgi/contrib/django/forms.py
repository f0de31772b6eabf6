"""A `Form` or a `ModelForm` as a parameter: its fields are the schema, and it arrives validated."""

import json
from collections.abc import Callable
from typing import Any

from django import forms
from django.utils.choices import CallableChoiceIterator, flatten_choices

from ... import ConfigurationError
from ...foreign import inherits
from ...jsonschema import object_schema
from ...protocol import JSONObject
from ...signatures import Invalid
from . import fields


def as_parameter(kind: type[forms.BaseForm]) -> tuple[JSONObject, Callable[[Any], Any]]:
    try:
        known = {name: field for name, field in kind().fields.items() if not field.disabled}
    except TypeError as error:
        raise ConfigurationError(
            f"{kind.__name__}() must work with no arguments ({error})."
        ) from None
    properties = {}
    for name, field in known.items():
        if not isinstance(field, (forms.FileField, forms.MultiValueField)):
            properties[name] = fields.described(schema_of(field), field.help_text, field.initial)
        elif field.required:
            raise ConfigurationError(f"JSON cannot carry {kind.__name__}.{name}. Leave it out.")
    required = [name for name in properties if known[name].required and known[name].initial is None]

    def load(given: JSONObject) -> forms.BaseForm:
        data: JSONObject = {}
        form = kind(data=data)
        for name, field in form.fields.items():
            if name in given:
                is_json = isinstance(field, forms.JSONField)
                data[form.add_prefix(name)] = json.dumps(given[name]) if is_json else given[name]
            elif form[name].initial is not None:  # A browser would send it back as it was shown.
                data[form.add_prefix(name)] = field.prepare_value(form[name].initial)
        if not form.is_valid():
            raise Invalid(fields.problems_in({k: list(v) for k, v in form.errors.items()}))
        return form

    return object_schema(properties, required), load


def schema_of(field: Any) -> JSONObject:
    """Also for the fields of django-filter, which are form fields."""
    if isinstance(field, forms.ModelChoiceField):
        queryset = field.queryset if hasattr(field.queryset, "model") else None
        one = fields.key_of(queryset, field.to_field_name)
    elif isinstance(field, forms.ChoiceField):
        # Choices from a function may differ from one call to the next.
        is_fixed = not isinstance(field.choices, CallableChoiceIterator)
        one = fields.one_of(flatten_choices(field.choices) if is_fixed else ())  # type: ignore[arg-type]
    else:
        one = {} if isinstance(field, forms.JSONField) else fields.scalar(field)
    is_several = isinstance(field, (forms.MultipleChoiceField, forms.ModelMultipleChoiceField))
    if is_several or inherits(type(field), ("django_filters",), "BaseCSVField"):
        return {"type": "array", "items": one}
    return one
