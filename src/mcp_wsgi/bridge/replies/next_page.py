"""Finds an API's way to its next page, and puts it as arguments.

An assistant cannot follow a URL.
"""

import contextlib
import re
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from ...protocol import JSONObject, ProtocolError, clip, decode, to_bytes
from ..requests.request import Request
from ..signature import Signature
from .paging import Pages

# As in `Link: </books?page=2>; rel="next"`.
_NEXT_LINK = re.compile(r"""<([^>]*)>[^<]*?rel=["']?(?:[\w ]+ )?next\b""")
# A parameter that says where a page starts: `page` or `cursor`, but not `per_page` or `page_size`.
_POSITION = re.compile(
    r"^p$|(?<!per_)page(?!.?size)|offset|cursor|after|before|start|skip|since", re.IGNORECASE
)
# A header that tells of the whole list, such as `X-Total-Count` or `Content-Range`.
_ABOUT_THE_LIST = re.compile(
    r"total|pagina|\bpages?\b|\bnext\b|cursor|content-range|result-count|more"
)


class NextPage:
    """Reads one response, and writes what it finds into `pages`."""

    def __init__(self, pages: Pages, signature: Signature, request: Request) -> None:
        self._pages = pages
        self._signature = signature
        self._request = request

    def read(self, data: Any, headers: dict[str, str]) -> Any:
        """Returns the data without the links that have been understood."""
        self._read_headers(headers)
        if self._pages.rows_key is None:
            return data
        following = self._arguments_for(_hint_in_body(data))
        if following is not None:
            self._pages.following = following
            self._pages.is_in_the_body = True
        is_the_last = "next" in data and data["next"] is None
        if following is None and not is_the_last:
            return data
        return _without_links(data)

    def _read_headers(self, headers: dict[str, str]) -> None:
        said = [
            f"{name.title()}: {clip(value, 300)}"
            for name, value in headers.items()
            if _ABOUT_THE_LIST.search(name)
        ]
        self._pages.note = clip("; ".join(said), 700)
        link = _NEXT_LINK.search(headers.get("link", ""))
        if link is None:
            self._pages.following = self._arguments_for(_hint_in_headers(headers))
            return
        self._pages.following = self._arguments_for(link[1])
        if self._pages.following is None:
            self._pages.note = (
                f"{self._pages.note} The next page is at {clip(link[1], 300)}".strip()
            )

    def _arguments_for(self, hint: Any) -> JSONObject | None:
        """`hint` is a URL, or the number of a page."""
        if type(hint) not in (str, int) or not self._pages.only_reads:
            return None
        query = _query_of(str(hint))
        names = self._signature.names_in("query")
        changed = dict.fromkeys(
            key for key, text in query if (key, text) not in self._request.query
        )
        known = [key for key in changed if key in names]
        if not known:
            return None
        # If what moves on to the next page is no argument, the rest would repeat this page.
        if len(known) < len(changed) and not any(map(_POSITION.search, known)):
            return None
        arguments = dict(self._pages.arguments)
        for wanted in known:
            texts = [text for key, text in query if key == wanted]
            arguments[names[wanted]] = self._value(names[wanted], texts)
        if self._pages.skipped:
            arguments["skip_rows"] = 0
        return arguments

    def _value(self, name: str, texts: list[str]) -> Any:
        schema = self._signature.published["properties"][name]
        if schema.get("type") != "array":
            return _typed(texts[-1], schema)
        if not self._signature.by_name[name].explode:
            texts = texts[-1].split(",")
        return [_typed(text, schema.get("items", {})) for text in texts]


def _hint_in_headers(headers: dict[str, str]) -> Any:
    hint = headers.get("next-page") or headers.get("x-next-page")
    if hint or "x-pagination" not in headers:
        return hint
    with contextlib.suppress(ProtocolError, AttributeError):  # flask-smorest's holds JSON.
        return decode(to_bytes(headers["x-pagination"])).get("next_page")
    return None


def _hint_in_body(page: JSONObject) -> Any:
    """It takes `{"next": ...}`, `{"links": {"next": ...}}` and `{"meta": {"next_page": ...}}`."""
    for holder in page, page.get("links"), page.get("pagination"), page.get("meta"):
        if type(holder) is not dict:
            continue
        for name in "next", "next_page", "nextPage":
            if holder.get(name):
                return holder[name]
    return None


def _without_links(page: JSONObject) -> JSONObject:
    links = ["next"]
    previous = page.get("previous")
    if previous is None or re.search("[/?]", str(previous)):
        links.append("previous")
    return {name: value for name, value in page.items() if name not in links}


def _query_of(hint: str) -> list[tuple[str, str]]:
    if hint.isdigit():
        return [("page", hint)]
    try:
        return parse_qsl(urlsplit(hint).query)
    except ValueError:
        return []


def _typed(text: str, schema: JSONObject) -> Any:
    if schema.get("type") in ("integer", "number", "boolean"):
        with contextlib.suppress(ProtocolError):
            return decode(to_bytes(text.lower()))
    return text
