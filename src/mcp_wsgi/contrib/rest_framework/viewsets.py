"""`include_viewset`: the operations of one viewset, chosen by the names of its actions.

Its tools have their names at once. Their routes are looked for later, when the URLconf is whole. A
viewset that has no route at all gets a URLconf of its own, which only its tools use.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from django import urls
from django.conf import settings

from ... import ConfigurationError, Server
from ...bridge.operation import Inputs, Operation
from ...bridge.registration import Included, include
from ...jsonschema import suggestion
from ..django.door.thread_state import in_the_usual_language
from ..django.integration import install
from ..django.routes import Route
from . import paths
from .actions import METHODS, STANDARD, Action, routed_actions
from .arguments import check_options, inputs_of
from .reading import Reading
from .urlconf import DOOR

_DEFAULT_ACTIONS = ("list", "retrieve")


def include_viewset(
    server: Server,
    viewset: type,
    *,
    name: str | None = None,
    actions: Iterable[str] | Mapping[str, Mapping[str, Any]] = _DEFAULT_ACTIONS,
    **shared: Any,
) -> None:
    """Register a tool for each of these actions of a viewset.

    A call sends your site the request that a REST client would send, as the caller.

    Args:
        name: The tools are called `<name>_list` and so on. By default it is the Django model's
            name.
        actions: The names of the actions to expose, extra `@action`s too. Or a dict from each name
            to its options: those of `Server.tool`, and four more. `confirm` asks the user first,
            and is `True` or a message such as `"Delete ticket {id}?"`. `serializer` describes the
            body, and `query` the query string, where the view does not show them. `trust_caller`
            gives the view the caller, whatever its own `authentication_classes`.
        shared: Options for all the actions, such as `scopes=`.
    """
    if not hasattr(viewset, "get_extra_actions") or isinstance(actions, str):
        raise ConfigurationError("include_viewset takes a ViewSet class, and a list of actions.")
    install(server)
    known = list(_actions_of(viewset))
    names = {action.name for action in known}
    if actions is _DEFAULT_ACTIONS:
        actions = [each for each in _DEFAULT_ACTIONS if each in names] or actions
    chosen = actions if isinstance(actions, Mapping) else {each: {} for each in actions}
    for wrong in chosen.keys() - names:
        hint = suggestion(wrong, names) or f"; it has {', '.join(sorted(names))}"
        raise ConfigurationError(f"{viewset.__name__} has no action {wrong!r}{hint}.")
    for action in (each for each in known if each.name in chosen):
        has_twins = sum(each.name == action.name for each in known) > 1
        tool = f"{name or action.stem}_{action.name}" + f"_{action.method}" * has_twins
        _register(server, action, {"name": tool, **shared, **chosen[action.name]})


def _register(server: Server, action: Action, options: dict[str, Any]) -> None:
    check_options(options)
    operation = Operation(
        action.method.upper(),
        [],
        [options["name"]],
        partial(_inputs, action),
        description=action.description(),
        only_adds=action.name == "create",
        has_own_permissions=action.has_permissions,
    )
    chosen, check = [(operation, options["name"], True)], partial(_route_of, action)
    include(server, Included(lambda: chosen, lambda: DOOR, check, False, True), "", options)


def _actions_of(viewset: Any) -> Iterator[Action]:
    found = [
        Action(viewset, method, name, {"detail": is_detail})
        for name, (method, is_detail, _) in STANDARD.items()
        if hasattr(viewset, name)
    ]
    for extra in viewset.get_extra_actions():  # Its `kwargs` hold its own permissions.
        for method, name in extra.mapping.items():
            found.append(Action(viewset, method, name, {**extra.kwargs, "detail": extra.detail}))
    allowed = set(viewset.http_method_names).intersection(METHODS)
    return (action for action in found if action.method in allowed)


@lru_cache(maxsize=1)
def _routed(resolver: urls.URLResolver | None) -> list[Action]:
    """`resolver` is only the key of the cache."""
    with in_the_usual_language():
        return routed_actions()


def _route_of(action: Action) -> Action | None:
    """The action as the URLconf has it, or `None` if the viewset is not there at all."""
    resolver = (
        urls.get_resolver(root) if (root := getattr(settings, "ROOT_URLCONF", None)) else None
    )
    ours = [each for each in _routed(resolver) if each.view is action.view]
    found = [e for e in ours if (e.method, e.handler) == (action.method, action.handler)]
    places = sorted({each.paths[0].rstrip("/") for each in found})
    label = f"{action.view.__name__}.{action.handler}"
    if ours and not found:
        raise ConfigurationError(
            f"The URLconf has {action.view.__name__}, but no route to {label}. Leave it out of "
            "actions=, or use include_api, which takes the routes that there are."
        )
    if len(places) > 1:
        raise ConfigurationError(
            f"{label} is at both {places[0]} and {places[1]}, whose rules may differ. Choose one "
            f'with include_api(server, "{action.method.upper()} {places[0]}").'
        )
    return found[0] if found else None


def _inputs(action: Action, options: Mapping[str, Any]) -> Inputs:
    if (routed := _route_of(action)) is not None:
        return inputs_of(routed, options)
    # `as_view` resets attributes of the class, and so gets a subclass that nobody else uses.
    subclass: Any = type(
        action.view.__name__, (action.view,), {"__module__": action.view.__module__}
    )
    view = subclass.as_view({action.method: action.handler}, **action.settings)
    route = Route(urls.re_path(_private_path(action), view), ())
    root = getattr(settings, "ROOT_URLCONF", None)
    site = urls.get_resolver(root).url_patterns if root else []  # So that links can be made.
    inputs = inputs_of(replace(action, route=route, paths=tuple(paths.spellings(route))), options)
    urlconf = type("URLconf", (), {"urlpatterns": [route.pattern, *site]})
    inputs.target = inputs.target._replace(urlconf=urlconf)
    return inputs


def _private_path(action: Action) -> str:
    """What a router would make, under whatever else the view expects to find in its URL."""
    lookup = action.setting("lookup_url_kwarg") or action.setting("lookup_field", "pk")
    own = getattr(getattr(action.view, action.handler), "url_path", "")
    if any(
        base.__name__ == "NestedViewSetMixin" for base in action.view.__mro__
    ) and not action.setting("parent_lookup_kwargs"):
        raise ConfigurationError("it is nested, and only a route can name its parent. Give it one.")
    expected = [*Reading(action).names["kwargs"], *(action.setting("parent_lookup_kwargs") or ())]
    parents = sorted({name for name in expected if f"<{name}>" not in own} - {lookup, "format"})
    if (
        action.setting("versioning_class") is not None
        and "URLPath" in action.setting("versioning_class").__name__
    ):
        parents = sorted({*parents, action.setting("versioning_class").version_param})
    steps = [action.stem, *(f"(?P<{name}>[^/]+)" for name in parents)]
    if action.settings["detail"]:
        steps.append(f"(?P<{lookup}>{action.setting('lookup_value_regex', '[^/]+')})")
    return "^" + "".join(f"{step}/" for step in [*steps, own] if step) + "$"
