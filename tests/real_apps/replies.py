"""Compares what REST has answered with a tool's result."""

import json
import re
from typing import NamedTuple

CHANGING = re.compile(
    r"[0-9a-f]{8}-?([0-9a-f]{4}-?){3}[0-9a-f]{12}|\d{4}-\d\d-\d\d[T -][\d:.-]+|datetime\([^)]*\)|"
    r"\d\d:\d\d:\d\d\.\d{6}|_[A-Za-z0-9]{7}(?=\.\w{3}\b)|"
    r"\b(now|(an?|\d+) (second|minute)s? ago)\b|"
    r"0x[0-9a-f]+|md5\$[\w$]+|(?<=[a-z0-9]_)[0-9a-f]{4}(?![\w-])"
)


class Rest(NamedTuple):
    status_code: int
    content: bytes


def steady(value):
    """Without what differs from one run to the next: new keys, times and salts."""
    return CHANGING.sub("~", json.dumps(value, sort_keys=True, default=repr))


def withheld(theirs, ours):
    """REST's value, with the mark wherever the tool has withheld a credential."""
    if ours == "(hidden)":
        return ours
    if type(theirs) is type(ours) is dict:
        return {name: withheld(value, ours.get(name)) for name, value in theirs.items()}
    if type(theirs) is type(ours) is list and len(theirs) == len(ours):
        return list(map(withheld, theirs, ours))
    return theirs


def difference(rest, answer, result):
    if result.is_error != (rest.status_code >= 300):
        return f"REST: {rest.content[:300]} The tool: {result.text[:500]}"
    if result.is_error:
        messages = re.findall(
            r'(?<=[\[:] ")[^"\\]{4,100}|(?<=\[")[^"\\]{4,100}',
            json.dumps(answer, ensure_ascii=False),
        )
        return (
            rest.status_code < 500
            and [each for each in messages if each not in result.text]
            and f"{answer} / {result.text}"
        )
    if result.files:
        return result.files[0].data != rest.content and "The downloads differ."
    if answer is None:
        return False
    ours = result["content"][0]["text"]
    ours = ours if type(answer) is str else json.loads(ours)
    if type(ours) is dict and "results" in ours:  # Links have become arguments.
        theirs = answer if type(answer) is dict else {"count": len(answer), "results": answer}
        shown = len(ours["results"]) if "skip_rows" in ours.get("next", ()) else None
        if bool(theirs.get("next") or shown) != ("next" in ours):
            return "They differ on the next page."
        ours, answer = (
            [ours.get("count"), ours["results"]],
            [theirs.get("count"), theirs["results"][:shown]],
        )
    answer = withheld(answer, ours)
    return steady(ours) != steady(answer) and f"{steady(ours)[:400]} / {steady(answer)[:400]}"
