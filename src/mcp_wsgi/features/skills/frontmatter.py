"""The YAML at the top of a `SKILL.md`, read without a package.

A client reads the file too, and refuses the skill if it finds anything else there than we have
listed. So this reads the common part of YAML 1.2 exactly, and raises `ValueError` for the rest:
anchors, tags, and keys that are not simple.
"""

import json
import re
from typing import Any

from ...protocol import JSONObject, clip

_QUOTED = r"""\"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'"""
_KEY = re.compile(rf"({_QUOTED}|[^\s\"'\[{{#&*!|>%@`?-](?:(?! #).)*?)[ \t]*:(?:[ \t]+|$)")
_ITEM = re.compile(r"-(?: +|$)")
_BLOCK = re.compile(r"([|>])([+-]?)[ \t]*(#.*)?")
_FLOW = re.compile(
    rf"\s*(?:(?<=\s)#.*\s*)*({_QUOTED}|[][{{}},]|:(?=[\s\"'])|(?:[^][{{}},:#]|:(?![\s,\]}}])|(?<!\s)#)+|$)"
)
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


def frontmatter_of(text: str) -> JSONObject:
    found = re.match(r"---\n(.*?)^---[ \t]*$", text.replace("\r\n", "\n"), re.S | re.M)
    members = found and _block(found[1].split("\n")[:-1])
    if type(members) is not dict:
        raise ValueError("it must begin with a line ---, then its name: and description:, then ---")
    return members


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _is_blank(line: str) -> bool:
    return line.strip()[:1] in ("", "#")


def _block(lines: list[str]) -> Any:
    """A mapping, a list or one value, whose lines these are."""
    filled = [number for number, line in enumerate(lines) if not _is_blank(line)]
    if not filled:
        return None
    depth = _indent(lines[filled[0]])
    is_list = bool(_ITEM.match(lines[filled[0]], depth))
    if not is_list and not _KEY.match(lines[filled[0]], depth):
        return _value(lines[filled[0]].strip(), lines[filled[0] + 1 :])
    # A mapping's value may be a list that is not indented.
    starts = [
        n
        for n in filled
        if _indent(lines[n]) <= depth and (is_list or not _ITEM.match(lines[n], depth))
    ]
    items, members = [], {}
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        line, below = lines[start], lines[start + 1 : end]
        opening = (_ITEM if is_list else _KEY).match(line, depth)
        if opening is None or _indent(line) != depth:
            raise ValueError(f"the line {clip(line)!r} is not understood. Indent with spaces")
        rest = line[opening.end() :]
        if is_list:
            items.append(_block([" " * opening.end() + rest, *below]))
        elif (key := _unquoted(opening[1])) in members:
            raise ValueError(f"it has {key!r} twice")
        else:
            members[key] = _block(below) if _is_blank(rest) else _value(rest.strip(), below)
    return items if is_list else members


def _value(first: str, below: list[str]) -> Any:
    if block := _BLOCK.fullmatch(first):
        return _block_text(block[1] == ">", block[2], below)
    text = "\n".join([first, *below]).strip()
    if first[0] in "[{\"'":
        tokens = [each.strip() for each in _FLOW.findall(text) if each.strip()][::-1]
        value = _flow(tokens)
        if tokens:
            raise ValueError(
                f"something follows the value {clip(first)!r}. Put all of it in quotes"
            )
        return value
    lines = [re.sub(r"(^|[ \t])#.*", "", each) for each in text.split("\n")]
    return _plain(_folded("\n".join(lines).strip()))


def _flow(tokens: list[str]) -> Any:
    """Takes one value from the end of the list."""
    token = tokens.pop() if tokens else "]"
    if token not in ("[", "{"):
        return _unquoted(token) if re.fullmatch(_QUOTED, token, re.S) else _plain(_folded(token))
    items, members = [], {}
    while tokens[-1:] != ["]" if token == "[" else "}"]:
        item = _flow(tokens)
        if token == "{" and tokens[-1:] == [":"]:
            tokens.pop()
            members[item if type(item) is str else json.dumps(item)] = _flow(tokens)
        else:
            items.append(item)
        if tokens[-1:] == [","]:
            tokens.pop()
    tokens.pop()
    if token == "{" and items:
        raise ValueError(f"{items[0]!r} has no value")
    return items if token == "[" else members


def _folded(text: str) -> str:
    """One line break is a space, and each further one is kept."""
    return re.sub(r"[ \t]*\n\s*", lambda gap: "\n" * (gap[0].count("\n") - 1) or " ", text)


def _unquoted(token: str) -> str:
    if token[0] == "'":
        return _folded(token[1:-1]).replace("''", "'")
    if token[0] != '"':
        return token
    try:
        return str(json.loads(_folded(token), strict=False))
    except ValueError:
        raise ValueError(f"{clip(token)} has an escape that is not understood") from None


def _plain(text: str) -> Any:
    if re.match(r"""[][{},&*!|>%@`'"]|[?:-](\s|$)|[-+]?\.(inf|nan)$""", text, re.I) or re.search(
        r":(\s|$)", text
    ):
        raise ValueError(f"the value {clip(text)!r} must be put in quotes")
    if text.lower() in _WORDS and text in (text.lower(), text.title(), text.upper()):
        return _WORDS[text.lower()]
    if re.fullmatch(r"[-+]?[0-9]+|0x[0-9a-fA-F]+|0o[0-7]+", text):
        return int(text, 0 if text[1:2] in ("x", "o") else 10)
    is_number = re.fullmatch(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?", text)
    return float(text) if is_number else text


def _block_text(is_folded: bool, ending: str, lines: list[str]) -> str:
    depth = next((_indent(each) for each in lines if each.strip()), 0)
    kept = [each[depth:] for each in lines if _indent(each) >= max(depth, 1) or not each.strip()]
    text = "".join(f"{each}\n" for each in kept)
    body = text.rstrip("\n")
    tail = {"+": text[len(body) :], "-": "", "": "\n" * bool(body)}[ending]
    if is_folded:  # A line that is indented further keeps its breaks.
        body = re.sub(r"^(\S.*)\n(\n*)(?=\S)", lambda m: m[1] + (m[2] or " "), body, flags=re.M)
    return body + tail
