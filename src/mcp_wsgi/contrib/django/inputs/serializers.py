"""The JSON Schema of what a REST framework serializer accepts, and one as a tool's parameter.

This is imported only for a class that the application has made with that package.
"""

import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

from django.utils.choices import CallableChoiceIterator
from rest_framework import relations, serializers
from rest_framework.request import Request

from ....features.refusals import problems_in
from ....foreign import package_of
from ....jsonschema import object_schema
from ....jsonschema.portable import any_value, either
from ....protocol import JSONObject, file_schema, has_files, without_none
from ....signatures import Invalid
from ..callers import requests
from ..callers.credentials import as_caller
from . import fields
from .uploads import uploads_loader

_MAX_DEPTH = 5


def as_parameter(kind: Any) -> tuple[JSONObject, Callable[[Any], Any]]:
    schema = input_schema(kind(context=_context(None, None)))
    with_uploads = uploads_loader(schema)

    def load(data: JSONObject) -> Any:
        identity, original = requests.current.get()
        serializer = kind(data=with_uploads(data), context=_context(identity, original))
        if not serializer.is_valid():
            raise Invalid(problems_in(serializer.errors))
        return serializer

    return schema, load


def _context(identity: Any, original: Any) -> JSONObject:
    """What a view would give, so that `CurrentUserDefault` and hyperlinks work."""
    request = Request(requests.derived(original, "POST"), authenticators=[as_caller(identity)])
    return {"request": request, "format": None, "view": SimpleNamespace(kwargs={})}


def input_schema(
    serializer: Any, partial: bool = False, outer: tuple[type, ...] = ()
) -> JSONObject:
    """A field that is read-only or hidden is left out, and so cannot be sent.

    `outer` holds the classes of the serializers that this one is nested in.
    """
    properties = {}
    required = []
    with fields.queries() as made:
        every = dict(serializer.fields)
    for name, field in every.items():
        is_required = field.required and not partial
        if field.read_only or isinstance(field, serializers.HiddenField):
            continue
        has_choices = _has_fixed_choices(serializer, name, bool(made))
        schema = _Reader(partial, (*outer, type(serializer)), has_choices).schema_of(field)
        if field.allow_null:
            schema = either(schema, {"type": "null"})
        default = None if partial else field.default
        properties[name] = fields.described(schema, field.help_text, default)
        if is_required:
            required.append(name)
    return object_schema(properties, required)


def _is_upload(field: Any) -> bool:
    """A subclass may take the file as text instead: as base64, or as a URL.

    No field declares that, and trying one with a URL might fetch it. So this is a guess from the
    names of its classes, and from the names that its own `to_internal_value` uses. It takes a
    `Base64ImageField` for text, and also a field that calls `b64decode` or `urlparse`.
    """
    if not isinstance(field, serializers.FileField):
        return False
    names = [base.__name__ for base in type(field).__mro__]
    if _reads_its_own_way(field):
        names += field.to_internal_value.__code__.co_names
    return not any(re.search("base64|b64|^str$|^url(parse|split|open)", n, re.I) for n in names)


def _reads_its_own_way(field: Any) -> bool:
    return package_of(field.to_internal_value) != "rest_framework"


def _has_fixed_choices(serializer: Any, name: str, has_queried: bool) -> bool:
    """Choices that come from a function or from the database change, and may be a tenant's own."""
    model = getattr(getattr(serializer, "Meta", None), "model", None)
    source = serializer.fields[name].source
    for model_field in model._meta.fields if model else ():
        if model_field.name == source and model_field.choices is not None:
            return not isinstance(model_field.choices, CallableChoiceIterator)
    return not has_queried


class _Reader(NamedTuple):
    """What holds for one field of a serializer, and for the items inside it."""

    partial: bool
    outer: tuple[type, ...]
    has_choices: bool

    def schema_of(self, field: Any) -> JSONObject:
        if _is_upload(field):
            return file_schema()
        schema = self._as_declared(field)
        if not _reads_its_own_way(field) or isinstance(field, serializers.FileField):
            return schema
        # It may take other forms, such as a key in place of an object. The field decides.
        if has_files(schema) and schema.get("type") == "array":
            return schema
        if isinstance(field, (serializers.Serializer, relations.RelatedField)):
            named: JSONObject = {k: schema[k] for k in ("properties", "description") if k in schema}
            return either({"type": "object", **named}, fields.KEY)
        if not schema or "enum" in schema:
            return schema
        covered = [{"type": "null"}, {"type": schema.get("type")}]
        others = [branch for branch in any_value()["anyOf"] if branch not in covered]
        return either(schema, *others)

    def _as_declared(self, field: Any) -> JSONObject:
        if isinstance(field, serializers.Serializer):
            if type(field) in self.outer or len(self.outer) > _MAX_DEPTH:
                return {"type": "object", "description": f"Another {type(field).__name__}."}
            return input_schema(field, self.partial, self.outer)
        if isinstance(field, serializers.DictField):
            return {"type": "object", "additionalProperties": self._item(field.child) or True}
        if isinstance(field, relations.ManyRelatedField):
            return _array(field, self.schema_of(field.child_relation))
        if isinstance(field, (serializers.ListField, serializers.ListSerializer)):
            return _array(field, self._item(field.child))
        if isinstance(field, serializers.ChoiceField):
            return self._of_choices(field)
        if isinstance(field, relations.PrimaryKeyRelatedField):
            return fields.key_of(None if field.pk_field else field.queryset)
        if isinstance(field, relations.SlugRelatedField):
            return fields.key_of(field.queryset, field.slug_field)
        if isinstance(field, relations.HyperlinkedRelatedField):
            return {"type": "string", "format": "uri"}
        if isinstance(field, serializers.FileField):
            return {"type": "string"}
        schema = fields.scalar(field)
        if getattr(field, "allow_blank", False):
            schema.pop("minLength", None)
        return schema

    def _of_choices(self, field: Any) -> JSONObject:
        one = dict(fields.KEY)
        if self.has_choices and field.choices:
            one = fields.one_of(field.choices.items(), field.allow_blank)
        if isinstance(field, serializers.MultipleChoiceField):
            return _array(field, one)
        return one

    def _item(self, child: Any) -> JSONObject:
        schema = self.schema_of(child)
        if child.allow_null:
            return either(schema, {"type": "null"})
        return schema


def _array(field: Any, items: JSONObject) -> JSONObject:
    least = getattr(field, "min_length", None) or None
    if least is None and not field.allow_empty:
        least = 1
    most = getattr(field, "max_length", None)
    return without_none(type="array", items=items, minItems=least, maxItems=most)
