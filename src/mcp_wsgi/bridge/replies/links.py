"""The `Link` header of RFC 8288."""

import re

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_PARAMETER = rf"""\s*;\s*([^\s;,=]+)\s*(?:=\s*({_QUOTED}|[^;,]*))?"""
_LINK = re.compile(rf"<([^<>]*)>((?:{_PARAMETER})*+)")


def links_in(header: str) -> dict[str, str]:
    """By relation. `</b?page=2>; rel="Next last"` gives that address for `next` and for `last`."""
    found: dict[str, str] = {}
    for link in _LINK.finditer(header):
        for name, value in re.findall(_PARAMETER, link[2]):
            if name.lower() == "rel":
                for relation in value.strip("\"' ").lower().split():
                    found.setdefault(relation, link[1].strip())
                break  # Only the first counts.
    return found
