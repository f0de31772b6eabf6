"""Puts back what a form wears off a value that nobody has touched.

A round trip through a form drops microseconds and outer whitespace, turns null into "", and blanks
a `PasswordInput`. A person does not notice. A tool has promised to change only what it names.

We know, from the page, what each untouched value will have become. The form then writes that to its
instance and calls the instance's `full_clean`, which is before any code of the site's sees it. So
each such instance is given a `full_clean` of its own as it is loaded, which first undoes the wear.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import FileField
from django.db.models.signals import post_init

from .filling import Filling, is_stored
from .sheets import FormPage, Sheet

# By `(model, key)` and then by field: the stored value, and what the form will make of it.
Wear = dict[tuple[Any, Any], dict[str, tuple[Any, Any]]]

_current: ContextVar[tuple[Wear, list[Any]] | None] = ContextVar("wear", default=None)


def wear_of(page: FormPage, filling: Filling) -> Wear:
    wear = {}
    for sheet in filter(is_stored, page.sheets()):
        worn = dict(_worn_fields(sheet, filling))
        if worn:
            wear[sheet.model, sheet.instance.pk] = worn
    return wear


def _worn_fields(sheet: Sheet, filling: Filling) -> Iterator[tuple[str, tuple[Any, Any]]]:
    for field in sheet.model._meta.concrete_fields:
        slot = sheet.slots.get(field.name)
        if (
            slot is None
            or filling.is_named(slot)
            or field.is_relation
            or isinstance(field, FileField)
        ):
            continue
        stored = getattr(sheet.instance, field.attname)
        if sheet.form.initial.get(field.name) != stored:  # The form means to change it.
            continue
        try:
            sent = filling.sent(slot)
            cleaned = slot.field.clean(slot.bound.initial if slot.field.disabled else sent)
        except ValidationError:  # The form will say so itself.
            continue
        if cleaned != stored:
            yield field.attname, (stored, cleaned)


@contextmanager
def undoing(wear: Wear) -> Iterator[None]:
    """Encloses the view that saves."""
    for model, _ in wear:
        # It stays connected, since other threads may need it. It costs them a look at `_current`.
        post_init.connect(_watch, model)
    watched: list[Any] = []
    token = _current.set((wear, watched))
    try:
        yield
    finally:
        _current.reset(token)
        for instance in watched:
            vars(instance).pop("full_clean", None)


def _watch(sender: Any, instance: Any, **_: Any) -> None:
    current = _current.get()
    if current is not None and (sender, instance.pk) in current[0]:
        # Unlike a closure, this can be pickled, should the site put the instance in its cache.
        instance.full_clean = partial(_undo_and_clean, instance, current[0][sender, instance.pk])
        current[1].append(instance)


def _undo_and_clean(
    instance: Any, worn: dict[str, tuple[Any, Any]], exclude: Any = None, **options: Any
) -> Any:
    """A value that is put back is not validated, since what the form made of it has been."""
    del instance.full_clean
    restored = set()
    for name, (stored, cleaned) in worn.items():
        if getattr(instance, name) == cleaned:  # Otherwise the form's own `clean` has changed it.
            setattr(instance, name, stored)
            restored.add(name)
    return instance.full_clean(exclude=restored.union(exclude or ()), **options)
