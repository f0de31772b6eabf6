"""How a question shows a serializer's field: its label, its choices and what it relates to."""

from functools import cache, partial
from typing import Any

from django.conf import settings
from rest_framework import relations, serializers

from ...bridge.operation import PARAMETER, About
from ..django.door.thread_state import in_the_usual_language
from . import samples
from .actions import routed_actions


def about(field: Any, has_fixed_choices: bool) -> About:
    one = getattr(field, "child_relation", field)
    found = About(label=str(field.label or ""))
    if isinstance(one, serializers.ChoiceField) and has_fixed_choices:
        choices = {
            str(getattr(key, "value", key)): str(words) for key, words in one.choices.items()
        }
        return found._replace(choices=choices)
    model = getattr(getattr(one, "queryset", None), "model", None)
    if not isinstance(one, relations.RelatedField) or model is None:
        return found
    if model._meta.label == settings.AUTH_USER_MODEL:
        found = found._replace(when_empty="(nobody)")
    if isinstance(one, relations.PrimaryKeyRelatedField):
        return found._replace(find_related=cache(partial(_path_that_retrieves, model)))
    return found


def _path_that_retrieves(model: Any) -> str | None:
    """That of the first view that gets one row of this model by its primary key alone."""
    if not getattr(settings, "ROOT_URLCONF", None):
        return None
    with in_the_usual_language():
        for action in routed_actions():
            by_its_key = action.setting("lookup_field") in ("pk", model._meta.pk.name)
            if action.name != "retrieve" or not by_its_key:
                continue
            path = action.paths[0]
            if len(set(PARAMETER.findall(path)) - {"version"}) != 1:
                continue
            rows = samples.queryset(action, samples.sample_view(action))
            if rows is not None and rows.model._meta.concrete_model is model._meta.concrete_model:
                return path
    return None
