"""The operations of a document, with only what is quick to read: paths, names and descriptions."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from ..bridge.names import from_path
from ..bridge.operation import PARAMETER, Operation
from ..logs import logger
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
            logger.warning("skipped: the path %s: %s", key, error)
            continue
        for method in (each for each in _METHODS if each in item):
            given = item[method] if isinstance(item[method], Mapping) else {}
            summary = " ".join(str(given.get("summary") or item.get("summary") or "").split())
            details = _words(given.get("description") or item.get("description") or "")
            text = details if details.startswith(summary) else f"{summary}\n\n{details}".strip()
            if given.get("deprecated"):
                text = f"Deprecated. {text}"
            names = [str(given.get("operationId") or ""), from_path(method, key)]
            found.append(
                Operation(
                    method.upper(),
                    [key],
                    [name for name in names if name],
                    partial(inputs_of, document, key, item, method, parameter_type),
                    description=text,
                    title=summary.rstrip(".") if len(summary) <= _LONGEST_TITLE else "",
                    tags=tuple(map(str, given.get("tags") or ())),
                    has_own_permissions=bool(given.get("security", document.root.get("security"))),
                    is_anothers=partial(_is_anothers, keys, key),
                )
            )
    return found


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
