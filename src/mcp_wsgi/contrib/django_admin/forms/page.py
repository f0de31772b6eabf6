"""`Page`: the forms and the text of an HTML page, as a browser that runs no script has them."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Any

# What a form sends: for each name, its texts or files.
Data = dict[str, list[Any]]

_BUTTONS = ("submit", "image", "button", "reset")
_UNREAD = ("script", "style", "nav", "header", "footer", "title", "template")
_BLOCKS = ("br", "div", "h1", "h2", "h3", "li", "p", "tr", "label")


@dataclass
class Option:
    """One of a `select`'s, or one radio button or checkbox of a group."""

    value: str
    text: str = ""
    is_selected: bool = False


@dataclass
class Control:
    """An `input`, `select`, `textarea` or `button`. `kind` is an input's type, or else the tag."""

    kind: str
    name: str
    attributes: dict[str, Any]
    value: str = ""
    options: list[Option] = field(default_factory=list)
    label: str = ""
    is_disabled: bool = False

    @property
    def is_a_button(self) -> bool:
        return self.kind in _BUTTONS

    @property
    def is_editable(self) -> bool:
        is_fixed = self.is_disabled or "readonly" in self.attributes or self.kind == "hidden"
        return not is_fixed and not self.is_a_button

    def sent(self) -> list[str]:
        if self.is_disabled or self.is_a_button or self.kind == "file":
            return []
        if self.kind in ("checkbox", "radio"):
            return [self.value] if "checked" in self.attributes else []
        if self.kind != "select":
            return [self.value]
        selected = [option.value for option in self.options if option.is_selected]
        if "multiple" in self.attributes:
            return selected
        return selected[-1:] or [option.value for option in self.options[:1]]


@dataclass
class Form:
    """`controls` also has those that stand elsewhere and name it with `form=`."""

    attributes: dict[str, Any]
    controls: list[Control] = field(default_factory=list)

    @property
    def is_posted(self) -> bool:
        return str(self.attributes.get("method")).lower() == "post"

    @property
    def buttons(self) -> list[Control]:
        return [c for c in self.controls if c.kind in ("submit", "image") and not c.is_disabled]

    def action(self, button: Control | None = None) -> str:
        return (
            (button and button.attributes.get("formaction")) or self.attributes.get("action") or ""
        )

    def by_name(self) -> dict[str, list[Control]]:
        named: dict[str, list[Control]] = {}
        for control in self.controls:
            if control.name and not control.is_a_button:
                named.setdefault(control.name, []).append(control)
        return named

    def data(self, button: Control | None = None) -> Data:
        data = data_of(self.controls)
        if button is not None and button.name:
            data.setdefault(button.name, []).append(button.value)
        return data


def data_of(controls: list[Control]) -> Data:
    data: Data = {}
    for control in controls:
        sent = control.sent()
        if control.name and sent:
            data.setdefault(control.name, []).extend(sent)
    return data


def options_of(controls: list[Control]) -> list[Option]:
    """The choices among the controls of one name."""
    options = [option for control in controls for option in control.options]
    for control in controls:
        if control.kind in ("radio", "checkbox"):
            options.append(Option(control.value, control.label, "checked" in control.attributes))
    return options


class Page(HTMLParser):
    """`controls` are all of the page's, inside a form or not. `classes` are all that it uses."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self.forms: list[Form] = []
        self.controls: list[Control] = []
        self.classes: set[str] = set()
        self._form: Form | None = None
        self._pieces: list[str] = []
        self._unread = 0
        self._fieldsets: list[bool] = []
        # What the text that follows belongs to.
        self._open: Control | None = None
        self._option: Option | None = None
        self._label: tuple[dict[str, Any], int, int] | None = None
        self._labels: dict[str, str] = {}
        self.feed(markup)
        self.close()
        self._finish()

    @property
    def text(self) -> str:
        """What a reader sees of the page's main part."""
        lines = (" ".join(line.split()) for line in "".join(self._pieces).split("\0"))
        return "\n".join(filter(None, lines))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given: dict[str, Any] = dict(reversed(attrs))  # Of two with one name, the first counts.
        if tag == "option":
            self._start_option(given)
            return
        if given.get("class"):
            self.classes.update(given["class"].split())
        if given.get("id") == "content":
            self._pieces.clear()
        if tag in _UNREAD:
            self._unread += 1
        elif tag == "form" and self._form is None:
            self._form = Form(given)
            self.forms.append(self._form)
        elif tag == "fieldset":
            self._fieldsets.append("disabled" in given)
        elif tag in ("input", "select", "textarea", "button"):
            self._start_control(tag, given)
        elif tag in _BLOCKS:
            self._pieces.append("\0")
        elif tag in ("td", "th"):
            self._pieces.append(" ")
        if tag == "label":
            self._label = given, len(self._pieces), len(self.controls)

    def _start_option(self, given: dict[str, Any]) -> None:
        self._end_option()
        if self._open is not None and "disabled" not in given:
            # Without a value of its own, it has its text. A NUL stands for that until its end.
            self._option = Option(given.get("value", "\0") or "", "", "selected" in given)
            self._open.options.append(self._option)

    def _end_option(self) -> None:
        if self._option is not None:
            self._option.text = " ".join(self._option.text.split())
            if self._option.value == "\0":
                self._option.value = self._option.text
        self._option = None

    def _start_control(self, tag: str, given: dict[str, Any]) -> None:
        usual = {"input": "text", "button": "submit"}
        kind = (given.get("type") or usual[tag]).lower() if tag in usual else tag
        value = given.get("value", "on" if kind in ("checkbox", "radio") else "") or ""
        control = Control(kind, given.get("name") or "", given, value)
        control.is_disabled = "disabled" in given or any(self._fieldsets)
        if tag == "input":
            control.label = value if control.is_a_button else ""
        else:
            self._open = control
        self.controls.append(control)
        if self._form is not None and "form" not in given:
            self._form.controls.append(control)

    def handle_data(self, data: str) -> None:
        if self._option is not None:
            self._option.text += data
        elif self._open is None:
            if not self._unread:
                self._pieces.append(data)
        elif self._open.kind == "textarea":
            self._open.value += data
        elif self._open.is_a_button:
            self._open.label = " ".join(f"{self._open.label} {data}".split())

    def handle_endtag(self, tag: str) -> None:
        if tag in ("option", "select"):
            self._end_option()
        if tag in ("select", "textarea", "button") and self._open is not None:
            if tag == "textarea":  # A browser drops one line break after the opening tag.
                self._open.value = self._open.value.removeprefix("\n")
            self._open = None
        elif tag in _UNREAD:
            self._unread = max(0, self._unread - 1)
        elif tag == "form":
            self._form = None
        elif tag == "fieldset" and self._fieldsets:
            self._fieldsets.pop()
        elif tag == "label" and self._label is not None:
            self._end_label(*self._label)

    def _end_label(self, given: dict[str, Any], first_piece: int, first_control: int) -> None:
        text = " ".join("".join(self._pieces[first_piece:]).replace("\0", " ").split()).rstrip(":")
        if given.get("for"):
            self._labels.setdefault(given["for"], text)
        for control in self.controls[first_control:]:
            control.label = text
        self._label = None

    def _finish(self) -> None:
        by_id = {form.attributes.get("id"): form for form in self.forms}
        for control in self.controls:
            control.label = control.label or self._labels.get(control.attributes.get("id", ""), "")
            if control.attributes.get("form") and control.attributes["form"] in by_id:
                by_id[control.attributes["form"]].controls.append(control)
