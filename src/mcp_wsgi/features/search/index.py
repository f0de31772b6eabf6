"""Ranks tools for a query, by their words alone. It reads no schema.

The score is BM25 over weighted fields, and then two things that suit short, similar entries. A tool
gains by the share of its own summary and path that the query covers, so that "List issues" comes
before "List issue comments for a repository". And a query's verb hints at the HTTP method, so that
"close a pull request" finds the one that updates.
"""

import math
import re
from collections import defaultdict
from collections.abc import Container, Sequence

from ..tools.tool import Tool
from .words import KINDS, PLAIN_VERBS, stem, words_of

_WEIGHTS = {"summary": 3.0, "name": 1.5, "topics": 1.5, "details": 0.4}
_SATURATION, _BY_LENGTH = 1.2, 0.5  # BM25's k1 and b.
_FOR_COVERING, _FOR_THE_VERB = 1.0, 0.5
_MOST_DETAILS = 600
_KINDS_BY_METHOD = {"POST": "create", "PUT": "change", "PATCH": "change", "DELETE": "delete"}


class Index:
    """Of some tools, which it knows by their positions."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self.tools = list(tools)
        every = list(map(_words_by_field, tools))
        usual = {f: sum(len(each[f]) for each in every) / len(every) or 1 for f in _WEIGHTS}
        self._postings: dict[str, dict[int, float]] = defaultdict(dict)
        for position, fields in enumerate(every):
            for field, words in fields.items():
                weight = _WEIGHTS[field] / (1 - _BY_LENGTH + _BY_LENGTH * len(words) / usual[field])
                for word in words:
                    found = self._postings[word]
                    found[position] = found.get(position, 0) + weight
        self._subjects = [
            [
                set(each["summary"]) - PLAIN_VERBS,
                set(words_of(_fixed_part(tool))) or set(each["name"]) - PLAIN_VERBS,
            ]
            for tool, each in zip(tools, every, strict=True)
        ]
        self._kinds = [_kinds(tool, each) for tool, each in zip(tools, every, strict=True)]

    def _known_as(self, word: str) -> str:
        """`attach` stands for `attachment` in an API that has only the second."""
        if word in self._postings or word in KINDS or len(word) < 4:
            return word
        return min(
            (each for each in self._postings if each.startswith(word)), key=len, default=word
        )

    def _rarity(self, word: str) -> float:
        count = len(self._postings.get(word, ()))
        return math.log(1 + (len(self.tools) - count + 0.5) / (count + 0.5))

    def ranked(self, query: str) -> list[Tool]:
        """Those that share a word with the query, the best first."""
        words = list(map(self._known_as, words_of(query)))
        if not any(each in self._postings for each in words):
            return []
        scores: dict[int, float] = defaultdict(float)
        # A word that no tool has is probably the name of something, which must be looked up first.
        has_a_name = any(each not in self._postings and each not in KINDS for each in words)
        for word in dict.fromkeys([*words, *["search"] * has_a_name]):
            rarity = self._rarity(word) * (0.3 if word in PLAIN_VERBS else 1)
            for position, weight in self._postings.get(word, {}).items():
                scores[position] += rarity * weight / (weight + _SATURATION)
        kind, asked = (
            "list"
            if "all" in words[1:2] and KINDS.get(words[0]) == "read"
            else KINDS.get(words[0]),
            set(words),
        )
        for position in scores:
            covered = [self._covered(each, asked) for each in self._subjects[position]]
            scores[position] *= 1 + _FOR_COVERING * sum(covered) / len(covered)
            scores[position] *= 1 + _FOR_THE_VERB * self._kinds[position].get(kind or "", 0)
        order = sorted(scores, key=lambda each: (-scores[each], len(self.tools[each].key), each))
        return [self.tools[position] for position in order]

    def _covered(self, subject: set[str], asked: Container[str]) -> float:
        rarities = {word: self._rarity(word) for word in subject}
        return sum(r for word, r in rarities.items() if word in asked) / (
            sum(rarities.values()) or 1
        )


def topic_of(tool: Tool) -> str:
    """What a tool is about: its API's tag, else its path's first word, else its name's noun."""
    if tool.tags:
        return tool.tags[0]
    for step in _fixed_part(tool).split("/"):
        if step and not re.fullmatch(r"api|rest|v?[\d.]+", step):
            return step
    nouns = [word for word in re.split("[_.-]", tool.key) if stem(word.lower()) not in KINDS]
    return " ".join(nouns) or tool.key


def _fixed_part(tool: Tool) -> str:
    return re.sub(r"\{[^{}]*\}", "", tool.http_path)


def _words_by_field(tool: Tool) -> dict[str, list[str]]:
    summary, *rest = re.split(
        r"(?<=\w\.)\s|\n\n|\s\(", tool.described.get("description", ""), maxsplit=1
    )
    title = tool.options.get("title") or ""
    texts = {
        "summary": summary[:200] if str(title) in summary else f"{title} {summary[:200]}",
        "name": tool.key,
        "topics": f"{_fixed_part(tool)} {tool.topics()}",
        "details": "".join(rest)[:_MOST_DETAILS],
    }
    fields = {field: words_of(text) for field, text in texts.items()}
    return fields | {"summary": fields["summary"] or fields["name"]}


def _kinds(tool: Tool, fields: dict[str, list[str]]) -> dict[str, float]:
    """How well the tool suits each kind of verb."""
    own = {KINDS[word] for word in [*fields["summary"][:1], *fields["name"]] if word in KINDS}
    if tool.described["annotations"]["readOnlyHint"]:
        is_list = "list" in own or (tool.http_path and not tool.http_path.rstrip("/").endswith("}"))
        return {"list": 1, "read": 0.8} if is_list else {"list": 0.6, "read": 1}
    return dict.fromkeys([_KINDS_BY_METHOD.get(tool.http_method, "change")], 0.6) | dict.fromkeys(
        own - {"list", "read"}, 1
    )
