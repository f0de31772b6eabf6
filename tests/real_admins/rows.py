"""Makes two rows of every model of a site, whatever its fields."""

import datetime
import itertools
import uuid

from django.apps import apps
from django.core.files.base import ContentFile
from django.db import transaction

_NOT_FILLED = ("admin", "contenttypes", "sessions", "sites", "reversion", "guardian", "authtoken")
_numbers = itertools.count(100)
_VALUES = {
    "BooleanField": lambda n: n % 2 == 0,
    "DateTimeField": lambda n: datetime.datetime(2020, 1, n % 28 + 1, 5, 6, 7, 0, datetime.UTC),
    "DateField": lambda n: datetime.date(2020, 1, n % 28 + 1),
    "TimeField": lambda n: datetime.time(5, n % 60),
    "DurationField": lambda n: datetime.timedelta(seconds=n),
    "DecimalField": lambda n: n % 9,
    "FloatField": lambda n: n / 4,
    "IntegerField": lambda n: n,
    "EmailField": lambda n: f"a{n}@b.example",
    "URLField": lambda n: f"https://b.example/{n}",
    "UUIDField": lambda n: uuid.UUID(int=n),
    "GenericIPAddressField": lambda n: f"192.0.2.{n % 250}",
    "JSONField": lambda n: {"a": n},
    "FileField": lambda n: ContentFile(b"a", f"old{n}.txt"),
    "CharField": lambda n: f"w{n}",
    "TextField": lambda n: f"Text {n}",
}


def fill():
    for model in apps.get_models():
        is_history = model.__name__.startswith("Historical")
        if model._meta.app_label in _NOT_FILLED or is_history or model._meta.proxy:
            continue
        for _ in range(2):
            try:
                with transaction.atomic():
                    _make(model)
            except Exception:  # It has a rule of its own. Its list is still tried, and adding.
                break


def _make(model, depth=0):
    row = model()
    for field in model._meta.concrete_fields:
        is_made_for_us = field.auto_created or (field.has_default() and not field.is_relation)
        if is_made_for_us or not (field.editable or field.is_relation):
            continue
        if field.is_relation:
            setattr(row, field.name, _related(field, depth))
        else:
            setattr(row, field.name, _value(field))
    if hasattr(row, "set_current_language"):
        row.title = "A title"
    row.save()
    for field in model._meta.many_to_many:
        if field.remote_field.through._meta.auto_created and field.related_model.objects.exists():
            getattr(row, field.name).add(field.related_model.objects.order_by("pk")[0])
    return row


def _related(field, depth):
    rows = field.related_model._base_manager.complex_filter(field.get_limit_choices_to())
    if field.name == "polymorphic_ctype" or (field.null and field.related_model is field.model):
        return None
    if not field.unique and rows.exists():
        return rows.order_by("pk")[0]
    return None if field.null or depth > 4 else _make(field.related_model, depth + 1)


def _value(field):
    number = next(_numbers)
    if field.choices:
        return field.flatchoices[-1][0]
    kind = next((each.__name__ for each in type(field).__mro__ if each.__name__ in _VALUES), None)
    value = _VALUES[kind](number) if kind else None
    return value[-(field.max_length or 99) :] if kind == "CharField" else value
