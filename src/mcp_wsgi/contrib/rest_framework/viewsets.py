"""`include_viewset`: the operations of one viewset, chosen by the names of its actions.

Its tools have their names at once. Their routes are looked for later, when the URLconf is whole. A
viewset that has no route at all gets a URLconf of its own, which only its tools use. That is never
done if the site serves a subclass of it: the private route would be a way around whatever guards
the real one, such as middleware for `/api/`.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from django import urls
from django.conf import settings
from rest_framework.versioning import URLPathVersioning

from ... import ConfigurationError, Server
from ...bridge.included import Included
from ...bridge.operation import Inputs, Operation
from ...bridge.registration import include
from ...bridge.selection import Chosen, shape_of
from ...jsonschema import suggestion
from ..django.door.thread_state import in_the_usual_language
from ..django.integration import install
from ..django.routes import Route
from . import paths
from .actions import METHODS, STANDARD, Action, routed_actions
from .arguments import check_options, inputs_of
from .reading import Reading
from .urlconf import DOOR, api_of_the_site, operation_of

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
            to its options: those of `Server.tool`, and six more. `confirm` asks the user first,
            and is `True`, a message such as `"Delete ticket {id}?"`, or a function of
            `(ctx, arguments)` that returns one of those or `False`. `serializer` describes the
            body, and `query` the query string, where the view does not show them. `trust_caller`
            gives the view the caller, whatever its own `authentication_classes`. `hidden_fields`
            names members to withhold from replies, and `shown_fields` lets through some that look
            like credentials.
        shared: Options for all the actions, such as `scopes=`.
    """
    if not hasattr(viewset, "get_extra_actions") or isinstance(actions, str):
        raise ConfigurationError("include_viewset takes a ViewSet class, and a list of actions.")
    install(server)
    known = list(_actions_of(viewset))
    names = {action.name for action in known}
    if actions is _DEFAULT_ACTIONS:
        actions = [each for each in _DEFAULT_ACTIONS if each in names] or actions
    if not isinstance(actions, Mapping):
        actions = {each: {} for each in actions}
    unknown = actions.keys() - names
    if unknown:
        wrong = min(unknown)
        hint = suggestion(wrong, names) or f"; it has {', '.join(sorted(names))}"
        raise ConfigurationError(f"{viewset.__name__} has no action {wrong!r}{hint}.")
    counts = Counter(action.name for action in known)
    for action in known:
        if action.name not in actions:
            continue
        tool = f"{name or action.stem}_{action.name}"
        if counts[action.name] > 1:  # One `@action` serves several methods.
            tool += f"_{action.method}"
        _register(server, action, {"name": tool, **shared, **actions[action.name]})


def _register(server: Server, action: Action, options: dict[str, Any]) -> None:
    check_options(options)
    operation = operation_of(action, [options["name"]], partial(_inputs, action))
    chosen = [Chosen(operation, options["name"], is_named=True)]
    included = Included(
        operations=lambda: chosen,
        door=lambda: DOOR,
        matched=lambda: [operation],
        check=partial(_route_of, action),
        reads=partial(_reads_beside, server, action),
        places_of=lambda _: _places_of(action),
        is_late=False,
    )
    include(server, included, "", options)


def _reads_beside(server: Server, action: Action) -> list[Operation]:
    """The site's GETs. For a viewset that has no route, its own `retrieve` comes first."""
    reads = server.engine.feature(api_of_the_site).reads() if _resolver() else []
    retrieve = next((each for each in _actions_of(action.view) if each.name == "retrieve"), None)
    if retrieve is None or _route_of(action) is not None:
        return reads
    own = operation_of(retrieve, [""], partial(_inputs, retrieve))
    own.paths = own.read({}).paths
    own.place = (retrieve.view, retrieve.method, retrieve.handler)
    return [own, *reads]


def _places_of(action: Action) -> list[Hashable]:
    routed = _route_of(action)
    if routed is None:
        return [(action.view, action.method, action.handler)]
    return [(action.method.upper(), shape_of(path)) for path in routed.paths]


def _actions_of(viewset: Any) -> Iterator[Action]:
    found = [
        Action(viewset, standard.method, name, {"detail": standard.is_for_one_row})
        for name, standard in STANDARD.items()
        if hasattr(viewset, name)
    ]
    for extra in viewset.get_extra_actions():  # Its `kwargs` hold its own permissions.
        for method, name in extra.mapping.items():
            found.append(Action(viewset, method, name, {**extra.kwargs, "detail": extra.detail}))
    allowed = set(viewset.http_method_names).intersection(METHODS)
    return (action for action in found if action.method in allowed)


def _resolver() -> urls.URLResolver | None:
    root = getattr(settings, "ROOT_URLCONF", None)
    return urls.get_resolver(root) if root else None


@lru_cache(maxsize=1)
def _routed(resolver: urls.URLResolver | None) -> list[Action]:
    """`resolver` is only the key of the cache."""
    with in_the_usual_language():
        return routed_actions()


def _route_of(action: Action) -> Action | None:
    """The action as the URLconf has it, or `None` if the viewset is not there at all."""
    routed = _routed(_resolver())
    of_the_viewset = [each for each in routed if each.view is action.view]
    if not of_the_viewset:
        _refuse_if_a_subclass_is_routed(action, routed)
        return None
    found = [
        each
        for each in of_the_viewset
        if each.method == action.method and each.handler == action.handler
    ]
    label = f"{action.view.__name__}.{action.handler}"
    if not found:
        raise ConfigurationError(
            f"The URLconf has {action.view.__name__}, but no route to {label}. Leave it out of "
            "actions=, or use include_api, which takes the routes that there are."
        )
    places = sorted({each.paths[0].rstrip("/") for each in found})
    if len(places) > 1:
        raise ConfigurationError(
            f"{label} is at both {places[0]} and {places[1]}, whose rules may differ. Choose one "
            f'with include_api(server, "{action.method.upper()} {places[0]}").'
        )
    return found[0]


def _refuse_if_a_subclass_is_routed(action: Action, routed: list[Action]) -> None:
    of_subclasses = [each for each in routed if issubclass(each.view, action.view)]
    if not of_subclasses:
        return
    alike = [each for each in of_subclasses if each.handler == action.handler]
    example = (alike or of_subclasses)[0]
    raise ConfigurationError(
        f"The URLconf has {example.view.__name__}, a subclass of {action.view.__name__}, and not "
        f"{action.view.__name__} itself. Its tools would skip the rules of that route. Give "
        f"include_viewset the subclass, or use "
        f'include_api(server, "{example.method.upper()} {example.paths[0]}").'
    )


def _inputs(action: Action, options: Mapping[str, Any]) -> Inputs:
    routed = _route_of(action)
    if routed is not None:
        return inputs_of(routed, options)
    # `as_view` resets attributes of the class, and so gets a subclass that nobody else uses.
    viewset = action.view
    subclass: Any = type(viewset.__name__, (viewset,), {"__module__": viewset.__module__})
    view = subclass.as_view({action.method: action.handler}, **action.settings)
    route = Route(urls.re_path(_private_path(action), view), includers=())
    inputs = inputs_of(replace(action, route=route, paths=tuple(paths.spellings(route))), options)
    patterns: list[Any] = [route.pattern]
    resolver = _resolver()
    if resolver is not None:  # So that the view can make links.
        patterns.extend(resolver.url_patterns)
    urlconf = type("URLconf", (), {"urlpatterns": patterns})
    inputs.destination = inputs.destination._replace(urlconf=urlconf)
    return inputs


def _private_path(action: Action) -> str:
    """What a router would make, under whatever else the view expects to find in its URL."""
    lookup = action.setting("lookup_url_kwarg") or action.setting("lookup_field", "pk")
    own_step = getattr(getattr(action.view, action.handler), "url_path", "")
    steps = [action.stem]
    for name in sorted(_expected_in_the_url(action) - {lookup, "format"}):
        if f"<{name}>" not in own_step:
            steps.append(f"(?P<{name}>[^/]+)")
    if action.settings["detail"]:
        steps.append(f"(?P<{lookup}>{action.setting('lookup_value_regex', '[^/]+')})")
    steps.append(own_step)
    return "^" + "".join(f"{step}/" for step in steps if step) + "$"


def _expected_in_the_url(action: Action) -> set[str]:
    """Such as a parent's key, which the view reads from `self.kwargs`, or the API's version."""
    parents = action.setting("parent_lookup_kwargs") or ()
    # drf-nested-routers and drf-extensions both have a class of this name.
    is_nested = any(base.__name__ == "NestedViewSetMixin" for base in action.view.__mro__)
    if is_nested and not parents:
        raise ConfigurationError("it is nested, and only a route can name its parent. Give it one.")
    expected = {*Reading(action).names["kwargs"], *parents}
    scheme = action.setting("versioning_class")
    if scheme is not None and issubclass(scheme, URLPathVersioning):
        expected.add(scheme.version_param)
    return expected
