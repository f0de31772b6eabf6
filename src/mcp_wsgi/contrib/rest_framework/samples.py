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
from ..django.callers.identities import set_user
from ..django.inputs.serializers import input_schema
from .actions import Action


def sample_view(action: Action) -> Any:
    view = action.view(**action.settings)
    plain = requests.derived(None, action.method.upper())
    vars(plain).update(user=None, session={})
    set_user(plain, None)
    view.request, view.args, view.kwargs, view.format_kwarg = Request(plain), (), {}, None
    view.request.parser_context.update(view=view, args=(), kwargs={})
    if action.handler != action.method:
        view.action, view.action_map = action.handler, {action.method: action.handler}
    view.swagger_fake_view, view.headers = True, {}
    with contextlib.suppress(Exception):
        negotiated = view.perform_content_negotiation(view.request, force=True)
        view.request.accepted_renderer, view.request.accepted_media_type = negotiated
    scheme = view.versioning_class() if view.versioning_class else None
    view.request.version, view.request.versioning_scheme = _version(action, scheme), scheme
    return view


def _version(action: Action, scheme: Any) -> str | None:
    """The one that the tool's requests will have: the default, or else the last that is allowed."""
    if scheme is None:
        return None
    allowed = list(scheme.allowed_versions or ())
    if isinstance(scheme, versioning.NamespaceVersioning) and action.route is not None:
        spaces = [each.namespace for each in action.route.includers if each.namespace]
        return next(
            (each for each in spaces if scheme.is_allowed_version(each)), scheme.default_version
        )
    candidates: list[str] = [*filter(None, [scheme.default_version]), *reversed(allowed)]
    group = rf"\(\?P<{scheme.version_param}>((?:[^()]|\([^()]*\))*)\)"
    if action.route is not None and (found := re.search(group, action.route.path)):
        spelled = re.findall(r"[\w.]+", found[1].replace("\\.", "."))
        candidates = [each for each in [*candidates, *spelled] if re.fullmatch(found[1], each)]
    return next(iter(candidates), None)


def serializer_class(view: Any, action: str | None = None) -> Any:
    """The one that the view would use, or would use for another of its actions."""
    own = vars(view).get("action")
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
    listed, unwritable = getattr(meta, "fields", ()), getattr(meta, "read_only_fields", ())
    names = listed if isinstance(listed, list | tuple) else ()
    return object_schema({name: {} for name in names if name not in unwritable}, open=True)


def queryset(action: Action, view: Any) -> Any:
    """An empty one of the view's model, or `None` if that is not known."""
    model = action.model
    if model is None:
        with contextlib.suppress(Exception):
            model = view.get_queryset().model
    if model is None:
        model = getattr(getattr(serializer_class(view, "retrieve"), "Meta", None), "model", None)
    return model and model._default_manager.none()
