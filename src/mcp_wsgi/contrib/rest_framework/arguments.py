"""An action's arguments, and where each goes: into the URL, the query string or the body."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from rest_framework import versioning
from rest_framework.parsers import FileUploadParser
from rest_framework.serializers import BaseSerializer, JSONField, ListSerializer, Serializer
from rest_framework.settings import api_settings

from ... import ConfigurationError
from ...bridge.operation import (
    FORM,
    JSON,
    MULTIPART,
    PARAMETER,
    About,
    Argument,
    InAForm,
    Inputs,
    Place,
    is_json,
)
from ...bridge.registration import check_trust_caller
from ...foreign import package_of
from ...jsonschema import object_schema
from ...protocol import JSONObject, file_schema, has_files, is_file_schema
from ..django.door.handler import Destination
from ..django.inputs import fields
from ..django.inputs.serializers import input_schema
from . import filters, labels, paths, samples, spectacular
from .actions import Action
from .in_a_form import in_a_form
from .reading import Handed, Reading

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_BY_CONVERTER: JSONObject = {
    "int": {"type": "integer", "minimum": 0},
    "uuid": _TEXT | {"format": "uuid"},
}
_NAMES_OF_FILES = ("file", "files", "upload", "attachment", "attachments", "image", "photo")
_WITH_BODY = ("create", "update", "partial_update")


def check_options(options: Mapping[str, Any]) -> None:
    for name in ("serializer", "query"):
        kind = options.get(name)
        if kind is not None and not (isinstance(kind, type) and issubclass(kind, Serializer)):
            raise ConfigurationError(f"{name}= must be a serializer's class, not {kind!r}.")
    check_trust_caller(options)


def inputs_of(action: Action, options: Mapping[str, Any]) -> Inputs:
    return _Reader(action, options).inputs


class _Reader:
    """Asks a sample of the view, and reads its source. A later find replaces an earlier one."""

    def __init__(self, action: Action, options: Mapping[str, Any]) -> None:
        assert action.route is not None, "Only an action that has a route is read."
        self._action = action
        self._options = options
        self._route = action.route
        self._view = samples.sample_view(action)
        self._reading = Reading(action)
        self._told = spectacular.told_of(action, self._view)
        # REST framework prefers the more exact type and ignores `q=`, which is slow to parse.
        self.inputs = Inputs(list(action.paths), accept=f"{JSON}, */*")
        self._set_version()
        parameters = frozenset(PARAMETER.findall("".join(self.inputs.paths)))
        self.inputs.destination = Destination(action.route, parameters)
        self._json_fields: set[str] = set()
        self._about: dict[str, About] = {}
        self._in_a_form: dict[str, InAForm] = {}
        found = [*self._in_path(), *self._in_query(), *self._in_body()]
        self.inputs.arguments = list({(each.place, each.key): each for each in found}.values())
        for argument in self.inputs.arguments:
            if argument.place in ("field", "body"):  # This matters only if the body is a form.
                argument.style = self._style_of(argument.key)
                argument.in_a_form = self._in_a_form.get(argument.key, argument.in_a_form)
            if argument.place != "path":
                argument.about = self._about.get(argument.key, argument.about)
        self._settle_files()

    def _settle_files(self) -> None:
        """A file needs a multipart form. Without a parser for one, REST cannot send it either."""
        inputs = self.inputs
        with_files = [each for each in inputs.arguments if has_files(each.schema)]
        if not with_files or self._takes_a_bare_file():
            return
        inputs.is_a_form_with_files = MULTIPART in self._parsed()
        if inputs.is_a_form_with_files:
            return
        if any(each.is_required and is_file_schema(each.schema) for each in with_files):
            raise ConfigurationError("it needs a file, and its view has no MultiPartParser.")
        inputs.arguments = [each for each in inputs.arguments if not is_file_schema(each.schema)]

    def _takes_a_bare_file(self) -> bool:
        """As the whole body, which is what `FileUploadParser` reads."""
        parsers = self._view.get_parsers()
        return bool(parsers) and isinstance(parsers[0], FileUploadParser)

    def _parsed(self) -> list[str]:
        return [str(parser.media_type) for parser in self._view.get_parsers()]

    def _style_of(self, key: str) -> str:
        return "json" if key in self._json_fields else "dotted"

    def _set_version(self) -> None:
        """Name the version in the request, wherever the view's scheme needs that."""
        inputs = self.inputs
        scheme = self._view.request.versioning_scheme
        version = self._view.request.version
        if version is None:
            return
        if isinstance(scheme, versioning.URLPathVersioning):
            parameter = f"{{{scheme.version_param}}}"
            inputs.paths = [path.replace(parameter, str(version)) for path in inputs.paths]
        elif scheme.default_version is not None:
            return
        elif isinstance(scheme, versioning.AcceptHeaderVersioning):
            inputs.accept = f"{JSON}; {scheme.version_param}={version}"
        elif isinstance(scheme, versioning.QueryParameterVersioning):
            inputs.fixed_query = {scheme.version_param: str(version)}

    def _in_path(self) -> Iterator[Argument]:
        converters = paths.converters(self._route)
        lookup_field = getattr(self._view, "lookup_field", "pk")
        lookup_key = getattr(self._view, "lookup_url_kwarg", None) or lookup_field
        # A list of a shelf's books has a `pk` too, and that is the shelf's.
        is_for_one_row = self._action.settings.get("detail") or "get_object" in self._reading.uses
        keys_by_path = [PARAMETER.findall(path) for path in self.inputs.paths]
        for key in dict.fromkeys(chain(*keys_by_path)):
            name = key
            schema = _BY_CONVERTER.get(converters.get(key, ""), fields.KEY)
            if key == lookup_key and is_for_one_row:
                name = lookup_field
                schema = self._schema_of_lookup(lookup_field, schema)
            if name == "pk":
                name = "id"
            is_required = all(key in keys for keys in keys_by_path)
            yield Argument("path", key, schema, is_required, "simple", explode=False, name=name)

    def _schema_of_lookup(self, lookup_field: str, by_the_route: JSONObject) -> JSONObject:
        by_the_model = fields.key_of(samples.queryset(self._action, self._view), lookup_field)
        if package_of(getattr(self._view, "get_object", None)) == "rest_framework":
            return by_the_model
        # The site's own `get_object` may also take such words as `me`.
        return fields.described(dict(by_the_route), by_the_model.get("description"))

    def _in_query(self) -> Iterator[Argument]:
        view = self._view
        reading = self._reading
        for each in [reading, *(Reading(self._action, helper) for helper in self._helpers())]:
            for key, is_list in each.names["query"].items():
                if key != api_settings.URL_FORMAT_OVERRIDE:
                    yield Argument("query", key, _TEXTS if is_list else _TEXT)
        yield from self._told.parameters
        if "filter_queryset" in reading.uses:
            yield from filters.arguments(view, samples.queryset(self._action, view))
        if reading.uses & {"paginate_queryset", "paginator"}:
            yield from filters.of_paginator(getattr(view, "paginator", None), view)
        for kind in self._query_serializers():
            for argument in _members("query", self._schema(kind, is_partial=False)):
                yield replace(argument, style=self._style_of(argument.key))

    def _helpers(self) -> list[Any]:
        """The filter backends and the paginator that the view uses. They read the query too."""
        helpers = []
        if "filter_queryset" in self._reading.uses:
            helpers += [kind() for kind in getattr(self._view, "filter_backends", ())]
        if self._reading.uses & {"paginate_queryset", "paginator"}:
            helpers.append(getattr(self._view, "paginator", None))
        return [each for each in helpers if each is not None]

    def _query_serializers(self) -> list[Any]:
        kinds = [self._kind(each) for each in self._reading.handed if each.place == "query"]
        kinds.extend(self._told.query_serializers)
        kinds.append(self._options.get("query"))
        if self._action.method == "get":  # It has no body for `serializer=` to describe.
            kinds.append(self._options.get("serializer"))
        return [kind for kind in kinds if kind is not None]

    def _kind(self, handed: Handed) -> Any:
        """The serializer's class that the data is handed to, or `None` if it is something else."""
        if handed.to is None:
            return samples.serializer_class(self._view)
        if issubclass(handed.to, BaseSerializer):
            return handed.to
        return None

    def _schema(self, given: Any, is_partial: bool) -> JSONObject:
        """`given` is a serializer, or the class of one."""
        kind = given if isinstance(given, type) else type(given)
        try:
            serializer = samples.serializer(self._view, kind) if given is kind else given
            return self._schema_of_instance(serializer, is_partial)
        except (AttributeError, KeyError, TypeError, AssertionError) as error:
            # It has reached for something that only a real request has. Nothing but the error's
            # text says what, as in "'AnonymousUser' object has no attribute 'team'". Fields that
            # depend on the user are not guessed at, since all callers share the schema.
            if "user" not in str(error).lower():
                return samples.loose_schema(kind)
            raise ConfigurationError(
                f"the fields of {kind.__name__} cannot be read without a user "
                f"({error!r}). Give it a serializer= whose fields can."
            ) from error

    def _schema_of_instance(self, serializer: Any, is_partial: bool) -> JSONObject:
        if isinstance(serializer, ListSerializer):
            return {"type": "array", "items": self._schema(serializer.child, is_partial)}
        alternatives = spectacular.alternatives(serializer)
        if alternatives is not None:
            every = [self._schema(each, is_partial).get("properties", {}) for each in alternatives]
            return object_schema(dict(ChainMap(*every)))
        if not hasattr(type(serializer), "fields"):  # A bare `BaseSerializer` declares nothing.
            return {}
        schema = input_schema(serializer, is_partial)
        for name, field in serializer.fields.items():
            if isinstance(field, JSONField):
                self._json_fields.add(name)
            is_listed = "enum" in str(schema["properties"].get(name))
            self._about[name] = labels.about(field, has_fixed_choices=is_listed)
            self._in_a_form[name] = in_a_form(field, is_partial, self._action.name == "create")
        return schema

    def _in_body(self) -> Iterator[Argument]:
        if self._action.method == "get":
            return
        reading = self._reading
        if self._takes_a_bare_file():
            self.inputs.media_type = self._parsed()[0]
            yield Argument("body", "body", file_schema(), is_required=True, name="file")
            return
        schema = self._body_schema()
        names_read = reading.names["body"]
        has_other_input = schema is not None or bool(names_read) or reading.uses_body_otherwise
        if not has_other_input and not reading.names["files"] and not self._told.has_body:
            return
        self.inputs.media_type = self._media_type()
        yield from self._fields_in(schema, names_read)
        needs_its_files = reading.needs_a_file or not has_other_input
        for key, is_list in reading.names["files"].items():
            files = {"type": "array", "items": file_schema()} if is_list else file_schema()
            yield Argument(
                "field", key, files, needs_its_files and len(reading.names["files"]) == 1
            )

    def _fields_in(
        self, schema: JSONObject | None, names_read: dict[str, bool]
    ) -> Iterator[Argument]:
        if schema is None and not names_read and not self._reading.names["files"]:
            self.inputs.is_open = True  # It has a body, of which nothing is known.
            yield Argument("body", "body", {"description": "The request's body."})
            return
        if schema is None:
            schema = object_schema({})
        if schema.get("type") != "object":
            yield Argument("body", "body", schema, is_required=bool(schema))
            return
        self.inputs.is_open = "additionalProperties" not in schema
        yield from _members("field", schema)
        for key, is_list in names_read.items():
            if key in schema.get("properties", {}):
                continue
            # `request.data` holds the files too. Only the name and the parsers tell which is one.
            is_a_file = key in _NAMES_OF_FILES and self._parsed()[0] == MULTIPART
            one = file_schema() if is_a_file else _TEXT
            if is_list:
                yield Argument("field", key, {"type": "array", "items": one})
            else:
                yield Argument("field", key, one if is_a_file else {})

    def _body_schema(self) -> JSONObject | None:
        handed = self._first_handed_body()
        kind = self._options.get("serializer") or self._told.body
        if kind is None and handed is not None:
            kind = self._kind(handed)
        if kind is None:
            kind = self._own_serializer()
        if kind is None:
            return None
        is_partial = self._action.method == "patch" or (handed is not None and handed.is_partial)
        if handed is not None and handed.is_many:
            return self._schema_of_many(kind, is_partial)
        return self._schema(kind, is_partial)

    def _first_handed_body(self) -> Handed | None:
        for handed in self._reading.handed:
            if handed.place == "body" and self._kind(handed):
                return handed
        return None

    def _schema_of_many(self, kind: Any, is_partial: bool) -> JSONObject:
        """For `Serializer(data=request.data, many=True)`."""
        row = self._schema(kind, is_partial=False)
        if row.get("type") != "object":
            return row
        # In a bulk update, that serializer may only check the keys, and the view's own the rest.
        may_check_only_keys = self._reading.uses_body_otherwise and self._action.method != "delete"
        if may_check_only_keys and not self._options.get("serializer"):
            properties = {}
            usual = samples.serializer_class(self._view)
            if usual is not None:
                properties = self._schema(usual, is_partial=True).get("properties", {})
            row = object_schema(properties | row["properties"], row.get("required", ()), open=True)
        elif is_partial:
            row = self._schema(kind, is_partial=True)
        return {"type": "array", "items": row, "description": "The request's body."}

    def _own_serializer(self) -> Any:
        """Where the source does not say. An extra action's usual serializer is for its reply."""
        action = self._action
        chosen = samples.serializer_class(self._view)
        if action.name in _WITH_BODY:
            if chosen is None and self._reading.handed:
                raise ConfigurationError(
                    "the serializer of its body is not known. Give it a serializer=."
                )
            return chosen
        if not action.is_of_a_viewset:
            if action.method == "delete" or self._reading.names["body"]:
                return None
            return chosen
        standard = ("retrieve", "create", "list")
        usual = [samples.serializer_class(self._view, name) for name in standard]
        if "serializer_class" in action.settings or chosen not in usual:
            return chosen
        return None

    def _media_type(self) -> str:
        parsed = self._parsed()
        as_json = [JSON] if JSON in parsed else list(filter(is_json, parsed))
        as_form = [kind for kind in (FORM, MULTIPART) if kind in parsed]
        usable = as_json + as_form
        if self._reading.needs_a_form:
            usable = as_form + as_json
        if not usable:
            takes = " or ".join(parsed) or "no body"
            raise ConfigurationError(f"it takes only {takes}.")
        return usable[0]


def _members(place: Place, schema: JSONObject) -> Iterator[Argument]:
    for name, each in schema.get("properties", {}).items():
        yield Argument(place, name, each, name in schema.get("required", ()))
