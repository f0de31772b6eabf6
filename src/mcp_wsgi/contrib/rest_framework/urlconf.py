"""`include_api`: the operations of every REST framework view in the URLconf."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any

from ... import Server
from ...bridge.names import from_path, plain
from ...bridge.operation import PARAMETER, Operation
from ...bridge.registration import Included, include
from ...bridge.selection import Api, Selection
from ...engine import Engine
from ..django.door.handler import SiteDoor
from ..django.door.thread_state import in_the_usual_language
from ..django.integration import install
from .actions import STANDARD, Action, routed_actions
from .arguments import check_options, inputs_of

DOOR = SiteDoor(None)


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
    api = server.engine.feature(_api_of_the_site)
    selection = Selection(api, patterns, exclude)
    install(server)
    included = Included(selection.named, lambda: DOOR, selection.check, checks_urls=True)
    include(server, included, prefix, options)
    api.selections.append(selection)


def _api_of_the_site(engine: Engine) -> Api:
    """For `Engine.feature`."""
    return Api(_operations)


def _operations() -> list[Operation]:
    with in_the_usual_language():
        actions = routed_actions()
        methods = Counter((id(each.route), each.name) for each in actions)
        return [
            Operation(
                each.method.upper(),
                list(each.paths),
                _names(each, has_twins=methods[id(each.route), each.name] > 1),
                partial(inputs_of, each),
                description=each.description(),
                only_adds=each.name == "create",
                has_own_permissions=each.has_permissions,
            )
            for each in actions
        ]


def _names(action: Action, has_twins: bool) -> list[str]:
    """By its model or its class. Where that is not unique, by the words of its path."""
    ending = f"{action.name}_{action.method}" if has_twins else action.name
    stem = action.stem
    if action.handler == action.method:  # It is no viewset.
        stem = action.class_words
        if action.name in STANDARD:
            stem = re.sub(
                "(?<=.)(_(list|detail|retrieve|create|update|destroy|delete))+$", "", stem
            )
    words = plain(PARAMETER.sub("", action.paths[0]).removeprefix("/api/")).replace("-", "_")
    by_path = f"{words.removesuffix(f'_{action.name}')}_{ending}"
    return [f"{stem}_{ending}", by_path, from_path(action.method, action.paths[0])]
