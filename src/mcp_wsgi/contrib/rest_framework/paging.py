"""Keeps every list short, and tells the model how to get the rest.

A view's own paginator is used where it has one. Where it has none it is lent `Fallback`. A view
that never asks its paginator is cut afterwards, by the same two arguments.
"""

from typing import Any
from urllib.parse import parse_qsl, urlsplit

from rest_framework import pagination

from ...protocol import JSONObject, encode, without_none

DEFAULT_ROWS, MAX_ROWS = 50, 200


class Fallback(pagination.LimitOffsetPagination):
    """For a view with no paginator, or one with no page size."""

    default_limit, max_limit = DEFAULT_ROWS, MAX_ROWS


def is_bounded(paginator: Any) -> bool:
    sizes = [
        getattr(paginator, name)
        for name in ("page_size", "default_limit")
        if hasattr(paginator, name)
    ]
    return paginator is not None and all(sizes)


def parameters(paginator: Any, view: Any) -> dict[str, JSONObject]:
    found = {}
    sizes = [getattr(paginator, n, None) for n in ("page_size_query_param", "limit_query_param")]
    most = getattr(paginator, "max_page_size", None) or getattr(paginator, "max_limit", None)
    for each in paginator.get_schema_operation_parameters(view):
        name, kind = each["name"], each.get("schema", {}).get("type", "string")
        found[name] = without_none(type=kind, description=str(each.get("description", "")) or None)
        if kind == "integer":
            found[name]["minimum"] = int(name != getattr(paginator, "offset_query_param", None))
        if name in sizes:
            found[name]["maximum"] = most or MAX_ROWS
    return found


def page(data: Any, view: Any, tool: str, known: JSONObject, arguments: JSONObject) -> Any:
    """The response's data. A list is cut if need be, and links become arguments."""
    paginator = vars(view).get("_paginator") if view else None
    has_paged = paginator is not None and hasattr(paginator, "request")
    if has_paged and hasattr(paginator, "get_next_link"):
        query = parse_qsl(urlsplit(paginator.get_next_link() or "").query)  # type: ignore[union-attr]
        after = {k: int(v) if known[k]["type"] == "integer" else v for k, v in query if k in known}
        rest = data if isinstance(data, dict) else {"results": data}
        shown = {key: value for key, value in rest.items() if key not in ("next", "previous")}
    elif isinstance(data, list) and "offset" in known:
        start = arguments.get("offset", 0)
        stop = start + arguments.get("limit", DEFAULT_ROWS)
        shown = {"count": len(data), "results": data[start:stop]}
        after = {"offset": stop} if stop < len(data) else {}
    elif isinstance(data, list) and len(data) > MAX_ROWS:
        note = f"Only the first {MAX_ROWS} are shown."
        return {"count": len(data), "results": data[:MAX_ROWS], "more": note}
    else:
        return data
    if not after:
        return shown
    more = f"For the next page, call {tool} with the same arguments and {encode(after).decode()}."
    return shown | {"next": after, "more": more}
