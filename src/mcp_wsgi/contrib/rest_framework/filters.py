"""The arguments that narrow a list: django-filter's, search, ordering and paging."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from django.forms import ChoiceField, ModelChoiceField, MultipleHiddenInput, MultiValueField
from django.utils.translation import gettext
from rest_framework.filters import OrderingFilter, SearchFilter

from ...bridge.operation import Argument
from ...foreign import inherits, package_of
from ...jsonschema.portable import either
from ...openapi.document import Document
from ...openapi.schemas import plain_schema
from ...protocol import JSONObject, clip
from ..django.inputs import fields, forms

_PACKAGE = ("django_filters",)
_TEXT = {"type": "string"}


def arguments(view: Any, queryset: Any) -> Iterator[Argument]:
    for backend in (kind() for kind in getattr(view, "filter_backends", ())):
        if inherits(type(backend), _PACKAGE, "DjangoFilterBackend"):
            yield from _of_filterset(backend.get_filterset_class(view, queryset), view, queryset)
        elif isinstance(backend, SearchFilter):
            yield from _of_search(backend, view)
        elif isinstance(backend, OrderingFilter):
            yield from _of_ordering(backend, view, queryset)
        else:
            yield from _as_for_openapi(backend, view)


def _of_search(backend: Any, view: Any) -> Iterator[Argument]:
    searched = backend.get_search_fields(view, view.request) or ()
    names = [each.lstrip("^=@$") for each in searched]
    # Without fields the stock one does nothing. A site's own may search wherever it likes.
    is_stock = all(
        package_of(method) == "rest_framework"
        for method in (backend.filter_queryset, backend.get_search_fields)
    )
    if names:
        about = f"Words to look for in: {', '.join(names)}."
        yield Argument("query", backend.search_param, _TEXT | {"description": about})
    elif not is_stock:
        yield Argument("query", backend.search_param, _TEXT | {"description": "Words to look for."})


def _as_for_openapi(holder: Any, view: Any) -> Iterator[Argument]:
    describe = getattr(holder, "get_schema_operation_parameters", lambda view: ())
    for each in describe(view):
        schema = plain_schema(Document.empty(), each.get("schema"), each.get("description"))
        is_required = each.get("required") is True
        yield Argument(
            "query", each["name"], schema, is_required, explode=each.get("explode", True)
        )


def _of_filterset(kind: Any, view: Any, queryset: Any) -> Iterator[Argument]:
    if kind is None:
        return
    every = kind.base_filters
    with fields.queries() as made, contextlib.suppress(Exception):  # It may need a real user.
        every = kind(data={}, queryset=queryset, request=view.request).filters
    for name, given in every.items():
        declared = kind.base_filters[name].extra if name in kind.base_filters else {}
        has_choices = not made or declared.get("choices") == given.extra.get("choices")
        yield from _of_filter(name, given, has_choices)


def _of_filter(name: str, given: Any, has_choices: bool) -> Iterator[Argument]:
    field = _field_of(given)
    is_a_range = isinstance(field, MultiValueField) and hasattr(field.widget, "suffixes")
    if is_a_range:  # Such as `price_min` and `price_max`.
        for suffix, part in zip(field.widget.suffixes, field.fields, strict=False):
            key = f"{name}_{suffix}" if suffix else name
            yield Argument("query", key, forms.schema_of(part))
        return
    schema = fields.described(_schema_of(given, field, has_choices), _about(given))
    is_required = bool(given.extra.get("required"))
    yield Argument("query", name, schema, is_required, explode=not _takes_commas(given, field))


def _schema_of(given: Any, field: Any, has_choices: bool) -> JSONObject:
    is_relation = isinstance(field, ModelChoiceField)
    lists_choices = isinstance(field, ChoiceField) and not is_relation
    choices_may_change = not has_choices or callable(given.extra.get("choices"))
    if field is None or (lists_choices and choices_may_change):
        schema = dict(fields.KEY)
    else:
        schema = forms.schema_of(field)
    is_several = inherits(type(given), _PACKAGE, "MultipleChoiceFilter", "BaseCSVFilter")
    is_several = is_several or _reads_several(getattr(field, "widget", None))
    if is_several and schema.get("type") != "array":
        schema = {"type": "array", "items": schema}
    if is_relation and (getattr(field, "null_label", None) or _is_the_sites(field)):
        schema = _with_words(schema, field)
    return schema


def _reads_several(widget: Any) -> bool:
    if isinstance(widget, MultipleHiddenInput) or getattr(widget, "allow_multiple_selected", False):
        return True
    return inherits(type(widget), _PACKAGE, "BaseCSVWidget")


def _about(given: Any) -> Any:
    """Its help text. Otherwise its label, if its name alone does not say how it compares."""
    help_text = given.extra.get("help_text")
    # Here they are a list, so django-filter's own hint would mislead.
    if help_text and help_text != gettext("Multiple values may be separated by commas."):
        return help_text
    if given.lookup_expr == "exact" or given.method:
        return None
    label = given.label
    if not label or "[invalid name]" in label:  # So django-filter calls an annotation.
        label = f"The Django lookup {given.field_name}__{given.lookup_expr}"
    if given.exclude:
        return f"Not: {label}."
    return f"{label}."


def _takes_commas(given: Any, field: Any) -> bool:
    """Whether it reads `?id=1,2`, and not `?id=1&id=2`."""
    widget = type(getattr(field, "widget", None))
    if inherits(widget, _PACKAGE, "QueryArrayWidget"):
        return False
    if inherits(widget, _PACKAGE, "BaseCSVWidget"):
        return True
    return inherits(type(given), _PACKAGE, "BaseCSVFilter")


def _field_of(given: Any) -> Any:
    """`None` where making it would ask for a user, or query everybody's rows."""
    is_of_all_rows = inherits(type(given), _PACKAGE, "AllValuesFilter", "AllValuesMultipleFilter")
    if is_of_all_rows or callable(getattr(given, "queryset", None)):
        return None
    return given.field


def _is_the_sites(field: Any) -> bool:
    return package_of(type(field)) not in ("django", *_PACKAGE)


def _with_words(schema: JSONObject, field: Any) -> JSONObject:
    """Besides a row's key it takes `null` as text, or whatever a site's own field class does."""
    if schema.get("type") == "array":
        return schema | {"items": _with_words(schema["items"], field)}
    if _is_the_sites(field):
        return dict(fields.KEY)
    null = {"type": "string", "enum": [field.null_value]}
    return fields.described(
        either(schema, null), f'"{field.null_value}" means: {field.null_label}.'
    )


def _of_ordering(backend: Any, view: Any, queryset: Any) -> Iterator[Argument]:
    declared = getattr(view, "ordering_fields", None)
    if isinstance(declared, str) and declared != "__all__":
        # It was meant as a list of one. REST framework reads it as letters, and we must not.
        about = f"Sort by: {declared}. Put - before it to reverse it. The API may ignore this."
        yield Argument("query", backend.ordering_param, _TEXT | {"description": about})
        return
    names = None
    with contextlib.suppress(Exception):  # It may have no queryset or no serializer to go by.
        valid = backend.get_valid_fields(queryset, view, {"request": view.request})
        names = [name for name, _ in valid]
    if names == []:
        return
    listed = clip(", ".join(names or ["a field"]), 500)
    schema = _TEXT | {"description": f"Sort by: {listed}. Put - before one to reverse it."}
    is_stock = all(
        package_of(method) == "rest_framework"
        for method in (backend.get_ordering, backend.remove_invalid_fields)
    )
    if names and is_stock and getattr(view, "ordering_fields", None) != "__all__":
        # REST framework would silently ignore another name.
        one = f"-?({'|'.join(map(re.escape, names))})"
        schema["pattern"] = f"^{one}(, ?{one})*$"
    yield Argument("query", backend.ordering_param, schema)


def of_paginator(paginator: Any, view: Any) -> Iterator[Argument]:
    if paginator is None:
        return
    size_key = _first_of(paginator, "page_size_query_param", "limit_query_param")
    largest_size = _first_of(paginator, "max_page_size", "max_limit")
    if not getattr(paginator, "page_size", True) and size_key is None:  # It never makes pages.
        return
    by_key = {}
    # A paginator of the site's own may declare nothing, and still name its parameters as usual.
    for attribute in dir(paginator):
        key = getattr(paginator, attribute) if attribute.endswith("_query_param") else None
        if isinstance(key, str):
            by_key[key] = Argument("query", key, dict(fields.KEY))
    for declared in _as_for_openapi(paginator, view):
        by_key[declared.key] = declared
    for key, argument in by_key.items():
        if argument.schema.get("type") == "integer":
            is_page_number = key == getattr(paginator, "page_query_param", None)
            argument.schema["minimum"] = 1 if is_page_number else 0
            if key == size_key and largest_size:
                argument.schema["maximum"] = largest_size
        yield argument


def _first_of(paginator: Any, one: str, other: str) -> Any:
    """`PageNumberPagination` and `LimitOffsetPagination` have two names for the same thing."""
    return getattr(paginator, one, None) or getattr(paginator, other, None)
