"""From one JSON value, to what a person would type into that field's controls.

Where the spelling depends on the widget, the user's language or their time zone, the widget writes
the value itself. So `"1.500"` stays one and a half for a German user.
"""

import datetime
import json
import re
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any

from django import forms
from django.conf import settings
from django.utils import timezone
from django.utils.text import slugify

from ....protocol import clip
from .page import Data, Page, data_of
from .reading import MOST_CHOICES_SHOWN, lists_every_choice, type_of
from .sheets import Slot

# The letters that the admin's script spells out, and that have no accent to drop.
_LETTERS = str.maketrans(
    {"ß": "ss", "æ": "ae", "ø": "o", "œ": "oe", "ł": "l", "đ": "d", "þ": "th", "\u0131": "i"}
)


class Mistake(Exception):
    """A value that does not suit its field. Its text says what would."""


def typed_in(slot: Slot, value: Any) -> Data:
    """The values of the field's controls. One that is missing is not sent."""
    kind = type_of(slot.field)
    if slot.is_a_relation or kind in ("choice", "list of choices"):
        keys = _keys(slot, value)
        if slot.has_options:
            return {slot.html_name: keys or ([] if slot.takes_several else [""])}
        return {slot.html_name: [",".join(keys)]}
    if kind == "boolean" and isinstance(slot.widget, forms.CheckboxInput):
        return {slot.html_name: ["on"] if _as_python(slot.field, value) else []}
    python_value = _as_python(slot.field, value)
    if kind == "json":
        return {slot.html_name: ["" if value is None else json.dumps(value, ensure_ascii=False)]}
    is_one_box = [control.name for control in slot.controls] == [slot.bound.html_name]
    if is_one_box and kind in ("text", "duration"):
        return {slot.html_name: [python_value or ""]}
    markup = slot.widget.render(slot.html_name, slot.field.prepare_value(python_value))
    return data_of(Page(markup).controls)


def _keys(slot: Slot, value: Any) -> list[str]:
    if slot.takes_several and type(value) is not list:
        raise Mistake("expected a list, with all that it is to hold")
    values = value if slot.takes_several else [value]
    return [_key(slot, each) for each in values if each not in (None, "")]


def _key(slot: Slot, value: Any) -> str:
    if type(value) is dict and "id" in value and value.keys() <= {"id", "text"}:
        value = value["id"]
    if type(value) not in (str, int, float, bool):
        raise Mistake("expected one id" if slot.is_a_relation else "expected one of its choices")
    key = str(value)
    if not lists_every_choice(slot):
        if "," in key and slot.takes_several and not slot.has_options:
            raise Mistake("this field cannot take an id that has a comma")
        return key
    if any(option.value == key for option in slot.options):
        return key
    by_its_words = [option.value for option in slot.options if option.text == key]
    if len(by_its_words) == 1 and not slot.is_a_relation:  # A list shows the words.
        return by_its_words[0]
    known = [f"{each.value} ({each.text})" for each in slot.options if each.value]
    if slot.is_secret or slot.is_a_relation or len(known) > MOST_CHOICES_SHOWN:
        raise Mistake(f"{clip(key)} is none of its ids or choices; find them with admin_choices")
    raise Mistake(f"{clip(key)} is none of its choices, which are: {clip(', '.join(known), 500)}")


def _as_python(field: Any, value: Any) -> Any:
    kind = type_of(field)
    if kind == "json":
        return value
    if kind.startswith("boolean"):
        if type(value) is not bool and (value is not None or kind == "boolean"):
            raise Mistake("expected true or false")
        return value
    if value is None or value == "":
        return None
    if kind == "parts":
        if type(value) is not list or len(value) != len(field.fields):
            raise Mistake(f"expected a list of {len(field.fields)} parts")
        return list(map(_as_python, field.fields, value))
    if kind == "list" and type(value) is list:
        return [_as_python(field.base_field, each) for each in value]
    if type(value) not in (str, int, float):
        raise Mistake(f"expected {_EXPECTED.get(kind, 'text')}")
    try:
        return _PARSERS.get(kind, str)(str(value).strip() if kind in _PARSERS else value)
    except (ValueError, InvalidOperation):
        raise Mistake(f"expected {_EXPECTED[kind]}") from None


def _decimal(text: str) -> Decimal:
    number = Decimal(text)
    if not number.is_finite() or abs(number.adjusted()) > 1000:
        raise ValueError
    return number


def _time(text: str) -> datetime.time:
    time = datetime.time.fromisoformat(text)
    if time.tzinfo is not None:  # The widget would drop it in silence.
        raise ValueError
    return time


def _datetime(text: str) -> datetime.datetime:
    moment = datetime.datetime.fromisoformat(text)
    if timezone.is_aware(moment) and not settings.USE_TZ:  # The widget would drop its offset.
        return timezone.make_naive(moment)
    return moment


_PARSERS: dict[str, Callable[[str], Any]] = {
    "integer": lambda text: int(text.removesuffix(".0")),
    "number": _decimal,
    "decimal": _decimal,
    "date": datetime.date.fromisoformat,
    "time": _time,
    "datetime": _datetime,
}
_EXPECTED = {
    "integer": "a whole number",
    "number": "a number, such as 1.5",
    "decimal": 'a number, such as "1.50"',
    "date": "a date, such as 2026-07-01",
    "time": "a time with no offset, such as 17:30",
    "datetime": "a date and time, such as 2026-07-01T17:30:00",
}


def slug_of(texts: list[str], field: Any) -> str:
    """As the page's script fills in one of `prepopulated_fields`."""
    allows_unicode = getattr(field, "allow_unicode", False)
    text = " ".join(filter(None, texts)).lower()
    if not allows_unicode:
        text = text.translate(_LETTERS)
        if any(letter.isalpha() and not slugify(letter) for letter in text):
            raise Mistake("give this too, since it cannot be made from letters of that alphabet")
    slug = slugify(text, allows_unicode)
    return re.sub("-+$", "", slug[: field.max_length or 50])
