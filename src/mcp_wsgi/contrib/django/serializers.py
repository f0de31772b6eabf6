"""The JSON Schema of what a REST framework serializer accepts, and one as a tool's parameter.

This is imported only for a class that the application has made with that package.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from rest_framework import relations, serializers
from rest_framework.request import Request

from ... import ConfigurationError
from ...jsonschema import object_schema
from ...protocol import JSONObject, without_none
from ...signatures import Invalid
from . import fields, requests
from .credentials import as_caller

_MAX_DEPTH = 8


def as_parameter(kind: Any) -> tuple[JSONObject, Callable[[Any], Any]]:
    def load(data: JSONObject) -> Any:
        serializer = kind(data=data, context=_context(*requests.current.get()))
        if not serializer.is_valid():
            raise Invalid(fields.problems_in(serializer.errors))
        return serializer

    return input_schema(kind(context=_context(None, None))), load


def _context(identity: Any, original: Any) -> JSONObject:
    """What a view would give, so that `CurrentUserDefault` and hyperlinks work."""
    request = Request(requests.derived(original, "POST"), authenticators=[as_caller(identity)])
    return {"request": request, "format": None, "view": SimpleNamespace(kwargs={})}


def input_schema(serializer: Any, partial: bool = False, depth: int = 0) -> JSONObject:
    """A field that is read-only or hidden is left out, and so cannot be sent."""
    properties, required = {}, []
    for name, field in serializer.fields.items():
        is_required = field.required and not partial
        if field.read_only or isinstance(field, serializers.HiddenField):
            continue
        if isinstance(getattr(field, "child", field), serializers.FileField):
            if is_required:
                raise ConfigurationError(
                    f"{type(serializer).__name__}.{name} is a file, which JSON cannot carry. Write "
                    "a plain tool that takes it as base64."
                )
            continue
        schema = _schema_of(field, partial, depth)
        if field.allow_null and schema:
            about = without_none(description=schema.pop("description", None))
            branches = schema["anyOf"] if schema.keys() == {"anyOf"} else [schema]
            schema = {"anyOf": [*branches, {"type": "null"}], **about}
        properties[name] = fields.described(
            schema, field.help_text, None if partial else field.default
        )
        required += [name] if is_required else []
    return object_schema(properties, required)


def _schema_of(field: Any, partial: bool, depth: int) -> JSONObject:
    if depth > _MAX_DEPTH:  # A serializer may hold itself.
        return {}
    if isinstance(field, serializers.Serializer):
        return input_schema(field, partial, depth + 1)
    if isinstance(field, serializers.DictField):
        values = _schema_of(field.child, partial, depth + 1)
        return {"type": "object", "additionalProperties": values or True}
    if isinstance(field, relations.ManyRelatedField):
        return _array(field, _schema_of(field.child_relation, partial, depth))
    if isinstance(field, (serializers.ListField, serializers.ListSerializer)):
        return _array(field, _schema_of(field.child, partial, depth + 1))
    if isinstance(field, serializers.MultipleChoiceField):
        return _array(field, fields.one_of(field.choices.items()))
    if isinstance(field, serializers.ChoiceField):
        schema = fields.one_of(field.choices.items())
        may_be_blank = field.allow_blank and schema["type"] == "string" and "enum" in schema
        return schema | {"enum": [*schema["enum"], ""]} if may_be_blank else schema
    if isinstance(field, relations.PrimaryKeyRelatedField):
        return fields.key_of(None if field.pk_field else field.queryset)
    if isinstance(field, relations.SlugRelatedField):
        return fields.key_of(field.queryset, field.slug_field)
    if isinstance(field, relations.HyperlinkedRelatedField):
        return {"type": "string", "format": "uri"}
    return fields.scalar(field)


def _array(field: Any, items: JSONObject) -> JSONObject:
    least = getattr(field, "min_length", None) or (None if field.allow_empty else 1)
    most = getattr(field, "max_length", None)
    return without_none(type="array", items=items, minItems=least, maxItems=most)
