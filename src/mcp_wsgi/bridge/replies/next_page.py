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
from .links import links_in
from .paging import Pages

# A parameter that says where a page starts: `page` or `cursor`, but not `per_page` or `page_size`.
_POSITION = re.compile(
    r"^p$|(?<!per_)page(?!.?size)|offset|cursor|after|before|start|skip|since", re.IGNORECASE
)
# A header that tells of the whole list, such as `X-Total-Count` or `Content-Range`.
_ABOUT_THE_LIST = re.compile(
    r"total|pagina|\bpages?\b|\bnext\b|cursor|content-range|result-count|more"
)
_ABOUT_THE_NEXT_PAGE = re.compile(r"\bnext\b|cursor|more")
# By their letters alone. At the top of a page, in its `meta` and its like, or as a header.
_NAMES_OF_THE_TOTAL = (
    "totalcount", "total", "totalresults", "totalitems", "totalelements", "totalsize",
    "totalentries", "totalrecords", "wptotal", "paginationtotalcount", "odatacount", "count",
)  # fmt: skip


class NextPage:
    """Reads one response, and writes what it finds into `pages`."""

    def __init__(self, pages: Pages, signature: Signature, request: Request) -> None:
        self._pages = pages
        self._signature = signature
        self._request = request
        # Whether the API tells of a next page, or that there is none.
        self._is_told = False

    def read(self, data: Any, headers: dict[str, str]) -> Any:
        """Returns the data without the links that have been understood."""
        pages = self._pages
        self._read_headers(headers)
        if pages.rows_key is not None:
            data = self._read_page(data)
            self._read_total(_total_in_page(data), headers, data[pages.rows_key])
        elif type(data) is list:
            self._read_total(None, headers, data)
        return data

    def _read_page(self, page: JSONObject) -> JSONObject:
        hint = _hint_in_body(page)
        following = self._arguments_for(hint)
        if following is not None:
            self._pages.following = following
            self._pages.is_in_the_body = True
        is_the_last = hint is None and any(
            holder.get(name, "") is None for holder, name in _places(page)
        )
        self._is_told |= is_the_last
        if following is not None or (is_the_last and "next" in page):
            return _without_links(page)
        return page

    def _read_headers(self, headers: dict[str, str]) -> None:
        about_list: list[str] = []
        about_next: list[str] = []
        for name, value in headers.items():
            if _ABOUT_THE_LIST.search(name) and not name.startswith("access-control"):
                said = (
                    about_next
                    if _ABOUT_THE_NEXT_PAGE.search(f"{name} {value}".replace("_", " "))
                    else about_list
                )
                said.append(f"{name.title()}: {clip(value, 300)}")
        links = links_in(headers.get("link", ""))
        self._pages.following = self._arguments_for(links.get("next") or _hint_in_headers(headers))
        if "next" in links and self._pages.following is None:
            about_next.append(f"The next page is at {clip(links['next'], 300)}")
        self._is_told = "next" not in links and bool(links.keys() & {"prev", "first", "last"})
        self._pages.note = clip("; ".join(about_list), 400)
        self._pages.note_on_next = clip("; ".join(about_next), 700)

    def _read_total(self, in_body: int | None, headers: dict[str, str], rows: list[Any]) -> None:
        pages = self._pages
        pages.total = in_body if in_body is not None else _total_in_headers(headers)
        pagers = self._paging_arguments()
        pages.may_be_one_of_several = bool(pagers)
        if pages.total is None or pages.total <= len(rows) or not pages.only_reads:
            return
        if pages.following is None and not self._is_told:
            how = f"Use the argument {' or '.join(pagers)} for those."
            if not pagers:
                how = "No argument seems to choose a page, so narrow the request."
            pages.others = (
                f"The API counts {pages.total:,} rows in all, and this page of its list has "
                f"{len(rows):,}. The other {pages.total - len(rows):,} are on other pages. {how}"
            )

    def _paging_arguments(self) -> list[str]:
        """Such as `page`, or `q.page` where the argument `q` is an object."""
        found = []
        for name, argument in self._signature.by_name.items():
            if argument.place == "path":
                continue
            if _is_a_position(argument.key):
                found.append(name)
            members = argument.schema.get("properties", ())
            found += [f"{name}.{member}" for member in members if _is_a_position(member)]
        return found[:3]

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
        if self._pages.is_a_continuation:
            arguments["skip_rows"] = "0"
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


def _letters(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())


def _is_a_position(name: str) -> bool:
    """Stricter than `_POSITION`, since no link vouches for it. It leaves `created_after`."""
    position = r"p|page(number|no|index|token|offset|cursor|after)?|offset|cursor|after|skip|start"
    return bool(re.fullmatch(f"{position}|start(at|index|ingafter)|nexttoken", _letters(name)))


def _holders(page: JSONObject) -> list[JSONObject]:
    """The page, and those of its members in which APIs tell of the list."""
    holders = [page]
    for holder in holders:
        inner = (holder.get(name) for name in ("links", "pagination", "meta", "paging", "page"))
        holders += [each for each in inner if type(each) is dict]
    return holders


def _places(page: JSONObject) -> list[tuple[JSONObject, str]]:
    names = "next", "next_page", "nextPage"
    return [(holder, name) for holder in _holders(page) for name in names]


def _hint_in_body(page: JSONObject) -> Any:
    """It takes `{"next": ...}`, `{"links": {"next": ...}}` and `{"meta": {"next_page": ...}}`."""
    for holder, name in _places(page):
        if holder.get(name):
            return holder[name]
    return None


def _total_among(members: JSONObject) -> int | None:
    numbers = {_letters(name): value for name, value in members.items() if type(value) is int}
    for name in _NAMES_OF_THE_TOTAL:
        if name in numbers:
            return numbers[name]
    return None


def _total_in_page(page: JSONObject) -> int | None:
    """The largest, since `count` may be that of this page alone."""
    totals = [_total_among(holder) for holder in _holders(page)]
    return max((each for each in totals if each is not None), default=None)


def _total_in_headers(headers: dict[str, str]) -> int | None:
    """It takes `X-Total-Count: 9`, `Content-Range: items 0-4/9` and flask-smorest's JSON."""
    told: JSONObject = {}
    for name, value in headers.items():
        if name == "content-range":
            name, value = "total", value.rpartition("/")[2]
        if re.fullmatch("[0-9]{1,18}", value):
            told[name.removeprefix("x-")] = int(value)
    if "x-pagination" in headers:
        with contextlib.suppress(ProtocolError, TypeError, ValueError):
            told |= decode(to_bytes(headers["x-pagination"]))
    return _total_among(told)


def _without_links(page: JSONObject) -> JSONObject:
    """A record may have `"previous": "2025/26"`, which is no link."""
    previous = page.get("previous")
    is_a_link = previous is None or re.match(r"https?://|/|[^?\s]*\?\S*=", str(previous))
    if not is_a_link and not page.get("next"):
        return page
    links = ("next", "previous") if is_a_link else ("next",)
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
