"""An action's arguments, and where each goes: into the URL, the query string or the body."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rest_framework import versioning
from rest_framework.serializers import BaseSerializer, JSONField, ListSerializer, Serializer
from rest_framework.settings import api_settings

from ... import ConfigurationError
from ...bridge.operation import FORM, JSON, MULTIPART, PARAMETER, Argument, Inputs, Place
from ...bridge.requests.building import is_json
from ...foreign import package_of
from ...jsonschema import object_schema
from ...protocol import JSONObject
from ..django.door.handler import Destination
from ..django.inputs import fields
from ..django.inputs.serializers import input_schema
from . import filters, paths, samples, spectacular
from .actions import Action
from .reading import Handed, Reading

_TEXT = {"type": "string"}
_BY_CONVERTER: JSONObject = {
    "int": {"type": "integer", "minimum": 0},
    "uuid": _TEXT | {"format": "uuid"},
}
_WITH_BODY = ("create", "update", "partial_update")


def check_options(options: Mapping[str, Any]) -> None:
    for name in ("serializer", "query"):
        kind = options.get(name)
        if kind is not None and not (isinstance(kind, type) and issubclass(kind, Serializer)):
            raise ConfigurationError(f"{name}= must be a serializer's class, not {kind!r}.")
    if options.get("trust_caller") not in (True, False, None):
        raise ConfigurationError("trust_caller must be True or False.")


def inputs_of(action: Action, options: Mapping[str, Any]) -> Inputs:
    return _Reader(action, options).inputs


class _Reader:
    """Asks a sample of the view, and reads its source. A later find replaces an earlier one."""

    def __init__(self, action: Action, options: Mapping[str, Any]) -> None:
        assert action.route is not None, "Only an action that has a route is read."
        self._action, self._options, self._route = action, options, action.route
        self._view, self._reading = samples.sample_view(action), Reading(action)
        self._told = spectacular.told_of(action, self._view)
        # REST framework prefers the more exact type and ignores `q=`, which is slow to parse.
        self.inputs = Inputs(list(action.paths), accept=f"{JSON}, */*")
        self._set_version()
        parameters = frozenset(PARAMETER.findall("".join(self.inputs.paths)))
        self.inputs.target = Destination(action.route, parameters)
        self._json_fields: set[str] = set()
        found = [*self._in_path(), *self._in_query(), *self._in_body()]
        self.inputs.arguments = list({(each.place, each.key): each for each in found}.values())
        for each in self.inputs.arguments:
            if each.place in ("field", "body"):  # This matters only if the body is a form.
                each.style = "json" if each.key in self._json_fields else "dotted"

    def _set_version(self) -> None:
        scheme, version, inputs = (
            self._view.request.versioning_scheme,
            self._view.request.version,
            self.inputs,
        )
        if version is None:
            return
        if isinstance(scheme, versioning.URLPathVersioning):
            inputs.paths = [
                p.replace(f"{{{scheme.version_param}}}", str(version)) for p in inputs.paths
            ]
        elif scheme.default_version is None and isinstance(
            scheme, versioning.AcceptHeaderVersioning
        ):
            inputs.accept = f"{JSON}; {scheme.version_param}={version}"
        elif scheme.default_version is None and isinstance(
            scheme, versioning.QueryParameterVersioning
        ):
            inputs.fixed_query = {scheme.version_param: str(version)}

    def _in_path(self) -> Iterator[Argument]:
        view, converters = self._view, paths.converters(self._route)
        field = getattr(view, "lookup_field", "pk")
        lookup = getattr(view, "lookup_url_kwarg", None) or field
        keys = [PARAMETER.findall(each) for each in self.inputs.paths]
        for key in dict.fromkeys(name for each in keys for name in each):
            schema, name = _BY_CONVERTER.get(converters.get(key, ""), fields.KEY), key
            # A list of a shelf's books has a `pk` too, and that is the shelf's.
            is_for_one = self._action.settings.get("detail") or "get_object" in self._reading.uses
            if key == lookup and is_for_one:
                name, known = field, fields.key_of(samples.queryset(self._action, view), field)
                # The site's own `get_object` may also take such words as `me`.
                is_stock = package_of(getattr(view, "get_object", None)) == "rest_framework"
                about = known.get("description")
                schema = known if is_stock else fields.described(dict(schema), about)
            is_required = all(key in each for each in keys)
            name = "id" if name == "pk" else name
            yield Argument("path", key, schema, is_required, "simple", False, name=name)

    def _in_query(self) -> Iterator[Argument]:
        view, reading = self._view, self._reading
        for key, is_list in reading.names["query"].items():
            if key != api_settings.URL_FORMAT_OVERRIDE:
                yield Argument(
                    "query", key, {"type": "array", "items": _TEXT} if is_list else _TEXT
                )
        yield from self._told.parameters
        if "filter_queryset" in reading.uses:
            yield from filters.arguments(view, samples.queryset(self._action, view))
        if reading.uses & {"paginate_queryset", "paginator"}:
            yield from filters.of_paginator(getattr(view, "paginator", None), view)
        kinds = [self._kind(each) for each in reading.handed if each.place == "query"]
        kinds += [*self._told.query_serializers, self._options.get("query")]
        kinds += [self._options.get("serializer")] if self._action.method == "get" else []
        for kind in filter(None, kinds):
            for each in _members("query", self._schema(kind, is_partial=False)):
                yield replace(each, style="json" if each.key in self._json_fields else "dotted")

    def _kind(self, handed: Handed) -> Any:
        if handed.to is None:
            return samples.serializer_class(self._view)
        return handed.to if issubclass(handed.to, BaseSerializer) else None

    def _schema(self, kind: Any, is_partial: bool) -> JSONObject:
        try:
            serializer = samples.serializer(self._view, kind) if isinstance(kind, type) else kind
            if isinstance(serializer, ListSerializer):
                return {"type": "array", "items": self._schema(serializer.child, is_partial)}
            if (kinds := spectacular.alternatives(serializer)) is not None:
                every = (self._schema(each, is_partial).get("properties", {}) for each in kinds)
                return object_schema(dict(ChainMap(*every)))
            if not hasattr(type(serializer), "fields"):
                return {}
            schema = input_schema(serializer, is_partial)
            named = serializer.fields.items()
            self._json_fields |= {name for name, field in named if isinstance(field, JSONField)}
            return schema
        except (AttributeError, KeyError, TypeError, AssertionError) as error:
            if not re.search("(?i)user", str(error)):
                return samples.loose_schema(kind if isinstance(kind, type) else type(kind))
            raise ConfigurationError(
                f"the fields of {getattr(kind, '__name__', kind)} cannot be read without a user "
                f"({error!r}). Give it a serializer= whose fields can."
            ) from error

    def _in_body(self) -> Iterator[Argument]:
        if self._action.method == "get":
            return
        reading, inputs = self._reading, self.inputs
        schema = self._body_schema()
        read = {
            k: {"type": "array", "items": _TEXT} if is_list else {}
            for k, is_list in reading.names["body"].items()
        }
        has_other_input = schema is not None or read or reading.other_uses_of_body > 0
        if reading.names["files"] and (reading.needs_a_file or not has_other_input):
            raise ConfigurationError(
                "it takes a file, which JSON cannot carry. Write a plain tool that takes it as "
                "base64."
            )
        if not has_other_input and not self._told.has_body:
            return
        inputs.media_type = self._media_type()
        if schema is not None and schema.get("type") != "object":
            yield Argument("body", "body", schema, is_required=bool(schema))
        elif schema is None and not read:
            inputs.is_open = True
            yield Argument("body", "body", {"description": "The request's body."})
        else:
            known = (schema or {}).get("properties", {})
            inputs.is_open = schema is not None and "additionalProperties" not in schema
            yield from _members("field", schema or {})
            yield from (Argument("field", k, each) for k, each in read.items() if k not in known)

    def _body_schema(self) -> JSONObject | None:
        action, view = self._action, self._view
        handed = [
            each for each in self._reading.handed if each.place == "body" and self._kind(each)
        ]
        is_many = bool(handed) and handed[0].is_many
        is_partial = action.method == "patch" or (bool(handed) and handed[0].is_partial)
        given = self._options.get("serializer")
        kind = given or (
            self._kind(handed[0]) if handed and not self._told.body else self._told.body
        )
        kind = kind or self._own_serializer()
        if kind is None:
            return None
        schema = self._schema(kind, is_partial and not is_many)
        if not is_many or schema.get("type") != "object":
            return schema
        # In a bulk update, that serializer may only check the keys, and the view's own the rest.
        if not given and self._reading.other_uses_of_body > 0 and action.method != "delete":
            usual = samples.serializer_class(view)
            more = self._schema(usual, is_partial=True).get("properties", {}) if usual else {}
            schema = object_schema(
                more | schema["properties"], schema.get("required", ()), open=True
            )
        elif is_partial:
            schema = self._schema(kind, is_partial=True)
        return {"type": "array", "items": schema, "description": "The request's body."}

    def _own_serializer(self) -> Any:
        """Where the source does not say. An extra action's usual serializer is for its reply."""
        action, view, reading = self._action, self._view, self._reading
        chosen = samples.serializer_class(view)
        if action.handler == action.method and action.name not in _WITH_BODY:  # An `APIView`.
            return chosen if action.method != "delete" and not reading.names["body"] else None
        if action.name in _WITH_BODY and chosen is None and reading.handed:
            raise ConfigurationError(
                "the serializer of its body is not known. Give it a serializer=."
            )
        others = (samples.serializer_class(view, each) for each in ("retrieve", "create", "list"))
        is_its_own = "serializer_class" in action.settings or chosen not in others
        return chosen if action.name in _WITH_BODY or is_its_own else None

    def _media_type(self) -> str:
        kinds = [str(parser.media_type) for parser in self._view.get_parsers()]
        forms = [each for each in (FORM, MULTIPART) if each in kinds]
        json = [JSON] if JSON in kinds else list(filter(is_json, kinds))
        usable = forms + json if self._reading.needs_a_form else json + forms
        if not usable:
            raise ConfigurationError(
                f"it takes only {' or '.join(kinds) or 'no body'}, such as a file."
            )
        return usable[0]


def _members(place: Place, schema: JSONObject) -> Iterator[Argument]:
    for name, each in schema.get("properties", {}).items():
        yield Argument(place, name, each, name in schema.get("required", ()))
