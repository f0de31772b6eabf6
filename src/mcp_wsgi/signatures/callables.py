"""Which parameters a caller may really set, beneath partials and decorators.

`inspect.signature` follows `__wrapped__` straight to the innermost function. It would show a
`tenant` that a `partial` has fixed, or that a decorator supplies itself, and a client could then
set it. So the layers are peeled here one at a time, and each can only take parameters away.
"""

import functools
import inspect
from inspect import Parameter
from typing import Any

from .hints import signature

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def open_parameters(function: Any) -> tuple[list[Parameter], set[str]]:
    """The parameters that the callable leaves open, and the names that it has fixed."""
    if isinstance(function, functools.partial):
        parameters, fixed = open_parameters(function.func)
        fixed |= {*function.keywords, *_first_positional(parameters, len(function.args))}
    elif inspect.ismethod(function):
        parameters, fixed = open_parameters(function.__func__)
        fixed |= _first_positional(parameters, 1)
    elif _is_wrapper(function):
        parameters, fixed = _through_wrapper(function)
    elif inspect.isroutine(function) or inspect.isclass(function) or _declares(function):
        parameters, fixed = list(signature(function).parameters.values()), set()
    else:
        parameters, fixed = open_parameters(function.__call__)
    return [each for each in parameters if each.name not in fixed], fixed


def _declares(function: Any) -> bool:
    return isinstance(getattr(function, "__signature__", None), inspect.Signature)


def _is_wrapper(function: Any) -> bool:
    if not hasattr(function, "__wrapped__"):
        return False
    # `wraps` copies `__signature__` too. Only one that the wrapper has set for itself counts.
    inherited = getattr(function.__wrapped__, "__signature__", None)
    return not _declares(function) or function.__signature__ is inherited


def _through_wrapper(wrapper: Any) -> tuple[list[Parameter], set[str]]:
    inner, fixed = open_parameters(wrapper.__wrapped__)
    if not inspect.isfunction(wrapper):  # Such as `lru_cache`, which passes everything on.
        return inner, fixed
    own = _own_parameters(wrapper)
    annotations = {each.name: each.annotation for each in inner}
    named = [
        each.replace(annotation=annotations.get(each.name, each.annotation))
        for each in own
        if each.kind not in _VARIADIC
    ]
    if not any(each.kind is Parameter.VAR_KEYWORD for each in own):
        return named, fixed - {each.name for each in named}
    # It passes other keywords on, apart from those that its own parameters stand for.
    taken = {each.name for each in named}
    if any(each.kind is Parameter.VAR_POSITIONAL for each in own):
        taken |= _first_positional(inner, sum(each.kind in _POSITIONAL for each in own))
    return [*named, *(each for each in inner if each.name not in taken)], fixed


def _own_parameters(wrapper: Any) -> list[Parameter]:
    """From its code, since `wraps` has overwritten all else that describes it."""
    bare = type(wrapper)(wrapper.__code__, {}, None, wrapper.__defaults__, wrapper.__closure__)
    bare.__kwdefaults__ = wrapper.__kwdefaults__
    return list(inspect.signature(bare).parameters.values())


def _first_positional(parameters: list[Parameter], count: int) -> set[str]:
    return {each.name for each in parameters[:count] if each.kind in _POSITIONAL}


def supplied_by_wrappers(function: Any) -> set[str]:
    """The keywords that some wrapper adds to those that it passes on."""
    if isinstance(function, functools.partial) or inspect.ismethod(function):
        return supplied_by_wrappers(getattr(function, "__func__", None) or function.func)  # type: ignore[union-attr]
    if not _is_wrapper(function):
        return set()
    from .source import keys_added

    found = supplied_by_wrappers(function.__wrapped__)
    # A decorator may be a class, whose instance keeps what it supplies.
    own = function if inspect.isfunction(function) else type(function).__call__
    if inspect.isfunction(own):
        known = inspect.getclosurevars(own)
        names = {**known.globals, **known.nonlocals, "self": function}
        for each in _own_parameters(own):
            if each.kind is Parameter.VAR_KEYWORD:
                found |= keys_added(own, each.name, names)
    return found
