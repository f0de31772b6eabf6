"""An instance of a view, to ask about its serializer, filters and paginator.

It has an anonymous request, because every caller shares the schema that is made from it. As schema
generators do, we mark it with `swagger_fake_view`.
"""

import contextlib
import re
from typing import Any

from rest_framework import versioning
from rest_framework.request import Request
from rest_framework.serializers import Serializer

from ...jsonschema import object_schema
from ...protocol import JSONObject
from ..django.callers import requests
from ..django.callers.cookies import set_user
from ..django.inputs.serializers import input_schema
from .actions import Action


def sample_view(action: Action) -> Any:
    view = action.view(**action.settings)
    plain: Any = requests.derived(None, action.method.upper())
    plain.session = {}
    plain.user = None
    set_user(plain, None)  # That makes it the anonymous user, if the site has users.
    # What `dispatch` and `initial` would set.
    view.request = Request(plain)
    view.request.parser_context.update(view=view, args=(), kwargs={})
    view.args = ()
    view.kwargs = {}
    view.format_kwarg = None
    view.headers = {}
    if action.is_of_a_viewset:
        view.action = action.handler
        view.action_map = {action.method: action.handler}
    view.swagger_fake_view = True
    with contextlib.suppress(Exception):
        negotiated = view.perform_content_negotiation(view.request, force=True)
        view.request.accepted_renderer, view.request.accepted_media_type = negotiated
    scheme = view.versioning_class() if view.versioning_class else None
    view.request.versioning_scheme = scheme
    view.request.version = _version(action, scheme)
    return view


def _version(action: Action, scheme: Any) -> str | None:
    """The one that the tool's requests will have: the default, or else the last that is allowed."""
    if scheme is None:
        return None
    route = action.route
    if isinstance(scheme, versioning.NamespaceVersioning) and route is not None:
        for includer in route.includers:
            if includer.namespace and scheme.is_allowed_version(includer.namespace):
                return includer.namespace
        return scheme.default_version
    candidates: list[str] = list(scheme.allowed_versions or ())
    candidates.reverse()
    if scheme.default_version:
        candidates.insert(0, scheme.default_version)
    if route is not None:
        candidates = _taken_by_the_route(candidates, route.path, scheme.version_param)
    return candidates[0] if candidates else None


def _taken_by_the_route(candidates: list[str], route: str, parameter: str) -> list[str]:
    """`(?P<version>v1|v2)` takes only those two, and names them if nothing else does."""
    group = re.search(rf"\(\?P<{parameter}>((?:[^()]|\([^()]*\))*)\)", route)
    if group is None:
        return candidates
    pattern = group[1]
    spelled_out = re.findall(r"[\w.]+", pattern.replace("\\.", "."))
    return [version for version in [*candidates, *spelled_out] if re.fullmatch(pattern, version)]


def serializer_class(view: Any, action: str | None = None) -> Any:
    """The one that the view would use, or would use for another of its actions."""
    own = getattr(view, "action", None)
    if action is not None:
        view.action = action
    try:
        return view.get_serializer_class()
    except Exception:  # It has none, or asks something of a user who is not there.
        return getattr(view, "serializer_class", None)
    finally:
        view.action = own


def serializer(view: Any, kind: Any) -> Any:
    context = {"request": view.request, "view": view, "format": None}
    with contextlib.suppress(Exception):
        context = view.get_serializer_context()
    return kind(context=context)


def loose_schema(kind: Any) -> JSONObject:
    """For a serializer that needs more in its context, such as the event that the URL names.

    Its constructor may add fields and decide which are needed. So none is required, and any other
    is passed on for the API to judge.
    """
    with contextlib.suppress(Exception):
        bare = kind.__new__(kind)
        Serializer.__init__(bare, context={})
        return object_schema(input_schema(bare, partial=True)["properties"], open=True)
    meta = getattr(kind, "Meta", None)
    names = getattr(meta, "fields", ())
    if not isinstance(names, list | tuple):  # It is "__all__".
        names = ()
    unwritable = getattr(meta, "read_only_fields", ())
    return object_schema({name: {} for name in names if name not in unwritable}, open=True)


def queryset(action: Action, view: Any) -> Any:
    """An empty one of the view's model, or `None` if that is not known."""
    model = action.model
    if model is None:
        with contextlib.suppress(Exception):
            model = view.get_queryset().model
    if model is None:
        model = getattr(getattr(serializer_class(view, "retrieve"), "Meta", None), "model", None)
    if model is None:
        return None
    return model._default_manager.none()
