"""`PlainForm`: a form of which only the HTML is known, such as that of an action's own page."""

from collections.abc import Callable
from typing import Any

from ....bridge.credentials import MARK
from ....engine import Call
from ....jsonschema import Path
from ....protocol import JSONObject, clip, without_none
from ....signatures import Invalid
from .page import Control, Data, Form, data_of, options_of
from .typing_in import Mistake

_MOST_CHOICES = 100
_TYPES = {"select": "choice", "radio": "choice", "textarea": "text", "checkbox": "list of choices"}


class PlainForm:
    """Its fields are the names of the controls that a person can edit."""

    def __init__(self, controls: list[Control]) -> None:
        self._controls = controls
        self._by_name = Form({}, [each for each in controls if each.is_editable]).by_name()

    def data(self) -> Data:
        return data_of(self._controls)

    def fields(self, scrubbed: Callable[[str], str] = str) -> JSONObject:
        return {name: _described(controls, scrubbed) for name, controls in self._by_name.items()}

    def in_words(self, data: Data) -> dict[str, str]:
        """For each field that `data` fills in, what a person would see in it."""
        told = {}
        for name, controls in self._by_name.items():
            words = {each.value: each.text for each in options_of(controls)}
            texts = [words.get(str(each)) or str(each) for each in data.get(name, ()) if each]
            if texts and _type_of(controls) == "boolean":
                texts = ["Yes"]
            if texts:
                told[name] = MARK if _type_of(controls) == "password" else ", ".join(texts)
        return told

    def typed_in(self, call: Call, values: JSONObject) -> Data:
        """Only the given values. Raises `Invalid` with every problem."""
        data: Data = {}
        files: list[tuple[Path, Any]] = []
        problems: list[tuple[Path, str]] = []
        for name, value in values.items():
            try:
                if name not in self._by_name:
                    raise Mistake(
                        f"no such field; the fields are: {clip(', '.join(self._by_name), 1000)}"
                    )
                if _type_of(self._by_name[name]) == "file":
                    files.append((("values", name), value))
                else:
                    data[name] = _texts(self._by_name[name], value)
            except Mistake as mistake:
                problems.append((("values", name), str(mistake)))
        if problems:
            raise Invalid(problems)
        if files:
            from ....features.files.arguments import files_at

            found = zip(files, files_at(call, files), strict=True)
            data |= {str(path[-1]): [file] for (path, _), file in found}
        return data


def _type_of(controls: list[Control]) -> str:
    first = controls[0]
    if first.kind == "checkbox" and len(controls) == 1:
        return "boolean"
    if "multiple" in first.attributes and first.kind == "select":
        return "list of choices"
    return _TYPES.get(first.kind, first.kind)


def _described(controls: list[Control], scrubbed: Callable[[str], str]) -> JSONObject:
    kind, first = _type_of(controls), controls[0]
    sent = [scrubbed(text) for control in controls for text in control.sent()]
    value: Any = next(iter(sent), None) or None
    choices = None
    if kind == "boolean":
        value = bool(sent)
    elif "choice" in kind:
        options = [each for each in options_of(controls) if each.value][:_MOST_CHOICES]
        choices = {scrubbed(each.value): scrubbed(each.text) for each in options}
        value = sent if kind == "list of choices" else value
    elif kind == "password":
        value = value and MARK
    label = first.label if len(controls) == 1 else ""
    required = "required" in first.attributes
    return without_none(
        type=kind, required=required, label=label or None, choices=choices, value=value
    )


def _texts(controls: list[Control], value: Any) -> list[str]:
    kind = _type_of(controls)
    if kind == "boolean":
        if type(value) is not bool:
            raise Mistake("expected true or false")
        return [controls[0].value] if value else []
    given = value if kind == "list of choices" and type(value) is list else [value]
    if not all(each is None or type(each) in (str, int, float) for each in given) or MARK in given:
        raise Mistake("expected text or a number")
    texts = ["" if each is None else str(each) for each in given]
    return [_choice(controls, text) for text in texts] if "choice" in kind else texts


def _choice(controls: list[Control], text: str) -> str:
    options = options_of(controls)
    for matches in [o for o in options if o.value == text], [o for o in options if o.text == text]:
        if len(matches) == 1:
            return matches[0].value
    raise Mistake(f"expected one of: {clip(', '.join(each.value for each in options), 500)}")
