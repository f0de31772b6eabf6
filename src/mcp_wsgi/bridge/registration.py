"""Registers the tools of one call to `include_openapi`, `include_api` or `include_viewset`.

Such a call often runs while the application is still being put together, when the URLconf is not
whole and a document cannot be made. So what is registered is a `Source`, which makes its tools when
they are first needed. It is a registration like any other, and so another server can include it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..engine import Engine
from ..features.tools.kinds import kind_of_tool
from ..features.tools.tool import offer_tools
from ..protocol import ConfigurationError, JSONObject, clip
from ..registry import Registered, Registration, Registry, check_options
from ..server import Server
from . import names
from .door import Door
from .operation import Operation
from .selection import Chosen
from .tool import ApiHandler, ApiTool

# Options that only a tool of an API has.
_OURS = ("confirm", "serializer", "query", "trust_caller")
_MAX_DESCRIPTION = 1800  # A client cuts one at 2,048 characters.


@dataclass
class Included:
    """What a source gives the bridge."""

    operations: Callable[[], list[Chosen]]
    door: Callable[[], Door]
    # Raises for any other mistake in the choice of operations.
    check: Callable[[], object]
    # Whether the operations cannot be found until the application has been put together.
    is_late: bool = True
    # Whether to run `check` with Django's system checks, where no query may be made.
    checks_urls: bool = False

    def __call__(self) -> None:
        """A registration needs a function."""


def include(server: Server, included: Included, prefix: str, options: JSONObject) -> None:
    usual = {name: value for name, value in options.items() if name not in _OURS}
    check_options("tool", usual)
    for name in "input_schema", "output_schema":
        if name in usual:
            raise ConfigurationError(f"{name} cannot be given: the API's own description is used.")
    question = options.get("confirm")
    is_text = hasattr(question, "format_map")  # Django's lazy text is no `str`.
    if not is_text and not isinstance(question, bool | None):
        raise ConfigurationError('confirm must be True or a message, as in "Delete {id}?".')
    if not isinstance(prefix, str) or prefix.strip("_") != names.plain(prefix).strip("_"):
        raise ConfigurationError(f'prefix must be text such as "shop_", not {prefix!r}.')
    given = options | usual | {"prefix": prefix}
    registration = Registration(Source, "", included, given, server.engine.settings)
    server.engine.feature(Registry).add(registration)


class Source(Registered):
    """Stands for the tools that it will make. No client can call it."""

    kind = "tool"
    standard_scope = None

    @classmethod
    def with_prefix(cls, options: Any, function: Any, prefix: str) -> dict[str, Any]:
        return {**options, "prefix": prefix + options["prefix"]}

    def join(self, engine: Engine) -> None:
        included: Any = self.handler.function
        if included.checks_urls:
            engine.feature(Registry).url_checks.append(included.check)
        elif included.is_late:
            engine.feature(Registry).has_late_documents = True
        if self.options.get("defer_loading"):
            from ..features.search.tools import Deferred

            engine.feature(Deferred)  # A call may come before any of the tools has been made.
        if included.is_late:
            offer_tools(engine).late.append(partial(self._add_tools, engine, included))
        else:
            self._add_tools(engine, included)

    def _add_tools(self, engine: Engine, included: Included) -> None:
        chosen = included.operations()
        options = self.options
        if options.get("name") is not None and len(chosen) > 1:
            raise ConfigurationError(
                f"name= needs patterns that match one operation, and these match {len(chosen)}."
            )
        kind = kind_of_tool(options, ApiTool)
        tools = offer_tools(engine)
        taken = []
        for operation, usual_name, is_named in chosen:
            name = self._name_for(usual_name)
            if name in tools.entries:  # The others are still served.
                taken.append(name)
                continue
            handler = ApiHandler(operation, included.door, is_named)
            merged = {**_usual_options(operation, options), **options, "name": name}
            tool = kind("", handler, merged, self.settings)
            tool.join(engine)
            engine.feature(Registry).targets.append(tool)
        if taken:
            raise ConfigurationError(
                f"The tool {taken[0]!r} is registered twice. Give a name= or a prefix=."
            )
        if included.is_late:
            included.check()

    def _name_for(self, usual_name: str) -> str:
        prefix: str = self.options["prefix"]
        if self.options.get("name"):
            return f"{prefix}{self.options['name']}"
        return names.fitted(prefix + usual_name)


def _usual_options(operation: Operation, given: Mapping[str, Any]) -> JSONObject:
    description = clip(operation.description.strip(), _MAX_DESCRIPTION)
    if operation.paths:
        description = f"{description} ({operation})".strip()
    options: JSONObject = {"description": description, "title": operation.title or None}
    if given.get("read_only", operation.method == "GET"):
        options["read_only"] = True
    else:
        options["destructive"] = not operation.only_adds
        options["idempotent"] = operation.method in ("PUT", "DELETE")
    return options
