"""Forms, held to the small part of JSON Schema that clients can draw.

That is text, numbers, booleans, and one or several choices among *strings*. So a choice among
numbers is shown as text and read back. A rule that a form cannot express, such as a pattern, is put
into words in the field's description. The answer is still checked against the whole schema.
"""

import enum
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, get_args

from ...encoding import Encoder
from ...jsonschema import expectation
from ...protocol import ConfigurationError, JSONObject, clone, encode, without_none
from ...signatures import Arguments, Shape, Shapes, Unsupported, hints

_FORMATS = ("email", "uri", "date", "date-time")
_CHOICES = ("enum", "enumNames", "oneOf")
_KEYWORDS = {
    "string": ("minLength", "maxLength", "format", *_CHOICES),
    "integer": ("minimum", "maximum"),
    "number": ("minimum", "maximum"),
    "boolean": (),
    "array": ("items", "minItems", "maxItems"),
}
_ONLY_IN_WORDS = ("pattern", "multipleOf", "exclusiveMinimum", "exclusiveMaximum")


class Form:
    """`schema` is what the client is sent, and `load` reads what the user filled in."""

    def __init__(self, shape: Shape, labels: Mapping[str, Mapping[Any, str]]) -> None:
        self._arguments = Arguments(shape)
        whole = self._arguments.schema
        fields = {
            name: _drawable(name, schema, labels.get(name, {}))
            for name, schema in whole["properties"].items()
        }
        self.schema = without_none(type="object", properties=fields, required=whole.get("required"))

    def load(self, content: JSONObject) -> Any:
        """A number that was shown as text is mended as any quoted argument is."""
        known = self.schema["properties"]
        return self._arguments.load({k: v for k, v in content.items() if k in known})


def form_of(fields: Any) -> Form:
    """From a dataclass or a model, or from a hand-written schema."""
    if not isinstance(fields, Mapping):
        return _typed_form(fields)
    # `enumNames` is the protocol's own keyword, which the validator does not know.
    properties, labels = {}, {}
    for name, schema in fields.get("properties", {}).items():
        properties[name] = {k: v for k, v in schema.items() if k != "enumNames"}
        labels[name] = dict(zip(schema.get("enum", ()), schema.get("enumNames", ()), strict=False))
    return Form(Shape({**fields, "properties": properties}, clone), labels)


@lru_cache(maxsize=256)
def _typed_form(kind: Any) -> Form:
    try:
        shape = Shapes(Encoder()).of(kind)
    except Unsupported as error:
        raise ConfigurationError(f"The form {kind!r}: {error}.") from None
    if "properties" not in shape.schema:
        raise ConfigurationError(f"A form is a dataclass or a schema of an object, not {kind!r}.")
    annotations = {
        name: field.annotation for name, field in getattr(kind, "model_fields", {}).items()
    }
    if isinstance(kind, type) and hints.is_record(kind):
        annotations = {field.name: field.hint for field in hints.record_fields(kind, False)}
    return Form(shape, {name: dict(_member_names(hint)) for name, hint in annotations.items()})


def _member_names(hint: Any) -> Iterator[tuple[Any, str]]:
    """A bare 1 or 2 would mean nothing to the user, so an enum of numbers is shown by its names."""
    if isinstance(hint, enum.EnumType):
        members: Any = hint
        for member in members:
            if not isinstance(member.value, str):
                yield member.value, _label(member)
    for inner in get_args(hint):
        yield from _member_names(inner)


def _label(member: enum.Enum) -> str:
    return str(getattr(member, "label", None) or _title(member.name.lower()))


def _title(name: str) -> str:
    words = name.replace("_", " ").strip() or name
    return words[:1].upper() + words[1:]


def _drawable(name: str, schema: JSONObject, labels: Mapping[Any, str]) -> JSONObject:
    """One field, with only the keywords that a client knows how to draw."""
    if "enum" in schema:
        schema = schema | _as_text(schema, labels)
    elif "enum" in schema.get("items", {}):
        schema = _as_several_texts(schema, labels)
    if not _can_be_drawn(schema):
        raise ConfigurationError(
            f"The form field {name!r} must be text, a number, a boolean, or a list of choices."
        )
    kept = ("type", "title", "description", "default", *_KEYWORDS[schema["type"]])
    field = {keyword: value for keyword, value in schema.items() if keyword in kept}
    if "format" in field and field["format"] not in _FORMATS:
        del field["format"]
    if not schema.keys().isdisjoint(_ONLY_IN_WORDS):
        description = field.get("description", "")
        field["description"] = f"{description} Enter {expectation(schema)}.".strip()
    return {"title": _title(name)} | field


def _can_be_drawn(schema: JSONObject) -> bool:
    kind = schema.get("type")
    if kind == "array":
        items = schema.get("items", {})
        return "enum" in items or "anyOf" in items
    return type(kind) is str and kind in _KEYWORDS


def _as_several_texts(schema: JSONObject, labels: Mapping[Any, str]) -> JSONObject:
    """A list of choices. The protocol gives these their titles through `anyOf`."""
    items = _as_text(schema["items"], labels)
    if items.get("enumNames"):
        titled = zip(items["enum"], items["enumNames"], strict=True)
        items = {"anyOf": [{"const": value, "title": title} for value, title in titled]}
    several = schema | {"items": items}
    if "default" in schema:
        several["default"] = list(map(_spelled, schema["default"]))
    return several


def _as_text(schema: JSONObject, labels: Mapping[Any, str]) -> JSONObject:
    values = schema["enum"]
    return without_none(
        type="string",
        enum=list(map(_spelled, values)),
        enumNames=[labels.get(value, _spelled(value)) for value in values] if labels else None,
        default=_spelled(schema["default"]) if "default" in schema else None,
    )


def _spelled(value: Any) -> str:
    return value if type(value) is str else encode(value).decode()
