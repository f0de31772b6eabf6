"""The YAML at the top of a `SKILL.md`, read without a package.

A client reads the file too, and refuses the skill if it finds anything else there than we have
listed. So this reads the common part of YAML 1.2 exactly, and raises `ValueError` for the rest:
anchors, tags, and keys that are not simple.

To YAML only a space and a tab are white. Python's `strip()` and `\\s` would also take a no-break
space, so neither is used here without its characters.
"""

import json
import re
from typing import Any

from ...protocol import MAX_DEPTH, JSONObject, clip

_WHITE = " \t\n"
_QUOTED = r"""\"(?:[^"\\]|\\[\s\S])*"|'(?:[^']|'')*'"""
_KEY = re.compile(rf"({_QUOTED}|[^ \t\"'\[{{#&*!|>%@`?-](?:(?! #).)*?)[ \t]*:(?:[ \t]+|$)")
_ITEM = re.compile(r"-(?: +|$)")
# `|` or `>`, and in either order a digit for the indentation and a sign for the last line breaks.
_BLOCK = re.compile(r"([|>])([1-9][+-]?|[+-][1-9]?|)(?:[ \t]+#.*)?")
_FLOW = re.compile(
    rf"""
    [ \t\n]* (?: (?<=[ \t\n]) \# .* [ \t\n]* )*  # Space and comments.
    ( {_QUOTED}
    | [][{{}},]
    | :(?=[ \t\n"'\[{{]) | (?<=["']):  # After a quoted key, a colon needs no space, as in JSON.
    | (?: [^][{{}},:\#] | :(?![ \t\n,\]}}]) | (?<![ \t\n])\# )+
    | $
    )
    """,
    re.VERBOSE,
)
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_ESCAPES = {
    "0": "\0", "a": "\a", "b": "\b", "t": "\t", "\t": "\t", "n": "\n", "v": "\v", "f": "\f",
    "r": "\r", "e": "\x1b", " ": " ", '"': '"', "/": "/", "\\": "\\", "N": "\x85", "_": "\xa0",
    "L": "\u2028", "P": "\u2029",
}  # fmt: skip
_ESCAPE_OR_BREAK = re.compile(
    r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|\n[ \t\n]*|.)|[ \t]*\n[ \t\n]*"
)
_TOO_DEEP = f"it is nested more than {MAX_DEPTH // 2} levels deep"


def frontmatter_of(text: str) -> JSONObject:
    found = re.match(r"---[ \t]*\n(.*?)^---[ \t]*$", text.replace("\r\n", "\n"), re.S | re.M)
    members = found and _block(found[1].split("\n")[:-1], outer=-1, level=0)
    if type(members) is not dict:
        raise ValueError("it must begin with a line ---, then its name: and description:, then ---")
    return members


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _is_blank(line: str) -> bool:
    return line.strip(_WHITE)[:1] in ("", "#")


def _block(lines: list[str], outer: int, level: int) -> Any:
    """A mapping, a list or one value, whose lines these are.

    `outer` is its holder's indentation.
    """
    if level > MAX_DEPTH // 2:
        raise ValueError(_TOO_DEEP)
    filled = [number for number, line in enumerate(lines) if not _is_blank(line)]
    if not filled:
        return None
    first = lines[filled[0]]
    depth = _indent(first)
    is_list = bool(_ITEM.match(first, depth))
    if not is_list and not _KEY.match(first, depth):
        return _value(first.lstrip(_WHITE), lines[filled[0] + 1 :], outer, level)
    # A mapping's value may be a list that is not indented.
    starts = [
        n
        for n in filled
        if _indent(lines[n]) <= depth and (is_list or not _ITEM.match(lines[n], depth))
    ]
    items = []
    members = {}
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        line = lines[start]
        below = lines[start + 1 : end]
        opening = (_ITEM if is_list else _KEY).match(line, depth)
        if opening is None or _indent(line) != depth:
            raise ValueError(f"the line {clip(line)!r} is not understood. Indent with spaces")
        rest = line[opening.end() :]
        if is_list:
            items.append(_block([" " * opening.end() + rest, *below], depth, level + 1))
            continue
        key = _unquoted(opening[1])
        if key in members:
            raise ValueError(f"it has {key!r} twice")
        if _is_blank(rest):
            members[key] = _block(below, depth, level + 1)
        else:
            members[key] = _value(rest, below, depth, level)
    return items if is_list else members


def _value(first: str, below: list[str], outer: int, level: int) -> Any:
    if block := _BLOCK.fullmatch(first.rstrip(_WHITE)):
        digit = block[2].strip("+-")
        depth = outer + int(digit) if digit else None
        return _block_text(block[1] == ">", block[2].strip("123456789"), below, depth)
    text = "\n".join([first, *below]).strip(_WHITE)
    if first[0] in "[{\"'":
        stripped = [each.strip(_WHITE) for each in _FLOW.findall(text)]
        tokens = [each for each in reversed(stripped) if each]
        value = _flow(tokens, level)
        if tokens:
            raise ValueError(
                f"something follows the value {clip(first)!r}. Put all of it in quotes"
            )
        return value
    lines = [re.sub(r"(^|[ \t])#.*", "", each) for each in text.split("\n")]
    return _plain(_folded("\n".join(lines).strip(_WHITE)))


def _flow(tokens: list[str], level: int) -> Any:
    """Takes one value from the end of the list."""
    if level > MAX_DEPTH // 2:
        raise ValueError(_TOO_DEEP)
    token = tokens.pop() if tokens else "]"
    if re.fullmatch(_QUOTED, token, re.S):
        return _unquoted(token)
    if token not in ("[", "{"):
        return _plain(_folded(token))
    items = []
    members = {}
    closing = "]" if token == "[" else "}"
    while tokens[-1:] != [closing]:
        item = _flow(tokens, level + 1)
        if token == "{" and tokens[-1:] == [":"]:
            tokens.pop()
            key = item if type(item) is str else json.dumps(item)
            members[key] = _flow(tokens, level + 1)
        else:
            items.append(item)
        if tokens[-1:] == [","]:
            tokens.pop()
    tokens.pop()
    if token == "{" and items:
        raise ValueError(f"{items[0]!r} has no value")
    return items if token == "[" else members


def _folded(text: str) -> str:
    return re.sub(r"[ \t]*\n[ \t\n]*", lambda gap: _for_a_gap(gap[0]), text)


def _for_a_gap(gap: str) -> str:
    """One line break is a space, and each further one is kept."""
    return "\n" * (gap.count("\n") - 1) or " "


def _unquoted(token: str) -> str:
    if token[0] == "'":
        return _folded(token[1:-1]).replace("''", "'")
    if token[0] != '"':
        return token
    try:
        text = _ESCAPE_OR_BREAK.sub(_unescaped, token[1:-1])
        # As in JSON, an emoji may be written as two halves.
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except (KeyError, ValueError, OverflowError):
        raise ValueError(f"{clip(token)} has an escape that is not understood") from None


def _unescaped(found: re.Match[str]) -> str:
    escape = found[1]
    if escape is None:
        return _for_a_gap(found[0])
    if escape[0] == "\n":  # A backslash at the end of a line joins the next to it.
        return "\n" * (escape.count("\n") - 1)
    if len(escape) > 1:
        return chr(int(escape[1:], 16))
    return _ESCAPES[escape]


def _plain(text: str) -> Any:
    starts_badly = re.match(r"""[][{},&*!|>%@`'"]|[?:-]([ \t\n]|$)|[-+]?\.(inf|nan)$""", text, re.I)
    if starts_badly or re.search(r":([ \t\n]|$)", text):
        raise ValueError(f"the value {clip(text)!r} must be put in quotes")
    if text.lower() in _WORDS and text in (text.lower(), text.title(), text.upper()):
        return _WORDS[text.lower()]
    if re.fullmatch(r"[-+]?[0-9]+|0x[0-9a-fA-F]+|0o[0-7]+", text):
        return int(text, 0 if text[1:2] in ("x", "o") else 10)
    is_number = re.fullmatch(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?", text)
    return float(text) if is_number else text


def _block_text(is_folded: bool, ending: str, lines: list[str], depth: int | None) -> str:
    if depth is None:
        depth = next((_indent(each) for each in lines if each.strip(" ")), 0)
    kept = [each[depth:] for each in lines if _indent(each) >= max(depth, 1) or not each.strip(" ")]
    text = "".join(f"{each}\n" for each in kept)
    body = text.rstrip("\n")
    tail = ""
    if ending == "+":
        tail = text[len(body) :]
    elif body and not ending:
        tail = "\n"
    if is_folded:  # A line that is indented further keeps its breaks.
        between = r"^([^ \t\n].*)\n(\n*)(?=[^ \t\n])"
        body = re.sub(between, lambda found: found[1] + (found[2] or " "), body, flags=re.M)
    return body + tail
