"""What `@extend_schema` says of a view's input. drf-spectacular itself is never imported."""

from typing import Any, NamedTuple

from rest_framework.serializers import BaseSerializer

from ...bridge.operation import JSON, Argument
from ...bridge.origins import is_reserved
from ...foreign import inherits, package_of
from ...jsonschema.portable import choice
from ...openapi.document import Document, as_json
from ...openapi.schemas import plain_schema
from ..django.inputs import fields
from .actions import Action

# By the name of a Python type, or of a member of `OpenApiTypes`.
_TYPES = {"int": "integer", "int32": "integer", "int64": "integer", "bool": "boolean"}
_TYPES |= dict.fromkeys(("float", "double", "number", "decimal"), "number")


class Told(NamedTuple):
    """`body` and `query_serializers` are serializers, or their classes."""

    parameters: list[Argument]
    query_serializers: list[Any]
    body: Any
    has_body: bool = False


def told_of(action: Action, view: Any) -> Told:
    """The decorator leaves a subclass of the view's schema class on the method, or on the class."""
    on_method = getattr(getattr(action.view, action.handler), "kwargs", {}).get("schema")
    given = on_method or action.settings.get("schema")
    given = given or next(vars(b)["schema"] for b in action.view.__mro__ if "schema" in vars(b))
    kind: Any = given if isinstance(given, type) else type(given)
    is_added = [
        b.__name__ == "ExtendedSchema" and package_of(b) == "drf_spectacular" for b in kind.__mro__
    ]
    if not any(is_added):
        return Told([], [], None)
    # Under the decorators we put a class that knows nothing, so that only their own words are
    # heard.
    silent: dict[str, Any] = {
        "get_override_parameters": lambda _: [],
        "get_request_serializer": lambda _: None,
    }
    base = kind.__mro__[len(is_added) - is_added[::-1].index(True)]
    schema = type("Told", (kind, type("Silent", (base,), silent)), {})()
    schema.view, schema.method = view, action.method.upper()
    listed, body = schema.get_override_parameters(), schema.get_request_serializer()
    serializers = [each for each in listed if _is_serializer(each)]
    parameters = [_argument(each) for each in listed if not _is_serializer(each)]
    if isinstance(body, dict) and "/" in str(next(iter(body), "")):  # By media type.
        body = body.get(JSON, next(iter(body.values())))
    has_body = body is not None and getattr(body, "name", "") != "NONE"
    known = body if _is_serializer(body) else None
    return Told(list(filter(None, parameters)), serializers, known, has_body)


def alternatives(serializer: Any) -> list[Any] | None:
    """The serializers that a `PolymorphicProxySerializer` stands for."""
    if not inherits(type(serializer), ("drf_spectacular",), "PolymorphicProxySerializer"):
        return None
    given = serializer.serializers
    return list(given.values() if isinstance(given, dict) else given)


def _is_serializer(value: Any) -> bool:
    return issubclass(value if isinstance(value, type) else type(value), BaseSerializer)


def _argument(given: Any) -> Argument | None:
    is_header = given.location == "header" and given.required and not is_reserved(given.name)
    if given.exclude or given.response or not (given.location == "query" or is_header):
        return None
    if isinstance(given.type, dict):
        schema = plain_schema(Document.empty(), given.type)
    else:
        name = getattr(given.type, "name", getattr(given.type, "__name__", ""))
        schema = {"type": _TYPES.get(str(name).lower(), "string")}
    if given.enum and schema.get("type") != "array":
        schema = choice(as_json(list(given.enum)))
    if given.many and schema.get("type") != "array":
        schema = {"type": "array", "items": schema}
    style = given.style or "form"
    explode = style == "form" if given.explode is None else given.explode
    schema = fields.described(schema, given.description, given.default)
    return Argument(given.location, given.name, schema, bool(given.required), style, explode)
