"""`include_api`: the operations of every REST framework view in the URLconf."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from ... import Server
from ...bridge.included import of_a_selection
from ...bridge.names import from_path, plain
from ...bridge.operation import PARAMETER, Inputs, Operation
from ...bridge.registration import include
from ...bridge.selection import Api, Selection
from ...engine import Engine
from ..django.door.handler import DjangoDoor
from ..django.door.thread_state import in_the_usual_language
from ..django.integration import install
from .actions import STANDARD, Action, routed_actions
from .arguments import check_options, inputs_of

DOOR = DjangoDoor(None)

_WORDS_OF_ACTIONS = re.compile("(?<=.)(_(list|detail|retrieve|create|update|destroy|delete))+$")


def include_api(
    server: Server, *patterns: str, exclude: Iterable[str] = (), prefix: str = "", **options: Any
) -> None:
    """Register a tool for each route and method of your REST framework views that is matched.

    A call sends your site the request that a REST client would send, as the caller.

    Args:
        patterns: Such as `"GET /api/tickets/{id}/"`, `"GET /api/*"` or `"* /api/tickets/*"`.
            `{id}` matches one parameter of the URL, whatever its name.
        exclude: Patterns for operations to leave out.
        prefix: Goes before each tool's name.
        options: Those of an action of `include_viewset`, for every match. `name` needs patterns
            that match one operation.
    """
    check_options(options)
    api = server.engine.feature(api_of_the_site)
    selection = Selection(api, patterns, exclude)
    install(server)
    include(server, of_a_selection(selection, lambda: DOOR), prefix, options)


def api_of_the_site(engine: Engine) -> Api:
    """For `Engine.feature`."""
    return Api(_operations)


def _operations() -> list[Operation]:
    with in_the_usual_language():
        actions = routed_actions()
        # One `@action` may serve several methods. Their names must then tell them apart.
        counts = Counter((id(action.route), action.name) for action in actions)
        return [
            operation_of(
                action,
                _names(action, has_twins=counts[id(action.route), action.name] > 1),
                partial(inputs_of, action),
            )
            for action in actions
        ]


def operation_of(action: Action, names: list[str], read: Callable[[Any], Inputs]) -> Operation:
    return Operation(
        action.method.upper(),
        list(action.paths),
        names,
        read,
        description=action.description(),
        only_adds=action.name == "create",
        noun=action.nouns[0] if action.model is not None else "",
        has_own_permissions=action.has_permissions,
    )


def _names(action: Action, has_twins: bool) -> list[str]:
    """By its model or its class. Where that is not unique, by the words of its path.

    For `GET /api/v2/tickets/` they are `ticket_list`, `v2_tickets_list` and `get_api_v2_tickets`.
    """
    ending = action.name
    if has_twins:
        ending += f"_{action.method}"
    if action.is_of_a_viewset:
        stem = action.stem
    elif action.name in STANDARD:  # `TicketListCreateView` has `ticket_list` and `ticket_create`.
        stem = _WORDS_OF_ACTIONS.sub("", action.class_words)
    else:
        stem = action.class_words
    path = action.paths[0]
    words = plain(PARAMETER.sub("", path).removeprefix("/api/")).replace("-", "_")
    words = words.removesuffix(f"_{action.name}")
    return [f"{stem}_{ending}", f"{words}_{ending}", from_path(action.method, path)]
