"""Turns text into the words that a search compares. It knows a little English, and no API."""

import re
import unicodedata
from functools import lru_cache

# A word, where `listPullRequests`, `pull_requests` and `IPAddresses` have two or three.
_WORD = re.compile(r"[A-Z]{2,}s\b|[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+")
# Scripts that put no space between words are compared by pairs of characters.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_ACCENT = re.compile("[\u0300-\u036f]")
_EMPTY = frozenset(
    [
        "a",
        "an",
        "the",
        "of",
        "for",
        "to",
        "in",
        "on",
        "at",
        "by",
        "from",
        "with",
        "and",
        "or",
        "as",
        "is",
        "are",
        "be",
        "it",
        "its",
        "this",
        "that",
        "these",
        "those",
        "i",
        "we",
        "you",
        "please",
        "can",
        "could",
        "would",
        "do",
        "does",
        "did",
        "was",
        "were",
        "has",
        "have",
        "had",
        "what",
        "which",
        "who",
        "how",
        "into",
        "about",
        "some",
        "one",
    ]
)
_SAME = {"my": "current", "me": "current", "mine": "current", "authenticated": "current"}
_SAME |= {"people": "person", "repo": "repository", "repos": "repository"}
_SAME |= {"org": "organization", "orgs": "organization", "organisation": "organization"}
_ENDINGS = [("ies", "y"), ("ied", "y"), ("sses", "ss"), ("uses", "us"), ("ing", ""), ("ed", "")]
_ENDINGS += [("ss", "ss"), ("us", "us"), ("s", "")]


def words_of(text: str) -> list[str]:
    if not text.isascii():  # People type `depense` for `dépense`.
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return [word for found in _WORD.findall(text) for word in _stems(found)]


@lru_cache(maxsize=20_000)
def _stems(found: str) -> tuple[str, ...]:
    word = found.casefold()
    if _UNSPACED.search(word):
        return tuple(word[start : start + 2] for start in range(max(1, len(word) - 1)))
    return () if word in _EMPTY else (stem(_SAME.get(word, word)),)


def stem(word: str) -> str:
    """The same for `close`, `closes`, `closed` and `closing`. It need not be a word itself."""
    for ending, replacement in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= (2 if ending == "s" else 3):
            word = word.removesuffix(ending) + replacement
            break
    if len(word) > 3 and (word[-1] == "e" or (word[-1] == word[-2] and word[-1] != "s")):
        return word[:-1]
    return word


def _verbs(kind: str, words: str) -> dict[str, str]:
    return {stem(word): kind for word in words.split()}


# What a request wants done, by its verb. APIs and people use different words for the same.
KINDS = {
    **_verbs("list", "list all every browse enumerate"),
    **_verbs("read", "get show retrieve fetch read view see display look give tell find check"),
    **_verbs("create", "create add new make open post register submit write invite file"),
    **_verbs("change", "update edit change modify set rename patch replace close reopen mark"),
    **_verbs("delete", "delete remove destroy drop erase revoke clear"),
}
# The verbs that an API uses for no more than their kind.
PLAIN_VERBS = {
    stem(word)
    for word in [
        "list",
        "all",
        "get",
        "show",
        "retrieve",
        "fetch",
        "read",
        "view",
        "create",
        "add",
        "new",
        "make",
        "update",
        "partial",
        "edit",
        "change",
        "modify",
        "patch",
        "delete",
        "remove",
        "destroy",
    ]
}
