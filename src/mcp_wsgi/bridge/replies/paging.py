"""Says how to get the next page, in arguments. An assistant cannot follow a URL."""

import contextlib
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from ...protocol import JSONObject, ProtocolError, clip, decode, encode, to_bytes
from ..requests.building import Request
from ..signature import Signature

_NEXT_LINK = re.compile(r"""<([^>]*)>[^<]*?rel=["']?(?:[\w ]+ )?next\b""")
_POSITION = re.compile(
    r"(?i)^p$|(?<!per_)page(?!.?size)|offset|cursor|after|before|start|skip|since"
)
_HEADER = re.compile(r"total|pagina|\bpages?\b|\bnext\b|cursor|content-range|result-count|more")


@dataclass
class Pages:
    """One call's place among its pages."""

    tool: str
    signature: Signature
    arguments: JSONObject
    request: Request
    # The arguments for the API's own next page, and what its headers say of the whole.
    following: JSONObject | None = None
    is_in_the_body = False
    note = ""

    @property
    def skipped(self) -> int:
        return int(self.arguments.get("skip_rows", 0)) if self.can_go_on else 0

    @property
    def can_go_on(self) -> bool:
        """Only a request that reads may be repeated for the rest of its reply."""
        return self.request.operation.method == "GET"

    def after(self, shown: int) -> JSONObject:
        return self.arguments | {"skip_rows": self.skipped + shown}

    def advice(self) -> str:
        return f"For more, call {self.tool} with the arguments in next."

    def read(self, data: Any, key: str | None, headers: dict[str, str]) -> Any:
        """Look for the next page. Returns the data without the links that it has understood."""
        said = [f"{k.title()}: {clip(v, 300)}" for k, v in headers.items() if _HEADER.search(k)]
        self.note = clip("; ".join(said), 700)
        link = _NEXT_LINK.search(headers.get("link", ""))
        hint = link[1] if link else headers.get("next-page") or headers.get("x-next-page")
        if "x-pagination" in headers and not hint:
            with contextlib.suppress(ProtocolError, AttributeError):
                hint = decode(to_bytes(headers["x-pagination"])).get("next_page")
        self.following = self._arguments_for(hint)
        if link and self.following is None:
            self.note += f" The next page is at {clip(link[1], 300)}"
        if key is None:
            return data
        holders = [
            data,
            *(data[k] for k in ("links", "pagination", "meta") if type(data.get(k)) is dict),
        ]
        hints = (each.get(name) for each in holders for name in ("next", "next_page", "nextPage"))
        if (found := self._arguments_for(next(filter(None, hints), None))) is not None:
            self.following, self.is_in_the_body = found, True
        if found is None and (data.get("next") is not None or "next" not in data):
            return data
        is_link = data.get("previous") is None or re.search("[/?]", str(data["previous"]))
        return {k: v for k, v in data.items() if k != "next" and (k != "previous" or not is_link)}

    def _arguments_for(self, hint: Any) -> JSONObject | None:
        """`hint` is a URL, or the number of a page."""
        if type(hint) not in (str, int) or not self.can_go_on:
            return None
        hint, query = str(hint), ""
        with contextlib.suppress(ValueError):
            query = f"page={hint}" if hint.isdigit() else urlsplit(hint).query
        names = {a.key: name for name, a in self.signature.by_name.items() if a.place == "query"}
        given = parse_qsl(query)
        changed = dict.fromkeys(key for key, text in given if (key, text) not in self.request.query)
        known = [key for key in changed if key in names]
        # If what moves on to the next page is no argument, the rest would repeat this page.
        if not known or (len(known) < len(changed) and not any(map(_POSITION.search, known))):
            return None
        found = {names[k]: self._value(names[k], [t for e, t in given if e == k]) for k in known}
        return self.arguments | found | ({"skip_rows": 0} if self.skipped else {})

    def _value(self, name: str, texts: list[str]) -> Any:
        schema = self.signature.published["properties"][name]
        if schema.get("type") != "array":
            return _typed(texts[-1], schema)
        items = texts if self.signature.by_name[name].explode else texts[-1].split(",")
        return [_typed(each, schema.get("items", {})) for each in items]

    def in_words(self, arguments: JSONObject) -> str:
        return f"For more, call {self.tool} with {encode(arguments).decode()}."


def _typed(text: str, schema: JSONObject) -> Any:
    if schema.get("type") in ("integer", "number", "boolean"):
        with contextlib.suppress(ProtocolError):
            return decode(to_bytes(text.lower()))
    return text
