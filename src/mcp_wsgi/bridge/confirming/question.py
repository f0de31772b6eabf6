"""What the user is asked about one call of an API's tool.

The first line names the action, every argument of the path, and the record. The lines below it say
what would change, or else what is being sent.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import unquote, urlsplit

from ...engine import Call
from ...protocol import JSONObject, NotFound
from ..credentials import MARK, Withholder
from ..operation import PARAMETER, About, Argument, Operation
from ..requests.request import BuiltPath
from ..signature import Signature
from . import values
from .records import Found, Getter, Getters, ToolOfAnApi

_MOST_RELATIONS_READ = 10
_MOST_LINES_ABOUT_A_NAMELESS_RECORD = 6
_OURS = ("return_fields", "skip_rows")
_VERBS = {"DELETE": "Delete", "PATCH": "Change", "PUT": "Replace"}


class Question:
    """The question for one call. `arguments` have been loaded, and `built` is the call's path."""

    def __init__(
        self,
        tool: ToolOfAnApi,
        title: str,
        signature: Signature,
        getters: Getters,
        call: Call,
        arguments: JSONObject,
        built: BuiltPath,
    ) -> None:
        self._tool = tool
        self._operation: Operation = tool.operation
        self._title = title
        self._signature = signature
        self._getters = getters
        self._call = call
        self._withholder = Withholder(tool.options)
        self._arguments = {k: v for k, v in arguments.items() if k not in _OURS}
        self._template = built.template.rstrip("/")
        self._texts = list(built.texts.values())
        self._names_of_related: dict[tuple[str, ...], str | None] = {}
        # The path up to its last parameter, and what follows that: `/tickets/{id}` and `/close`.
        self._parent, brace, self._rest = self._template.rpartition("}")
        self._parent += brace
        self._getter, self._is_of_this_path = self._find_getter()

    def text(self) -> str:
        """Raises `NotFound` if there is nothing to delete or to change."""
        found = Found()
        if self._getter is not None:
            found = self._getters.read(self._getter, self._texts, self._call)
        method = self._operation.method
        if found.is_missing and self._is_of_this_path and method in ("DELETE", "PATCH"):
            earlier = self._tool.settings.questions_of(self._call).earlier_run()
            missing = f"There is no {self._subject()}, so nothing was done now."
            raise NotFound(f"{missing} {earlier}".strip())
        record = found.record
        name = values.name_of(record)
        lines = [self._heading(name)]
        if record is not None and name is None:
            lines.append(self._summary_of(record))
        if record is not None and self._is_of_this_path and method in ("PATCH", "PUT"):
            lines += self._changes(record)
        else:
            lines += [self._line(name, value) for name, value in self._outside_the_path()]
        return "\n".join(filter(None, lines))

    def _find_getter(self) -> tuple[Getter | None, bool]:
        """The GET that reads the record, and whether it has the call's own path."""
        is_for_many = any(type(self._arguments.get(each)) is list for each in self._names("body"))
        is_on_a_record = self._operation.method in _VERBS and not is_for_many
        if is_on_a_record and not (
            self._operation.method == "DELETE" and self._parent and self._rest
        ):
            getter = self._getters.at(self._template)
            if getter is not None or not self._rest:
                return getter, True
        if not self._parent:
            return None, False
        return self._getters.at(self._parent), False

    def _names(self, place: Any) -> list[str]:
        return list(self._signature.names_in(place).values())

    def _heading(self, name: str | None) -> str:
        operation = self._operation
        subject = self._subject()
        if name is not None:
            subject = f"{subject}, {values.quoted(name)}".removeprefix(", ")
        if self._is_of_this_path:
            return f"{_VERBS[operation.method]} {subject}?"
        is_a_collection = bool(self._rest) and self._getters.at(f"{self._template}/{{id}}")
        if operation.method == "POST" and (operation.only_adds or is_a_collection):
            action = f"Add a new {operation.noun or _singular(self._last_step())}"
            return f"{action} to {subject}?" if subject else f"{action}?"
        action = self._title
        if self._parent and self._rest and not (operation.title or self._tool.options.get("title")):
            verb = "Delete" if operation.method == "DELETE" else ""
            action = values.as_a_label(f"{verb} {_words_of(self._rest)}".strip())
        return f"Allow {values.quoted(action)}{' on ' if subject else ''}{subject}?"

    def _last_step(self) -> str:
        return _words_of(self._template.rpartition("/")[2])

    def _subject(self) -> str:
        """Such as "line 3 of basket 1"."""
        pieces = PARAMETER.split(self._template)
        named = []
        for before, key, text in zip(pieces[::2], pieces[1::2], self._texts, strict=False):
            step = _words_of(before.rstrip("/").rpartition("/")[2])
            named.append([_noun_for(step, _words_of(key)), values.as_a_key(text)])
        is_about_the_last = not (self._is_of_this_path and self._rest)
        if named and is_about_the_last:
            own = self._operation.noun if not self._rest else ""
            named[-1][0] = own or (self._getter and self._getter.operation.noun) or named[-1][0]
        if not is_about_the_last:  # As in `/users/{id}/settings` and `/users/me`.
            named.append([values.quoted(_words_of(" ".join(self._rest.split("/")[-2:])))])
        return " of ".join(" ".join(each) for each in reversed(named))

    def _summary_of(self, record: JSONObject) -> str:
        """A record that has no name, such as a reading of a meter, is known by its values."""

        def telling() -> Iterator[str]:
            for member, value in record.items():
                is_plain = isinstance(value, str | int | float) and value not in ("", MARK, False)
                if is_plain and member not in ("id", "pk", "url") and "://" not in str(value):
                    argument = self._signature.by_name.get(member)
                    about = argument.about if argument else About()
                    yield f"{about.label or values.label_for(member)} {self._shown(value, about)}"

        told = list(islice(telling(), _MOST_LINES_ABOUT_A_NAMELESS_RECORD))
        return f"It has: {'; '.join(told)}" if told else ""

    def _outside_the_path(self) -> list[tuple[str, Any]]:
        in_the_path = self._names("path")
        return [pair for pair in self._arguments.items() if pair[0] not in in_the_path]

    def _argument(self, name: str) -> Argument:
        return self._signature.by_name.get(name) or Argument("field", name, {})

    def _changes(self, record: JSONObject) -> list[str]:
        lines = []
        given = self._outside_the_path()
        for name, value in given:
            argument = self._argument(name)
            if argument.place == "field":
                lines.append(self._change(argument, record, value))
            elif argument.place == "body" and type(value) is dict:
                members = [(Argument("field", key, {}), inner) for key, inner in value.items()]
                lines += [self._change(member, record, inner) for member, inner in members]
            else:
                lines.append(self._line(name, value))
        if self._operation.method == "PUT":
            lines += self._omissions(record)
        return list(filter(None, lines)) or ["Every value is the same as it is now."]

    def _omissions(self, record: JSONObject) -> Iterator[str]:
        for key, name in self._signature.names_in("field").items():
            is_omitted = name not in self._arguments and key not in self._signature.repeated
            if is_omitted and record.get(key) not in (None, "", [], {}):
                argument = self._argument(name)
                old = self._shown(record[key], argument.about)
                yield f"{_label_of(argument)}: {old} → (left out, which may reset it)"

    def _change(self, argument: Argument, record: JSONObject, value: Any) -> str:
        """Nothing, if the value stays."""
        new = self._withheld(argument.key, value)
        label = _label_of(argument)
        if argument.key not in record:
            return f"{label}: {values.NOT_SHOWN} → {self._shown(new, argument.about)}"
        old = record[argument.key]
        if new != MARK and _is_the_same(old, new):
            return ""
        is_text = type(old) is type(new) is str and old and new and MARK not in (old, new)
        if is_text and not argument.about.choices and not self._is_a_relation(new, argument.about):
            return f"{label}: {values.change_of_text(old, new)}"
        before, after = self._shown(old, argument.about), self._shown(new, argument.about)
        if before == after != MARK:  # Two records have one name.
            after += f" (another: {values.in_words(new)})"
        return f"{label}: {before} → {after}"

    def _line(self, name: str, value: Any) -> str:
        argument = self._argument(name)
        shown = self._shown(self._withheld(argument.key, value), argument.about)
        return f"{_label_of(argument)}: {shown}"

    def _withheld(self, key: str, value: Any) -> Any:
        return self._withholder.applied_to({key: value})[key]

    def _shown(self, value: Any, about: About) -> str:
        if type(value) is list and value:
            return values.listed([self._shown(each, about) for each in value])
        if type(value) in (str, int) and str(value) in about.choices:
            return values.one_line(about.choices[str(value)])
        name = self._name_of_related(value, about)
        if type(value) is dict and value.keys() & {"id", "url", "value"}:  # A nested record.
            name = values.name_of(value)
        if name is not None:
            return values.quoted(name)
        return values.in_words(value, about.when_empty)

    def _is_a_relation(self, value: Any, about: About) -> bool:
        return self._name_of_related(value, about) is not None

    def _name_of_related(self, value: Any, about: About) -> str | None:
        if type(value) not in (str, int) or value in ("", MARK):
            return None
        place = None
        if re.match("https?://", str(value)):
            place = self._getters.for_address(unquote(urlsplit(value).path))
        elif about.find_related is not None:
            template = about.find_related()
            related = self._getters.at(template) if template else None
            place = (related, [str(value)]) if related else None
        if place is None:
            return None
        getter, texts = place
        key = (getter.template, *texts)
        if key not in self._names_of_related and len(self._names_of_related) < _MOST_RELATIONS_READ:
            record = self._getters.read(getter, texts, self._call).record
            self._names_of_related[key] = values.name_of(record)
        return self._names_of_related.get(key)


def _label_of(argument: Argument) -> str:
    if argument.about.label:
        return values.as_a_label(argument.about.label)
    return values.label_for(argument.key)


def _is_the_same(old: Any, new: Any) -> bool:
    """A record may show as `{"id": 2, ...}` what is written as `2`, and as `"2"` too."""
    if type(old) is list and type(new) is list:
        return len(old) == len(new) and all(map(_is_the_same, old, new))
    if type(old) is dict and type(new) in (str, int):
        return any(_is_the_same(old[key], new) for key in ("id", "value", "url") if key in old)
    if {type(old), type(new)} == {str, int}:
        return str(old) == str(new)
    return type(old) is type(new) and bool(old == new)


def _words_of(text: str) -> str:
    return " ".join(
        re.sub(r"[\W_]+", " ", re.sub("(?<=[a-z])(?=[A-Z])", " ", text)).lower().split()
    )


def _noun_for(step: str, key: str) -> str:
    """`/shelves/{shelf_id}` gives "shelf", `/books/{slug}` "book", and `/at/{date}` "date"."""
    if key.endswith((" id", " pk")):
        return key[:-3]
    if step.endswith("s") or (step and re.match("(id|pk|uuid|slug)\\b", key)):
        return _singular(step)
    return key


def _singular(words: str) -> str:
    """It takes `tickets`, `categories` and `addresses`. It leaves `status`."""
    if words.endswith("ies"):
        return f"{words[:-3]}y"
    if words.endswith(("sses", "xes", "ches", "shes", "uses")):
        return words[:-2]
    if words.endswith(("ss", "us")):
        return words
    return words.removesuffix("s")
