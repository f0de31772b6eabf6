"""`resources/list`, `resources/templates/list` and `resources/read`.

One URI may fit a fixed resource and several templates. They are tried from the most specific, and
the first that the caller may see wins. Whatever goes wrong with finding one, the client is told
only "not found".
"""

from bisect import insort
from collections.abc import Iterator
from functools import partial
from typing import Any

from ...access import READ
from ...encoding import render_block, unpacked
from ...engine import Call, Engine, InvalidArguments, Lookup, Method, Settings
from ...foreign import MCP_PACKAGES, inherits, is_ported
from ...protocol import (
    ConfigurationError,
    EmbeddedResource,
    JSONObject,
    NotFound,
    ProtocolError,
    Result,
    ToolError,
    check_annotations,
    clip,
    text_param,
    without_none,
)
from ...registry import Catalogue, Entry, ResourceOptions
from ...signatures import Arguments, Handler, Returns, Shapes
from ..completion import Completions, completers_for
from . import rows
from .uri_templates import UriTemplate, normalised

MAX_URI_LENGTH = 8192


class Resource(Entry):
    """A function whose parameters are the variables of a URI, if it has any."""

    kind = "resource"
    standard_scope: str | None = READ

    def __init__(
        self, uri: str, handler: Handler, options: ResourceOptions, settings: Settings
    ) -> None:
        super().__init__(uri, handler, options, settings)
        self.template = UriTemplate(uri)
        shape = handler.generated_input(Shapes(settings.encoder), unannotated=str)
        self.arguments = Arguments(shape)
        names, schema = set(self.template.names), self.arguments.schema
        if not set(schema.get("required", ())) <= names <= schema["properties"].keys():
            raise ConfigurationError(f"its parameters must be the variables of {uri!r}.")
        for name in self.template.in_query.keys() & schema.get("required", ()):
            raise ConfigurationError(f"a client may leave out {name!r}, so give it a default.")
        if options.get("size" if names else "list") is not None:
            raise ConfigurationError("list= is for a template, and size= for a fixed URI.")
        annotations = settings.encoder.plain(options.get("annotations") or {})
        check_annotations(annotations)
        self.described |= without_none(annotations=annotations or None, size=options.get("size"))
        self._returns = Returns(handler, settings.encoder)
        self._mime_type = options.get("mime_type")
        self._ttl_ms = int(options.get("cache_ttl", 0) * 1000)
        self.described |= without_none(
            **{"uriTemplate" if names else "uri": uri}, mimeType=self._mime_type
        )
        self.completers = completers_for(self, options.get("complete", {}))
        lister = options.get("list")
        self.rows = None if lister is None else rows.Rows(self, lister)

    def join(self, engine: Engine) -> None:
        engine.feature(Resources).add(self)

    def check_arguments(self, call: Call) -> None:
        call.arguments = (self.template.names and self.template.match(normalised(call.name))) or {}

    def render(self, value: Any, call: Call) -> Result:
        if value is None:
            raise NotFound
        if type(value) is tuple and self._returns.takes_any_dict:  # It is not declared as a tuple.
            self.settings.integration.check_result(value)
        value, members = unpacked(value)
        value = list(value) if isinstance(value, Iterator) else value
        parts = [value]
        if type(value) in (list, tuple) and any(map(_is_contents, value[:10])):
            parts = self._returns.checked_among(value, _is_ready)
        elif not _is_ready(value):
            parts = [self._returns.checked(value)]
        contents = [self._contents(part, call) for part in parts]
        if meta := self.described.get("_meta"):  # A page's host looks for its policy here.
            contents = [each | {"_meta": meta | each.get("_meta", {})} for each in contents]
        depends_on_caller = bool(self.is_restricted or self.handler.context_names)
        hints = self.settings.cache_hints(call, self._ttl_ms, depends_on_caller)
        return {"contents": contents, **hints, **self.settings.encoder.plain(members)}

    def _contents(self, part: Any, call: Call) -> JSONObject:
        kind: Any = type(part)
        if is_ported(kind):
            from ...porting import as_contents

            part = as_contents(part, call.name)
        block = part if _is_contents(part) else self._embedded(part, call.name)
        contents: JSONObject = render_block(block, self.settings.encoder, call.revision)["resource"]
        return contents

    def _embedded(self, value: Any, uri: str) -> EmbeddedResource:
        encoder, mime_type = self.settings.encoder, "text/plain"
        if isinstance(value, (bytes, bytearray, memoryview)):
            value, mime_type = bytes(value), "application/octet-stream"
        elif type(value) is not str:
            value, mime_type = encoder.dumps(value).decode(), "application/json"
        return EmbeddedResource(uri, value, self._mime_type or mime_type)

    def render_failure(self, error: ToolError, call: Call) -> Result | ProtocolError:
        # In a path, a value of the wrong type names nothing. In a query, it is worth explaining.
        is_in_path = isinstance(error, InvalidArguments) and not self.template.in_query
        if isinstance(error, NotFound) or is_in_path:
            return resource_not_found(call)
        return super().render_failure(error, call)


class Resources:
    """A server's fixed resources and its templates, which the protocol lists apart."""

    def __init__(self, engine: Engine) -> None:
        self._engine, settings = engine, engine.settings
        self._fixed: Catalogue[Resource] = Catalogue("resources", "resource", settings)
        self._templates: Catalogue[Resource] = Catalogue("resourceTemplates", "resource", settings)
        self._most_specific_first: list[Resource] = []
        self._by_uri: dict[str, Resource] = {}
        self._rows: list[rows.Rows] = []

    def add(self, resource: Resource) -> None:
        uri = resource.key
        if resource.template.names:
            self._templates.add(resource)
            insort(self._most_specific_first, resource, key=lambda each: each.template.rank)
            self._engine.feature(Completions).add(resource, resource.completers)
        else:
            if normalised(uri) in self._by_uri:
                raise ConfigurationError(f"The resource {uri!r} is registered twice.")
            self._fixed.add(resource)
            self._by_uri[normalised(uri)] = resource
        if resource.rows is not None:
            insort(self._rows, resource.rows, key=lambda each: each.key)
        with_rows = partial(rows.list_page, self._engine, self._fixed.list_page, self._rows)
        methods: dict[str, Method] = {
            "resources/list": with_rows if self._rows else self._fixed.list_page,
            "resources/templates/list": self._templates.list_page,
            "resources/read": Lookup(self._find, resource_not_found),
        }
        self._engine.offer({"resources": {}}, methods)

    def _find(self, params: JSONObject) -> tuple[str, JSONObject, Iterator[Resource]]:
        uri = text_param(params, "uri")
        return uri, {}, self._matching(uri)

    def _matching(self, uri: str) -> Iterator[Resource]:
        if len(uri) > MAX_URI_LENGTH:
            return
        uri = normalised(uri)
        if uri in self._by_uri:
            yield self._by_uri[uri]
        for each in self._most_specific_first:
            if each.template.match(uri) is not None:
                yield each


def _is_contents(value: Any) -> bool:
    names = "EmbeddedResource", "ResourceContents", "ResourceContent"
    return isinstance(value, EmbeddedResource) or inherits(type(value), MCP_PACKAGES, *names)


def _is_ready(value: Any) -> bool:
    """Whether this is sent as it is, and not as JSON."""
    return _is_contents(value) or isinstance(value, (bytes, bytearray, memoryview))


def resource_not_found(call: Call) -> ProtocolError:
    data = {"uri": clip(call.params["uri"], 512)}
    return ProtocolError(call.revision.resource_not_found, "Resource not found.", data)
