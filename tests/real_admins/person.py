"""What a browser sends for a page's form. lxml reads the page, and none of our own code."""

import io
from urllib.parse import urljoin

from lxml import html


class Page:
    """`data` is what its form would send as it stands."""

    def __init__(self, client, response, marker):
        self.client, self.response = client, response
        is_html = not response.streaming and b"<form" in response.content
        forms = html.fromstring(response.content).forms if is_html else []
        self.form = next((each for each in forms if each.xpath(marker)), None)
        self.data = {}
        if self.form is None:
            return
        for area in self.form.xpath(".//textarea"):
            area.text = (area.text or "").removeprefix("\n")
        for name, value in self.form.form_values():
            self.data.setdefault(name, []).append(value or "")

    def can_set(self, name):
        path = ".//*[@name=$name][not(@type='hidden' or @disabled or @readonly)]"
        return bool(self.form.xpath(path, name=name))

    def options(self, name):
        path = ".//select[@name=$name]//option/@value | .//input[@name=$name]/@value"
        return [str(each) for each in self.form.xpath(path, name=name) if each]

    def add_row(self, prefix, extras):
        """Returns the prefix of a new row, as "Add another" makes it."""
        if extras:
            return extras[0]
        number = int(self.data[f"{prefix}-TOTAL_FORMS"][0])
        self.data[f"{prefix}-TOTAL_FORMS"] = [str(number + 1)]
        for name, values in list(self.data.items()):
            for mark in f"{prefix}-__prefix__-", f"{prefix}-empty-":
                if mark in name:
                    self.data[name.replace(mark, f"{prefix}-{number}-")] = values
        return f"{prefix}-{number}"

    def submit(self, changes):
        data = {name: list(map(_sendable, each)) for name, each in (self.data | changes).items()}
        here = self.response.wsgi_request.get_full_path()
        address = urljoin(here, self.form.get("action") or "")
        return self.client.post(address, data, headers={"Referer": f"http://testserver{here}"})


def _sendable(value):
    if isinstance(value, str):
        return value
    file = io.BytesIO(value.data)
    file.name = value.name
    return file
