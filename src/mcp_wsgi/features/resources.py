"""`resources/list`, `resources/templates/list` and `resources/read`."""

from bisect import insort
from collections.abc import Callable, Iterator
from typing import Any

from ..core.catalogue import Catalogue
from ..core.failures import InvalidArguments
from ..core.handler import Handler
from ..core.parts import Parts
from ..core.request import Request, text_param
from ..protocol.content import EmbeddedResource
from ..protocol.envelope import Result
from ..protocol.errors import ConfigurationError, NotFound, ProtocolError, ToolError, clip
from ..protocol.wire import JSONObject, encode, present
from ..schema.arguments import Arguments
from ..schema.types import Shapes
from .blocks import render_block
from .completion import Completions
from .entry import Entry
from .options import ResourceOptions
from .uri_templates import UriTemplate

MAX_URI_LENGTH = 8192


class Resource(Entry):
    kind = "resource"

    def __init__(self, uri: str, handler: Handler, options: ResourceOptions, parts: Parts) -> None:
        super().__init__(uri, handler, options)
        self.template = UriTemplate(uri)
        self.arguments = Arguments(handler.generated_input(Shapes(parts.encoder), unannotated=str))
        names, schema = set(self.template.names), self.arguments.schema
        if not set(schema.get("required", ())) <= names <= schema["properties"].keys():
            raise ConfigurationError(f"its parameters must be the variables of {uri!r}.")
        self._parts = parts
        self._mime_type = options.get("mime_type")
        self._ttl_ms = max(0, int(options.get("cache_ttl", 0) * 1000))
        self.described |= present(
            **{"uriTemplate" if names else "uri": uri}, mimeType=self._mime_type
        )

    def render(self, value: Any, request: Request) -> str:
        if value is None:
            raise NotFound
        parts = self._parts
        block = value if isinstance(value, EmbeddedResource) else self._embedded(value, request)
        contents = render_block(block, parts.encoder, request.revision)["resource"]
        private = parts.listing.is_private(request, bool(self.scopes or self.handler.context_names))
        hints = request.revision.cache_hints(self._ttl_ms, private)
        return f'"contents":[{encode(contents)}]{hints}'

    def _embedded(self, value: Any, request: Request) -> EmbeddedResource:
        encoder, mime_type = self._parts.encoder, "text/plain"
        if isinstance(value, (bytes, bytearray, memoryview)):
            value, mime_type = bytes(value), "application/octet-stream"
        elif type(value := encoder.plain(value)) is not str:
            value, mime_type = encoder.dumps(value), "application/json"
        return EmbeddedResource(request.params["uri"], value, self._mime_type or mime_type)

    def render_failure(self, error: ToolError, request: Request) -> str | ProtocolError:
        if isinstance(error, (NotFound, InvalidArguments)):
            return _not_found(request)
        return super().render_failure(error, request)


class Resources:
    def __init__(self, parts: Parts, completions: Completions) -> None:
        self._parts = parts
        self._completions = completions
        self._fixed: Catalogue[Resource] = Catalogue("resources", parts.listing)
        self._templates: Catalogue[Resource] = Catalogue("resourceTemplates", parts.listing)
        self._ranked: list[Resource] = []
        completions.sources["ref/resource"] = ("uri", "resource", self._templates)

    def add(self, uri: str, function: Callable[..., Any], options: ResourceOptions) -> None:
        handler = Handler(function)
        with handler.explaining():
            resource = Resource(uri, handler, options, self._parts)
            completers = self._completions.prepare(resource, options.get("complete", {}))
        if resource.template.names:
            self._templates.add(resource)
            insort(self._ranked, resource, key=lambda entry: entry.template.rank)
        else:
            self._fixed.add(resource)
        self._completions.add(resource, completers)
        methods = {
            "resources/list": self._fixed.list_page,
            "resources/templates/list": self._templates.list_page,
            "resources/read": self._read,
        }
        self._parts.dispatcher.offer({"resources": {}}, methods)
        self._parts.finders["resources/read"] = lambda params: (
            resource for resource, _ in self._matching(params.get("uri"))
        )

    def _matching(self, uri: Any) -> Iterator[tuple[Resource, JSONObject]]:
        if type(uri) is not str or len(uri) > MAX_URI_LENGTH:
            return
        if uri in self._fixed.entries:
            yield self._fixed.entries[uri], {}
        for resource in self._ranked:
            variables = resource.template.match(uri)
            if variables is not None:
                yield resource, variables

    def _read(self, request: Request) -> Result:
        uri, exists = text_param(request.params, "uri"), False
        for resource, variables in self._matching(uri):
            if self._fixed.is_visible(resource, request.identity):
                return self._parts.calls.run(request, resource, uri, variables)
            exists = True
        self._parts.calls.audit_unknown(request, uri, {}, exists)
        raise _not_found(request)


def _not_found(request: Request) -> ProtocolError:
    data = {"uri": clip(request.params["uri"], 512)}
    return ProtocolError(request.revision.resource_not_found, "Resource not found.", data)
