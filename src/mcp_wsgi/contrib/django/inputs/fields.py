"""What the schemas of Django's form fields and of REST framework's have in common.

A schema only tells the assistant what to send. The form or the serializer still validates it, so a
rule that no schema can state is not lost.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from typing import Any

from django.core.exceptions import FieldDoesNotExist
from django.db import connections

from ....jsonschema.portable import choice
from ....protocol import JSONObject, clip, without_none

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
# Django gives every integer column the limits of its database, which say nothing to an assistant.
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
    if schema.get("format") == "uuid":  # The model's 32 is for its column, which has no hyphens.
        schema.pop("maxLength", None)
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


def one_of(choices: Iterable[tuple[Any, Any]], may_be_blank: bool = False) -> JSONObject:
    """A label is told if it says more than its value: `1: High`, but not `sold_out: Sold out`."""
    labels = {_plain(value): str(label) for value, label in choices if value not in ("", None)}
    if not labels:
        return {"type": "string"}
    values = list(labels)
    if len(set(map(type, values))) > 1:
        values = list(map(str, values))
    if may_be_blank:
        values.append("")
    explained = [
        f"{value}: {label}" for value, label in labels.items() if _letters(value) != _letters(label)
    ]
    return described(choice(values), clip("; ".join(explained), 1000))


def _plain(value: Any) -> Any:
    value = getattr(value, "value", value)  # A member of `TextChoices` or `IntegerChoices`.
    if type(value) in (int, bool):
        return value
    return str(value)


def _letters(value: Any) -> str:
    return "".join(filter(str.isalnum, str(value))).lower()


def described(schema: JSONObject, help_text: Any, default: Any = None) -> JSONObject:
    about = f"{help_text or ''} {schema.get('description', '')}".strip()
    default = getattr(default, "value", default)
    if type(default) not in (str, int, float, bool):  # Such as a function.
        default = None
    return schema | without_none(description=about or None, default=default)


@contextmanager
def queries() -> Iterator[list[str]]:
    """Notes each query that is made meanwhile. Choices that needed one must not be published."""
    made: list[str] = []

    def note(execute: Any, sql: str, *others: Any) -> Any:
        made.append(sql)
        return execute(sql, *others)

    with ExitStack() as stack:
        for connection in connections.all():
            stack.enter_context(connection.execute_wrapper(note))
        yield made
