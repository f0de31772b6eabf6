"""Reads a page's forms and links, and says what a browser would send."""

import html
import re
from html.parser import HTMLParser


class Form:
    def __init__(self):
        self.fields, self.buttons, self.boxes = [], {}, []

    def sent_by(self, button=None, **changes):
        """By name, the list of values. A change replaces all the values of its name."""
        sent = {}
        for name, value in self.fields + self.buttons.get(button, []):
            sent.setdefault(name, []).append(value)
        return sent | changes


class _Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self._open = [], None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.forms.append(Form())
        elif tag in ("button", "select", "textarea"):
            self._open = given | {"tag": tag, "text": ""}
        elif tag == "option" and "selected" in given:
            self.forms[-1].fields.append((self._open["name"], given["value"]))
        elif tag == "input" and "name" in given and given.get("type") != "submit":
            if given.get("type") == "checkbox":
                self.forms[-1].boxes.append(given.get("value"))
            if given.get("type") != "checkbox" or "checked" in given:
                self.forms[-1].fields.append((given["name"], given.get("value") or ""))

    def handle_data(self, text):
        if self._open:
            self._open["text"] += text

    def handle_endtag(self, tag):
        if not self._open or self._open["tag"] != tag:
            return
        ended, self._open = self._open, None
        if tag == "button" and self.forms:
            pairs = [(ended["name"], ended["value"])] if "name" in ended else []
            self.forms[-1].buttons[ended["text"].strip()] = pairs
        elif tag == "textarea":
            self.forms[-1].fields.append((ended["name"], ended["text"].removeprefix("\n")))


def last_form(page):
    reader = _Reader()
    reader.feed(page.text)
    return reader.forms[-1]


def link(page, text):
    return html.unescape(re.search(f'href="([^"]*)"[^>]*>{text}', page.text)[1])
