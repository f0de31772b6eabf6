"""The options of a server and of what is registered on it, with one table of their rules.

Those of the decorators are TypedDicts so that a type checker knows them. `check_options` holds
other callers to the same names and types, because a misspelt `scopes=` that was silently ignored
would leave a tool open.
"""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypedDict

from ..access import Identity, RateLimit, scope_set
from ..jsonschema import suggestion
from ..protocol import ConfigurationError


class MethodOptions(TypedDict, total=False):
    """The options of `Server.method`."""

    extension: str
    scopes: Iterable[str]
    private: bool
    when: Callable[[Identity], object] | None
    rate_limit: RateLimit | None


class Options(TypedDict, total=False):
    """The options that tools, resources and prompts share."""

    name: str | None
    title: str | None
    description: str | None
    icons: Iterable[str | Mapping[str, Any]] | None
    scopes: Iterable[str]
    private: bool
    when: Callable[[Identity], object] | None
    meta: Mapping[str, Any] | None


class ToolOptions(Options, total=False):
    """The options of `Server.tool`."""

    input_schema: Mapping[str, Any] | None
    output_schema: Mapping[str, Any] | None
    read_only: bool
    destructive: bool | None
    idempotent: bool | None
    open_world: bool
    rate_limit: RateLimit | None
    task: bool | Literal["required", "deferred"]
    ui: str | None
    ui_only: bool
    defer_loading: bool
    deduplicate: bool


class PromptOptions(Options, total=False):
    """The options of `Server.prompt`."""

    complete: Mapping[str, Callable[..., Iterable[Any]]]


class ResourceOptions(PromptOptions, total=False):
    """The options of `Server.resource`."""

    mime_type: str | None
    cache_ttl: float
    annotations: Mapping[str, Any] | None
    size: int | None
    list: Callable[..., Any] | None


class SkillOptions(TypedDict, total=False):
    """The options of `Server.skills`."""

    scopes: Iterable[str]
    private: bool
    when: Callable[[Identity], object] | None
    cache_ttl: float


class PageOptions(Options, total=False):
    """The options of `Server.ui`."""

    csp: Mapping[str, Iterable[str]] | None
    permissions: Iterable[str]
    domain: str | None
    prefers_border: bool | None
    cache_ttl: float


_WEB_URL = re.compile(r"https?://[^/?#\s]+/[^?#\s]*")
_KNOWN: dict[str, frozenset[str]] = {
    "tool": ToolOptions.__optional_keys__,
    "resource": ResourceOptions.__optional_keys__,
    "skill": SkillOptions.__optional_keys__,
    "page": PageOptions.__optional_keys__,
    "prompt": PromptOptions.__optional_keys__,
    "method": MethodOptions.__optional_keys__,
}


def _are_capabilities(value: Any) -> bool:
    return isinstance(value, Mapping) and all(
        name in ("experimental", "extensions")
        and isinstance(each, Mapping)
        and all(isinstance(settings, Mapping) for settings in each.values())
        for name, each in value.items()
    )


def _is_plain_function(value: Any) -> bool:
    return callable(value) and not inspect.iscoroutinefunction(value)


# For an option that is not `None`: a test of its value, and what to write instead.
_Rule = tuple[Callable[[Any], object], str]
_FLAG: _Rule = (lambda value: value in (True, False), "True or False")
_RULES: dict[str, _Rule] = {
    **dict.fromkeys(("private", "read_only", "destructive", "idempotent", "open_world"), _FLAG),
    **dict.fromkeys(("ui_only", "prefers_border", "defer_loading", "deduplicate"), _FLAG),
    "ui": (lambda value: str(value).startswith("ui://"), 'the URI of a page, as in "ui://a/b"'),
    "csp": (lambda value: isinstance(value, Mapping), '{"connectDomains": ["https://..."]}'),
    "annotations": (lambda value: isinstance(value, Mapping), '{"audience": ["user"]}'),
    "size": (lambda value: type(value) is int and value >= 0, "a number of bytes"),
    "list": (callable, "a function that returns ResourceLinks"),
    "rate_limit": (lambda value: isinstance(value, RateLimit), "RateLimit(10, per=60)"),
    "when": (_is_plain_function, "a function, not async, from an Identity to True or False"),
    "task": (
        lambda v: v in (True, False, "required", "deferred"),
        'True, False, "required" or "deferred"',
    ),
    "meta": (lambda value: isinstance(value, Mapping), 'a dict, such as {"com.example/key": 1}'),
    "complete": (lambda value: isinstance(value, Mapping), '{"argument": function}'),
    **dict.fromkeys(
        ("cache_ttl", "question_ttl"),
        (
            lambda value: isinstance(value, (int, float)) and value >= 0,
            "a number of seconds, at least 0",
        ),
    ),
    "mime_type": (lambda value: isinstance(value, str), 'text, such as "text/csv"'),
    # The rest are the server's alone.
    "ignore_arguments": (lambda value: not isinstance(value, str), "a list of names"),
    "page_size": (lambda value: type(value) is int and value >= 1, "at least 1"),
    "counters": (lambda value: hasattr(value, "add"), 'a store, such as SQLiteCounters("file")'),
    "store": (lambda value: hasattr(value, "put"), 'a store, such as SQLiteTaskStore("file")'),
    "tasks": (lambda value: hasattr(value, "runner"), "Tasks(...), from mcp_wsgi.tasks"),
    "subscriptions": (lambda value: hasattr(value, "streams"), "Subscriptions(...)"),
    "implied_scopes": (lambda value: isinstance(value, Mapping), 'a dict: {"admin": ["read"]}'),
    "cache_scope": (lambda value: value in ("public", "private"), '"public", "private" or None'),
    "capabilities": (_are_capabilities, 'like {"experimental": {"com.example/x": {}}}'),
    "website_url": (lambda value: str(value).startswith(("http://", "https://")), "a whole URL"),
    "approval_url": (lambda value: _WEB_URL.fullmatch(str(value)), "a whole URL with a path"),
}
# What the official SDK and fastmcp call some of ours.
_RENAMED = {
    "annotations": "read_only=, destructive=, idempotent= and open_world=",
    "structured_output": "the return annotation",
    "tags": "scopes= or when= to choose who sees it, or meta= to publish labels",
    "enabled": "when=",
    "auth": "scopes= or when=",
}


def check_options(kind: str, options: dict[str, Any]) -> None:
    """Refuse a wrong name or value. The scopes become a set, in case they are an iterator."""
    for name, value in options.items():
        if name not in _KNOWN[kind]:
            hint = f"; use {_RENAMED[name]}" if name in _RENAMED else suggestion(name, _KNOWN[kind])
            raise ConfigurationError(f"There is no option {name!r}{hint}.")
        if value is not None:
            _check_value(name, value)
    if options.get("scopes") is not None:
        options["scopes"] = scope_set(options["scopes"])
    if options.get("private") and not options.get("scopes"):
        raise ConfigurationError("private=True hides from those who lack the scopes; give scopes=.")


def check_server_options(given: Mapping[str, Any]) -> None:
    if not all(isinstance(given[name], str) and given[name] for name in ("name", "version")):
        raise ConfigurationError('A server needs a name and a version: Server("shop", "1.0").')
    for name, value in given.items():
        if value is not None or name in ("page_size", "cache_ttl", "question_ttl"):
            _check_value(name, value)


def _check_value(name: str, value: Any) -> None:
    if name in _RULES and not _RULES[name][0](value):
        raise ConfigurationError(f"{name} must be {_RULES[name][1]}, not {value!r}.")
