"""The arguments that narrow a list: django-filter's, search and ordering."""

from collections.abc import Iterator
from typing import Any

from django.forms import MultiValueField
from django.utils.translation import gettext
from rest_framework.filters import OrderingFilter, SearchFilter

from ...foreign import inherits
from ...protocol import JSONObject, without_none
from ..django import fields, forms

# A name in the query string, its schema, and whether a list is sent with commas or as repeats.
Parameter = tuple[str, JSONObject, bool]


def parameters(view: Any, queryset: Any) -> Iterator[Parameter]:
    for backend in (kind() for kind in getattr(view, "filter_backends", ())):
        if inherits(type(backend), ("django_filters",), "DjangoFilterBackend"):
            filterset = backend.get_filterset_class(view, queryset)
            for name, each in filterset.base_filters.items() if filterset else ():
                yield from _of_filter(name, each)
        elif isinstance(backend, SearchFilter):
            searched = backend.get_search_fields(view, view.request) or ()
            if names := [each.lstrip("^=@$") for each in searched]:
                about = f"Words to look for in: {', '.join(names)}."
                yield backend.search_param, {"type": "string", "description": about}, True
        elif isinstance(backend, OrderingFilter):
            yield from _of_ordering(backend, view, queryset)
        elif hasattr(backend, "get_schema_operation_parameters"):  # As for OpenAPI.
            for each in backend.get_schema_operation_parameters(view):
                kept = {k: v for k, v in each.get("schema", {}).items() if k in ("type", "enum")}
                yield each["name"], fields.described(kept, each.get("description")), False


def _of_filter(name: str, given: Any) -> Iterator[Parameter]:
    if inherits(type(given), ("django_filters",), "AllValuesFilter", "AllValuesMultipleFilter"):
        yield name, {"type": "string"}, False  # Its choices are a query of everybody's rows.
        return
    is_for_each_caller = callable(getattr(given, "queryset", None))
    field = None if is_for_each_caller else given.field
    if isinstance(field, MultiValueField):  # A range, which is sent as its two ends.
        for suffix, part in zip(field.widget.suffixes, field.fields, strict=False):
            yield f"{name}_{suffix}" if suffix else name, forms.schema_of(part), False
        return
    schema = fields.KEY if field is None else forms.schema_of(field)
    is_exact = given.lookup_expr == "exact" or given.method
    about = given.extra.get("help_text")
    if about == gettext("Multiple values may be separated by commas."):  # Here they are a list.
        about = None
    if not about and not is_exact:
        about = f"{given.label or f'The Django lookup {given.field_name}__{given.lookup_expr}'}."
    has_commas = inherits(type(field), ("django_filters",), "BaseCSVField")
    yield name, fields.described(schema, about), has_commas


def _of_ordering(backend: Any, view: Any, queryset: Any) -> Iterator[Parameter]:
    is_listed = isinstance(getattr(view, "ordering_fields", None), (list, tuple))
    known = queryset is not None or is_listed
    valid = backend.get_valid_fields(queryset, view, {"request": view.request}) if known else ()
    names = "|".join(name for name, _ in valid)
    about = f"Sort by: {names.replace('|', ', ') or 'a field'}. Put - before one to reverse it."
    # REST framework would silently ignore another name.
    pattern = f"^-?({names})(, ?-?({names}))*$" if names else None
    schema = without_none(type="string", description=about, pattern=pattern)
    if names or not known:
        yield backend.ordering_param, schema, True
