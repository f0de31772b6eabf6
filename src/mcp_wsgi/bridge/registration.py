"""Registers the tools of one call to `include_openapi`, `include_api` or `include_viewset`.

Such a call often runs while the application is still being put together, when the URLconf is not
whole and a document cannot be made. So what is registered is a `Source`, which makes its tools when
they are first needed. It is a registration like any other, and so another server can include it.
"""

import inspect
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from ..engine import Engine
from ..features.tools.kinds import kind_of_tool
from ..features.tools.tool import offer_tools
from ..logs import logger
from ..protocol import ConfigurationError, JSONObject, clip
from ..registry import Registered, Registration, Registry, check_options
from ..server import Server
from . import names
from .included import Included, included_in, shared_by_two
from .operation import Operation
from .selection import why_passed_over
from .tool import ApiHandler, ApiTool

# Options that only a tool of an API has.
_OURS = ("confirm", "serializer", "query", "trust_caller", "hidden_fields", "shown_fields")
_MAX_DESCRIPTION = 1800  # A client cuts one at 2,048 characters.


def include(server: Server, included: Included, prefix: str, options: JSONObject) -> None:
    usual = checked_options(options, _OURS, prefix)
    for name in "input_schema", "output_schema":
        if name in usual:
            raise ConfigurationError(f"{name} cannot be given: the API's own description is used.")
    given = options | usual | fields_in(options) | {"prefix": prefix}
    included.rivals = server.engine.feature(included_in)
    registration = Registration(Source, "", included, given, server.engine.settings)
    server.engine.feature(Registry).add(registration)
    included.rivals.append(included)


def checked_options(options: JSONObject, own: tuple[str, ...], prefix: Any) -> JSONObject:
    """Returns those that any tool takes. `own` names the rest."""
    usual = {name: value for name, value in options.items() if name not in own}
    check_options("tool", usual)
    _check_confirm(options.get("confirm"))
    _check_prefix(prefix)
    return usual


def check_trust_caller(options: Mapping[str, Any]) -> None:
    if options.get("trust_caller") not in (True, False, None):
        raise ConfigurationError("trust_caller must be True or False.")


def _check_prefix(prefix: Any) -> None:
    if not isinstance(prefix, str) or prefix.strip("_") != names.plain(prefix).strip("_"):
        raise ConfigurationError(f'prefix must be text such as "shop_", not {prefix!r}.')


def _check_confirm(question: Any) -> None:
    is_text = hasattr(question, "format_map")  # Django's lazy text is no `str`.
    is_a_function = callable(question) and not inspect.iscoroutinefunction(question)
    if not (is_text or is_a_function or isinstance(question, bool | None)):
        raise ConfigurationError(
            'confirm must be True, a message such as "Delete {id}?", or a function, not async, of '
            "(ctx, arguments)."
        )


def fields_in(options: JSONObject) -> JSONObject:
    """As sets, in case they are iterators."""
    found: JSONObject = {}
    for option in "hidden_fields", "shown_fields":
        given = options.get(option) or ()
        is_a_list = isinstance(given, Iterable) and not isinstance(given, str)
        found[option] = frozenset(given if is_a_list else [None])
        if not all(isinstance(name, str) for name in found[option]):
            raise ConfigurationError(f'{option} must be a list of names, such as ["iban"].')
    both = found["hidden_fields"] & found["shown_fields"]
    if both:
        raise ConfigurationError(f"{min(both)!r} is in both hidden_fields and shown_fields.")
    return found


class Source(Registered):
    """Stands for the tools that it will make. No client can call it."""

    kind = "tool"
    standard_scope = None

    @classmethod
    def with_prefix(cls, options: Any, function: Any, prefix: str) -> dict[str, Any]:
        return {**options, "prefix": prefix + options["prefix"]}

    def join(self, engine: Engine) -> None:
        included: Any = self.handler.function
        offer_tools(engine).skipped.append(included.skipped)
        if not included.is_a_document:
            engine.feature(Registry).url_checks.append(included.check_with_the_urlconf)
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
        for operation in included.passed_over():
            included.skip(why_passed_over(operation), logger.info)
        options = self.options
        if options.get("name") is not None and len(chosen) > 1:
            raise ConfigurationError(
                f"name= needs patterns that match one operation, and these match {len(chosen)}."
            )
        tools = offer_tools(engine)
        taken = []
        shared = []
        for operation, usual_name, is_named in chosen:
            if included.is_late and included.is_shared(operation):
                shared.append(operation)
                continue
            name = self._name_for(usual_name)
            if name in tools.entries:  # The others are still served.
                taken.append(name)
                continue
            handler = ApiHandler(operation, included, is_named)
            merged = {**_usual_options(operation, options), **options, "name": name}
            tool = kind_of_tool(merged, ApiTool)("", handler, merged, self.settings)
            tool.join(engine)
            engine.feature(Registry).targets.append(tool)
        if taken:
            raise ConfigurationError(
                f"The tool {taken[0]!r} is registered twice. Give a name= or a prefix=."
            )
        if shared:
            raise shared_by_two(min(shared, key=str))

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
        # Not for a PATCH: slow changes to 1, 2 and 1 again would end at 2.
        options["deduplicate"] = operation.method == "POST" and not given.get("idempotent")
    return options
