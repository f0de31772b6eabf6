"""What `@extend_schema` says of a view's input. drf-spectacular itself is never imported."""

import inspect
from typing import Any, NamedTuple

from rest_framework.serializers import BaseSerializer

from ...bridge.operation import JSON, Argument
from ...foreign import inherits, package_of
from ...forwarding import is_reserved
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
    schema = _only_the_decorators(_schema_class(action))
    if schema is None:
        return Told([], [], None)
    schema.view = view
    schema.method = action.method.upper()
    parameters = []
    query_serializers = []
    for listed in schema.get_override_parameters():
        if _is_serializer(listed):
            query_serializers.append(listed)
        elif _can_be_an_argument(listed):
            parameters.append(_argument(listed))
    body = schema.get_request_serializer()
    is_by_media_type = isinstance(body, dict) and "/" in str(next(iter(body), ""))
    if is_by_media_type:
        body = body.get(JSON, next(iter(body.values())))
    has_body = body is not None and getattr(body, "name", "") != "NONE"  # `OpenApiTypes.NONE`.
    return Told(parameters, query_serializers, body if _is_serializer(body) else None, has_body)


def _schema_class(action: Action) -> type:
    """The decorator leaves a subclass of the view's schema class on the method, or on the class."""
    handler = getattr(action.view, action.handler)
    given = getattr(handler, "kwargs", {}).get("schema") or action.settings.get("schema")
    if given is None:
        given = inspect.getattr_static(action.view, "schema")  # Reading it would make a new one.
    return given if isinstance(given, type) else type(given)


def _only_the_decorators(kind: type) -> Any:
    """An instance that says what `@extend_schema` was given, and nothing that it would work out.

    Each decorator adds a class `ExtendedSchema`, which asks its base for whatever it was not told.
    drf-spectacular has no public way to read them. So we put a class that knows nothing between the
    last of them and its base. `None` if the view has no such decorator.
    """
    added = [
        base
        for base in kind.__mro__
        if base.__name__ == "ExtendedSchema" and package_of(base) == "drf_spectacular"
    ]
    if not added:
        return None
    under_them = kind.__mro__[kind.__mro__.index(added[-1]) + 1]
    knows_nothing: dict[str, Any] = {
        "get_override_parameters": lambda _: [],
        "get_request_serializer": lambda _: None,
    }
    silent = type("Silent", (under_them,), knows_nothing)
    return type("Told", (kind, silent), {})()


def alternatives(serializer: Any) -> list[Any] | None:
    """The serializers that a `PolymorphicProxySerializer` stands for."""
    if not inherits(type(serializer), ("drf_spectacular",), "PolymorphicProxySerializer"):
        return None
    given = serializer.serializers
    return list(given.values() if isinstance(given, dict) else given)


def _is_serializer(value: Any) -> bool:
    return issubclass(value if isinstance(value, type) else type(value), BaseSerializer)


def _can_be_an_argument(given: Any) -> bool:
    """`given` is an `OpenApiParameter`."""
    if given.exclude or given.response:
        return False
    if given.location == "header":
        return given.required and not is_reserved(given.name)
    return bool(given.location == "query")


def _argument(given: Any) -> Argument:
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
    explode = given.explode
    if explode is None:
        explode = style == "form"
    schema = fields.described(schema, given.description, given.default)
    return Argument(given.location, given.name, schema, bool(given.required), style, explode)
