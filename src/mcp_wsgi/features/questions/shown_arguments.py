"""A call's arguments as the approval page shows them."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from ...encoding import Encoder
from ...engine import Call, Target
from ...foreign import inherits, is_model
from ...protocol import File, JSONObject, Unsendable


def labels_of(target: Target) -> dict[str, str]:
    """The title of each argument that has one."""
    labels = {}
    for name, schema in target.arguments.schema.get("properties", {}).items():
        if type(schema) is dict and "title" in schema:
            labels[name] = schema["title"]
    return labels


def as_given(call: Call, encoder: Encoder) -> JSONObject:
    """What the handler will be given, which is what the user approves.

    It differs from what was sent. Mistakes are repaired, some keys are dropped, and defaults are
    filled in.
    """
    defaults = {each.name: each.default for each in call.target.handler.parameters}
    given = defaults | call.target.load(call)
    return {name: _shown(value, encoder) for name, value in given.items()}


def _shown(value: Any, encoder: Encoder) -> Any:
    """As JSON if it has such a form, and otherwise as text, since it is for a person."""
    if isinstance(value, File):
        return str(value)
    if inherits(type(value), ("django",), "UploadedFile"):
        return f"{value.name} ({value.size:,} bytes)"
    value = _members_of(value, encoder)
    kind = type(value)
    if isinstance(value, Mapping):
        return {str(key): _shown(item, encoder) for key, item in value.items()}
    if kind in (list, tuple, set, frozenset) or inherits(kind, ("django",), "QuerySet"):
        return [_shown(item, encoder) for item in value]
    try:
        return encoder.plain(value)
    except Unsendable:
        if kind is bytes:
            return value.decode(errors="replace")
        return str(value)


def _members_of(value: Any, encoder: Encoder) -> Any:
    """All the fields of a form, a serializer, a model or a dataclass. Any other value stays."""
    kind = type(value)
    if hasattr(value, "cleaned_data"):
        return {_label_in(value, name): item for name, item in value.cleaned_data.items()}
    if hasattr(value, "validated_data"):
        return value.validated_data
    if is_model(kind):
        return dict(value)
    if is_dataclass(kind) and not encoder.registered_for(kind):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value


def _label_in(form: Any, name: str) -> str:
    field = form.fields.get(name)
    if field is None or not field.label:
        return name
    return f"{field.label} ({name})"
