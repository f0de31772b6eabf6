"""The arguments that narrow a list: django-filter's, search, ordering and paging."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from django.forms import ChoiceField, ModelChoiceField, MultiValueField
from django.utils.translation import gettext
from rest_framework.filters import OrderingFilter, SearchFilter

from ...bridge.operation import Argument
from ...foreign import inherits, package_of
from ...jsonschema.portable import either
from ...openapi.document import Document
from ...openapi.schemas import plain_schema
from ...protocol import JSONObject, clip, without_none
from ..django.inputs import fields, forms

_PACKAGE = ("django_filters",)
_TEXT = {"type": "string"}


def arguments(view: Any, queryset: Any) -> Iterator[Argument]:
    for backend in (kind() for kind in getattr(view, "filter_backends", ())):
        if inherits(type(backend), _PACKAGE, "DjangoFilterBackend"):
            yield from _of_filterset(backend.get_filterset_class(view, queryset), view, queryset)
        elif isinstance(backend, SearchFilter):
            searched = backend.get_search_fields(view, view.request) or ()
            if names := [each.lstrip("^=@$") for each in searched]:
                about = f"Words to look for in: {', '.join(names)}."
                yield Argument("query", backend.search_param, _TEXT | {"description": about})
        elif isinstance(backend, OrderingFilter):
            yield from _of_ordering(backend, view, queryset)
        else:
            yield from _as_for_openapi(backend, view)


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
    if isinstance(field, MultiValueField) and hasattr(field.widget, "suffixes"):  # A range.
        for suffix, part in zip(field.widget.suffixes, field.fields, strict=False):
            yield Argument("query", f"{name}_{suffix}" if suffix else name, forms.schema_of(part))
        return
    is_several = inherits(type(given), _PACKAGE, "MultipleChoiceFilter", "BaseCSVFilter")
    has_listed = isinstance(field, ChoiceField) and not isinstance(field, ModelChoiceField)
    is_changing = has_listed and (not has_choices or callable(given.extra.get("choices")))
    if field is None or is_changing:
        schema = {"type": "array", "items": fields.KEY} if is_several else dict(fields.KEY)
    else:
        schema = forms.schema_of(field)
        if (
            is_several and schema.get("type") != "array"
        ):  # The site has given it a field of its own.
            schema = {"type": "array", "items": schema}
    if isinstance(field, ModelChoiceField) and (
        getattr(field, "null_label", None) or _is_the_sites(field)
    ):
        schema = _with_words(schema, field)
    is_exact = given.lookup_expr == "exact" or given.method
    about = given.extra.get("help_text")
    if about == gettext("Multiple values may be separated by commas."):  # Here they are a list.
        about = None
    if not about and not is_exact:
        negation = "Not: " if given.exclude else ""
        label = f"The Django lookup {given.field_name}__{given.lookup_expr}"
        label = given.label if given.label and "[invalid name]" not in given.label else label
        about = f"{negation}{label}."
    has_commas = inherits(type(getattr(field, "widget", None)), _PACKAGE, "BaseCSVWidget")
    has_commas |= inherits(type(given), _PACKAGE, "BaseCSVFilter")
    has_commas &= not inherits(type(getattr(field, "widget", None)), _PACKAGE, "QueryArrayWidget")
    is_required = bool(given.extra.get("required"))
    yield Argument(
        "query", name, fields.described(schema, about), is_required, explode=not has_commas
    )


def _field_of(given: Any) -> Any:
    """`None` where making it would ask for a user, or query everybody's rows."""
    is_of_all_rows = inherits(type(given), _PACKAGE, "AllValuesFilter", "AllValuesMultipleFilter")
    return None if is_of_all_rows or callable(getattr(given, "queryset", None)) else given.field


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
    listed = getattr(view, "ordering_fields", None)
    names = None
    with contextlib.suppress(Exception):  # It may have no queryset or no serializer to go by.
        names = [n for n, _ in backend.get_valid_fields(queryset, view, {"request": view.request})]
    about = (
        f"Sort by: {clip(', '.join(names or ['a field']), 500)}. Put - before one to reverse it."
    )
    # REST framework would silently ignore another name.
    is_stock = all(
        package_of(each) == "rest_framework"
        for each in (backend.get_ordering, backend.remove_invalid_fields)
    )
    one = f"-?({'|'.join(map(re.escape, names or ()))})"
    is_known = names and is_stock and listed != "__all__"
    schema = without_none(description=about, pattern=f"^{one}(, ?{one})*$" if is_known else None)
    if names != []:
        yield Argument("query", backend.ordering_param, _TEXT | schema)


def of_paginator(paginator: Any, view: Any) -> Iterator[Argument]:
    if paginator is None:
        return
    size = getattr(paginator, "page_size_query_param", None) or getattr(
        paginator, "limit_query_param", None
    )
    if not getattr(paginator, "page_size", True) and size is None:  # It never makes pages.
        return
    most = getattr(paginator, "max_page_size", None) or getattr(paginator, "max_limit", None)
    declared = {each.key: each for each in _as_for_openapi(paginator, view)}
    # A paginator of the site's own may declare nothing, and still name its parameters as usual.
    names = (getattr(paginator, each) for each in dir(paginator) if each.endswith("_query_param"))
    others = {
        name: Argument("query", name, dict(fields.KEY)) for name in names if isinstance(name, str)
    }
    for each in (others | declared).values():
        if each.schema.get("type") == "integer":
            each.schema["minimum"] = int(each.key == getattr(paginator, "page_query_param", None))
            each.schema |= {"maximum": most} if each.key == size and most else {}
        yield each
