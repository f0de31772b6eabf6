"""What a sheet holds, and what may be set on it, as JSON."""

import contextlib
from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib.admin import widgets
from django.core.exceptions import FieldDoesNotExist, ValidationError

from ....bridge.credentials import MARK
from ....protocol import JSONObject, clip, without_none
from ..secrets import Secrets
from ..values import as_an_id, as_json, field_as_json, text_of, without_tags
from .sheets import Sheet, Slot

MOST_CHOICES_SHOWN = 30

# By the name of a field's class. The first of its bases that is here counts.
_TYPES = {
    "NullBooleanField": "boolean or null",
    "BooleanField": "boolean",
    "ModelMultipleChoiceField": "list of ids",
    "ModelChoiceField": "id",
    "MultipleChoiceField": "list of choices",
    "ChoiceField": "choice",
    "SplitDateTimeField": "datetime",
    "DateTimeField": "datetime",
    "DateField": "date",
    "TimeField": "time",
    "DurationField": "duration",
    "DecimalField": "decimal",
    "FloatField": "number",
    "IntegerField": "integer",
    "JSONField": "json",
    "FileField": "file",
    "SimpleArrayField": "list",
    "MultiValueField": "parts",
}


def type_of(field: Any) -> str:
    names = (base.__name__ for base in type(field).__mro__)
    return next((_TYPES[name] for name in names if name in _TYPES), "text")


def values_of(sheet: Sheet) -> JSONObject:
    if sheet.instance is not None:
        sheet.page.secrets.note(sheet.instance)
    for slot in sheet.slots.values():
        if slot.is_secret and isinstance(slot.initial, str):
            sheet.page.secrets.add(slot.initial)
    values = dict(_read_only_values(sheet))
    for name, slot in sheet.slots.items():
        if slot.is_shown:
            values[name] = value_of(slot, sheet.page.secrets)
    return values


def value_of(slot: Slot, secrets: Secrets) -> Any:
    initial = slot.initial
    if slot.is_secret:
        return None if initial in (None, "") else MARK
    if slot.is_a_relation:
        related = _related(slot, secrets)
        return related if slot.takes_several else next(iter(related), None)
    if type_of(slot.field) == "parts" and initial is not None:
        is_split = isinstance(initial, list | tuple) or not hasattr(slot.widget, "decompress")
        initial = initial if is_split else slot.widget.decompress(initial)
    elif type_of(slot.field) == "text" and isinstance(initial, list):  # Such as a list of tags.
        initial = "".join(slot.controls[0].sent())
    if isinstance(initial, str):
        return secrets.scrubbed(str.__str__(initial))  # It is the field's own text, and no HTML.
    return as_json(initial, secrets)


def keys_in(slot: Slot) -> list[Any]:
    """What a field for choices holds."""
    value = slot.bound.value()
    values = value if isinstance(value, list | tuple) else [value]
    return [each for each in values if each not in (None, "")]


def _related(slot: Slot, secrets: Secrets) -> list[JSONObject]:
    keys = keys_in(slot)
    texts = texts_of(slot, keys, secrets)
    return [{"id": as_an_id(key), "text": texts.get(str(key), "")} for key in keys]


def texts_of(slot: Slot, keys: list[Any], secrets: Secrets) -> dict[str, str]:
    """The words for those of these choices that exist."""
    wanted = set(map(str, keys))
    texts = {option.value: option.text for option in slot.options if option.value in wanted}
    if not slot.is_a_relation or not keys:
        return texts
    if len(texts) < len(wanted):
        key_name = slot.field.to_field_name or "pk"
        with contextlib.suppress(ValueError, ValidationError):  # A key has the wrong form.
            for row in slot.field.queryset.filter(**{f"{key_name}__in": keys}):
                text = text_of(slot.field.label_from_instance(row))
                secrets.note(row)
                texts.setdefault(str(slot.field.prepare_value(row)), text)
    return {key: secrets.scrubbed(text) for key, text in texts.items()}


def choices_on_the_page(slot: Slot, secrets: Secrets) -> dict[str, str]:
    return texts_of(slot, [each.value for each in slot.options if each.value], secrets)


def _read_only_values(sheet: Sheet) -> Iterator[tuple[str, Any]]:
    classes = sheet.page.seen.page.classes
    for fieldset in sheet.admin_form:
        for line in fieldset:
            for shown in line:
                is_read_only = shown.is_readonly and not shown.field["is_hidden"]
                if is_read_only and f"field-{shown.field['name']}" in classes:
                    yield str(shown.field["name"]), _read_only_value(sheet, shown)


def _read_only_value(sheet: Sheet, shown: Any) -> Any:
    name, secrets = str(shown.field["name"]), sheet.page.secrets
    slot = sheet.slots.get(name)
    if secrets.hides(sheet.model, name) or (slot is not None and slot.is_secret):
        return MARK
    # An admin may show a field through a widget of its own, or a method of the same name.
    is_plain = not (slot and getattr(slot.widget, "read_only", False))
    with contextlib.suppress(FieldDoesNotExist, AttributeError, ValueError):
        field = sheet.model._meta.get_field(name)
        if is_plain and field.concrete:
            value = getattr(sheet.instance, name)
            return field_as_json(field, list(value.all()) if field.many_to_many else value, secrets)
    text = text_of(shown.contents())
    secrets.note(sheet.instance)
    return secrets.scrubbed(text)


def fields_of(sheet: Sheet) -> JSONObject:
    return {name: _described(slot, sheet) for name, slot in sheet.editable.items()}


def _described(slot: Slot, sheet: Sheet) -> JSONObject:
    kind = type_of(slot.field)
    if kind == "parts":
        kind = f"[{', '.join(map(type_of, slot.field.fields))}]"
    about = [clip(without_tags(str(slot.field.help_text)), 300)]
    if slot.takes_several:  # The admin adds a sentence on which key to hold down.
        about = [clip(without_tags(str(_own_help(slot, sheet))), 300)]
    choices = None
    if lists_every_choice(slot) and len(slot.options) <= MOST_CHOICES_SHOWN and not slot.is_secret:
        choices = choices_on_the_page(slot, sheet.page.secrets)
    elif slot.has_options or slot.is_a_relation:
        about.append("Find its choices with admin_choices.")
    return without_none(
        type=kind,
        required=slot.field.required and kind != "boolean" and not is_filled_for_us(slot, sheet),
        label=text_of(slot.bound.label),
        help=" ".join(filter(None, about)) or None,
        choices=choices,
    )


def _own_help(slot: Slot, sheet: Sheet) -> Any:
    try:
        return sheet.model._meta.get_field(slot.name).help_text
    except (FieldDoesNotExist, AttributeError):
        return slot.field.help_text


def lists_every_choice(slot: Slot) -> bool:
    return slot.has_options and not isinstance(slot.widget, widgets.AutocompleteMixin)


def sources_of(slot: Slot, sheet: Sheet) -> list[str]:
    """For one of `prepopulated_fields`, the fields that it is made from."""
    for each in sheet.admin_form.prepopulated_fields:
        if each["field"].html_name == slot.bound.html_name:
            return [source.name for source in each["dependencies"]]
    return []


def is_filled_for_us(slot: Slot, sheet: Sheet) -> bool:
    return isinstance(slot.field, forms.CharField) and bool(sources_of(slot, sheet))
