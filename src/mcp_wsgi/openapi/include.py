"""`include_openapi`: joins a document, the application that answers, and a choice of patterns."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

from ..bridge.door import Door
from ..bridge.included import Included, of_a_selection
from ..bridge.operation import Operation
from ..bridge.registration import include
from ..bridge.selection import Api, Selection
from ..engine import Engine
from ..frameworks import door_to, install_for
from ..protocol import ConfigurationError
from ..server import Server
from .document import Document
from .operations import operations_of

Given = Mapping[str, Any] | Callable[[], Mapping[str, Any]]


def include_openapi(
    server: Server,
    document: Given,
    *patterns: str,
    app: Any = None,
    exclude: Iterable[str] = (),
    prefix: str = "",
    **options: Any,
) -> None:
    """Register a tool for each operation of an API that a pattern matches.

    A call sends the application a request, in this process, with the client's `Authorization`.

    Args:
        document: A Swagger 2.0 or OpenAPI 3 document, as a dict. Or a function that returns
            one, which is called when the tools are first needed.
        patterns: Such as `"GET /books/{id}"`, `"GET /*"` or `"* /books/*"`. The path is a key of
            the document's `paths`.
        app: The WSGI application that answers. By default it is the Django or Flask site that
            serves the endpoint.
        exclude: Patterns for operations to leave out.
        prefix: Goes before each tool's name, which is the `operationId`, or the method and path.
        options: Those of `Server.tool`, for every match. `confirm` asks the user first, and is
            `True`, a message such as `"Delete book {id}?"`, or a function of `(ctx, arguments)`
            that returns one of those or `False`. Under Django, `serializer` describes
            the body in place of the document. `hidden_fields` names members to withhold from
            replies, and `shown_fields` lets through some that look like credentials. `name` needs
            patterns that match one operation.
    """
    if not (isinstance(document, Mapping) or callable(document)):
        raise ConfigurationError(
            "include_openapi takes the document as a dict, or a function that returns one. "
            "Load a file first, as with json.load."
        )
    if app is not None and not callable(app):
        raise ConfigurationError(f"app must be a WSGI application, not {app!r}.")
    for name in "query", "trust_caller":
        if name in options:
            message = f"{name}= is an option of include_api and include_viewset only."
            raise ConfigurationError(message)
    install_for(server, app)
    known = server.engine.feature(_described)
    described = next((each for each in known if each.is_for(document, app)), None)
    if described is None:
        described = _Described(server.engine, document, app)
        known.append(described)
    selection = Selection(described.api, patterns, exclude)
    is_late = callable(document)
    included = of_a_selection(
        selection, lambda: described.door, is_late=is_late, is_a_document=True
    )
    if not is_late:
        for chosen in selection.chosen():
            if chosen.is_named:
                _check_readable(chosen.operation, options)
        included.check_against(described.included)  # Any other overlap shows when it is first used.
    include(server, included, prefix, options)
    described.included.append(included)


def _check_readable(operation: Operation, options: Mapping[str, Any]) -> None:
    try:
        operation.read({k: v for k, v in options.items() if k != "serializer"})
    except ConfigurationError as error:
        raise ConfigurationError(f"{operation} cannot be a tool: {error}") from None


def _described(engine: Engine) -> "list[_Described]":
    """For `Engine.feature`."""
    return []


class _Described:
    """One document with its application, however many calls choose from it."""

    def __init__(self, engine: Engine, document: Given, app: Any) -> None:
        self._engine, self._document, self._app = engine, document, app
        self.api = Api(self._operations)
        self.included: list[Included] = []

    def is_for(self, document: Given, app: Any) -> bool:
        return app == self._app and (document is self._document or document == self._document)

    def _operations(self) -> list[Operation]:
        document = self._document
        if callable(document):
            with self.door.describing():
                document = document()
        return operations_of(Document(document), self._engine.integration.parameter_type)

    @cached_property
    def door(self) -> Door:
        app = self._engine.integration.site(self._app)
        if app is None:
            raise ConfigurationError(
                "include_openapi needs app=, the WSGI application that answers, unless the "
                "server has Django's install(server) or Flask's mcp_blueprint."
            )
        if isinstance(app, Door):
            return app
        door: Door | None = door_to(app)
        return door or Door(app)
