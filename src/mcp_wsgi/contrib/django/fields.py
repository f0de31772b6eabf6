"""What the schemas of Django's form fields and of REST framework's have in common.

A schema only tells the model what to send. The form or the serializer still validates it, so a rule
that no schema can state is not lost.
"""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, FieldDoesNotExist

from ...jsonschema import Path
from ...protocol import JSONObject, clip, without_none

_TEXT = {"type": "string"}
# By the name of a field's class, which is the same in forms, serializers and models.
_BY_NAME: dict[str, JSONObject] = {
    "BooleanField": {"type": "boolean"},
    **dict.fromkeys(("CharField", "TextField", "GenericIPAddressField"), _TEXT),
    "IntegerField": {"type": "integer"},
    "FloatField": {"type": "number"},
    "DecimalField": {"anyOf": [{"type": "number"}, _TEXT]},
    "DateTimeField": _TEXT | {"format": "date-time"},
    "DateField": _TEXT | {"format": "date"},
    "TimeField": _TEXT | {"format": "time"},
    "DurationField": _TEXT | {"format": "duration"},
    "EmailField": _TEXT | {"format": "email"},
    "URLField": _TEXT | {"format": "uri"},
    "UUIDField": _TEXT | {"format": "uuid"},
}
_BOUNDS = {
    "min_value": "minimum",
    "max_value": "maximum",
    "min_length": "minLength",
    "max_length": "maxLength",
}
# Django gives every integer column the limits of its database, which say nothing to a model.
_COLUMN_LIMIT = 2**31 - 1
KEY: JSONObject = {"anyOf": [{"type": "integer"}, _TEXT]}


def scalar(field: Any) -> JSONObject:
    """Any JSON at all, for a class that is not known here."""
    names = (base.__name__ for base in type(field).__mro__)
    schema = dict(next((_BY_NAME[name] for name in names if name in _BY_NAME), {}))
    for attribute, keyword in _BOUNDS.items():
        bound: Any = getattr(field, attribute, None)
        if type(bound) in (int, float, Decimal) and abs(bound) < _COLUMN_LIMIT:
            schema[keyword] = float(bound) if isinstance(bound, Decimal) else bound
    return schema


def key_of(queryset: Any, name: str | None = None) -> JSONObject:
    """The schema of what names one row: its primary key, or the field `name`."""
    if queryset is None or "__" in (name or ""):
        return dict(KEY)
    options = queryset.model._meta
    try:
        field = options.pk if name in (None, "pk") else options.get_field(name)
    except FieldDoesNotExist:  # Such as an annotation, or what `get_object` looks up its own way.
        return dict(KEY)
    while field.is_relation:
        field = field.target_field
    about = f"The {field.name} of one {options.verbose_name}."
    return (scalar(field) or KEY) | {"description": about}


def one_of(choices: Iterable[tuple[Any, Any]]) -> JSONObject:
    labels = {_plain(value): str(label) for value, label in choices if value not in ("", None)}
    kinds = {"integer" if type(v) is int else "boolean" if type(v) is bool else "" for v in labels}
    kind = (len(kinds) == 1 and kinds.pop()) or "string"
    values = list(labels) if kind != "string" else list(map(str, labels))
    explained = [f"{k}: {v}" for k, v in labels.items() if _letters(k) != _letters(v)]
    about = clip("; ".join(explained), 1000) or None
    return without_none(type=kind, enum=values or None, description=about)


def _plain(value: Any) -> Any:
    value = getattr(value, "value", value)  # A member of `TextChoices` or `IntegerChoices`.
    return value if type(value) in (int, bool) else str(value)


def _letters(value: Any) -> str:
    return "".join(filter(str.isalnum, str(value))).lower()


def described(schema: JSONObject, help_text: Any, default: Any = None) -> JSONObject:
    about = f"{help_text or ''} {schema.get('description', '')}".strip()
    default = getattr(default, "value", default)
    shown = default if type(default) in (str, int, float, bool) else None
    return schema | without_none(description=about or None, default=shown)


def problems_in(errors: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """Each message of a form's, a serializer's or a response's errors, with its place."""
    if isinstance(errors, Mapping):
        for key, inner in errors.items():
            is_general = key in (NON_FIELD_ERRORS, "non_field_errors", "detail")
            yield from problems_in(inner, path if is_general else (*path, key))
    elif isinstance(errors, list):
        for index, inner in enumerate(errors):
            yield from problems_in(inner, (*path, index) if isinstance(inner, Mapping) else path)
    elif errors is not None:
        yield path, clip(str(errors), 300)
