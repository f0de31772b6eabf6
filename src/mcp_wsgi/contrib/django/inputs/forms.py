"""A `Form` or a `ModelForm` as a parameter: its fields are the schema, and it arrives validated."""

import contextlib
import json
import re
from collections.abc import Callable
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest
from django.utils.choices import CallableChoiceIterator, flatten_choices
from django.utils.datastructures import MultiValueDict

from .... import ConfigurationError
from ....access import Identity
from ....features.refusals import problems_in
from ....foreign import inherits
from ....jsonschema import object_schema
from ....protocol import JSONObject, file_schema
from ....signatures import Invalid
from ..callers import requests
from ..callers.cookies import set_user
from . import fields
from .uploads import uploads_loader

# What we offer a form's constructor, if it takes them.
_OF_THE_CALLER = ("user", "request")


def as_parameter(kind: type[forms.BaseForm]) -> tuple[JSONObject, Callable[[Any], Any]]:
    maker = _Maker(kind)
    properties = {}
    required = []
    for name, field in maker.every_field().items():
        if field.disabled:
            continue
        if isinstance(field, forms.MultiValueField):
            if field.required:
                raise ConfigurationError(f"JSON cannot carry {kind.__name__}.{name}. Leave it out.")
            continue
        properties[name] = fields.described(schema_of(field), field.help_text, field.initial)
        if field.required and field.initial is None:
            required.append(name)
    schema = object_schema(properties, required)
    with_uploads = uploads_loader(schema)
    return schema, lambda given: maker.load(with_uploads(given))


class _Maker:
    """Makes forms of one class, with the caller's `user` and `request` if the class takes them.

    It may pop them from `**kwargs`, which no signature shows. But Django's own forms refuse a
    keyword that is left over. So each is offered until it has been refused once. Python tells which
    keyword it was only in the text of its `TypeError`, and so that text is read.
    """

    def __init__(self, kind: Any) -> None:
        self._kind = kind
        self._offered = set(_OF_THE_CALLER)

    def make(self, identity: Identity | None, original: Any, **named: Any) -> forms.BaseForm:
        while True:
            offered = self._of_the_caller(identity, original)
            try:
                form: forms.BaseForm = self._kind(**named, **offered)
            except TypeError as error:
                refused = re.search("unexpected keyword argument '(user|request)'", str(error))
                if refused is None or refused[1] not in offered:
                    raise
                self._offered = self._offered - {refused[1]}
            else:
                return form

    def _of_the_caller(self, identity: Identity | None, original: Any) -> JSONObject:
        offered = self._offered
        if not offered:
            return {}
        request: Any = original
        if not isinstance(request, HttpRequest):
            request = requests.derived(original, "POST")
        if not hasattr(request, "user"):
            request.user = None
        set_user(request, identity.user if identity else None)
        values = {"user": request.user, "request": request}
        return {name: values[name] for name in offered}

    def every_field(self) -> dict[str, forms.Field]:
        """There is no caller yet. Whether a caller may set a field is decided when it calls."""
        kind = self._kind
        with contextlib.suppress(Exception):  # It may need a user, and a real one at that.
            return dict(kind().fields)
        try:
            return {**kind.base_fields, **self.make(None, None).fields}
        except Exception as error:
            if isinstance(error, TypeError) and re.search("missing .* required", str(error)):
                needs = f"{kind.__name__}() must work with no arguments but user and request"
                raise ConfigurationError(f"{needs} ({error}).") from None
        return dict(kind.base_fields)

    def load(self, given: JSONObject) -> forms.BaseForm:
        """The valid form for a call's argument."""
        identity, original = requests.current.get()
        data: JSONObject = {}  # It is filled in below, once the form has said which fields it has.
        files: Any = MultiValueDict()
        has_uploads = any(isinstance(each, UploadedFile) for each in _flattened(given))
        form = self.make(identity, original, data=data, **({"files": files} if has_uploads else {}))
        closed = [name for name in given if name not in form.fields or form.fields[name].disabled]
        if closed:  # It would be ignored, and the call would seem to have done what it was asked.
            raise Invalid(((name,), "you may not set this") for name in closed)
        for name, field in form.fields.items():
            if isinstance(field, forms.FileField):
                files.setlist(form.add_prefix(name), _flattened({name: given.get(name, [])}))
            elif name in given:
                data[form.add_prefix(name)] = _as_posted(field, given[name])
            elif form[name].initial is not None:  # A browser would send it back as it was shown.
                data[form.add_prefix(name)] = field.prepare_value(form[name].initial)
        if not form.is_valid():
            errors = {name: list(messages) for name, messages in form.errors.items()}
            raise Invalid(problems_in(errors))
        return form


def _flattened(given: JSONObject) -> list[Any]:
    return [
        each for value in given.values() for each in (value if type(value) is list else [value])
    ]


def _as_posted(field: forms.Field, value: Any) -> Any:
    if isinstance(field, forms.TimeField):  # JSON Schema's `time` has an offset, and Django's none.
        return re.sub(r"([Zz]|[+-][0-9]{2}:[0-9]{2})$", "", value)
    if isinstance(field, forms.JSONField):
        return json.dumps(value)
    return value


def schema_of(field: Any) -> JSONObject:
    """Also for the fields of django-filter, which are form fields."""
    one = _schema_of_one_value(field)
    is_several = isinstance(field, forms.MultipleChoiceField | forms.ModelMultipleChoiceField)
    if isinstance(field, forms.FileField):
        is_several = getattr(field.widget, "allow_multiple_selected", False)
    if is_several or inherits(type(field), ("django_filters",), "BaseCSVField"):
        return {"type": "array", "items": one}
    return one


def _schema_of_one_value(field: Any) -> JSONObject:
    if isinstance(field, forms.ModelChoiceField):
        queryset = field.queryset if hasattr(field.queryset, "model") else None
        return fields.key_of(queryset, field.to_field_name)
    if isinstance(field, forms.ChoiceField):
        choices: Any = field.choices
        if isinstance(choices, CallableChoiceIterator):  # They may differ from call to call.
            return fields.one_of(())
        return fields.one_of(flatten_choices(choices))
    if isinstance(field, forms.JSONField):
        return {}
    if isinstance(field, forms.FileField):
        return file_schema()
    return fields.scalar(field)
