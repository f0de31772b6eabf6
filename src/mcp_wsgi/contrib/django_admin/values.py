"""From what the admin shows, to JSON."""

import datetime
import html
import re
from typing import Any

from django.db.models import Model
from django.db.models.fields.files import FieldFile
from django.utils import timezone
from django.utils.duration import duration_string

from ...bridge.credentials import Withholder
from .secrets import Secrets

_withhold = Withholder({})
_UNSEEN = re.compile(r"<(script|style)\b.*?</\1>", re.DOTALL | re.IGNORECASE)
_PICTURE = re.compile(r"""<img\b[^>]*\balt=["']([^"']+)[^>]*>""", re.IGNORECASE)
_BREAK = re.compile(r"<(br|/p|/li|/div|/tr|/td)\b[^>]*>", re.IGNORECASE)


def text_of(shown: Any) -> str:
    """What a reader sees of a value. Only one that is marked as safe holds HTML."""
    if not hasattr(shown, "__html__"):
        return str(shown)
    return without_tags(str(shown))


def without_tags(markup: str) -> str:
    markup = _BREAK.sub(" ", _PICTURE.sub(r"\1", _UNSEEN.sub("", markup)))
    markup = re.sub(r"<img\b[^>]*>", "(a picture)", markup)
    return " ".join(html.unescape(re.sub("<[^>]*>", "", markup)).split())


def as_an_id(key: Any) -> int | str:
    return key if type(key) is int else str(key)


def as_json(value: Any, secrets: Secrets) -> Any:
    if value is None or type(value) in (bool, int):
        return value
    if type(value) is float:
        return value if value - value == 0 else str(value)  # JSON has no infinity and no NaN.
    if isinstance(value, datetime.datetime) and timezone.is_aware(value):
        value = timezone.localtime(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return duration_string(value)
    if isinstance(value, FieldFile):
        return value.name or None
    if isinstance(value, Model):
        text = secrets.text_of(value)
        return {"id": as_json(as_an_id(value.pk), secrets), "text": text}
    if isinstance(value, dict):
        members = {str(name): as_json(inner, secrets) for name, inner in value.items()}
        return _withhold(members)
    if isinstance(value, list | tuple):
        return [as_json(each, secrets) for each in value]
    if isinstance(value, bytes | memoryview):
        return f"({len(value):,} bytes)"
    if isinstance(value, int):  # A member of `IntegerChoices`.
        return int(value)
    return secrets.scrubbed(text_of(value))


def field_as_json(field: Any, value: Any, secrets: Secrets) -> Any:
    """With `to_field`, a relation's id is not the other row's primary key."""
    shown = as_json(value, secrets)
    target = getattr(field, "target_field", None) if isinstance(value, Model) else None
    if target is not None:
        shown["id"] = as_json(as_an_id(getattr(value, target.attname)), secrets)
    return shown
