"""`@tool`, `@resource` and `@prompt`: marks for a function that `Server.include` registers later.

With them a module or a class can hold tools without importing the server.
"""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, Unpack, overload

from ..protocol import ConfigurationError
from .options import PromptOptions, ResourceOptions, ToolOptions, check_options

F = TypeVar("F", bound=Callable[..., Any])
# The kind, a resource's URI, and the options.
Mark = tuple[str, str, Any]

_MARKS = "_mcp_wsgi_marks"


@overload
def tool(function: F, /, **options: Unpack[ToolOptions]) -> F: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[F], F]: ...
def tool(function: Any = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Mark a function or a method for `Server.include`. It takes the options of `Server.tool`."""
    mark = _marker("tool", "", options)
    return mark if function is None else mark(function)


@overload
def prompt(function: F, /, **options: Unpack[PromptOptions]) -> F: ...
@overload
def prompt(**options: Unpack[PromptOptions]) -> Callable[[F], F]: ...
def prompt(function: Any = None, /, **options: Unpack[PromptOptions]) -> Any:
    """Mark a function or a method for `Server.include`. It takes the options of `Server.prompt`."""
    mark = _marker("prompt", "", options)
    return mark if function is None else mark(function)


def resource(uri: str, **options: Unpack[ResourceOptions]) -> Callable[[F], F]:
    """Mark a function or method for `Server.include`. It takes the options of `Server.resource`."""
    if not isinstance(uri, str):
        raise ConfigurationError('A resource needs its URI: @resource("shop://about").')
    return _marker("resource", uri, options)


def _marker(kind: str, uri: str, options: Any) -> Callable[[Any], Any]:
    check_options(kind, options)

    def mark(marked: Any) -> Any:
        if isinstance(marked, str):
            raise ConfigurationError(f"Expected a function, got {marked!r}. Give a name as name=.")
        function = getattr(marked, "__func__", marked)
        others = [each for each in getattr(function, _MARKS, ()) if each[:2] != (kind, uri)]
        setattr(function, _MARKS, [*others, (kind, uri, options)])
        return marked

    return mark


def marked_in(holder: Any) -> Iterator[tuple[Callable[..., Any], Mark]]:
    """The marked functions of an object or a module.

    Attributes are inspected without being read, since a property or a lazy proxy may do anything
    when read.
    """
    seen = set()
    for name in dir(holder):
        member = inspect.getattr_static(holder, name, None)
        is_unbound = inspect.isclass(holder) and type(member) not in (staticmethod, classmethod)
        if type(member) in (staticmethod, classmethod):
            member = member.__func__
        marks = inspect.getattr_static(member, _MARKS, None)
        if marks is not None and id(member) not in seen:
            if is_unbound:
                raise ConfigurationError(
                    f"Include an instance of {holder.__name__}, not the class."
                )
            seen.add(id(member))
            yield from ((getattr(holder, name), mark) for mark in marks)
