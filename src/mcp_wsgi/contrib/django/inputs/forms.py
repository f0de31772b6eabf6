"""A `Form` or a `ModelForm` as a parameter: its fields are the schema, and it arrives validated."""

import contextlib
import json
import re
from collections.abc import Callable
from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.choices import CallableChoiceIterator, flatten_choices

from .... import ConfigurationError
from ....access import Identity
from ....features.refusals import problems_in
from ....foreign import inherits
from ....jsonschema import object_schema
from ....protocol import JSONObject
from ....signatures import Invalid
from ..callers import requests
from ..callers.identities import set_user
from . import fields


def as_parameter(kind: type[forms.BaseForm]) -> tuple[JSONObject, Callable[[Any], Any]]:
    refused: set[str] = set()

    def make(identity: Identity | None, original: Any, **named: Any) -> forms.BaseForm:
        """With the caller's `user` and `request`, if the form takes them.

        It may pop them from `**kwargs`, which no signature shows. But Django's own forms refuse a
        keyword that is left over, so each is offered until it has been refused once.
        """
        while True:
            offered = {} if len(refused) == 2 else _of_the_caller(identity, original)
            try:
                return kind(**named, **{k: v for k, v in offered.items() if k not in refused})
            except TypeError as error:
                found = re.search("unexpected keyword argument '(user|request)'", str(error))
                if found is None or found[1] in refused:
                    raise
                refused.add(found[1])

    known = {name: field for name, field in _every_field(kind, make).items() if not field.disabled}
    properties = {}
    for name, field in known.items():
        if not isinstance(field, (forms.FileField, forms.MultiValueField)):
            properties[name] = fields.described(schema_of(field), field.help_text, field.initial)
        elif field.required:
            raise ConfigurationError(f"JSON cannot carry {kind.__name__}.{name}. Leave it out.")
    required = [name for name in properties if known[name].required and known[name].initial is None]

    def load(given: JSONObject) -> forms.BaseForm:
        data: JSONObject = {}
        form = make(*requests.current.get(), data=data)
        # It would be ignored, and the call would seem to have done what it was asked.
        if closed := [k for k in given if k not in form.fields or form.fields[k].disabled]:
            raise Invalid(((name,), "you may not set this") for name in closed)
        for name, field in form.fields.items():
            if name in given:
                data[form.add_prefix(name)] = _as_posted(field, given[name])
            elif form[name].initial is not None:  # A browser would send it back as it was shown.
                data[form.add_prefix(name)] = field.prepare_value(form[name].initial)
        if not form.is_valid():
            raise Invalid(problems_in({k: list(v) for k, v in form.errors.items()}))
        return form

    return object_schema(properties, required), load


def _of_the_caller(identity: Identity | None, original: Any) -> JSONObject:
    request = original if isinstance(original, HttpRequest) else requests.derived(original, "POST")
    vars(request).setdefault("user", None)
    set_user(request, identity and identity.user)
    return {"user": request.user, "request": request}


def _every_field(kind: Any, make: Callable[..., forms.BaseForm]) -> dict[str, forms.Field]:
    """There is no caller yet. Whether a caller may set a field is decided when it calls."""
    with contextlib.suppress(Exception):  # It may need a user, and a real one at that.
        return dict(kind().fields)
    try:
        return {**kind.base_fields, **make(None, None).fields}
    except Exception as error:
        if isinstance(error, TypeError) and re.search("missing .* required", str(error)):
            needs = f"{kind.__name__}() must work with no arguments but user and request"
            raise ConfigurationError(f"{needs} ({error}).") from None
    return dict(kind.base_fields)


def _as_posted(field: forms.Field, value: Any) -> Any:
    if isinstance(field, forms.TimeField):  # JSON Schema's `time` has an offset, and Django's none.
        return re.sub(r"([Zz]|[+-][0-9]{2}:[0-9]{2})$", "", value)
    return json.dumps(value) if isinstance(field, forms.JSONField) else value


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
