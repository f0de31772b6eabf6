"""The operations of a document, with only what is quick to read: paths, names and descriptions."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from ..bridge.names import from_path
from ..bridge.operation import PARAMETER, Inputs, Operation
from ..protocol import ConfigurationError
from .document import Document
from .inputs import ParameterType, inputs_of

_METHODS = ("get", "post", "put", "patch", "delete")
_LONGEST_TITLE = 80


def operations_of(document: Document, parameter_type: ParameterType) -> list[Operation]:
    found = []
    keys = [str(key) for key in document.root["paths"] if str(key).startswith("/")]
    for key in keys:
        try:
            item = document.followed(document.root["paths"][key])
        except ConfigurationError as error:
            found.append(_unusable("GET", key, str(error)))
            continue
        for method in _METHODS:
            if method in item:
                found.append(_operation(document, key, item, method, keys, parameter_type))
        for method in _other_methods(item):
            found.append(_unusable(method, key, f"a tool cannot send the method {method}."))
    return found


def _operation(
    document: Document,
    key: str,
    item: Mapping[str, Any],
    method: str,
    keys: list[str],
    parameter_type: ParameterType,
) -> Operation:
    given = item[method] if isinstance(item[method], Mapping) else {}
    summary = " ".join(str(given.get("summary") or item.get("summary") or "").split())
    text = _words(given.get("description") or item.get("description") or "")
    if not text.startswith(summary):
        text = f"{summary}\n\n{text}".strip()
    if given.get("deprecated"):
        text = f"Deprecated. {text}"
    names = [str(given.get("operationId") or ""), from_path(method, key)]
    return Operation(
        method.upper(),
        [key],
        [name for name in names if name],
        partial(inputs_of, document, key, item, method, parameter_type),
        description=text,
        title=summary.rstrip(".") if len(summary) <= _LONGEST_TITLE else "",
        tags=tuple(map(str, given.get("tags") or ())),
        has_own_permissions=bool(given.get("security", document.root.get("security"))),
        is_anothers=partial(_is_anothers, keys, key),
        base_path=partial(document.base_path, given, item),
    )


def _other_methods(item: Mapping[str, Any]) -> list[str]:
    """OpenAPI 3.2 has `query`, and any other under `additionalOperations`."""
    found = [str(method).upper() for method in item.get("additionalOperations") or ()]
    if "query" in item:
        found.insert(0, "QUERY")
    return found


def _unusable(method: str, key: str, reason: str) -> Operation:
    """A wildcard matches it like any other, so that it is named as skipped."""

    def read(options: Mapping[str, Any]) -> Inputs:
        raise ConfigurationError(reason)

    return Operation(method, [key], [from_path(method.lower(), key)], read)


def _words(text: Any) -> str:
    """Without the addresses of Markdown's links, and without paragraph tags."""
    return re.sub(
        r"\[([^\[\]]*)\]\([^()\s]*\)|</?(?:p|code|em|strong|a)\b[^<>]*>", r"\1", str(text)
    ).strip()


def _is_anothers(keys: list[str], own: str, path: str) -> bool:
    """Whether a value has made another key, one that spells out more of this path than ours."""
    own = own.partition("#")[0].partition("?")[0]
    depth = own.rstrip("/").count("/")
    steps = path.rstrip("/").split("/")[-depth:]
    ours = own.rstrip("/").split("/")[1:]
    for key in keys:
        theirs = key.rstrip("/").split("/")[1:]
        if (
            len(theirs) == depth
            and all(map(_fits, theirs, steps))
            and _spelled_out(theirs) > _spelled_out(ours)
        ):
            return True
    return False


def _spelled_out(steps: list[str]) -> list[int]:
    """Routers prefer fixed text to a parameter, from left to right."""
    return [len(PARAMETER.sub("", step)) + ("{" not in step) for step in steps]


def _fits(template: str, text: str) -> bool:
    if "{" not in template:
        return template == text
    return bool(re.fullmatch(".+".join(map(re.escape, PARAMETER.split(template)[::2])), text, re.S))
